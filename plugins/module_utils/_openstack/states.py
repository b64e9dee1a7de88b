"""What the states of Nova's services and migrations mean, to a host and to the controller alike. Does no I/O."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Service = Mapping[str, Any]

MIGRATION_ENDED = frozenset(("confirmed", "reverted", "error", "failed", "completed", "cancelled", "done"))
# Nova leaves the record of a migration that died as it was, for ever.
ABANDONED_AFTER = 24 * 3600


def is_in_flight(status: str) -> bool:
    """A migration that is "finished" has not ended, but nothing moves until someone confirms or reverts it."""
    return status != "finished" and status not in MIGRATION_ENDED


def is_auto_disabled(service: Service) -> bool:
    """Nova disables a service that lost libvirt, and undoes that by itself, at a moment of its own choosing."""
    return str(service["disabled_reason"] or "").startswith("AUTO:")
