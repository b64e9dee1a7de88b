#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_maintenance
short_description: The host's side of a reboot or a removal (private to the collection)
description:
  - V(look) reports the host's guests, its identity, its unfinished job, and why it needs a reboot.
  - V(note) stores the job, V(enlist) the forced run that the host is due in, and V(close) ends both.
  - V(booted) settles what a reboot was owed for.
  - V(stop) stops nova-compute for good, and V(wipe) removes the host's credentials and identity.
  - Only the collection's actions may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  job: {description: The playbook that asks., type: str, choices: [reboot, scale_in], required: true}
  step:
    description: What to do.
    type: str
    choices: [look, note, enlist, booted, close, stop, wipe]
    required: true
  state_path: {description: Nova's state folder where no deployment has noted one., type: str, required: true}
  record: {description: What to store., type: dict, default: {}}
"""

EXAMPLES = r"""
- name: Look at the host
  edpm.compute.internal_maintenance:
    job: reboot
    step: look
    state_path: /var/lib/nova
"""

RETURN = r"""
found: {description: What the step learnt of the host., type: dict, returned: with most steps}
done: {description: The changes in words., type: list, elements: str, returned: with stop and wipe}
notes: {description: Warnings for the operator., type: list, elements: str, returned: with booted and wipe}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.errors import reported_by
from ..module_utils._maintenance.jobs import ARGUMENT_SPEC, run


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    with reported_by(module):
        result = run(module)
        module.exit_json(changed=bool(result.get("done")), **result)


if __name__ == "__main__":
    main()
