#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_verify
short_description: The steps of edpm_verify for one host (private to the collection)
description:
  - V(prepare) tells whether a variable needs Ansible's facts. V(inspect) checks the host.
  - V(conclude) fails the host if it has findings.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  step: {description: The step., type: str, choices: [prepare, inspect, conclude], required: true}
  roles: {description: The roles to check in place of those in edpm_verify_roles., type: list, elements: str}
  facts: {description: A survey for those roles that need not be repeated., type: dict}
  key: {description: The key for digests of secrets. Without one the host is checked alone., type: str}
  findings: {description: The host's findings., type: list, elements: dict}
"""

EXAMPLES = r"""
- name: Check the host alone
  edpm.compute.internal_verify:
    step: inspect
  become: true
"""

RETURN = r"""
findings: {description: What is wrong., type: list, elements: dict, returned: with inspect}
traits: {description: What to compare with other hosts., type: dict, returned: with inspect and a key}
needs_facts: {description: Whether facts must be gathered first., type: bool, returned: with prepare}
"""
