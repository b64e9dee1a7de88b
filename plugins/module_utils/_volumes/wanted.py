"""What a host should have of edpm_volumes."""

from __future__ import annotations

from dataclasses import dataclass

from .._core import Wanted


@dataclass(frozen=True)
class VolumesWanted(Wanted):
    """The two names, and multipath_conf, are there only if the operator gave them."""

    host_name: str
    initiator_name: str | None
    host_nqn: str | None
    multipath: bool
    multipath_conf: str | None
