"""What a host should have of edpm_ovn."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core import Wanted
from .._system.files import File
from .._system.firewall import Firewall

CONTROLLER = "ovn-controller"
UNIT = "ovn-controller.service"
UNITS_REFRESH = "ovn-units"
FIREWALL = Firewall("ovn", "edpm_ovn_encap_ip")
# The key, the certificate and the CAs, in the order in which Open vSwitch's programs take them.
TLS_FILES = tuple(f"/etc/edpm-compute/ovn/{name}" for name in ("tls.key", "tls.crt", "ca.crt"))


@dataclass(frozen=True)
class OvnWanted(Wanted):
    """origins has the variable that gave each external ID. tls has TLS_FILES, or nothing."""

    external_ids: dict[str, str]
    origins: dict[str, str]
    other_config: dict[str, str]
    bridges: dict[str, list[str]]
    chassis_name: str | None
    tls: list[File] = field(repr=False)
    files: list[File]
    firewall_ports: list[str]
    adoption_accept: list[str]
    timeout: int
    switch_unit: str = ""
    boot_unit: str = ""
    version: str = ""

    @property
    def mappings(self) -> dict[str, str]:
        """Each provider network's bridge."""
        return pairs(self.external_ids.get("ovn-bridge-mappings", ""))


def pairs(text: str) -> dict[str, str]:
    return dict(item.strip().partition(":")[::2] for item in text.split(",") if item.strip())
