#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_verify
short_description: Run one step of edpm_verify (private to the collection)
description:
  - V(begin) checks the shared settings and makes a key for digests. V(prepare) tells whether a variable needs facts.
  - V(inspect) checks a host, and V(canary) one that a rollout has just surveyed.
  - V(pair) picks the peers that each host tries, and V(probe) logs in to them.
  - V(report) compares the hosts, asks the control plane and reports. V(conclude) fails a host that has findings.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  step:
    description: The step.
    type: str
    choices: [begin, prepare, inspect, canary, pair, probe, report, conclude]
    required: true
  key: {description: The key for digests of secrets. Without one the host is checked alone., type: str}
  probes: {description: What V(pair) returned for the host., type: str}
  findings: {description: The host's findings., type: list, elements: dict}
"""

EXAMPLES = r"""
- name: Check the host alone
  edpm.compute.internal_verify:
    step: inspect
  become: true
"""

RETURN = r"""
findings: {description: What is wrong., type: list, elements: dict, returned: for a host that is checked alone}
report: {description: The report., type: dict, returned: with report}
"""
