#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_files
short_description: Install a role's files as one batch (private to the collection)
description:
  - Stages every file, notes which services are owed a refresh, and only then renames the files into place.
  - Removes the files that the batch held before and holds no longer. Backs up a file that someone else wrote.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
extends_documentation_fragment: [edpm.compute.internal_files, edpm.compute.internal_files.folders]
options:
  batch: {description: The name of the batch's manifest on the host., type: str, required: true}
"""

EXAMPLES = r"""
- name: Install the files of a role
  edpm.compute.internal_files:
    batch: libvirt
    files:
      - path: /etc/libvirt/virtlogd.conf
        content: "max_backups = 5\n"
        notify: [virtlogd]
"""

RETURN = r"""
paths: {description: What was written or removed., type: list, elements: str, returned: success}
owed: {description: All the services that are owed a refresh., type: list, elements: str, returned: success}
"""


from ..module_utils._core.errors import reported_by
from ..module_utils._core.module import QuietModule
from ..module_utils._system.files import ARGUMENT_SPEC, sync


def main() -> None:
    module = QuietModule({"batch": {"type": "str", "required": True}, **ARGUMENT_SPEC}, supports_check_mode=True)
    with reported_by(module):
        module.exit_json(**sync(module.params["batch"], module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
