#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_reboot
short_description: Run one step of the playbook reboot (private to the collection)
description:
  - Works on the controller, from where it asks the control plane and the host.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  step:
    description: Where in the playbook this is.
    type: str
    choices: [look, order, enlist, hold, empty, give_up, resume, finish]
    required: true
  found: {description: What an earlier step learnt of the host., type: dict}
"""

EXAMPLES = r"""
- name: Keep new instances off the host
  edpm.compute.internal_reboot:
    step: hold
"""

RETURN = r"""
found: {description: What the host last said of itself., type: dict, returned: success}
done: {description: The changes in words., type: list, elements: str, returned: always}
"""
