#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION = r"""
module: libvirt_secret
short_description: Manage libvirt secrets
description:
  - Creates, updates and removes one secret, or a whole list of them in one connection.
  - A new value is set in place, so the secret is never missing. Running guests keep the value that they started with.
  - Every conflict of UUID or usage is found before the first write.
  - Notes in C(/var/lib/edpm-compute) which secrets it made, and a salted digest of each private value.
author: [The edpm.compute maintainers (!UNKNOWN)]
version_added: 0.1.0
requirements: [libvirt-python and root on the host]
attributes:
  check_mode: {description: Reports what would change., support: full}
  diff_mode: {description: Shows what changes. It says that a value differs and never shows it., support: full}
options:
  uuid: &uuid
    description: The secret's UUID. If left out, the secret is found by its usage, and a new one gets a random UUID.
    type: str
  usage_type: &usage_type
    description: What the secret is for. It counts only together with C(usage_name).
    type: str
    choices: [ceph, iscsi, tls, volume, vtpm]
    default: ceph
  usage_name: &usage_name
    description:
      - The name that is unique within the usage type. For C(volume) it is the path, and for C(iscsi) the target.
      - Needed to create a secret. libvirt cannot change it afterwards.
    type: str
  value: &value
    description: The secret itself, of up to 64 KiB. If left out, the present value stays.
    type: str
  value_encoding: &value_encoding
    description: Use C(base64) for Ceph keys and binary values, and C(text) for a password that is stored as typed.
    type: str
    choices: [base64, text]
    default: base64
  private: &private
    description:
      - Whether libvirt refuses to give out the value. A private secret cannot be made readable again.
      - If left out, a secret stays as it is, and a new one is not private.
    type: bool
  description: &description
    description: A note for people. If left out, the present one stays. An empty string removes it.
    type: str
  state: &state
    description: Whether the secret should exist.
    type: str
    choices: [present, absent]
    default: present
  secrets:
    description:
      - Up to 10,000 secrets, in place of the options for one. Items take nothing from those options.
    type: list
    elements: dict
    suboptions:
      uuid: *uuid
      usage_type: *usage_type
      usage_name: *usage_name
      value: *value
      value_encoding: *value_encoding
      private: *private
      description: *description
      state: *state
  purge:
    description:
      - Remove the secrets that this module made for the same O(owner), and that the task no longer names.
      - A secret that someone else defined is never purged, even if this module has set its value.
    type: bool
    default: false
  owner:
    description:
      - A label for the secrets that this task makes, so that tasks with O(purge) leave each other's alone.
      - The role C(edpm_ceph_client) uses its own name.
    type: str
    default: default
  force:
    description: Remove a secret, by O(purge) or O(state=absent), even though a running or stopped guest refers to it.
    type: bool
    default: false
  uri:
    description: The libvirt connection.
    type: str
    default: qemu:///system
seealso:
  - module: edpm.compute.libvirt_secret_info
"""

EXAMPLES = r"""
- name: Give libvirt the key of a Ceph user
  edpm.compute.libvirt_secret:
    uuid: 0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91
    usage_name: ceph.client.cinder secret
    value: "{{ vault_cinder_key }}"
  become: true

- name: Keep exactly these storage passwords
  edpm.compute.libvirt_secret:
    owner: storage
    purge: true
    secrets:
      - usage_type: iscsi
        usage_name: iqn.2026-01.com.example:volumes
        value: "{{ vault_chap_password }}"
        value_encoding: text
        private: true
  become: true
"""

RETURN = r"""
secrets:
  description: The secrets that were removed, then those that should be present in the task's order.
  type: list
  elements: dict
  returned: success
  contains:
    uuid: {description: The UUID in lower case., type: str}
    usage_type: {description: What the secret is for., type: str}
    usage_name: {description: The name within the usage type., type: str}
    private: {description: Whether libvirt withholds the value., type: bool}
    ephemeral: {description: Whether it is held in memory only. A managed secret never is., type: bool}
    description: {description: The note for people., type: str}
    action: {description: "One of C(created), C(updated), C(removed) and C(unchanged).", type: str}
"""

from ..module_utils._core import carry_out
from ..module_utils._core.module import QuietModule, running
from ..module_utils._virt.connection import DEFAULT_URI
from ..module_utils._virt.secret_model import USAGE_ELEMENTS, Item, parse_request, parse_requests
from ..module_utils._virt.secret_plan import diff
from ..module_utils._virt.secrets import open_store

ITEM = {
    "uuid": {"type": "str"},
    "usage_type": {"type": "str", "choices": list(USAGE_ELEMENTS), "default": "ceph"},
    "usage_name": {"type": "str"},
    "value": {"type": "str", "no_log": True},
    "value_encoding": {"type": "str", "choices": ["base64", "text"], "default": "base64"},
    "private": {"type": "bool"},
    "description": {"type": "str"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}
ARGUMENT_SPEC = {
    **ITEM,
    "secrets": {"type": "list", "elements": "dict", "options": ITEM, "no_log": False},
    "purge": {"type": "bool", "default": False},
    "owner": {"type": "str", "default": "default"},
    "force": {"type": "bool", "default": False},
    "uri": {"type": "str", "default": DEFAULT_URI},
}


def main() -> None:
    module = QuietModule(
        ARGUMENT_SPEC,
        mutually_exclusive=[("secrets", name) for name in ITEM],
        required_one_of=[("secrets", "uuid", "usage_name")],
        supports_check_mode=True,
    )
    params = module.params
    with running(module) as host:
        if params["secrets"] is None:
            requests = [parse_request(Item(**{name: params[name] for name in ITEM}))]
        else:
            requests = parse_requests([Item(**item) for item in params["secrets"]])
        with host.records.locked(), open_store(host, params["uri"]) as store:
            steps = store.steps(requests, params["owner"], purge=params["purge"], force=params["force"])
            changes = carry_out(host, store.plan(steps, params["owner"]))
    module.exit_json(
        changed=any(change.changed for change in changes),
        secrets=[{**step.secret.public(), "action": step.action} for step in steps],
        diff=diff(steps),
    )


if __name__ == "__main__":
    main()
