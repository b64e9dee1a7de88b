#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_verify_peers
short_description: Log in to peers as a migration would (private to the collection)
description:
  - Connects to each peer's libvirt, or over SSH as the user nova. Changes nothing.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  probes:
    description: Each names a peer, a way, the URI or address, and for SSH the instances' folder.
    type: list
    elements: dict
    required: true
  timeout: {description: Seconds to wait for a peer., type: int, required: true}
"""

EXAMPLES = r"""
- name: Reach a peer
  edpm.compute.internal_verify_peers:
    probes: [{peer: compute-2, way: libvirt, target: "qemu+tls://compute-2.example.com/system"}]
    timeout: 60
"""

RETURN = r"""
findings: {description: The peers that cannot be reached., type: list, elements: dict, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._verify.peers import probe


def main() -> None:
    module = AnsibleModule(
        {
            "probes": {"type": "list", "elements": "dict", "required": True},
            "timeout": {"type": "int", "required": True},
        },
        supports_check_mode=True,
    )
    module.exit_json(changed=False, findings=probe(module.params["probes"], module.params["timeout"]))


if __name__ == "__main__":
    main()
