"""What hosts must share for instances to move between them, and the ways by which they move."""

from __future__ import annotations

from dataclasses import dataclass
from xml.etree import ElementTree

from .._core import Host, OperatorError
from .._virt.connection import connect
from .options import Options, parse, value
from .wanted import CONFIG, NovaWanted


@dataclass(frozen=True)
class GuestCpu:
    model: str
    features: tuple[str, ...]


@dataclass(frozen=True)
class Migration:
    """In uri, %s stands for the peer's live_address. name is the one by which peers fetch images, if any do."""

    uri: str
    live_address: str
    cold_address: str
    has_ssh_key: bool
    instances_path: str
    name: str = ""


@dataclass(frozen=True)
class Traits:
    cpu: GuestCpu | None
    migration: Migration


def migration(wanted: NovaWanted, default_address: str | None) -> Migration:
    name = wanted.service.name
    options = {"DEFAULT.my_ip": [default_address or name], **parse([(CONFIG, wanted.config)])}
    scheme = value(options, "libvirt.live_migration_scheme") or "tcp"
    cold_address = value(options, "libvirt.migration_inbound_addr").replace("%s", name)
    return Migration(
        uri=value(options, "libvirt.live_migration_uri") or f"qemu+{scheme}://%s/system",
        live_address=value(options, "libvirt.live_migration_inbound_addr") or name,
        cold_address=cold_address or value(options, "DEFAULT.my_ip"),
        has_ssh_key=bool(wanted.ssh),
        instances_path=wanted.instances_path,
        name="" if value(options, "libvirt.images_type") == "rbd" else name,
    )


def installed_cpu(host: Host) -> GuestCpu | None:
    try:
        options = parse([(CONFIG, host.read(CONFIG))])
    except OperatorError:  # A file that does not parse is drift.
        return None
    if not options:
        return None
    with connect() as connection:
        domain = "<none/>"
        if value(options, "libvirt.cpu_mode") in ("", "host-model"):
            domain = connection.getDomainCapabilities(None, None, None, value(options, "libvirt.virt_type") or "kvm")
        return guest_cpu(options, ElementTree.fromstring(connection.getCapabilities()), ElementTree.fromstring(domain))


def guest_cpu(options: Options, capabilities: ElementTree.Element, domain: ElementTree.Element) -> GuestCpu:
    """Under a custom model, the host's own CPU does not count."""

    def words(option: str) -> list[str]:
        return value(options, f"libvirt.{option}").replace(",", " ").split()

    mode = "".join(words("cpu_mode")) or "host-model"
    features = {flag.lower().lstrip("+") for flag in words("cpu_model_extra_flags")}
    model = ", ".join(words("cpu_models")) if mode == "custom" else ""
    own = {"host-model": domain.find("cpu/mode[@name='host-model']"), "host-passthrough": capabilities.find("host/cpu")}
    if (found := own.get(mode)) is not None:
        model = found.findtext("model") or ""
        features |= {"-" * (item.get("policy") == "disable") + item.get("name", "") for item in found.iter("feature")}
    parts = (capabilities.findtext("host/cpu/arch"), "".join(words("virt_type")) or "kvm", mode, model)
    return GuestCpu(" ".join(filter(None, parts)), tuple(sorted(features)))
