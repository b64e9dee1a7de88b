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
from ansible.plugins.lookup import LookupBase

from ..module_utils._core import OperatorError
from ..plugin_utils._inputs.variables import NeedsHost, look_up_in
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
        for host in question["hosts"]:
            if "edpm_execution_node" in (its := variables["hostvars"].raw_get(host)):
                try:
                    node = execution_node(look_up_in(self._templar, its, with_facts=False))
                except (OperatorError, NeedsHost) as error:
                    errors.add(host, [str(error)])
                else:
                    nodes |= {host: node} if node else {}
        exchange.note({"event": "answer", "nodes": nodes, "errors": errors.lines()})
        return [True]
