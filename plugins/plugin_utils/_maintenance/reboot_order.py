"""Which hosts the playbook reboot takes, and in which order. Does no I/O."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...module_utils._core import OperatorError
from ...module_utils._maintenance.reboot import Need
from .._inputs.reader import Inputs
from .._run.rollout import batch_sizes

_ROUND_LAPSES_AFTER = 24 * 3600


@dataclass
class Order:
    """reasons says why each host is or is not among hosts. spared have been rebooted in the round that goes on."""

    serial: list[str]
    round: str
    hosts: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)


def order(inputs: Inputs, needs: Mapping[str, tuple[str, Need]]) -> Order:
    """needs has each host's strategy too. Unfinished hosts go first.

    A forced run is a round, which each host notes. While some host is still due in it, forcing again continues it,
    unless nothing has happened in it for a day.
    """
    serial = batch_sizes(inputs, "edpm_reboot_serial")
    if not serial or "0" in serial:  # To Ansible, 0 means all hosts at once.
        raise OperatorError("edpm_reboot_serial must be a number of hosts from 1 up, a percentage, or a list of such.")
    rounds = [need.round for _strategy, need in needs.values()]
    recent = {each.began for each in rounds if time.time() - each.at < _ROUND_LAPSES_AFTER}
    unfinished = recent & {each.began for each in rounds if each.due}
    result = Order(serial, max(unfinished, default=time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())))
    rest = []
    for host, (strategy, need) in needs.items():
        served, begun = need.round.began in unfinished and not need.round.due, need.state.job.boot_id
        why = "; ".join([*need.reasons, *["edpm_reboot_strategy is force"] * (strategy == "force" and not served)])
        if begun and (strategy != "never" or need.state.has_rebooted):
            result.hosts.append(host)
            reason = "An earlier run did not finish with it."
        elif why and strategy != "never":
            rest.append(host)
            reason = f"It needs a reboot: {why}."
        elif why or begun:
            reason = f"It needs a reboot, but edpm_reboot_strategy is never: {why or 'one was begun'}."
        elif strategy == "force":
            result.spared.append(host)
            reason = f"The forced run of {need.round.began}, which this one continues, has rebooted it."
        else:
            reason = "It needs no reboot."
        result.reasons[host] = reason
    result.hosts += rest
    return result
