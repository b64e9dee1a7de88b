"""Logs in to a few peers in the ways that a migration would. Nothing is written on either side."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from .._core.finding import Finding
from .._core.host import Host
from .._nova import interface as nova
from . import libvirt

_AT_ONCE = 8
_WORDING = {
    "libvirt": (
        "Live",
        "See that the name resolves here, that the peer's port is open, and that both hosts have the same CA and "
        "edpm_libvirt_password.",
    ),
    "ssh": (
        "Cold",
        "See that both hosts have the same edpm_nova_ssh_private_key and state directory, and that "
        "edpm_nova_ssh_host_ca or edpm_nova_ssh_known_hosts covers the peer's address.",
    ),
}


@dataclass(frozen=True)
class Probe:
    """target is a URI for libvirt. For SSH it is an address, and directory holds the instances."""

    peer: str
    way: Literal["libvirt", "ssh"]
    target: str
    directory: str = ""


def try_all(host: Host, probes: Sequence[Probe], timeout: int) -> list[Finding]:
    def attempt(probe: Probe) -> Finding | None:
        cause = _ssh_failure(probe, timeout) if probe.way == "ssh" else libvirt.failure(probe.target, timeout)
        migration, advice = _WORDING[probe.way]
        problem = f"{migration} migration cannot reach {probe.peer} at {probe.target}: {cause}."
        return Finding(f"peer_{probe.way}", "", problem, advice) if cause else None

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(filter(None, pool.map(attempt, probes)))


def _ssh_failure(probe: Probe, timeout: int) -> str:
    """Asks for a file that is not there. The migration key may do that, so the peer logs no refusal."""
    if (account := nova.account()) is None:
        return f"this host has no user {nova.USER}"
    try:
        done = subprocess.run(
            ["ssh", "-o", "BatchMode=yes", "--", probe.target, f"scp -f {probe.directory}/.edpm-verify"],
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
