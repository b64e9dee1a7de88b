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
  step: {description: The playbook and its step., type: str, required: true}
  node: {description: What an earlier step learnt of the host., type: str}
"""

EXAMPLES = r"""
- name: Keep new instances off the host
  edpm.compute.internal_maintenance: {step: reboot.disable}
"""
