"""The settings of edpm_verify. The role installs nothing, so it has no more of a resolver than this."""

from dataclasses import dataclass

from ...module_utils._core import OperatorError
from .._inputs.reader import Inputs
from .._roles import catalog


@dataclass(frozen=True)
class Settings:
    roles: list[str]
    group: str
    peers: int
    certificate_days: int
    ignored: list[str]
    timeout: int
    canary: bool


def resolve(inputs: Inputs) -> Settings:
    return Settings(
        roles=_roles(inputs),
        group=inputs.get("edpm_verify_migration_group") or "default",
        peers=inputs.number("edpm_verify_peers", 0, 8),
        certificate_days=inputs.number("edpm_verify_certificate_days", 0, 3650),
        ignored=inputs.get("edpm_verify_ignore"),
        timeout=inputs.number("edpm_verify_timeout", 1, 3600),
        canary=inputs.get("edpm_verify_canary"),
    )


def _roles(inputs: Inputs) -> list[str]:
    known = catalog.with_components()
    if (chosen := inputs.get("edpm_verify_roles")) is None:
        return catalog.of_host(known, inputs)
    if not chosen:
        raise OperatorError("edpm_verify_roles is empty, so nothing would be checked. Name at least one role.")
    if unknown := [name for name in chosen if name not in known]:
        raise OperatorError(f"edpm_verify_roles is not valid: it names {unknown[0]}, and may name {', '.join(known)}.")
    return [name for name in known if name in chosen]
