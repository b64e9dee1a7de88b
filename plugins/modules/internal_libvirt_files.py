#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_libvirt_files
short_description: Install libvirt's files once libvirt has accepted them (private to the collection)
description:
  - Installs the configuration, the certificates and the migration account. Starts and stops nothing.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
extends_documentation_fragment: [edpm.compute.internal_files, edpm.compute.internal_files.folders]
options:
  host_certificates:
    description: The C(folder) on the host that holds certificates, the C(name) that they cover, and QEMU's C(group).
    type: dict
  login:
    description: The account that peers migrate with.
    type: dict
    suboptions:
      user: {description: Its name., type: str, required: true}
      realm: {description: Its realm., type: str, required: true}
      password: {description: Its password., type: str, required: true}
      database: {description: SASL's password file., type: str, required: true}
  sockets: {description: Each local socket's path with its group and mode., type: list, elements: dict, default: []}
  daemons: {description: The daemons in use. Empty if units are not managed., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Install libvirt's files
  edpm.compute.internal_libvirt_files:
    files:
      - {path: /etc/libvirt/virtlogd.conf, content: "max_backups = 5\n", notify: [virtlogd]}
    daemons: [virtlogd]
"""

RETURN = r"""
paths: {description: What was written or removed., type: list, elements: str, returned: success}
owed: {description: All the services that are owed a refresh., type: list, elements: str, returned: success}
outdated: {description: Each daemon's process id once the files were in place., type: dict, returned: success}
"""

from ..module_utils._core.errors import reported_by
from ..module_utils._core.module import QuietModule
from ..module_utils._libvirt.configure import configure
from ..module_utils._system.files import ARGUMENT_SPEC


def main() -> None:
    text = {"type": "str", "required": True}
    login = {"user": text, "realm": text, "database": text, "password": {**text, "no_log": True}}
    module = QuietModule(
        {
            **ARGUMENT_SPEC,
            "host_certificates": {"type": "dict"},
            "login": {"type": "dict", "options": login},
            "sockets": {"type": "list", "elements": "dict", "default": []},
            "daemons": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    with reported_by(module):
        module.exit_json(**configure(module))


if __name__ == "__main__":
    main()
