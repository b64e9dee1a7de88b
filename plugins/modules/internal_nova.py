#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_nova
short_description: Configure and start nova-compute (private to the collection)
description:
  - Checks the host's identity and the options, waits for migrations, installs the files, and starts the service.
  - Waits until the control plane sees that start, and puts the last good configuration back if it does not.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  service:
    description: All that the host should have, as the resolver of the role edpm_nova renders it.
    type: dict
    required: true
  confirm:
    description: Ask the control plane even about a service that has run unchanged since it was last seen up.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Configure and start nova-compute
  edpm.compute.internal_nova:
    service: "{{ edpm_common_resolved.wanted.service }}"
"""

RETURN = r"""
restart_reasons:
  description: Why the service was started anew, or stopped.
  type: list
  elements: str
  returned: success
claim:
  description: What the control plane should say of this host, for M(edpm.compute.internal_nova_batch).
  type: dict
  returned: when the service was left running and the control plane was not asked
"""

from ..module_utils._core.errors import reported_by
from ..module_utils._core.module import QuietModule
from ..module_utils._nova.component import deploy
from ..module_utils._nova.wanted import read


def main() -> None:
    spec = {"service": {"type": "dict", "required": True}, "confirm": {"type": "bool", "default": False}}
    module = QuietModule(spec, supports_check_mode=True)
    with reported_by(module):
        module.exit_json(**deploy(module, read(module)))


if __name__ == "__main__":
    main()
