"""The host's side of an update: its packages. The deploy that follows restarts what runs replaced code."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._core import UNCHANGED, Change, Host, OperatorError, carry_out
from .._run import components, deploy
from .._system import upgrades
from .._system.facts import System


def check(host: Host) -> None:
    if not host.records.names("manifests"):
        raise OperatorError("This host has not been deployed. Run deploy on it, or leave it out with --limit.")


def look(host: Host, system: System, names: Collection[str], choice: upgrades.Choice) -> dict[str, upgrades.Upgrade]:
    if system.bootc:
        if choice.more:
            raise OperatorError(
                f"edpm_update_packages is set, but this host's packages come with its image.{UNCHANGED}"
            )
        host.warn("The packages of a bootc host come with its image, and are not updated here.")
        return {}
    with host.records.locked():
        return upgrades.available(host, system.family, names, choice)


def upgrade(
    host: Host, family: str, tasks: Mapping[str, deploy.Task], found: Mapping[str, upgrades.Upgrade]
) -> list[Change]:
    """tasks are rendered for the host as it will be. No package is touched if a role refuses, or could not follow."""
    roles = components.for_all(host, {role: task.wanted for role, task in tasks.items()})
    deploy.refuse_obstacles(roles.values())
    versions = {name: each.new for name, each in found.items()}
    with host.records.locked():
        following = carry_out(host, (change for role in roles.values() for change in role.before_upgrade(versions)))
        return [*carry_out(host, upgrades.install(host, family, found)), *following]
