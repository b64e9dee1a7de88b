"""Chooses where Ansible runs. The mesh's code is loaded only by a run that needs it."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..core.errors import RunnerError, some
from ..execution.executor import Channel, Job, LocalExecutor, Plan
from ..execution.process import Exit
from ..state import cache
from ..state.directory import State

# How the collection ends its reason for a variable that only the host could resolve.
_USES_A_FACT = "which is known only during a run"


class Dispatch:
    def __init__(self, job: Job, state: State, *, running: bool) -> None:
        self.job, self._local, self._state, self._running = job, LocalExecutor(job), state, running
        self._nodes: Mapping[str, str] = {}
        # Bad input that showed only after the run had begun, and before it touched a host.
        self.refusal: RunnerError | None = None

    def plan(self) -> Plan:
        plan = self._local.plan(cache.load(self._state) if self.job.playbook.roles else {})
        cache.add(self._state, plan.cached)
        self._nodes = plan.nodes
        if plan.nodes and not (self.job.playbook.roles or self.job.playbook.day_two):
            raise RunnerError(
                f"{Path(self.job.playbook.name).name} cannot run on an execution node, and edpm_execution_node is "
                f"set for {some(list(plan.nodes))}. To connect from this machine instead, add -e edpm_execution_node=. "
                "No host was touched."
            )
        for host in plan.nodes:
            reasons = (reason for role in plan.hosts[host].roles.values() for reason in role.unknowable)
            if fact := next((reason for reason in reasons if reason.endswith(_USES_A_FACT)), None):
                raise RunnerError(
                    f"{host}: {fact}. A host with an execution node needs a value that uses no fact. "
                    "No host was touched."
                )
        leaves_out = self.job.playbook.roles or (self.job.playbook.read_only and plan.nodes)
        if self._running and not leaves_out and self._has_jobs():
            # Already now, since a day-two playbook costs the hosts their records as soon as its run begins.
            with _needing_the_extra():
                from ..mesh import jobs

            jobs.require_none_on(self._state, plan.hosts)
        return plan

    def apply(self, hosts: Sequence[str], channel: Channel) -> Exit:
        if self._nodes.keys().isdisjoint(hosts) and not self._has_jobs():
            return self._local.apply(hosts, channel)
        try:
            with _needing_the_extra():
                from ..mesh.day_two import DayTwoRun
                from ..mesh.run import MeshRun

            kind = DayTwoRun if self._nodes and self.job.playbook.day_two else MeshRun
            run = kind(self._local, self._state, channel)
            run.prepare({host: self._nodes.get(host, "") for host in hosts})
        except RunnerError as error:
            self.refusal = error
            return Exit(1, str(error))
        return run.execute()

    def _has_jobs(self) -> bool:
        return any(self._state.mesh.glob("*.json"))


@contextlib.contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise RunnerError(f"A mesh needs {error.name}. Install edpm-compute[mesh]. No host was touched.") from None
