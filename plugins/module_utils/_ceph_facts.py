"""What edpm_ceph_client needs to know of a host."""

from __future__ import annotations

from typing import Any


def gather(module: Any, question: dict[str, Any]) -> dict[str, Any]:
    return {}
