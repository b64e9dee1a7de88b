#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_libvirt_services
short_description: Refresh libvirt's daemons and see that they answer (private to the collection)
description:
  - Does the restarts, reloads and certificate renewals that are owed, retires the other mode's daemons, and loads
    the firewall rules.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  hypervisor: {description: The daemon that runs the guests., type: str, required: true}
  listener: {description: The daemon that peers connect to., type: str, required: true}
  daemons: {description: All the daemons in use., type: list, elements: str, required: true}
  retired: {description: The daemons of the other mode., type: list, elements: str, default: []}
  tls_uri: {description: Where the host reaches its own TLS socket., type: str}
  arrangement: {description: The mode and the listeners as one text., type: str, default: ""}
  sockets: {description: Each local socket's path with its group and mode., type: list, elements: dict, default: []}
  firewall: {description: Whether the nftables table should be loaded., type: bool, default: false}
  job_timeout: {description: Seconds to wait for migrations before a restart., type: int, default: 0}
  owed: {description: In check mode what the files would have left owed., type: list, elements: str, default: []}
  outdated: {description: The daemons' process ids once the files were in place., type: dict, default: {}}
"""

EXAMPLES = r"""
- name: Refresh the monolithic daemon
  edpm.compute.internal_libvirt_services:
    hypervisor: libvirtd
    listener: libvirtd
    daemons: [libvirtd, virtlogd]
"""

RETURN = r"""
steps: {description: What was done., type: list, elements: str, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.errors import reported_by
from ..module_utils._libvirt.services import converge


def main() -> None:
    module = AnsibleModule(
        {
            "hypervisor": {"type": "str", "required": True},
            "listener": {"type": "str", "required": True},
            "daemons": {"type": "list", "elements": "str", "required": True},
            "retired": {"type": "list", "elements": "str", "default": []},
            "tls_uri": {"type": "str"},
            "arrangement": {"type": "str", "default": ""},
            "sockets": {"type": "list", "elements": "dict", "default": []},
            "firewall": {"type": "bool", "default": False},
            "job_timeout": {"type": "int", "default": 0},
            "owed": {"type": "list", "elements": "str", "default": []},
            "outdated": {"type": "dict", "default": {}},
        },
        supports_check_mode=True,
    )
    with reported_by(module):
        module.exit_json(**converge(module))


if __name__ == "__main__":
    main()
