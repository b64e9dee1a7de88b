#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_verify
short_description: Run one step of edpm_verify (private to the collection)
description:
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  step: {description: Where in the role this is., type: str, required: true}
  key: {description: The key for digests of secrets., type: str}
  probes: {description: The peers that the host is to try., type: str}
  findings: {description: What is wrong on the host., type: list, elements: dict}
"""

EXAMPLES = r"""
- name: Check the host alone
  edpm.compute.internal_verify: {step: alone}
"""
