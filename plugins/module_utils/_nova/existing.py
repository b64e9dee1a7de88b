"""The nova-compute that someone else set up on a host: how it is started, and the options that it reads."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import UNCHANGED, Host, OperatorError
from .._system import files, processes, unit_files
from .._system.processes import Process
from .identity import id_files
from .options import Options, parse, value
from .units import CONTAINER_UNIT_FILE, PACKAGE_UNITS
from .wanted import CONFIG, HOME

PROGRAM = "/usr/bin/nova-compute"
_SCRIPT = "/etc/init.d/nova-compute"
# edpm-ansible starts its container from the first of these, and its earlier releases from the second.
_UNIT_FILES = ("/etc/containers/systemd/edpm_nova_compute.container", CONTAINER_UNIT_FILE)
_CONTAINER_DIRS = ("/var/lib/openstack/nova", "/var/lib/openstack/config/nova")
_DEFAULT_FILES = ("/usr/share/nova/nova-dist.conf", "/etc/nova/nova.conf", "/etc/nova/nova-compute.conf")
_DEFAULT_DIRS = ("/etc/nova/nova.conf.d", "/etc/nova/nova-compute.conf.d")


@dataclass(frozen=True)
class ExistingNova:
    """program is None in a container. strays run under no unit that the role knows how to stop."""

    options: Options
    sources: list[str]
    has_compute_id: bool
    program: str | None
    providers: list[str]
    strays: list[Process]


def existing_nova(host: Host) -> ExistingNova | None:
    """None once our configuration is in place, and where Nova is only installed and has never run."""
    if CONFIG in files.manifest(host, "nova"):
        return None
    theirs = [process for process in running(host) if CONFIG not in _given(process.arguments, "--config-file")]
    by_edpm = bool(foreign_unit_files(host))
    strays = [each for each in theirs if not (by_edpm if each.contained else {*each.units} & {*PACKAGE_UNITS})]
    process = theirs[0] if theirs else None
    arguments = process.arguments if process else _packaged_command(host)
    contained = process.contained if process else by_edpm

    def sees(path: str) -> Path:
        return host.path(process.sees(path) if process else path)

    directory = next((name for name in _CONTAINER_DIRS if host.glob(f"{name}/*nova*.conf")), None)
    if contained and directory and not process:
        sources, providers = host.glob(f"{directory}/*nova*.conf"), host.glob(f"{directory}/provider*.yaml")
        options = _read(host, sources)
    else:
        sources = _files_of(arguments, sees)
        options = _read(host, sources)
        place = value(options, "compute.provider_config_location") or "/etc/nova/provider_config"
        providers = sorted(sees(place).glob("*.yaml"))
    has_compute_id = any(host.path(path).exists() for path in id_files(value(options, "DEFAULT.state_path") or HOME))
    if not (process or has_compute_id or _has_instances(host)):
        return None
    program = None if contained else _program(arguments) or PROGRAM
    names, provider_names = (list(map(host.name_of, paths)) for paths in (sources, providers))
    return ExistingNova(options, names, has_compute_id, program, provider_names, strays)


def running(host: Host) -> list[Process]:
    """Every nova-compute, whoever started it."""
    return [process for process in processes.named(host, "nova-compute", "python") if _program(process.arguments)]


def foreign_unit_files(host: Host) -> list[str]:
    """Those of edpm-ansible's that the host has."""
    ours = files.manifest(host, "nova")
    return [path for path in _UNIT_FILES if host.path(path).is_file() and not (CONFIG in ours and path in ours)]


def _program(arguments: Sequence[str]) -> str | None:
    """A script's interpreter, and the interpreter's flags, come before it."""
    words = [word for word in arguments if not word.startswith("-")]
    words = words[1:] if words and posixpath.basename(words[0]).startswith("python") else words
    return words[0] if words and posixpath.basename(words[0]) == "nova-compute" else None


def _has_instances(host: Host) -> bool:
    """Nova has kept a compute_id only since 2023.1."""
    return any("openstack.org/xmlns/libvirt/nova" in host.read(path) for path in host.glob("/etc/libvirt/qemu/*.xml"))


def _files_of(arguments: Sequence[str], sees: Callable[[str], Path]) -> list[Path]:
    """In oslo.config's order: what it finds by itself, then what the command line names."""
    places = [] if _given(arguments, "--config-file") else list(_DEFAULT_FILES)
    places += [] if _given(arguments, "--config-dir") else _DEFAULT_DIRS
    places += _given(arguments, "--config-file", "--config-dir")
    paths = [each for path in map(sees, places) for each in (sorted(path.glob("*.conf")) if path.is_dir() else [path])]
    return [path for path in paths if path.is_file()]


def _packaged_command(host: Host) -> list[str]:
    """How a stopped service would be started. Debian's and Ubuntu's units leave that to a script."""
    for command in (line for unit in PACKAGE_UNITS for line in unit_files.values(host, unit, "ExecStart")):
        if _program(words := [word.strip("\"'") for word in command.lstrip("-+!:").split()]) not in (None, _SCRIPT):
            return words
    return [f"--config-file={path}" for path in _DEFAULT_FILES] if host.path(_SCRIPT).exists() else []


def _given(arguments: Sequence[str], *flags: str) -> list[str]:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [following for word, following in zip(words, words[1:]) if word in flags]


def _read(host: Host, paths: Iterable[Path]) -> Options:
    try:
        return parse((host.name_of(path), host.read(path)) for path in paths)
    except OperatorError as error:
        raise OperatorError(
            f"This host's own Nova configuration cannot be read, so nobody knows what would be lost. {error}{UNCHANGED}"
        ) from None
