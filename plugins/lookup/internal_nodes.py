# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402
DOCUMENTATION = r"""
name: internal_nodes
short_description: Tell edpm-runner which hosts have an execution node (private to the collection)
description:
  - Answers for the playbooks whose inputs are not planned. Only the collection's playbooks may use this lookup.
author: [The edpm.compute maintainers (!UNKNOWN)]
"""

EXAMPLES = r"""
- name: Tell which hosts have a node
  ansible.builtin.meta: end_play
  when: lookup('edpm.compute.internal_nodes')
"""

RETURN = r"""
_raw: {description: Always true., type: list}
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import lookup_loader
from ansible.plugins.lookup import LookupBase

from ..module_utils._core import OperatorError
from ..plugin_utils._inputs.reader import Inputs
from ..plugin_utils._inputs.variables import LookUp, NeedsHost, look_up_in
from ..plugin_utils._maintenance import parts
from ..plugin_utils._run.exchange import Exchange
from ..plugin_utils._run.machine import execution_node
from ..plugin_utils._run.preflight import Messages


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        if not (exchange := Exchange.find()):
            raise AnsibleError("Only edpm-runner may run this playbook.")
        question, errors = exchange.question(), Messages()
        nodes: dict[str, str] = {}
        if question["beside"]:
            # A playbook may have group_vars and host_vars of its own.
            self._loader.set_basedir(question["beside"])

        def look_up(host: str) -> LookUp:
            return look_up_in(self._templar, variables["hostvars"].raw_get(host), with_facts=False)

        for host in (hosts := question["hosts"]):
            if "edpm_execution_node" in variables["hostvars"].raw_get(host):
                try:
                    node = execution_node(look_up(host))
                except (OperatorError, NeedsHost) as error:
                    errors.add(host, [str(error)])
                else:
                    nodes |= {host: node} if node else {}
        if not (lines := errors.lines()) and nodes and question["day_two"]:
            hosts = self._in_order(hosts, variables)
            places = list(dict.fromkeys(nodes.get(host, "") for host in hosts))
            try:
                parts.check_split(question["day_two"], places, (Inputs(host, look_up(host)) for host in hosts))
            except (OperatorError, NeedsHost) as error:
                lines = [str(error)]
        exchange.note({"event": "answer", "hosts": hosts, "nodes": nodes, "errors": lines})
        return [True]

    def _in_order(self, hosts: list[str], variables: Any) -> list[str]:
        """As a play takes them, which --list-hosts does not show. The first is the canary."""
        finder = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=self._loader, templar=self._templar)
        pattern = self._templar.template(variables.get("edpm_override_hosts", "compute"))
        rank = {host: number for number, host in enumerate(finder.run([pattern], variables))}
        return sorted(hosts, key=lambda host: rank.get(host, len(rank)))
