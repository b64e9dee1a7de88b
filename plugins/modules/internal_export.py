#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_export
short_description: Resolve what each execution node needs (private to the collection)
description:
  - Hands edpm-runner the variables and files that the roles read for each node's hosts. It connects to no host.
  - Only the collection may call this action. It can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
"""

EXAMPLES = r"""
- name: Resolve what each node needs
  edpm.compute.internal_export:
"""

RETURN = r"""
"""
