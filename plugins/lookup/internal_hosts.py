# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402
DOCUMENTATION = r"""
name: internal_hosts
short_description: Pass on a play's host pattern if it matches a host (private to the collection)
description:
  - Ansible skips a play that matches no host, and reports success. In a play's C(hosts), this makes it an error.
  - Only the collection's playbooks may use this lookup.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  _terms: {description: The pattern., required: true}
"""

EXAMPLES = r"""
- name: Work on the compute hosts
  hosts: "{{ lookup('edpm.compute.internal_hosts', 'compute') }}"
"""

RETURN = r"""
_raw: {description: The pattern., type: list}
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.loader import lookup_loader
from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        pattern = terms[0]
        if context.CLIARGS.get("syntax"):
            return [pattern]
        matched = self._match(pattern, variables) if pattern else []
        if not matched:
            raise AnsibleError(
                f"No host matches '{pattern}'. Put the compute hosts in the inventory group 'compute', "
                "or name them in the extra variable edpm_override_hosts."
            )
        # Before a play starts, its batch is all that --limit leaves of the inventory.
        if set(matched).isdisjoint(variables["ansible_play_batch"]):
            raise AnsibleError(f"No host matches both '{pattern}' and the limit. Correct --limit.")
        return [pattern]

    def _match(self, pattern: Any, variables: Any) -> list[str]:
        if isinstance(pattern, str) and pattern in variables["groups"]:
            return list(variables["groups"][pattern])
        finder = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=self._loader, templar=self._templar)
        return list(finder.run([pattern], variables))
