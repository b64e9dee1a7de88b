#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: internal_update
short_description: Run one step of edpm_update (private to the collection)
description: [Only the collection may call this action. Its options can change in any release.]
author: [The edpm.compute maintainers (!UNKNOWN)]
"""
EXAMPLES = r"""
# See the playbooks and roles of the collection.
"""
