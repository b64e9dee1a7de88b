"""What a host should have of edpm_neutron_metadata."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._core import Wanted
from .._system.files import File

AGENT = "neutron-ovn-metadata-agent"
UNIT = f"{AGENT}.service"
UNITS_REFRESH = "neutron-metadata-units"


@dataclass(frozen=True)
class MetadataApi:
    """Nova's, as the agent reaches it. ca_bundle is the text of ours, and ca_file is a file of the host's."""

    url: str
    secret: str = field(repr=False)
    ca_bundle: str | None = None
    ca_file: str | None = None
    insecure: bool = False
    client_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class AgentWanted(Wanted):
    files: list[File] = field(repr=False)
    api: MetadataApi
    socket: str
    timeout: int
    version: str = ""
