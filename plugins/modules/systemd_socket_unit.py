#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION = r"""
module: systemd_socket_unit
short_description: Start, stop, mask and move systemd's sockets, even while their service runs
version_added: 0.1.0
description:
  - Manages socket units, and a drop-in for each. A socket's service is left to start on demand.
  - systemd cannot change the sockets of a running service. So such a service is stopped, and started again if it
    still has a socket. A service that is not running is not woken.
  - If a socket cannot be bound, all the task's sockets go back to how they were, and the task fails with the reason.
  - For the guests' sake, a change that would stop C(virtlogd), C(virtlockd) or C(libvirt-guests) is refused.
  - A change that was cut short is finished by the next run.
author: [The edpm.compute maintainers (!UNKNOWN)]
attributes:
  check_mode: {description: Tells what would change., support: full}
  diff_mode: {description: Shows each socket's state and drop-in., support: full}
options:
  name:
    description: The unit. C(.socket) may be left out. Give this or O(units).
    type: str
  state:
    description: Whether the socket listens now. Left as it is if not given.
    type: str
    choices: [started, stopped]
  enabled:
    description: Whether this socket, and none in its C(Also=), listens after a boot. Left as it is if not given.
    type: bool
  masked:
    description: Whether nothing may start the socket. Masking also stops it. Left as it is if not given.
    type: bool
  listen_stream:
    description:
      - What to listen on, in place of the unit's own addresses. Each is a port, C(ADDRESS:PORT),
        C([IPV6]:PORT) or a path.
      - With an IP address, C(FreeBind) is turned on unless O(options) sets it, so that the address may come up late.
      - The drop-in holds exactly this and O(options). If neither is given it is left as it is, and if they are
        empty it is removed.
    type: list
    elements: str
  options:
    description: More C([Socket]) settings. A list repeats its setting. Put modes such as V("0660") in quotes.
    type: dict
  job_timeout:
    description:
      - Stopping libvirtd, virtqemud or virtproxyd would abort a guest's migration or save. The task waits this many
        seconds for those to end, and then fails with nothing changed.
    type: int
    default: 300
  units:
    description: Many sockets, which change together. Give this or O(name).
    type: list
    elements: dict
    suboptions:
      name: {description: See O(name)., type: str, required: true}
      state: {description: See O(state)., type: str, choices: [started, stopped]}
      enabled: {description: See O(enabled)., type: bool}
      masked: {description: See O(masked)., type: bool}
      listen_stream: {description: See O(listen_stream)., type: list, elements: str}
      options: {description: See O(options)., type: dict}
"""

EXAMPLES = r"""
- name: Listen for migrations on one address
  edpm.compute.systemd_socket_unit:
    name: virtproxyd-tls.socket
    state: started
    enabled: true
    listen_stream: ["192.0.2.11:16514"]

- name: Go back to the unit's own address
  edpm.compute.systemd_socket_unit:
    name: virtproxyd-tls.socket
    listen_stream: []

- name: Change two sockets at once
  edpm.compute.systemd_socket_unit:
    units:
      - {name: virtproxyd-tcp, masked: true}
      - {name: virtqemud-ro, state: started, options: {Backlog: 256}}
"""

RETURN = r"""
changed_units:
  description: The sockets that changed, or that would.
  type: list
  elements: str
  returned: success
  sample: [virtproxyd-tls.socket]
restarts:
  description: The services that were restarted for them, or that would be.
  type: list
  elements: str
  returned: success
  sample: [virtproxyd.service]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._core import carry_out
from ..module_utils._core.module import running
from ..module_utils._sockets.apply import Sockets
from ..module_utils._sockets.request import Request, validated

SOCKET: dict[str, dict[str, object]] = {
    "name": {"type": "str"},
    "state": {"type": "str", "choices": ["started", "stopped"]},
    "enabled": {"type": "bool"},
    "masked": {"type": "bool"},
    "listen_stream": {"type": "list", "elements": "str"},
    "options": {"type": "dict"},
}


def main() -> None:
    item = {**SOCKET, "name": {"type": "str", "required": True}}
    module = AnsibleModule(
        {
            **SOCKET,
            "units": {"type": "list", "elements": "dict", "options": item},
            "job_timeout": {"type": "int", "default": 300},
        },
        mutually_exclusive=[("units", option) for option in SOCKET],
        required_one_of=[("name", "units")],
        supports_check_mode=True,
    )
    items = [module.params] if module.params["name"] is not None else module.params["units"] or []
    with running(module) as host:
        requests = validated(Request(**{option: item[option] for option in SOCKET}) for item in items)
        with host.records.locked():
            sockets = Sockets(host, requests, module.params["job_timeout"])
            restarts = [unit for change in carry_out(host, sockets.plan()) for unit in change.restarts]
    diff = [
        {"before_header": step.name, "after_header": step.name, "before": str(step.before), "after": str(step.after)}
        for step in sockets.steps
    ]
    module.exit_json(
        changed=bool(diff), changed_units=[step.name for step in sockets.steps], restarts=restarts, diff=diff
    )


if __name__ == "__main__":
    main()
