#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_verify_fleet
short_description: The steps of edpm_verify that run once for all hosts (private to the collection)
description:
  - V(begin) checks the shared settings and makes a key for digests. V(pair) picks the peers that each host tries.
  - V(report) compares the hosts, asks the control plane, prints the table and writes the JSON file.
  - V(canaries) names the hosts that a rollout verifies before it goes on.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  step: {description: The step., type: str, choices: [begin, pair, report, canaries], required: true}
"""

EXAMPLES = r"""
- name: Report
  edpm.compute.internal_verify_fleet:
    step: report
  run_once: true
"""

RETURN = r"""
key: {description: The key., type: str, returned: with begin}
probes: {description: For each host the peers to try., type: dict, returned: with pair}
report: {description: The report., type: dict, returned: with report}
hosts: {description: The canaries., type: list, elements: str, returned: with canaries}
pattern: {description: The play's hosts with the canaries first., type: list, elements: str, returned: with canaries}
serial: {description: The sizes of the batches., type: list, elements: str, returned: with canaries}
"""
