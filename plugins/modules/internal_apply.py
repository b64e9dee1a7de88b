#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_apply
short_description: Apply a role's plan to a host (private to the collection)
description:
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  role: {description: The role., type: str, required: true}
  step:
    description: V(packages), or a method of its component. By default, all that is left is applied and confirmed.
    type: str
"""

EXAMPLES = r"""
"""

RETURN = r"""
changes: {description: What was done., type: list, elements: str, returned: success}
"""
