#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_host
short_description: Set kernel modules, huge pages and the CPU governor (private to the collection)
description:
  - Installs the files that apply the settings at boot, and then applies them to the running kernel.
  - Refuses a host that does not run systemd.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
extends_documentation_fragment: [edpm.compute.internal_files]
options:
  modules: {description: The kernel modules to load., type: list, elements: str, default: []}
  pools:
    description: The pools of huge pages. A size that was given before and is not now returns to its earlier number.
    type: list
    elements: dict
    default: []
    suboptions:
      size_kib: {description: The size of a page., type: int, required: true}
      node: {description: The NUMA node. By default the whole host., type: int}
      count: {description: The number of pages., type: int, required: true}
  governor: {description: The governor of every CPU. Without it the host's own returns., type: str}
  notes: {description: Warnings for the operator., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Tune the running kernel
  edpm.compute.internal_host:
    modules: [nbd]
    pools:
      - {size_kib: 2048, count: 512}
"""

RETURN = r"""
loaded: {description: The kernel modules that the task loaded., type: list, elements: str, returned: success}
reboot_required: {description: Whether some huge pages can be had only at a boot., type: bool, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.errors import reported_by
from ..module_utils._host.component import ARGUMENT_SPEC, tune


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    with reported_by(module):
        module.exit_json(**tune(module))


if __name__ == "__main__":
    main()
