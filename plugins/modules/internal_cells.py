#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_cells
short_description: Merge what the hosts want of Nova's cells (private to the collection)
description:
  - V(resolve) validates one host's inputs to the role edpm_nova_cells, on the controller.
  - V(register) and V(map) merge the requests of a batch into arguments for M(edpm.compute.nova_cell_register).
  - V(check) gives one host its part of the batch's result.
  - Only the collection's roles may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  step: {description: Where in the role this is., type: str, choices: [resolve, register, map, check], required: true}
"""

EXAMPLES = r"""
- name: Validate the host's cells
  edpm.compute.internal_cells: {step: resolve}
"""

RETURN = r"""
settings: {description: What the host wants., type: dict, returned: with resolve}
arguments: {description: For the host in C(control)., type: dict, returned: when it has work to do}
error: {description: What is wrong with the inputs. See also C(needs_facts)., type: str, returned: on bad input}
"""
