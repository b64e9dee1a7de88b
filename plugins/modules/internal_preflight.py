#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_preflight
short_description: Check the inputs of all hosts (private to the collection)
description:
  - Resolves each role for each host of the play in one pass on the controller, and connects to none.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  roles:
    description: The playbook's roles, or an empty list for all. By default, each host's C(edpm_verify_roles).
    type: list
    elements: str
  step:
    description:
      - V(hash) takes the roles from edpm-runner, and hands it the input hashes.
      - V(batches) checks nothing. It picks the canaries, and returns the keywords of the play that deploys.
    choices: [hash, batches]
"""

EXAMPLES = r"""
"""

RETURN = r"""
rollout: {description: The batch sizes and the share of hosts that may fail., type: dict, returned: success}
"""
