"""Finds newer versions of installed packages, and installs them. Nothing is removed."""

from __future__ import annotations

import contextlib
import fnmatch
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import UNCHANGED, Change, Host, OperatorError
from .packages import Manager, name_of

_QUERIES = {
    "Debian": ["dpkg-query", "-W", "-f", "${db:Status-Abbrev}|${Package}|${Version}|${source:Package}\n"],
    "RedHat": ["rpm", "--query", "--all", "--queryformat", "ii |%{NAME}|%{EVR}|%{SOURCERPM}\n"],
}
# Both would otherwise pass over a source that does not answer, and the host would look up to date.
_STRICT_APT, _STRICT_DNF = "-oAPT::Update::Error-Mode=any", "--setopt=*.skip_if_unavailable=0"
_APT_UPGRADE = ("install", "--only-upgrade", "--fix-broken")


@dataclass(frozen=True)
class Upgrade:
    """old is empty for a package that another one brings, such as a kernel."""

    old: str
    new: str


@dataclass(frozen=True)
class Choice:
    """What to upgrade besides the roles' packages, and what never to. Both are shell patterns."""

    more: Sequence[str] = ()
    excluded: Sequence[str] = ()


@dataclass(frozen=True)
class _Package:
    version: str
    source: str
    held: bool


def available(host: Host, family: str, names: Collection[str], choice: Choice) -> dict[str, Upgrade]:
    """Also of the packages built from the same source as a named one, which is where libvirt's and Nova's code is."""
    manager, wanted = Manager(host, "look for newer packages"), set(map(name_of, names))
    if family == "Debian" and not host.check_mode:
        manager.prepare_apt(_STRICT_APT)
    rows = (line.split("|") for line in host.output(*_QUERIES[family]).splitlines())
    installed = {
        name: _Package(version, source, held=state[0] == "h")
        for state, name, version, source in rows
        if state[1] not in "nc"  # Not installed, or only its configuration files are.
    }
    if unknown := [pattern for pattern in choice.more if not _matching(installed, [pattern])]:
        raise OperatorError(f"edpm_update_packages names {unknown[0]}, and no such package is installed.{UNCHANGED}")
    sources = {installed[name].source for name in wanted & installed.keys()}
    chosen = {name for name, each in installed.items() if each.source in sources} | _matching(installed, choice.more)
    chosen -= _matching(installed, choice.excluded) | {name for name, each in installed.items() if each.held}
    if not chosen:
        return {}
    if family == "Debian":
        newer = _simulated(manager, *_APT_UPGRADE, *sorted(chosen), own_lists=host.check_mode)
    else:
        newer = _offered(manager, "--upgrades", *sorted(chosen))
    if needed := sorted(_matching(newer, choice.excluded)):
        raise OperatorError(f"The update needs a newer {needed[0]}, which edpm_update_exclude_packages names.")
    return {name: Upgrade(installed[name].version if name in installed else "", new) for name, new in newer.items()}


def candidate(host: Host, family: str, name: str) -> str | None:
    """The version that an install would bring. None if the sources do not say, which that install will explain."""
    manager = Manager(host, f"look for {name}")
    with contextlib.suppress(OperatorError):
        if family == "Debian":
            return _simulated(manager, "install", name, own_lists=True).get(name)
        return _offered(manager, name).get(name)
    return None


def install(host: Host, family: str, upgrades: Mapping[str, Upgrade]) -> Iterator[Change]:
    manager, names = Manager(host, "upgrade the packages"), [name for name, each in upgrades.items() if each.old]

    def apply() -> None:
        if family == "Debian":
            manager.apt(*_APT_UPGRADE, *names)
        else:
            manager.run("dnf", "--assumeyes", "upgrade", *(f"{name}-{upgrades[name].new}" for name in names))
        manager.reload_units()

    if upgrades:
        lines = tuple(
            f"upgrade {name} from {each.old} to {each.new}" if each.old else f"install {name} {each.new}"
            for name, each in sorted(upgrades.items())
        )
        yield Change(f"upgrade {len(upgrades)} packages", apply, details=lines, diff="\n".join([*lines, ""]))


def _simulated(manager: Manager, *words: str, own_lists: bool) -> dict[str, str]:
    """What apt would install. With own_lists it fetches fresh ones, and leaves the host's alone."""
    with tempfile.TemporaryDirectory() as scratch:
        options = [f"-oDir::State::Lists={scratch}", f"-oDir::Cache={scratch}"] * own_lists
        if own_lists:
            Path(scratch).chmod(0o755)
            manager.apt(*options, _STRICT_APT, "update", changes=False)
        simulated = manager.apt(*options, "--simulate", *words, changes=False)
    return dict(re.findall(r"(?m)^Inst ([^\s:]+)\S* (?:\[\S+\] )?\((\S+)", simulated))


def _offered(manager: Manager, *words: str) -> dict[str, str]:
    """The newest that dnf's repositories have."""
    query = "repoquery", "--refresh", "--latest-limit=1", "--queryformat=%{name} %{evr}\n"
    return dict(re.findall(r"(?m)^(\S+) (\S+)$", manager.run("dnf", "-q", _STRICT_DNF, *query, *words, changes=False)))


def _matching(names: Collection[str], patterns: Iterable[str]) -> set[str]:
    return {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
