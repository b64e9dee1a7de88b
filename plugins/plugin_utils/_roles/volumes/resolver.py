"""The resolver of edpm_volumes."""

import re
from collections.abc import Mapping

from ....module_utils._core import OperatorError
from ....module_utils._volumes.wanted import VolumesWanted
from ..._inputs.identity import host_name
from ..._inputs.reader import Inputs
from ..catalog import Target

Machine = Target[None, Mapping[str, list[str]]]


def resolve(inputs: Inputs) -> VolumesWanted:
    custom = inputs.file("edpm_multipathd_custom_config_file")
    return VolumesWanted(
        host_name(inputs),
        _name(inputs, "edpm_volumes_initiator_name", "iqn|eui|naa", "iqn.2026-01.com.example:compute-1"),
        _name(inputs, "edpm_volumes_host_nqn", "nqn", "nqn.2026-01.com.example:compute-1"),
        inputs.get("edpm_multipathd_enable"),
        f"{custom.text.rstrip()}\n" if custom else None,
    )


def _name(inputs: Inputs, variable: str, kinds: str, example: str) -> str | None:
    """Both protocols allow 223 bytes."""
    if (name := inputs.get(variable)) and not re.fullmatch(rf"({kinds})\.[\w.:-]{{1,219}}", name, re.ASCII):
        raise OperatorError(f"{variable}: {name!r} is not a name like {example}.")
    return name or None


def packages(settings: VolumesWanted, target: Machine) -> list[str]:
    return [*target.platform["packages"], *target.platform["multipath_packages"] * settings.multipath]


def render(settings: VolumesWanted, target: Machine) -> VolumesWanted:
    return settings
