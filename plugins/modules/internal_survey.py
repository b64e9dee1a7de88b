#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_survey
short_description: Look at a host once for all roles (private to the collection)
description:
  - Finds the distribution, the installed packages, and what each role asks about. Changes nothing.
  - Fails on a distribution that the collection does not support.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  questions: {description: For each role what it wants looked at., type: dict, default: {}}
"""

EXAMPLES = r"""
- name: Look at the host
  edpm.compute.internal_survey:
    questions:
      edpm_libvirt: {}
"""

RETURN = r"""
facts: {description: What was found., type: dict, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.errors import reported_by
from ..module_utils._system.facts import gather


def main() -> None:
    module = AnsibleModule({"questions": {"type": "dict", "default": {}}}, supports_check_mode=True)
    with reported_by(module):
        module.exit_json(changed=False, facts=gather(module, module.params["questions"]))


if __name__ == "__main__":
    main()
