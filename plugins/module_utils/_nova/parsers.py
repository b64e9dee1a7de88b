"""Has Nova's own parsers read the values that its schema takes for mere text, and that it parses only once it runs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence

from .._core import UNCHANGED, Host, OperatorError
from .._openstack import ini
from .options import OLD_NAMES
from .wanted import CONFIG, NovaWanted

_RECORD = "nova/parsed"
# Each option with its module and the call that parses it.
_PARSERS = {
    "DEFAULT.reserved_huge_pages": ("nova.virt.hardware", "m.numa_get_reserved_huge_pages()"),
    "DEFAULT.vcpu_pin_set": ("nova.virt.hardware", "m.get_vcpu_pin_set()"),
    "compute.cpu_dedicated_set": ("nova.virt.hardware", "m.get_cpu_dedicated_set()"),
    "compute.cpu_shared_set": ("nova.virt.hardware", "m.get_cpu_shared_set()"),
    "libvirt.live_migration_uri": ("nova.conf", "CONF.libvirt.live_migration_uri % 'peer'"),
    "pci.alias": ("nova.pci.request", "(getattr(m, 'get_alias_from_config', None) or m._get_alias_from_config)()"),
    "pci.device_spec": ("nova.pci.whitelist", "m.Whitelist(CONF.pci.device_spec)"),
}
# Run by the Python that has Nova. It prints each fault, or null where this Nova has no such parser.
SCRIPT = """
import importlib, json, os, sys
from nova import objects
from nova.conf import CONF

config, parsers = json.load(sys.stdin)
os.write(file := os.memfd_create("nova.conf"), config.encode())
CONF([], default_config_files=[f"/proc/self/fd/{file}"], default_config_dirs=[])
objects.register_all()
faults = {}
for name, (module, call) in parsers.items():
    try:
        eval(call, {"m": importlib.import_module(module), "CONF": CONF})
    except (ImportError, AttributeError):
        faults[name] = None
    except Exception as error:
        faults[name] = " ".join(str(error).split())[:300].rstrip(".")
print(json.dumps(faults))
"""


def check(host: Host, python: Sequence[str], version: str, wanted: NovaWanted) -> None:
    """Importing Nova is slow, so what has passed is remembered."""
    values = [
        (name, written)
        for section, option, written, _line in ini.parse(wanted.config, CONFIG)
        if written and _parser(name := f"{section}.{option}") and name not in wanted.allowed_options
    ]
    record = {"digest": hashlib.sha256(json.dumps([version, values]).encode()).hexdigest()}
    if not values or host.records.read(_RECORD) == record:
        return
    parsers = {ini.label(*name.split(".")): _parser(name) for name, _written in values}
    done = host.run(*python, "-c", SCRIPT, stdin=json.dumps([wanted.config, parsers]))
    faults = dict.fromkeys(parsers) if done.returncode else json.loads(done.stdout.splitlines()[-1])
    if lines := [f"{name} (from {wanted.origins[name]}): {fault}." for name, fault in faults.items() if fault]:
        raise OperatorError("\n".join(["Nova cannot parse these values:", *lines, f"Correct that.{UNCHANGED}"]))
    if faults:
        host.warn(f"The installed Nova's parsers could not be asked, so {', '.join(faults)} was not checked.")
    host.records.write(_RECORD, record)


def _parser(name: str) -> tuple[str, str] | None:
    return _PARSERS.get(OLD_NAMES.get(name, name))
