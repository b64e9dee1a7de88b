"""Checks one host: the roles' resolvers say what it should have, and the host compares itself with that."""

import contextlib
import datetime
from collections.abc import Iterator, Mapping, Sequence

from ansible.utils.display import Display

from ...module_utils._core import UNCHANGED, Finding, OperatorError
from ...module_utils._nova.interface import expected_service
from ...module_utils._run import deploy
from ...module_utils._verify.inspection import Inspection, inspect, plan_and_inspect
from .._inputs.identity import host_name
from .._inputs.reader import Inputs
from .._openstack import sdk
from .._roles import catalog
from .._run.export import BAD_INPUTS
from .._run.remote import Action
from .._run.settings import note_status
from . import certificates, report, settings
from .member import Member


def check(action: Action, inputs: Inputs, key: str, survey: deploy.Survey | None = None) -> Member:
    """Without a key for digests, the host is checked alone. With a survey, the roles are those that it covers."""
    refusals: list[Finding] = []
    with _refusal("", refusals):
        own = settings.resolve(inputs)
        cloud = (inputs.get("edpm_cloud") or "") if key and "edpm_nova" in own.roles else ""
    if refusals:
        return Member(refusals)
    roles, resolved, tasks = list(survey.roles) if survey else own.roles, {}, {}
    for role in roles:
        with _refusal(role, refusals):
            if error := (inputs.other(BAD_INPUTS) or {}).get(role):
                raise OperatorError(error)
            resolved[role] = catalog.roles()[role].resolver.resolve(inputs)
    whole, survey = not survey, survey or action.call(deploy.survey, list(resolved), thorough=True)
    for role in resolved:
        with _refusal(role, refusals):
            tasks[role] = catalog.roles()[role].render(resolved[role], survey)
    inspection = action.call(inspect, tasks, own.timeout, key)
    if whole:
        drift = sorted({finding.role for finding in inspection.findings if finding.kind in ("drift", "owed")})
        expires = certificates.first_expiry(inspection.certificates)
        note_status(inputs.host, **vars(survey.status), drift=drift, certificate_expires=expires)
    return Member(
        findings=[*refusals, *_findings(inspection, own)],
        ignored=own.ignored,
        name=host_name(inputs) if key and "edpm_libvirt" in tasks else inputs.host,
        group=own.group,
        peers=own.peers,
        uuid=inspection.uuid,
        identifiers=inspection.identifiers,
        traits={role: inspection.traits.get(role) for role in roles},
        cloud=cloud,
        service=expected_service(tasks["edpm_nova"].wanted) if "edpm_nova" in tasks else None,
    )


def is_drained(inputs: Inputs) -> bool:
    """By the control plane's word, so that it is known of a host that is off."""
    with contextlib.suppress(OperatorError):
        if "edpm_nova" in settings.resolve(inputs).roles:
            service = sdk.connect(inputs.get("edpm_cloud") or "").service(host_name(inputs))
            return bool(service and service.drained)
    return False


def plan_canary(
    action: Action, inputs: Inputs, tasks: Mapping[str, deploy.Task], state: Mapping[str, str]
) -> tuple[deploy.Plan, list[dict[str, str]] | None]:
    """The plan, and if nothing is pending, the fatal findings too. It takes one round trip."""
    own = settings.resolve(inputs)
    plan, inspection = action.call(plan_and_inspect, tasks, own.timeout, state)
    return plan, fatal(inputs.host, _findings(inspection, own), own.ignored) if inspection else None


def _findings(inspection: Inspection, own: settings.Settings) -> list[Finding]:
    now = datetime.datetime.now(datetime.UTC)
    return [*inspection.findings, *certificates.expiring(inspection.certificates, own.certificate_days, now)]


def fatal(host: str, findings: Sequence[Finding], ignored: Sequence[str]) -> list[dict[str, str]]:
    """For a host that is checked alone, what a deploy accepts is only a warning."""
    findings = [finding for finding in findings if finding.kind not in ignored]
    for finding in findings:
        if finding.tolerated:
            Display().warning(f"{host}: {finding.problem} {finding.advice}")
    return [report.public(finding) for finding in findings if not finding.tolerated]


@contextlib.contextmanager
def _refusal(role: str, findings: list[Finding]) -> Iterator[None]:
    try:
        yield
    except OperatorError as error:
        problem = f"{role or 'The host'} was not checked. {str(error).removesuffix(UNCHANGED)}"
        findings.append(Finding("input", role, problem, "Correct that, and verify again."))
