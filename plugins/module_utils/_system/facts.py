"""All that the roles need to know of a host before they decide, gathered in one round trip."""

from __future__ import annotations

import platform
import shlex
from pathlib import Path
from typing import Any

from .. import _adoption
from .._ceph_client import facts as _ceph_facts
from .._core.errors import OperatorError
from .._host import facts as _host_facts
from .._libvirt import facts as _libvirt_facts
from .._nova import facts as _nova_facts
from . import systemd as _systemd

_PACKAGE_QUERIES = {
    "Debian": ["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package} ${Version}\n"],
    "RedHat": ["rpm", "--query", "--all", "--queryformat", "installed %{NAME} %{EVR}\n"],
}
_TOPICS = {
    "edpm_ceph_client": _ceph_facts,
    "edpm_host": _host_facts,
    "edpm_libvirt": _libvirt_facts,
    "edpm_nova": _nova_facts,
}


def gather(module: Any, questions: dict[str, Any]) -> dict[str, Any]:
    """questions maps each role to what its own gatherer should look at."""
    release = parse_os_release(_os_release())
    family = family_of(release)
    _adoption.check(module, questions)
    return {
        "family": family,
        "distribution": release["ID"],
        "architecture": platform.machine(),
        "systemd": _systemd.is_running(),
        "packages": _packages(module, family),
        **{role: _TOPICS[role].gather(module, question) for role, question in questions.items()},
    }


def _os_release() -> str:
    for path in map(Path, ("/etc/os-release", "/usr/lib/os-release")):
        if path.exists():
            return path.read_text(errors="replace")
    return ""


def parse_os_release(text: str) -> dict[str, str]:
    pairs = (word.partition("=") for word in shlex.split(text, comments=True))
    return {"ID": "linux", **{name: value for name, _equals, value in pairs}}


def family_of(release: dict[str, str]) -> str:
    kin = {release["ID"], *release.get("ID_LIKE", "").split()}
    major = release.get("VERSION_ID", "").partition(".")[0]
    if kin & {"debian", "ubuntu"}:
        return "Debian"
    if kin & {"rhel", "centos"} and major.isdigit() and int(major) >= 9:
        return "RedHat"
    raise OperatorError(
        f"This host runs {release.get('PRETTY_NAME', release['ID'])}, which is not supported. "
        "Use Debian, Ubuntu, or the Red Hat family from 9 on. Nothing was changed."
    )


def _packages(module: Any, family: str) -> dict[str, str]:
    _status, output, _stderr = module.run_command(_PACKAGE_QUERIES[family], check_rc=True, expand_user_and_vars=False)
    rows = (line.split() for line in output.splitlines())
    return {row[1]: row[2] for row in rows if row[0] == "installed"}
