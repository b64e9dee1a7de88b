#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_preflight
short_description: Judge the inputs of all hosts (private to the collection)
description:
  - Resolves each role for each host of the play in one pass on the controller, and connects to none.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  roles:
    description: The roles whose inputs to judge. By default, each host's C(edpm_verify_roles).
    type: list
    elements: str
  plan: {description: Take the roles from edpm-runner and hand it the input hashes., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Judge the inputs of all hosts
  edpm.compute.internal_preflight:
    roles: [edpm_libvirt]
  run_once: true
"""

RETURN = r"""
rollout: {description: The batch sizes and the share of hosts that may fail., type: dict, returned: success}
"""
