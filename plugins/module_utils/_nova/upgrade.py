"""Refuses a Nova that is too old, or newer than the control plane's, whose conductors would not understand it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._core import UNCHANGED, Host, OperatorError
from .._openstack.api import Api
from .._system import upgrades
from .release import Release, last_good
from .wanted import NovaWanted

# Nova's API does not tell its release. These releases brought a microversion, and the others brought none.
_FIRST_MICROVERSIONS = {24: "2.89", 26: "2.91", 27: "2.94", 29: "2.96", 31: "2.97"}
_ASK = "import importlib.metadata as m; print(m.version('nova'))"
_OLDEST = 27


def refuse_old_package(host: Host, wanted: NovaWanted) -> None:
    """Before a first deployment, also if the package is yet to be installed."""
    if wanted.container or last_good(host)[0]:
        return
    version = wanted.nova_version or upgrades.candidate(host, wanted.family, "python3-nova")
    if version and _major(version) < _OLDEST:
        raise OperatorError(
            f"This host's Nova, {version}, is older than 2023.1 (Antelope), the oldest that is supported. Give the "
            f"host a source of newer packages, or set edpm_nova_deployment: container.{UNCHANGED}"
        )


def check(host: Host, api: Api, wanted: NovaWanted, versions: Mapping[str, str]) -> None:
    """Only a new release is checked, since any two versions of one release work together."""
    good = last_good(host)[0]
    if wanted.container:
        release = Release.of(host, wanted)
        new = _version(host, release) if not good or good.version != release.version else None
    else:
        new = versions.get("python3-nova")
    if not new or (major := _major(new)) <= wanted.control_plane_version:
        return
    if good and (old := _version(host, good)) and major <= _major(old):
        return
    proof = next((first for release, first in _FIRST_MICROVERSIONS.items() if release >= major), None)
    if proof and api.has_microversion(proof):
        return
    if major in _FIRST_MICROVERSIONS:
        raise OperatorError(
            f"Nova {new} is newer than the control plane's, whose API lacks the microversion {proof}. "
            f"Upgrade the control plane first.{UNCHANGED}"
        )
    raise OperatorError(
        f"Nova {new} may be newer than the control plane's, whose API does not show whether it runs {major}. "
        f"Upgrade the control plane first, and then set edpm_nova_control_plane_version to {major}.{UNCHANGED}"
    )


def _version(host: Host, release: Release) -> str | None:
    done = host.run(*release.python, "-c", _ASK) if release.python else None
    return done.stdout.strip() if done and not done.returncode else None


def _major(version: str) -> int:
    """Of a package's version too, which may begin with an epoch."""
    return int(re.findall(r"\d+", version.rpartition(":")[2])[0])
