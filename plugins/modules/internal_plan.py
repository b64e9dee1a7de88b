#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_plan
short_description: Find the roles that have work to do on a host (private to the collection)
description:
  - Surveys the host, then asks each role for its obstacles and its plan. In check mode it reports all the changes.
  - Only the collection may call this action. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  roles: {description: The roles to plan., type: list, elements: str}
  with_facts: {description: Whether Ansible's facts have been gathered., type: bool, default: false}
"""

EXAMPLES = r"""
"""

RETURN = r"""
pending: {description: The roles whose tasks must run., type: list, elements: str, returned: success}
order: {description: All roles in order if any is pending., type: list, elements: str, returned: success}
"""
