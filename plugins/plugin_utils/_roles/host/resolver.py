"""Resolves edpm_host: kernel modules, huge pages and the CPU governor."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ....module_utils._core import OperatorError
from ....module_utils._host.hugepages import HEADROOM_KIB
from ....module_utils._host.kernel import GOVERNORS, Facts, Pool, size_name
from ....module_utils._host.wanted import UNITS_REFRESH, Tuning
from ....module_utils._system.files import File
from ....module_utils._system.systemd import UNIT_DIR
from ..._inputs.reader import Inputs
from ..catalog import Target
from .interface import page_size_kib

Machine = Target[Facts, Mapping[str, list[str]]]

_PAGES = "edpm_host_hugepages"
_HEADER = "# Written by edpm.compute. Changes here are lost.\n"
_KVM = {"vmx": "kvm_intel", "svm": "kvm_amd"}
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]*", re.IGNORECASE | re.ASCII)
_UNIT = "edpm-cpu-governor.service"
# The frequency driver may be a module that udev loads late, so the unit tries again for a minute.
_UNIT_TEXT = """[Unit]
Description=Set the CPU governor
After=systemd-modules-load.service
StartLimitIntervalSec=300
StartLimitBurst=12

[Service]
Type=oneshot
RemainAfterExit=true
ExecStart=/bin/sh -c 'set=; for file in {files}; do echo {governor} > "$$file" && set=1; done; test "$$set"'
Restart=on-failure
RestartSec=5
"""


@dataclass(frozen=True)
class Settings:
    kvm: bool
    modules: tuple[str, ...]
    pools: Mapping[Pool, int]
    governor: str | None


def resolve(inputs: Inputs) -> Settings:
    modules = [_name("edpm_host_kernel_modules", name) for name in inputs.get("edpm_host_kernel_modules")]
    governor = inputs.get("edpm_host_cpu_governor")
    return Settings(
        kvm=inputs.get("edpm_host_kvm"),
        modules=tuple(name.replace("-", "_") for name in modules),
        pools=_pools(inputs.get(_PAGES)),
        governor=_name("edpm_host_cpu_governor", governor).lower() if governor else None,
    )


def _name(variable: str, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise OperatorError(f"{variable}: {name!r} is not a name. Use only letters, digits, - and _.")
    return name


def _pools(given: Mapping[object, object]) -> dict[Pool, int]:
    pools: dict[Pool, int] = {}
    for text, pages in given.items():
        size = page_size_kib(_PAGES, text)
        if any(pool.size_kib == size for pool in pools):
            raise OperatorError(f"{_PAGES} has the size {size_name(size)} twice. Keep one.")
        for node, count in pages.items() if isinstance(pages, Mapping) and pages else [(None, pages)]:
            pool = Pool(size, None if node is None else _number(node, f"a NUMA node of {text}"))
            if pool in pools:
                raise OperatorError(f"{_PAGES} has the {pool} twice. Keep one.")
            pools[pool] = _number(count, f"the number of {pool}")
    return pools


def _number(value: object, what: str) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", str(value).strip()):
        raise OperatorError(f"{_PAGES}: {what} is {value!r}. Give a whole number from 0 up.")
    return int(str(value))


def packages(settings: Settings, host: Machine) -> list[str]:
    return host.platform["packages"]


def render(settings: Settings, host: Machine) -> Tuning:
    if not host.system.systemd:
        raise OperatorError(
            "edpm_host needs a host that runs systemd. This one does not, and may be a container that shares "
            "another's kernel. Use the other playbooks one by one. Nothing was changed."
        )
    facts, warnings = host.facts, []
    kvm = [_KVM[flag] for flag in facts.virtualisation] if settings.kvm else []
    # On other architectures KVM is part of the kernel.
    if settings.kvm and not kvm and host.system.architecture == "x86_64":
        warnings.append(
            "A host has no hardware virtualisation, so its guests are emulated and slow. "
            "Turn it on in the firmware, or set edpm_host_kvm: false."
        )
    governor = _governor(settings.governor, facts.governors)
    if settings.governor and not governor:
        warnings.append("A host has no CPU frequency scaling, so edpm_host_cpu_governor has no effect on it.")
    modules, pools = sorted({*kvm, *settings.modules}), _placed(settings.pools, facts)
    return Tuning(modules, pools, governor, _files(modules, pools, governor), warnings)


def _governor(wanted: str | None, offered: list[str]) -> str | None:
    if wanted and offered and wanted not in offered:
        raise OperatorError(
            f"edpm_host_cpu_governor is {wanted}, but this host offers {', '.join(offered)}. Nothing was changed."
        )
    return wanted if offered else None


def _placed(pools: Mapping[Pool, int], facts: Facts) -> dict[Pool, int]:
    """The pools in the order to fill them, with an empty one on each NUMA node that a size does not name."""
    nodes = facts.nodes
    for pool in pools:
        if pool.size_kib not in facts.page_sizes_kib:
            sizes = ", ".join(map(size_name, facts.page_sizes_kib)) or "none"
            raise OperatorError(f"{_PAGES} asks for {pool}, but this host's sizes are: {sizes}. Nothing was changed.")
        if pool.node is not None and pool.node not in nodes:
            known = ", ".join(map(str, nodes)) or "none"
            raise OperatorError(f"{_PAGES} asks for {pool}, but this host's nodes are: {known}. Nothing was changed.")
    for node, room in [(None, facts.memory_kib - HEADROOM_KIB), *nodes.items()]:
        total = sum(pool.size_kib * count for pool, count in pools.items() if node in (None, pool.node))
        if total > max(room, 0):
            raise OperatorError(
                f"{_PAGES} asks for {total >> 10} MiB, but {'this host' if node is None else f'node {node}'} can "
                f"spare at most {max(room, 0) >> 10} MiB. Lower the numbers. Nothing was changed."
            )
    empty = {Pool(pool.size_kib, node): 0 for pool in pools if pool.node is not None for node in nodes}
    return dict(sorted({**empty, **pools}.items(), key=lambda item: (-item[0].size_kib, item[0].node or 0)))


def _files(modules: list[str], pools: Mapping[Pool, int], governor: str | None) -> list[File]:
    texts = {"/etc/modules-load.d/edpm-compute.conf": "".join(f"{name}\n" for name in modules)}
    # systemd applies these lines early in a boot, while memory is still whole. The ! keeps them to boots.
    texts["/etc/tmpfiles.d/edpm-hugepages.conf"] = "".join(
        f"w! {pool.file} - - - - {count}\n" for pool, count in pools.items()
    )
    files = [File(path, _HEADER + text) for path, text in texts.items() if text]
    units = {
        _UNIT: _UNIT_TEXT.format(files=GOVERNORS, governor=governor),
        "multi-user.target.d/edpm-cpu-governor.conf": f"[Unit]\nWants={_UNIT}\n",
    }
    for name, text in units.items() if governor else ():
        files.append(File(f"{UNIT_DIR}/{name}", _HEADER + text, notify=(UNITS_REFRESH,)))
    return files
