#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION = r"""
module: libvirt_domain_destroy
short_description: Shut guests down, and power off those that take too long
version_added: 0.1.0
description:
  - Presses each guest's ACPI power button, waits until one deadline for all of them, and powers off the rest.
  - A paused guest is resumed so that it can shut down. One that has crashed or is asleep is only powered off.
  - A guest that is stopped or missing is no error. A transient guest is gone once it has stopped.
author: [The edpm.compute maintainers (!UNKNOWN)]
requirements: [libvirt-python]
attributes:
  check_mode: {description: Tells which guests would be ended., support: full}
  diff_mode: {description: Shows each guest's state before and after., support: full}
options:
  name:
    description: A guest's name or UUID. Give this or O(names).
    type: str
  names:
    description: The names or UUIDs of many guests. Give this or O(name).
    type: list
    elements: str
  shutdown_timeout:
    description: Seconds to wait for the guests to shut down. V(0) powers them off at once, without asking.
    type: int
    default: 0
  undefine:
    description:
      - Also remove each guest's definition, with its saved state, UEFI variables and the records of its snapshots.
        Its disks are kept.
    type: bool
    default: false
  uri:
    description: The libvirt to connect to.
    type: str
    default: qemu:///system
"""

EXAMPLES = r"""
- name: Give two guests two minutes in all
  edpm.compute.libvirt_domain_destroy:
    names: [instance-0000002a, instance-0000002b]
    shutdown_timeout: 120
"""

RETURN = r"""
domains:
  description: How each guest ended, under the name that it was asked for by.
  type: dict
  returned: when libvirt was reached
  sample: {instance-0000002a: {outcome: graceful, seconds: 7.5, undefined: false}}
  contains:
    outcome:
      description:
        - V(graceful), V(forced), V(already_stopped), V(missing) or V(failed).
        - In check mode a guest that runs gives V(would_stop).
      type: str
    seconds: {description: How long the guest took to end., type: float}
    undefined: {description: Whether its definition was removed., type: bool}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core.module import running
from ..module_utils._virt.connection import DEFAULT_URI, connect
from ..module_utils._virt.destroy import destroy


def main() -> None:
    module = AnsibleModule(
        {
            "name": {"type": "str"},
            "names": {"type": "list", "elements": "str"},
            "shutdown_timeout": {"type": "int", "default": 0},
            "undefine": {"type": "bool", "default": False},
            "uri": {"type": "str", "default": DEFAULT_URI},
        },
        mutually_exclusive=[("name", "names")],
        required_one_of=[("name", "names")],
        supports_check_mode=True,
    )
    params = module.params
    names = [params["name"]] if params["name"] is not None else params["names"] or []
    with running(module) as host, connect(params["uri"]) as connection:
        guests = destroy(
            connection, names, params["shutdown_timeout"], undefine=params["undefine"], check_mode=host.check_mode
        )
    result = {
        "changed": any(guest.state != guest.final_state for guest in guests),
        "domains": {
            guest.name: {"outcome": guest.outcome, "seconds": guest.seconds, "undefined": guest.undefined}
            for guest in guests
        },
        "diff": {
            "before": "".join(f"{guest.name}: {guest.state}\n" for guest in guests),
            "after": "".join(f"{guest.name}: {guest.final_state}\n" for guest in guests),
        },
    }
    if errors := ", ".join(f"{guest.name} ({guest.error})" for guest in guests if guest.error):
        module.fail_json(f"libvirt could not end {errors}. The other guests were ended.", **result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
