"""Logs in to a few peers in the ways that a migration would. Nothing is written on either side."""

from __future__ import annotations

import dataclasses
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._core.finding import Finding
from .._nova import account as _nova_account
from .._verify_health import silence

_AT_ONCE = 8
_ADVICE = {
    "libvirt": "See that the name resolves here, that the peer's port is open, and that both hosts have the same CA "
    "and edpm_libvirt_password.",
    "ssh": "See that both hosts have the same edpm_nova_ssh_private_key and state folder, and that "
    "edpm_nova_ssh_host_ca or edpm_nova_ssh_known_hosts covers the peer's address.",
}


def probe(probes: Sequence[Mapping[str, str]], timeout: int) -> list[dict[str, Any]]:
    def fault(probe: Mapping[str, str]) -> str:
        if probe["way"] == "ssh":
            return _ssh_fault(probe["target"], probe["folder"], timeout)
        return silence(probe["target"], timeout)

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        causes = list(pool.map(fault, probes))
    return [dataclasses.asdict(_finding(probe, cause)) for probe, cause in zip(probes, causes) if cause]


def _finding(probe: Mapping[str, str], cause: str) -> Finding:
    kind = "Cold" if probe["way"] == "ssh" else "Live"
    problem = f"{kind} migration cannot reach {probe['peer']} at {probe['target']}: {cause}."
    return Finding(f"peer_{probe['way']}", "", problem, _ADVICE[probe["way"]])


def _ssh_fault(address: str, folder: str, timeout: int) -> str:
    """Asks for a file that is not there. The migration key may do that, so the peer logs no refusal."""
    if (account := _nova_account.on_host()) is None:
        return f"this host has no user {_nova_account.USER}"
    request = f"scp -f {folder}/.edpm-verify"
    try:
        done = subprocess.run(
            ["ssh", "-o", "BatchMode=yes", "--", address, request],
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
