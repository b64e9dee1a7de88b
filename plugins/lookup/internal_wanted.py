# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# ruff: noqa: E402
DOCUMENTATION = r"""
name: internal_wanted
short_description: Give a part of what a host should have, for a public module (private to the collection)
description:
  - A registered result would need C(no_log), which also hides why a task failed.
  - Only the collection's roles may use this lookup, after they have prepared.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  _terms: {description: The role and an attribute of its C(Wanted)., required: true}
"""

EXAMPLES = r"""
- name: Open the sockets
  edpm.compute.systemd_socket_unit:
    units: "{{ lookup('edpm.compute.internal_wanted', 'edpm_libvirt', 'sockets') }}"
"""

RETURN = r"""
_raw: {description: The attribute as plain data. A dataclass loses the fields that are None., type: list}
"""

import dataclasses
import json
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._core import OperatorError
from ..plugin_utils._run.settings import Resolved


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        role, attribute = terms
        try:
            resolved = Resolved(self._templar, variables, role)
            resolved.note("reading", check_mode=variables["ansible_check_mode"])
            value = getattr(resolved.render().wanted, attribute)
        except OperatorError as error:
            raise AnsibleError(str(error)) from None
        return [json.loads(json.dumps(value, default=_options))]


def _options(value: Any) -> dict[str, object]:
    return {field.name: item for field in dataclasses.fields(value) if (item := getattr(value, field.name)) is not None}
