"""What hosts must share, or must not, for guests to move between them. The controller compares it."""

from __future__ import annotations

import base64
import hmac
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from ._core.errors import OperatorError
from ._openstack import ini as _nova_ini
from ._text_files import text_of
from ._virt.connection import DEFAULT_URI, connect
from ._virt.secrets import Store


def machine(nova_config: str | None) -> dict[str, Any]:
    """The host's UUID, and with Nova the CPU that its guests get."""
    with connect() as connection:
        capabilities = ElementTree.fromstring(connection.getCapabilities())
        traits: dict[str, Any] = {"uuid": capabilities.findtext("host/uuid")}
        if nova_config and (options := _libvirt_options(nova_config)):
            domain = "<none/>"
            if options.get("cpu_mode", "host-model") == "host-model":
                domain = connection.getDomainCapabilities(None, None, None, options.get("virt_type", "kvm"))
            traits["cpu"] = guest_cpu(options, capabilities, ElementTree.fromstring(domain))
    return traits


def _libvirt_options(path: str) -> dict[str, str]:
    try:
        assignments = _nova_ini.parse(text_of(path), path)
    except OperatorError:  # A file that does not parse is drift.
        return {}
    return {item.option: item.written for item in assignments if item.section == "libvirt" and item.written}


def guest_cpu(options: Mapping[str, str], host: ElementTree.Element, domain: ElementTree.Element) -> dict[str, Any]:
    """options is Nova's [libvirt] section. Under a custom model, the host's own CPU does not count."""
    mode = options.get("cpu_mode", "host-model")
    features = set(options.get("cpu_model_extra_flags", "").lower().replace(",", " ").split())
    features = {feature.lstrip("+") for feature in features}
    model = ", ".join(options.get("cpu_models", "").replace(",", " ").split()) if mode == "custom" else ""
    cpu = {"host-model": domain.find("cpu/mode[@name='host-model']"), "host-passthrough": host.find("host/cpu")}
    if (found := cpu.get(mode)) is not None:
        model = found.findtext("model") or ""
        features |= {"-" * (item.get("policy") == "disable") + item.get("name", "") for item in found.iter("feature")}
    words = (host.findtext("host/cpu/arch"), options.get("virt_type", "kvm"), mode, model)
    return {"model": " ".join(filter(None, words)), "features": sorted(features)}


def secrets(wanted: Sequence[Mapping[str, Any]], key: str) -> dict[str, Any]:
    """A keyed digest for each Ceph secret. It is None for a private value that no run of ours vouches for."""
    expected = {secret["uuid"]: base64.b64decode(secret["value"]) for secret in wanted}
    digests: dict[str, str | None] = {}
    with connect() as connection:
        store = Store(connection, DEFAULT_URI)
        for uuid, secret in store.found.items():
            if secret.usage.type != "ceph":
                continue
            if not secret.private:
                value = store.value(secret) or b""
            else:
                value = expected[uuid] if uuid in expected and store.holds(secret, expected[uuid]) else None
            digests[uuid] = None if value is None else hmac.new(key.encode(), value, "sha256").hexdigest()[:32]
    return {"secrets": digests, "needed_secrets": sorted(expected)}
