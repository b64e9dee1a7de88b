"""Nova's options, as Nova reads them from its files."""

import re
from collections.abc import Iterable

from .._openstack import ini
from .wanted import HOME

# Each option as section.option, with its written values in the order in which Nova reads them.
Options = dict[str, list[str]]
OLD_NAMES = {
    "DEFAULT.image_cache_subdirectory_name": "image_cache.subdirectory_name",
    "DEFAULT.pci_alias": "pci.alias",
    "DEFAULT.pci_passthrough_whitelist": "pci.device_spec",
    "pci.passthrough_whitelist": "pci.device_spec",
    "devices.enabled_vgpu_types": "devices.enabled_mdev_types",
    "libvirt.cpu_model": "libvirt.cpu_models",
    "vif_plug_ovs.ovsdb_connection": "os_vif_ovs.ovsdb_connection",
    "libvirt.iscsi_use_multipath": "libvirt.volume_use_multipath",
}


def parse(files: Iterable[tuple[str, str]]) -> Options:
    """Takes the name and the text of each file, in Nova's order."""
    options: Options = {}
    for name, text in files:
        for section, option, written, _line in ini.parse(text, name):
            options.setdefault(f"{section}.{option}", []).append(written)
    return options


def value(options: Options, name: str) -> str:
    """The option's last value, with references to the options of [DEFAULT] followed. Empty if it is not set."""
    known = {"state_path": HOME, **{key[8:]: each[-1] for key, each in options.items() if key.startswith("DEFAULT.")}}
    known.setdefault("instances_path", "$state_path/instances")
    text = options.get(name, [""])[-1]
    for _depth in range(4):  # References may nest, or go round in a circle.
        text = re.sub(r"(?<![\\$])\$(?:(\w+)|\{(\w+)\})", lambda found: known.get(found[1] or found[2], found[0]), text)
    return ini.unescape(text)
