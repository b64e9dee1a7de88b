"""The steps of a playbook that see all its hosts at once, and connect to none."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from ansible.inventory.manager import order_patterns, split_host_pattern
from ansible.utils.display import Display

from ..module_utils._core import OperatorError
from ..plugin_utils._inputs import cache, fingerprint, sharing, spec, typos
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.variables import LookUp, NeedsHost, inputs_for, look_ups, plain, play_sees
from ..plugin_utils._roles import catalog
from ..plugin_utils._run import machine, preload, rollout
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.preflight import Preflight
from ..plugin_utils._run.remote import Action
from ..plugin_utils._run.settings import runs_all_tasks, show_summary
from ..plugin_utils._verify import settings as verify_settings

preload.for_workers()

_HOSTS = "edpm_override_hosts"


class ActionModule(Action):
    _requires_connection = False
    _VALID_ARGS = frozenset(("roles", "step"))

    def perform(self, args: Mapping[str, Any]) -> Mapping[str, object]:
        if args.get("step") == "batches":
            return self._batches()
        exchange, preflight = Exchange.find(), Preflight()
        runner = exchange if args.get("step") == "hash" else None
        checks = runner.cache() if runner else None
        with sharing.across_hosts(), cache.using(checks):
            keywords = self._check(preflight, runner.request["roles"] if runner else args.get("roles"), runner)
        errors, warnings = preflight.errors.lines(), preflight.warnings.lines()
        if exchange:
            cached = checks.new if checks else {}
            exchange.note({"event": "validated", "errors": errors, "warnings": warnings, "cached": cached})
        for warning in warnings:
            Display().warning(warning)
        if errors:
            raise OperatorError("\n".join([*errors, "No host was touched."]))
        for summary, role in preflight.summaries.items() if runner or not exchange else ():
            show_summary(summary, role)
        return {"rollout": keywords, "needs_hosts": preflight.needs_hosts}

    def _check(self, preflight: Preflight, roles: Sequence[str] | None, runner: Exchange | None) -> dict[str, object]:
        """Returns the rollout's keywords, which are the first host's."""
        hosts, keywords = self.variables["ansible_play_hosts"], {}
        for host, variables, look_up in look_ups(self, hosts, with_facts=False):
            preflight.warnings.add(host, typos.warnings(variables))
            if _HOSTS in variables and not play_sees(self, _HOSTS):
                preflight.warnings.add(host, [f"{_HOSTS} has no effect in the inventory. Give it with -e."])
            try:
                inputs = Inputs(host, look_up)
                if host == hosts[0]:
                    keywords = dataclasses.asdict(rollout.rollout(inputs))
                    preflight.warnings.add(host, inputs.warnings)
                # Any host may be verified after a change, which is too late to learn that these are bad.
                verified = verify_settings.resolve(inputs).roles
                own = verified if roles is None else catalog.of_host(catalog.of_playbook(roles), inputs)
                valid = preflight.check(host, own, look_up)
                if runner:
                    runner.note(_hashes(runner.key, host, valid, look_up))
            except (OperatorError, NeedsHost) as error:
                preflight.errors.add(host, [str(error)])
        preflight.find_duplicates()
        return keywords

    def _batches(self) -> dict[str, object]:
        keywords = plain(self.variables["edpm_common_preflight"]["rollout"])
        inputs, hosts = inputs_for(self._templar, self.variables), plain(self.variables["ansible_play_hosts"])
        canaries: list[str] = []
        # Check mode and tags leave a host short of its inputs on purpose.
        if not self._task.check_mode and runs_all_tasks(self.variables) and inputs.get("edpm_verify_canary"):
            reached = (self.variables["hostvars"][host]["edpm_common_reached"]["roles"] for host in hosts)
            due = {host: set(roles) - {catalog.CELLS} for host, roles in zip(hosts, reached, strict=True)}
            canaries, keywords["serial"] = rollout.canaries(keywords["serial"], due)
            # One batch takes all hosts here, but edpm-runner has other execution nodes wait for it.
            if not canaries and self.variables.get("edpm_common_others_follow"):
                canaries = hosts
        # A pattern in the inventory did not choose this play's hosts, and must not choose the next's.
        pattern = inputs.get(_HOSTS) if play_sees(self, _HOSTS) else spec.options()[_HOSTS]["default"]
        ahead = [] if canaries == hosts[: len(canaries)] else canaries
        lost = sorted(f"!{host}" for host in set(self.variables["ansible_play_hosts_all"]) - set(hosts))
        # A host that ends its play leaves ansible_play_hosts, and other execution nodes would not wait for its batch.
        waits = self.variables["edpm_common_preflight"]["needs_hosts"] or "edpm_common_others_follow" in self.variables
        return {
            **keywords,
            "end_early": not waits,
            "canaries": canaries,
            "hosts": [*ahead, *order_patterns(split_host_pattern(pattern)), *lost],
        }


def _hashes(key: bytes, host: str, roles: Mapping[str, Inputs], look_up: LookUp) -> dict[str, object]:
    return {
        "event": "planned",
        "host": host,
        "place": machine.place(key, look_up),
        "node": machine.execution_node(look_up),
        "roles": {
            role: {"digests": fingerprint.fingerprint(key, role, inputs.read, look_up), "unknowable": inputs.unknowable}
            for role, inputs in roles.items()
        },
    }
