#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: internal_nova_batch
short_description: Ask the control plane about many compute hosts at once (private to the collection)
description:
  - Logs in once, and says which of the hosts are up, have their resource provider, and have the right zone and status.
  - Changes nothing, and never fails. A host that it does not confirm asks for itself, and so gets its own verdict.
  - Only the collection's roles may call this module. Its options can change in any release.
author: [The edpm.compute maintainers (!UNKNOWN)]
options:
  login:
    description: How to log in.
    type: dict
    required: true
    suboptions:
      password: {description: The password of Nova's user., type: str, required: true}
      options: {description: "The rest of Nova's C([placement]) section.", type: dict, required: true}
      ca_bundle: {description: The certificates to trust., type: str}
  claims:
    description: The claims that M(edpm.compute.internal_nova) returned.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Ask about one host
  edpm.compute.internal_nova_batch:
    login: "{{ edpm_common_resolved.wanted.service.login }}"
    claims: ["{{ edpm_nova_deployed.claim }}"]
"""

RETURN = r"""
confirmed: {description: Has the compute_id of each host that is as claimed for a key., type: dict, returned: always}
msg: {description: Why the control plane could not be asked., type: str, returned: when it could not}
"""

from ..module_utils._core.module import QuietModule
from ..module_utils._nova.registration import confirmed
from ..module_utils._openstack.client import LOGIN_SPEC, Cloud, CloudError


def main() -> None:
    spec = {"login": LOGIN_SPEC, "claims": {"type": "list", "elements": "dict", "required": True}}
    module = QuietModule(spec, supports_check_mode=True)
    try:
        found = confirmed(Cloud(module.params["login"]), module.params["claims"])
    except CloudError as error:
        module.exit_json(changed=False, confirmed={}, msg=str(error))
    module.exit_json(changed=False, confirmed=dict.fromkeys(found, True))


if __name__ == "__main__":
    main()
