"""The named variables, as Nova's options."""

import re
from collections.abc import Iterator
from typing import Any

from ....module_utils._core import OperatorError
from ..._inputs import addresses, normalize
from ..._inputs.identity import host_name
from ..._inputs.reader import Inputs
from ..host.interface import page_size_kib
from ..libvirt.interface import tls_enabled
from .layers import Layer, Value, literal

# Each variable, without edpm_nova_, that is simply one option.
DIRECT = {
    "rabbit_tls": ("oslo_messaging_rabbit", "ssl"),
    "rabbit_quorum_queues": ("oslo_messaging_rabbit", "rabbit_quorum_queue"),
    "rabbit_transient_quorum_queues": ("oslo_messaging_rabbit", "rabbit_transient_quorum_queue"),
    "memcached_servers": ("cache", "memcache_servers"),
    "cpu_mode": ("libvirt", "cpu_mode"),
    "cpu_models": ("libvirt", "cpu_models"),
    "cpu_model_extra_flags": ("libvirt", "cpu_model_extra_flags"),
    "cpu_dedicated_set": ("compute", "cpu_dedicated_set"),
    "cpu_shared_set": ("compute", "cpu_shared_set"),
    "pci_device_specs": ("pci", "device_spec"),
    "pci_aliases": ("pci", "alias"),
    "reserved_host_memory_mb": ("DEFAULT", "reserved_host_memory_mb"),
    "reserved_huge_pages": ("DEFAULT", "reserved_huge_pages"),
    "images_type": ("libvirt", "images_type"),
    "disk_cachemodes": ("libvirt", "disk_cachemodes"),
    "force_config_drive": ("DEFAULT", "force_config_drive"),
    "config_drive_format": ("DEFAULT", "config_drive_format"),
    "image_cache_max_age": ("image_cache", "remove_unused_original_minimum_age_seconds"),
    "state_path": ("DEFAULT", "state_path"),
    "resize_to_same_host": ("DEFAULT", "allow_resize_to_same_host"),
    "vnc_enabled": ("vnc", "enabled"),
    "vnc_listen": ("vnc", "server_listen"),
    "vnc_proxy_address": ("vnc", "server_proxyclient_address"),
    "vnc_proxy_url": ("vnc", "novncproxy_base_url"),
    "notification_driver": ("oslo_messaging_notifications", "driver"),
    "notification_transport_url": ("oslo_messaging_notifications", "transport_url"),
    "notification_format": ("notifications", "notification_format"),
    "notify_on_state_change": ("notifications", "notify_on_state_change"),
    "usage_audit_period": ("DEFAULT", "instance_usage_audit_period"),
    "report_interval": ("DEFAULT", "report_interval"),
    "debug": ("DEFAULT", "debug"),
    "use_syslog": ("DEFAULT", "use_syslog"),
    "syslog_facility": ("DEFAULT", "syslog_log_facility"),
}
_FORMS = {
    "cpu_dedicated_set": (r"\^?\d+(-\d+)?(\s*,\s*\^?\d+(-\d+)?)*", "a set of CPUs such as 4-15,^8"),
    "cpu_shared_set": (r"\^?\d+(-\d+)?(\s*,\s*\^?\d+(-\d+)?)*", "a set of CPUs such as 0-3"),
    "usage_audit_period": (r"(hour|day|month|year)(@\d+)?", "hour, day, month or year, with or without @N"),
    "disk_cachemodes": (
        r"(file|block|network)=(default|none|writethrough|writeback|directsync|unsafe)",
        "a kind of disk and a mode, such as network=writeback",
    ),
    "memcached_servers": (r"([\w.-]+|(inet6:)?\[[0-9A-Fa-f:]+\])(:\d+)?", "host:port or [IPv6]:port"),
}
_REFERENCES = {
    ("vnc", "server_listen"): "$my_ip",
    ("vnc", "server_proxyclient_address"): "$my_ip",
    ("oslo_concurrency", "lock_path"): "$state_path/tmp",
}
_LIBVIRT_PORTS = {"tls": 16514, "tcp": 16509}
LOG_DIR = "/var/log/nova"

_Row = tuple[str, str, Any]


