"""What others may know of edpm_ceph_client on a host."""

from __future__ import annotations

from dataclasses import dataclass

ROLE = "edpm_ceph_client"


@dataclass(frozen=True)
class Traits:
    """What hosts must share for a guest with a disk in Ceph to move between them."""

    # A keyed digest for the UUID of each Ceph secret. It is None for a private value that no run of ours has set.
    secrets: dict[str, str | None]
    # The UUIDs that the host's inputs ask for.
    needed_secrets: tuple[str, ...]
