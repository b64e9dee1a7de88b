#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION = r"""
module: libvirt_secret_info
short_description: List libvirt secrets and the guests that refer to them
description:
  - Lists every secret, or those that match all the options given. The result never holds a value.
author: [The edpm.compute maintainers (!UNKNOWN)]
version_added: 0.1.0
requirements: [libvirt-python and root on the host]
attributes:
  check_mode: {description: Works as it does without check mode., support: full}
  diff_mode: {description: Has nothing to show., support: N/A, details: [The module changes nothing.]}
options:
  uuid: {description: Only the secret with this UUID., type: str}
  usage_type: {description: Only secrets of this type., type: str, choices: [ceph, iscsi, tls, volume, vtpm]}
  usage_name: {description: Only secrets with this usage name., type: str}
  uri: {description: The libvirt connection., type: str, default: "qemu:///system"}
seealso:
  - module: edpm.compute.libvirt_secret
"""

EXAMPLES = r"""
- name: Find the Ceph secrets and the guests that need them
  edpm.compute.libvirt_secret_info:
    usage_type: ceph
  become: true
  register: ceph_secrets
"""

RETURN = r"""
secrets:
  description: The secrets, in order of UUID.
  type: list
  elements: dict
  returned: success
  contains:
    uuid: {description: The UUID in lower case., type: str}
    usage_type: {description: What the secret is for. It is C(none) if it has no usage., type: str}
    usage_name: {description: The name within the usage type., type: str}
    private: {description: Whether libvirt withholds the value., type: bool}
    ephemeral: {description: Whether it is held in memory only., type: bool}
    description: {description: The note for people., type: str}
    has_value: {description: Whether a value is set. It is null for a private secret., type: bool}
    owner: {description: The label under which the collection made it. It is null for others' secrets., type: str}
    guests: {description: The running or stopped guests that refer to it., type: list, elements: str}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core import OperatorError
from ..module_utils._core.module import running
from ..module_utils._virt.connection import DEFAULT_URI
from ..module_utils._virt.secret_model import USAGE_ELEMENTS, parse_uuid
from ..module_utils._virt.secrets import open_store

ARGUMENT_SPEC = {
    "uuid": {"type": "str"},
    "usage_type": {"type": "str", "choices": list(USAGE_ELEMENTS)},
    "usage_name": {"type": "str"},
    "uri": {"type": "str", "default": DEFAULT_URI},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    wanted = {name: value for name, value in module.params.items() if name != "uri" and value is not None}
    with running(module) as host:
        if "uuid" in wanted:
            wanted["uuid"] = parse_uuid(wanted["uuid"])
            if wanted["uuid"] is None:
                raise OperatorError(f'uuid "{module.params["uuid"]}" is not a UUID. Leave it out to list every secret.')
        with open_store(host, module.params["uri"]) as store:
            secrets = [
                {
                    **secret.public(),
                    "has_value": None if secret.private else store.value(secret) is not None,
                    "owner": store.records.owner(uuid),
                    "guests": store.guests_needing(secret),
                }
                for uuid, secret in sorted(store.found.items())
                if wanted.items() <= secret.public().items()
            ]
    module.exit_json(changed=False, secrets=secrets)


if __name__ == "__main__":
    main()
