#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_progress
short_description: Mark how far a host has come (private to the collection)
description:
  - V(reach) connects to the host and picks the roles that are due.
  - V(complete) tells edpm-runner that the host is through a deploying playbook, and V(finish) through any other.
  - V(forget) has it delete the host's records.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  step:
    description: Where in the playbook this is.
    type: str
    choices: [reach, complete, finish, forget]
    required: true
  roles: {description: The playbook's roles., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Mark how far a host has come
  edpm.compute.internal_progress:
    step: reach
    roles: [edpm_libvirt]
"""

RETURN = r"""
roles: {description: The roles that are due on this host., type: list, elements: str, returned: with reach}
"""
