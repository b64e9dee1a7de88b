"""Logs in to a few peers in the ways that a migration would. Nothing is written on either side."""

from __future__ import annotations

import socket
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from .._core import Finding, Host
from .._nova import interface as nova
from .._virt.connection import failure

_AT_ONCE = 8
_LIBVIRT_ADVICE = (
    "See that the name resolves here, that the peer's port is open, and that both hosts have the same CA and "
    "edpm_libvirt_password."
)
_PORT_ADVICE = "Open QEMU's migration ports in the peer's firewall, and in any between the two."
_SSH_ADVICE = (
    "See that both hosts have the same edpm_nova_ssh_private_key and state directory, and that "
    "edpm_nova_ssh_host_ca or edpm_nova_ssh_known_hosts covers the peer's address."
)
_NAME_ADVICE = "See that the name resolves here, and that edpm_nova_ssh_host_ca or edpm_nova_ssh_known_hosts covers it."


@dataclass(frozen=True)
class Probe:
    """target is a URI for libvirt. For SSH it is an address, directory holds the instances, and name is tried next.

    memory is the address and the port of the peer to which QEMU may send a guest's memory.
    """

    peer: str
    way: Literal["libvirt", "ssh"]
    target: str
    directory: str = ""
    name: str = ""
    memory: tuple[str, int] | None = None


def try_all(host: Host, probes: Sequence[Probe], timeout: int) -> list[Finding]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(filter(None, pool.map(lambda probe: _try(probe, timeout), probes)))


def _try(probe: Probe, timeout: int) -> Finding | None:
    def finding(what: str, target: str, cause: str, advice: str) -> Finding:
        return Finding(f"peer_{probe.way}", "", f"{what} cannot reach {probe.peer} at {target}: {cause}.", advice)

    if probe.way == "libvirt":
        if cause := failure(probe.target, timeout):
            return finding("Live migration", probe.target, cause, _LIBVIRT_ADVICE)
        if probe.memory and (cause := _blocked(probe.memory, timeout)):
            return finding("Live migration", "{}, port {}".format(*probe.memory), cause, _PORT_ADVICE)
        return None
    if cause := _ssh_failure(probe.target, probe.directory, timeout):
        return finding("Cold migration", probe.target, cause, _SSH_ADVICE)
    if probe.name not in ("", probe.target) and (cause := _ssh_failure(probe.name, probe.directory, timeout)):
        return finding("The migration of an instance whose image has left Glance", probe.name, cause, _NAME_ADVICE)
    return None


def _blocked(endpoint: tuple[str, int], timeout: int) -> str:
    """Nothing listens there, and an open port says so. A firewall is silent, or says that there is no route."""
    try:
        socket.create_connection(endpoint, timeout).close()
    except OSError as error:
        return "" if isinstance(error, ConnectionRefusedError) else error.strerror or f"no answer came in {timeout} s"
    return ""


def _ssh_failure(address: str, directory: str, timeout: int) -> str:
    """Asks for a file that is not there. The migration key may do that, so the peer logs no refusal."""
    if (account := nova.account()) is None:
        return f"this host has no user {nova.USER}"
    try:
        done = subprocess.run(
            ["ssh", "-o", "BatchMode=yes", "--", address, f"scp -f {directory}/.edpm-verify"],
            input="\0",
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
            cwd="/",
            env={"PATH": "/usr/bin:/bin", "HOME": account.pw_dir},
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=[],
        )
    except subprocess.TimeoutExpired:
        return f"no answer came in {timeout} s"
    except OSError as error:
        return f"ssh cannot be run ({error.strerror})"
    if done.stdout.startswith("\x01scp: "):
        return ""
    return ((done.stderr or done.stdout).strip().splitlines() or ["the peer has no scp"])[-1].rstrip(".")
