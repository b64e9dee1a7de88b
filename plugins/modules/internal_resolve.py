#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_resolve
short_description: Turn variables into what a host should have (private to the collection)
description:
  - Runs on the controller. With O(roles) it checks their inputs, and with O(role) it renders that role.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  roles: {description: The roles whose inputs to check., type: list, elements: str}
  gathered: {description: Whether the host's Ansible facts have been gathered., type: bool, default: false}
  role: {description: The role to render., type: str}
  facts: {description: What the survey found. Needed with O(role)., type: dict}
"""

EXAMPLES = r"""
- name: Turn variables into what a host should have
  edpm.compute.internal_resolve:
    roles: [edpm_libvirt]
"""

RETURN = r"""
questions: {description: What the survey should look at., type: dict, returned: with roles}
needs_facts: {description: Which variable needs Ansible facts., type: str, returned: when one does}
missing_packages: {description: The packages to install., type: list, elements: str, returned: with role}
wanted: {description: The arguments of the role's tasks., type: dict, returned: with role}
error: {description: What is wrong with the inputs., type: str, returned: in place of a failure under no_log}
"""
