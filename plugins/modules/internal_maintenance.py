#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_maintenance
short_description: Run one step of the playbook reboot or scale_in (private to the collection)
description:
  - Works on the controller, from where it asks the control plane and the host.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  playbook: {description: The playbook., type: str, choices: [reboot, scale_in], required: true}
  step:
    description: Where in the playbook this is.
    type: str
    choices: [names, check, order, join_round, disable, empty, give_up, resume, finish, remove, wipe]
    required: true
  node: {description: What an earlier step learnt of the host., type: str}
"""

EXAMPLES = r"""
- name: Keep new instances off the host
  edpm.compute.internal_maintenance:
    playbook: reboot
    step: disable
"""

RETURN = r"""
node: {description: What is known of the host., type: str, returned: success}
done: {description: The changes in words., type: list, elements: str, returned: success}
"""
