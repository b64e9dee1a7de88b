"""What every role needs to know of a host: its distribution and its packages."""

import platform
import re
import shlex
from dataclasses import dataclass

from .._core import Host, OperatorError
from . import systemd

_PACKAGE_QUERIES = {
    "Debian": ["dpkg-query", "--show", "--showformat", "${db:Status-Status} ${Package} ${Version} ${Provides}\n"],
    "RedHat": ["rpm", "--query", "--all", "--queryformat", "installed %{NAME} %{EVR} [%{PROVIDENAME}, ]\n"],
}


@dataclass(frozen=True)
class System:
    family: str
    distribution: str
    architecture: str
    systemd: bool
    packages: dict[str, str]  # With their versions.
    provided: frozenset[str] = frozenset()  # The names that they also go by, such as awk.
    bootc: bool = False


def gather(host: Host) -> System:
    release = parse_os_release(host.read("/etc/os-release") or host.read("/usr/lib/os-release"))
    family = family_of(release)
    rows = re.findall(r"(?m)^installed (\S+) (\S+)(.*)", host.output(*_PACKAGE_QUERIES[family]))
    packages = {name: version for name, version, _provides in rows}
    provided = frozenset(name for row in rows for name in re.findall(r"(?:^|,) ([\w.+-]+)(?=[ ,]|$)", row[2]))
    kind = family, release["ID"], platform.machine()
    return System(*kind, systemd.is_running(host), packages, provided, is_bootc(host))


def is_bootc(host: Host) -> bool:
    """Whether the host boots an image, which alone brings packages."""
    return host.path("/run/ostree-booted").exists()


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
