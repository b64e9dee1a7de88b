"""`./dev bench --profile`: where the CPU time of a plan goes."""

import json
import sys
from collections import Counter
from pathlib import Path

from edpm_runner.execution.exchange import Exchange
from edpm_runner.state.directory import State
from tests.support.runner import ROLES

from .measure import timed

_SHOWN = 60
_ACTION = "internal_preflight.py:ActionModule.perform"


def show(site):
    exchange = Exchange(site.directory / "exchange", State(site.state).key_file(), ROLES)
    site.environment["EDPM_RUNNER_EXCHANGE"] = str(exchange.directory)
    samples, script = site.directory / "samples", Path(__file__).with_name("profiled_playbook.py")
    timing = timed(site, sys.executable, "-P", script, samples, "edpm.compute.internal_plan")
    stacks = [json.loads(line) for line in samples.read_text().splitlines()]
    print(f"Ansible planned in {timing}.\n\n{'WITHIN':>7} {'ITSELF':>7}  FUNCTION")
    own = Counter(stack[0] for stack in stacks)
    # The frames above the action plugin are the same in all its samples, and would fill the list.
    tops = [stack.index(_ACTION) if _ACTION in stack else None for stack in stacks]
    within = Counter(
        name for stack, top in zip(stacks, tops, strict=True) if top is not None for name in set(stack[: top + 1])
    )
    print(f"{tops.count(None) / len(stacks):7.1%} {'':7}  Ansible's start and its inventory")
    for name, count in within.most_common(_SHOWN):
        print(f"{count / len(stacks):7.1%} {own[name] / len(stacks):7.1%}  {name}")
