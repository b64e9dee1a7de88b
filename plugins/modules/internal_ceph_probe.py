#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_ceph_probe
short_description: Prove that Ceph keys open their clusters (private to the collection)
description:
  - Logs in from the host as each user, with the given key and configuration rather than those that are installed.
  - Fails if the cluster is silent under the given configuration, and answers under the installed one.
  - Does not run in check mode, because a login with a pending key makes Ceph drop the user's old key.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  clusters:
    description: The clusters to log in to.
    type: list
    elements: dict
    required: true
    suboptions:
      name: {description: The cluster's name., type: str, required: true}
      fsid: {description: The FSID that the monitors must serve., type: str, required: true}
      conf: {description: The text of its configuration file., type: str, required: true}
      users:
        description: The users to log in as.
        type: list
        elements: dict
        required: true
        suboptions:
          name: {description: The user's id., type: str, required: true}
          key: {description: The user's key., type: str, required: true}
  timeout: {description: Seconds to wait for a cluster., type: int, default: 30}
  need_answer: {description: Fail rather than warn if a cluster cannot be asked., type: bool, default: true}
"""

EXAMPLES = r"""
- name: Prove the keys
  edpm.compute.internal_ceph_probe:
    clusters: "{{ edpm_common_resolved.wanted.clusters }}"
"""

RETURN = r"""
proven: {description: The users that logged in., type: list, elements: str, returned: success}
unproven: {description: The other users with the reasons., type: list, elements: str, returned: success}
"""

from ..module_utils._ceph_client.probe import prove
from ..module_utils._core.errors import reported_by
from ..module_utils._core.module import QuietModule

TEXT = {"type": "str", "required": True}
LIST = {"type": "list", "elements": "dict", "required": True}
USERS = {**LIST, "options": {"name": TEXT, "key": {**TEXT, "no_log": True}}}
ARGUMENT_SPEC = {
    "clusters": {**LIST, "options": {"name": TEXT, "fsid": TEXT, "conf": TEXT, "users": USERS}},
    "timeout": {"type": "int", "default": 30},
    "need_answer": {"type": "bool", "default": True},
}


def main() -> None:
    module = QuietModule(ARGUMENT_SPEC)
    with reported_by(module):
        result = prove(module.params["clusters"], module.params["timeout"], need_answer=module.params["need_answer"])
        for reason in result["unproven"]:
            module.warn(f"A key is replaced without proof that it works. {reason}")
        module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
