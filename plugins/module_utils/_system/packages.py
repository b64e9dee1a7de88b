"""Installs packages without letting their scripts start or restart a service."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .._core import Change, Host, OperatorError, bookkeeping
from . import facts, systemd

_SECONDS = 3600
# systemctl then ignores start, restart and reload. Unlike a policy-rc.d, this cannot outlive a killed run.
_ENVIRONMENT = {"SYSTEMD_OFFLINE": "1", "DEBIAN_FRONTEND": "noninteractive"}
_KEEP_FILES = ("--force-confdef", "--force-confold")
_APT = ["apt-get", "--yes", "-oAPT::Install-Recommends=no", "-oAPT::Get::Remove=no", "-oDPkg::Lock::Timeout=300"]
_APT += [f"-oDPkg::Options::={option}" for option in _KEEP_FILES]
_POLICY, _POLICY_TEXT = "/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n"


def missing(wanted: Iterable[str], system: facts.System) -> list[str]:
    """A version after a name counts only when the package is installed, since none is ever upgraded."""
    names = {each: re.split(r"[\s<>=]", each)[0] for each in wanted}
    return [each for each, name in names.items() if name not in system.packages and name not in system.provided]


def install(host: Host, names: Sequence[str]) -> Iterator[Change]:
    def run(*command: str) -> None:
        done = host.run(*command, env=_ENVIRONMENT, timeout=_SECONDS)
        if done.returncode:
            cause = " ".join(map(str.strip, (done.stdout + done.stderr).splitlines()[-10:]))
            raise OperatorError(f"Cannot install {', '.join(names)}: {cause}", changed=True)

    def apply() -> None:
        if facts.gather(host).family == "RedHat":
            run("dnf", "--assumeyes", "install", *names)
        else:
            # apt refuses to work after a dpkg that was killed. What this cannot configure is unpacked again.
            host.run("dpkg", *_KEEP_FILES, "--configure", "--pending", env=_ENVIRONMENT, timeout=_SECONDS)
            run(*_APT, "update")
            states = host.output("dpkg-query", "--show", "--showformat", "${Package} ${db:Status-Status}\n")
            if broken := re.findall(r"(\S+) half-installed", states):
                run(*_APT, "install", "--fix-broken", "--reinstall", *broken)
            if bounds := ["{} (>= {})".format(*name.split(">=")) for name in names if ">=" in name]:
                run(*_APT, "satisfy", *bounds)
            run(*_APT, "install", "--fix-broken", *(name.partition(">=")[0].strip() for name in names))
        if systemd.is_running(host):
            systemd.Systemd(host).reload_units()

    if names:
        yield Change(f"install {', '.join(names)}", apply)


def remove_leftover_policy(host: Host) -> Iterator[Change]:
    """The first release installed with Ansible's apt module, which leaves its policy-rc.d behind when it is killed.

    The same file is the operator's own on a host that we never deployed, or if it was put back. A backup says so.
    """
    if host.read(_POLICY) != _POLICY_TEXT or host.records.backup(_POLICY).exists():
        return

    def back_up() -> None:
        host.records.back_up(_POLICY, _POLICY_TEXT.encode())

    def remove() -> None:
        host.path(_POLICY).unlink()
        back_up()

    if host.records.names("manifests"):
        yield Change(f"remove {_POLICY}, which keeps updates from restarting any service", remove)
    else:
        host.warn(f"{_POLICY} keeps updates from restarting any service. Remove it, unless it is yours.")
        yield bookkeeping(f"keep {_POLICY}", back_up)
