"""The nova-compute that someone else set up on a host: how it is started, and the options that it reads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import records as _state
from .._core.errors import OperatorError
from .._host.kernel import at
from .._openstack import ini
from .._system import processes as _processes
from .._system import unit_files as _unit_files
from .._system.processes import Process
from .account import HOME
from .container import UNIT

CONFIG = "/etc/nova/nova-edpm.conf"
PROGRAM = "/usr/bin/nova-compute"
# edpm-ansible starts its container from the first of these, and its earlier releases from the second.
CONTAINER_UNIT_FILES = ("/etc/containers/systemd/edpm_nova_compute.container", f"/etc/systemd/system/{UNIT}")
_CONTAINER_FOLDERS = ("/var/lib/openstack/nova", "/var/lib/openstack/config/nova")
PACKAGE_UNITS = ("nova-compute.service", "openstack-nova-compute.service")
_DEFAULT_FILES = ("/usr/share/nova/nova-dist.conf", "/etc/nova/nova.conf", "/etc/nova/nova-compute.conf")
_DEFAULT_FOLDERS = ("/etc/nova/nova.conf.d", "/etc/nova/nova-compute.conf.d")

# Each option as section.option, with its written values in the order in which Nova reads them.
Options = dict[str, list[str]]


@dataclass(frozen=True)
class Former:
    """program is None in a container. strays run under no unit that the role knows how to stop."""

    options: Options
    sources: list[str]
    has_compute_id: bool
    program: str | None
    providers: list[str]
    strays: list[Process]


def running() -> list[Process]:
    return [process for process in _processes.named("nova-compute", "python") if _program(process.arguments)]


def _program(arguments: Sequence[str]) -> str | None:
    """A script's interpreter, and the interpreter's flags, come before it."""
    words = [word for word in arguments if not word.startswith("-")]
    words = words[1:] if words and posixpath.basename(words[0]).startswith("python") else words
    return words[0] if words and posixpath.basename(words[0]) == "nova-compute" else None


def unit_files() -> list[Path]:
    """Those of edpm-ansible's that the host has."""
    ours = _state.read_record("manifests/nova")
    return [
        path for path in map(at, CONTAINER_UNIT_FILES) if path.is_file() and not (CONFIG in ours and str(path) in ours)
    ]


def find() -> Former | None:
    """None once our configuration is in place, and where Nova is only installed and has never run."""
    if CONFIG in _state.read_record("manifests/nova"):
        return None
    processes = [process for process in running() if CONFIG not in _given(process.arguments, "--config-file")]
    by_edpm = bool(unit_files())
    strays = [each for each in processes if not (by_edpm if each.contained else {*each.units} & {*PACKAGE_UNITS})]
    process = processes[0] if processes else None
    arguments = process.arguments if process else _packaged_command()
    contained = process.contained if process else by_edpm
    folder = next((at(name) for name in _CONTAINER_FOLDERS if any(at(name).glob("*nova*.conf"))), None)
    if contained and folder and not process:
        files, providers = sorted(folder.glob("*nova*.conf")), folder.glob("provider*.yaml")
        options = _read(files)
    else:
        files = _files_of(arguments, process.sees if process else at)
        options = _read(files)
        place = value(options, "compute.provider_config_location") or "/etc/nova/provider_config"
        providers = (process.sees if process else at)(place).glob("*.yaml")
    identities = (f"{value(options, 'DEFAULT.state_path') or HOME}/compute_id", "/etc/nova/compute_id")
    has_compute_id = any(at(path).exists() for path in identities)
    if not (process or has_compute_id or _has_instances()):
        return None
    program = None if contained else _program(arguments) or PROGRAM
    return Former(options, list(map(_shown, files)), has_compute_id, program, sorted(map(_shown, providers)), strays)


def _has_instances() -> bool:
    """Nova has kept a compute_id only since 2023.1."""
    return any(
        b"openstack.org/xmlns/libvirt/nova" in path.read_bytes() for path in at("/etc/libvirt/qemu").glob("*.xml")
    )


def value(options: Options, name: str) -> str:
    """The option's last value, with references to the options of [DEFAULT] followed. Empty if it is not set."""
    known = {"state_path": HOME, **{key[8:]: each[-1] for key, each in options.items() if key.startswith("DEFAULT.")}}
    known.setdefault("instances_path", "$state_path/instances")
    text = options.get(name, [""])[-1]
    for _depth in range(4):  # References may nest, or go round in a circle.
        text = re.sub(r"(?<![\\$])\$(?:(\w+)|\{(\w+)\})", lambda found: known.get(found[1] or found[2], found[0]), text)
    return ini.unescape(text)


def _files_of(arguments: Sequence[str], sees: Callable[[str], Path]) -> list[Path]:
    """In oslo.config's order: what it finds by itself, then what the command line names."""
    places = [] if _given(arguments, "--config-file") else list(_DEFAULT_FILES)
    places += [] if _given(arguments, "--config-dir") else _DEFAULT_FOLDERS
    places += _given(arguments, "--config-file", "--config-dir")
    paths = [each for path in map(sees, places) for each in (sorted(path.glob("*.conf")) if path.is_dir() else [path])]
    return [path for path in paths if path.is_file()]


def _packaged_command() -> list[str]:
    """How a stopped service would be started. Debian's and Ubuntu's units leave that to a script."""
    for command in (line for unit in PACKAGE_UNITS for line in _unit_files.values(unit, "ExecStart")):
        if _program(words := [word.strip("\"'") for word in command.lstrip("-+!:").split()]):
            return words
    return [f"--config-file={path}" for path in _DEFAULT_FILES] if at("/etc/init.d/nova-compute").exists() else []


def _given(arguments: Sequence[str], *flags: str) -> list[str]:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [following for word, following in zip(words, words[1:]) if word in flags]


def _read(files: Iterable[Path]) -> Options:
    options: Options = {}
    for path in files:
        try:
            assignments = ini.parse(path.read_text(encoding="utf-8-sig", errors="replace"), _shown(path))
        except OperatorError as error:
            raise OperatorError(
                f"This host's own Nova configuration cannot be read, so nobody knows what would be lost. {error} "
                "Nothing was changed."
            ) from None
        for section, option, written, _number in assignments:
            options.setdefault(f"{section}.{option}", []).append(written)
    return options


def _shown(path: Path) -> str:
    return f"/{path.relative_to(at('/'))}"
