#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION = r"""
module: nova_cell_info
short_description: List Nova's cells and their hosts
description:
  - Reads the cells and the hosts that are mapped to each. Changes nothing, and returns no password.
author: [The edpm.compute maintainers (!UNKNOWN)]
version_added: 0.1.0
extends_documentation_fragment: [edpm.compute.nova_manage]
attributes:
  check_mode: {description: Can run without changing anything., support: full}
  diff_mode: {description: Shows what changes., support: N/A, details: [It changes nothing.]}
options:
  name: {description: List only the cells of this name., type: str}
seealso:
  - module: edpm.compute.nova_cell_register
"""

EXAMPLES = r"""
- name: Find the hosts of a cell
  edpm.compute.nova_cell_info:
    name: cell1
  become: true
  register: found
"""

RETURN = r"""
cells:
  description: The cells, in order of name.
  type: list
  elements: dict
  returned: success
  contains:
    name: {description: The cell's name., type: str}
    uuid: {description: The cell's UUID., type: str}
    transport_url: {description: Its message queue with the passwords hidden. A template is expanded., type: str}
    database_connection: {description: Its database with the password hidden. A template is expanded., type: str}
    disabled: {description: Whether the scheduler passes it over., type: bool}
    hosts: {description: The compute hosts that are mapped to it., type: list, elements: str}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.module import running
from ..module_utils._nova_cells.manage import ARGUMENT_SPEC, NovaManage


def main() -> None:
    module = AnsibleModule({"name": {"type": "str"}, **ARGUMENT_SPEC}, supports_check_mode=True)
    with running(module):
        nova = NovaManage(**{name: module.params[name] for name in ARGUMENT_SPEC})
        cells, hosts = nova.cells(), nova.hosts()
    described = [
        {**cell.public(), "hosts": sorted(host for host, uuid in hosts.items() if uuid == cell.uuid)}
        for cell in cells
        if module.params["name"] in (None, cell.name)
    ]
    module.exit_json(changed=False, cells=described)


if __name__ == "__main__":
    main()
