"""Installs packages without letting their scripts start or restart a service."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .._core import Change, Host, OperatorError, bookkeeping
from . import facts, systemd

_SECONDS = 3600
# systemctl then ignores start, restart and reload. Unlike a policy-rc.d, this cannot outlive a killed run.
_ENVIRONMENT = {"SYSTEMD_OFFLINE": "1", "DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
# Nor can they reload firewalld, which drops tunnels' packets meanwhile, and forgets the rules given at run time.
_ENVIRONMENT["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/dev/null"
_KEEP_FILES = ("--force-confdef", "--force-confold")
_APT = ["apt-get", "--yes", "-oAPT::Install-Recommends=no", "-oAPT::Get::Remove=no", "-oDPkg::Lock::Timeout=300"]
_APT += [f"-oDPkg::Options::={option}" for option in _KEEP_FILES]
_POLICY, _POLICY_TEXT = "/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n"


def name_of(package: str) -> str:
    """Without the version that may follow it."""
    return re.split(r"[\s<>=]", package)[0]


def missing(wanted: Iterable[str], system: facts.System) -> list[str]:
    """A version after a name counts only when the package is installed, since a deploy upgrades none."""
    names = {each: name_of(each) for each in wanted}
    return [each for each, name in names.items() if name not in system.packages and name not in system.provided]


class Manager:
    """apt or dnf. purpose completes "Cannot ..."."""

    def __init__(self, host: Host, purpose: str) -> None:
        self._host, self._purpose = host, purpose

    def run(self, *command: str, changes: bool = True) -> str:
        done = self._host.run(*command, env=_ENVIRONMENT, timeout=_SECONDS)
        if done.returncode:
            lines = (done.stdout + done.stderr).splitlines()
            full = [line for line in lines[:-10] if "No space left" in line][:1]
            cause = " ".join(map(str.strip, full + lines[-10:]))
            raise OperatorError(f"Cannot {self._purpose}: {cause}", changed=changes)
        return done.stdout

    def apt(self, *words: str, changes: bool = True) -> str:
        return self.run(*_APT, *words, changes=changes)

    def prepare_apt(self, *options: str) -> None:
        """apt refuses to work after a dpkg that was killed. What dpkg cannot configure is unpacked again."""
        self._host.run("dpkg", *_KEEP_FILES, "--configure", "--pending", env=_ENVIRONMENT, timeout=_SECONDS)
        self.apt(*options, "update", changes=False)
        states = self._host.output("dpkg-query", "--show", "--showformat", "${Package} ${db:Status-Status}\n")
        if broken := re.findall(r"(\S+) half-installed", states):
            self.apt("install", "--fix-broken", "--reinstall", *broken)

    def reload_units(self) -> None:
        if systemd.is_running(self._host):
            systemd.Systemd(self._host).reload_units()


def install(host: Host, names: Sequence[str]) -> Iterator[Change]:
    manager = Manager(host, f"install {', '.join(names)}")

    def apply() -> None:
        if facts.gather(host).family == "RedHat":
            manager.run("dnf", "--assumeyes", "install", *names)
        else:
            manager.prepare_apt()
            if bounds := ["{} (>= {})".format(*name.split(">=")) for name in names if ">=" in name]:
                manager.apt("satisfy", *bounds)
            manager.apt("install", "--fix-broken", *(name.partition(">=")[0].strip() for name in names))
        manager.reload_units()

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
