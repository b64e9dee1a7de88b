"""What `scale_in` may know of edpm_nova_cells."""

from __future__ import annotations

from dataclasses import dataclass

from ..._inputs.reader import Inputs
from .resolver import resolve


@dataclass(frozen=True)
class NovaManage:
    """Where nova-manage runs, if the inventory has such a host, and how."""

    control_host: str | None
    nova_manage: str
    config_file: str | None


def nova_manage(inputs: Inputs) -> NovaManage:
    command, config_file = inputs.get("edpm_nova_cells_nova_manage"), inputs.get("edpm_nova_cells_config_file")
    return NovaManage(resolve(inputs).control, command, config_file)
