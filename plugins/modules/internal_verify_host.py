#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_verify_host
short_description: Check one host against its roles (private to the collection)
description:
  - Makes each role's plan in check mode, asks libvirt and Ceph, and notes what migration depends on. Changes nothing.
  - Only the action M(edpm.compute.internal_verify) may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  request:
    description: What each role's resolver rendered, the timeout, and the key for digests of secrets.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Check nothing
  edpm.compute.internal_verify_host:
    request: {roles: {}, timeout: 60, key: ""}
"""

RETURN = r"""
findings: {description: What is wrong., type: list, elements: dict, returned: success}
certificates: {description: The installed certificates., type: list, elements: dict, returned: success}
traits: {description: What to compare with other hosts., type: dict, returned: success}
"""

from ..module_utils._core.module import QuietModule
from ..module_utils._verify_host import inspect


def main() -> None:
    module = QuietModule({"request": {"type": "dict", "required": True}}, supports_check_mode=True)
    # It holds secrets, and Ansible returns the arguments that stay with the result.
    request = module.params.pop("request")
    module.exit_json(changed=False, **inspect(module, request))


if __name__ == "__main__":
    main()