def from_variables(inputs: Inputs, images_type: str) -> Layer:
    """images_type is the one in force, wherever it was given."""
    layer = {key: Value((written,), "the role") for key, written in _REFERENCES.items()}
    rows = [*_general(inputs), *_disks(inputs, images_type), *_migration(inputs)]
    layer.update({(section, option): literal((section, option), value, "the role") for section, option, value in rows})
    for short, key in DIRECT.items():
        value = inputs.get(name := f"edpm_nova_{short}")
        if short in ("cpu_dedicated_set", "cpu_shared_set") and value is not None:
            value = normalize.digits(name, ",".join(map(str, value)) if isinstance(value, list) else value)
        if value not in (None, "", []):
            layer[key] = literal(key, _checked(short, value), name)
    return layer


def _checked(short: str, value: Any) -> Any:
    if short in _FORMS:
        pattern, form = _FORMS[short]
        for item in value if isinstance(value, list) else [value]:
            if not re.fullmatch(pattern, item, re.ASCII):
                raise OperatorError(f'edpm_nova_{short}: "{item}" must be {form}.')
    if short in ("vnc_listen", "vnc_proxy_address"):
        return addresses.name_or_address(f"edpm_nova_{short}", value)
    if short == "memcached_servers":  # python-memcached knows an IPv6 address only by this prefix.
        return [f"inet6:{server}" if server.startswith("[") else server for server in value]
    if short == "reserved_huge_pages":
        return [{**pages, "size": _page_size(pages["size"])} for pages in value]
    return value


def _page_size(size: object) -> str:
    """Nova takes KiB or a size such as 2MB. It fails on 2M, and takes 2Mb for bits."""
    text = normalize.digits("edpm_nova_reserved_huge_pages.size", size)
    kib = page_size_kib("edpm_nova_reserved_huge_pages", text)
    return text if re.fullmatch(r"[0-9]+[KMG]i?B", text) else str(kib)


def _general(inputs: Inputs) -> Iterator[_Row]:
    yield "DEFAULT", "host", host_name(inputs)
    address = inputs.get("ctlplane_ip")
    yield "DEFAULT", "my_ip", addresses.address("ctlplane_ip", address) if address else None
    yield "DEFAULT", "compute_driver", "libvirt.LibvirtDriver"
    if inputs.get("edpm_nova_deployment") == "package":
        yield "DEFAULT", "log_dir", LOG_DIR
    if inputs.get("edpm_nova_usage_audit_period"):
        yield "DEFAULT", "instance_usage_audit", True
    if inputs.get("edpm_nova_memcached_servers"):
        yield "cache", "enabled", True
        yield "cache", "backend", "oslo_cache.memcache_pool"
    mode, models = inputs.get("edpm_nova_cpu_mode"), inputs.get("edpm_nova_cpu_models")
    if mode and (mode == "custom") != bool(models):
        raise OperatorError("edpm_nova_cpu_models goes with edpm_nova_cpu_mode: custom, and with no other mode.")
    if models:
        yield "libvirt", "cpu_mode", "custom"


def _disks(inputs: Inputs, images_type: str) -> Iterator[_Row]:
    inject = inputs.get("edpm_nova_file_injection")
    if inject and images_type == "rbd":
        raise OperatorError("edpm_nova_file_injection is for local disks. With disks in Ceph, use a config drive.")
    yield "libvirt", "inject_partition", -1 if inject else -2
    if inject:
        yield "libvirt", "inject_key", True
        yield "libvirt", "inject_password", True
    if images_type != "rbd":
        return
    yield "libvirt", "images_rbd_pool", inputs.get("edpm_nova_rbd_pool")
    yield "libvirt", "disk_cachemodes", "network=writeback"
    yield "libvirt", "hw_disk_discard", "unmap"


def _migration(inputs: Inputs) -> Iterator[_Row]:
    given = inputs.get("edpm_nova_migration_address")
    address = addresses.name_or_address("edpm_nova_migration_address", given) if given else None
    yield "libvirt", "migration_inbound_addr", address
    # The peer checks this name against the host's certificate.
    yield "libvirt", "live_migration_inbound_addr", address or host_name(inputs)
    scheme = "tls" if tls_enabled(inputs) else "tcp"
    if scheme == "tls":
        yield "libvirt", "live_migration_scheme", "tls"
        yield "libvirt", "live_migration_with_native_tls", True
    # Only this deprecated option can name a port, and it overrides the scheme.
    if (port := inputs.get(f"edpm_libvirt_{scheme}_port")) != _LIBVIRT_PORTS[scheme]:
        yield "libvirt", "live_migration_uri", f"qemu+{scheme}://%s:{port}/system"
