#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_ceph_holders
short_description: List the guests that depend on an old Ceph key (private to the collection)
description:
  - Finds guests that have run since before their secret's value was replaced, and guests that use a retiring user.
  - Also finds guests that log in as one of the users through some other secret.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  users:
    description: The Ceph users of the host.
    type: list
    elements: dict
    required: true
    suboptions:
      name: {description: The name to report., type: str, required: true}
      id: {description: The user's id as a guest's disk gives it., type: str, required: true}
      uuid: {description: The UUID of the user's secret., type: str, required: true}
      retiring: {description: Whether the user is being replaced., type: bool, default: false}
"""

EXAMPLES = r"""
- name: Find the guests that hold an old key
  edpm.compute.internal_ceph_holders:
    users: "{{ edpm_common_resolved.wanted.users }}"
"""

RETURN = r"""
holders:
  description: One item for each guest and user, with the keys C(guest), C(uuid), C(user) and C(reason).
  type: list
  elements: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._ceph_client.holders import find
from ..module_utils._core.errors import reported_by

USER = {
    "name": {"type": "str", "required": True},
    "id": {"type": "str", "required": True},
    "uuid": {"type": "str", "required": True},
    "retiring": {"type": "bool", "default": False},
}


def main() -> None:
    spec = {"users": {"type": "list", "elements": "dict", "required": True, "options": USER}}
    module = AnsibleModule(spec, supports_check_mode=True)
    with reported_by(module):
        module.exit_json(changed=False, holders=find(module.params["users"]))


if __name__ == "__main__":
    main()
