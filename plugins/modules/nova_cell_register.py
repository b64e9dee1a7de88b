#!/usr/bin/python
# Copyright: The edpm.compute maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
DOCUMENTATION = r"""
module: nova_cell_register
short_description: Register Nova's cells, and map compute hosts to them
description:
  - Creates, updates, disables, enables and deletes cells, cell0 included. A cell that exists as asked is no change.
  - Takes one cell through O(name) and its neighbours, or many through O(cells). All are checked before any change.
  - Never deletes a cell that has hosts or instances, and never gives a cell a URL that another cell has.
  - No password appears on a command line, on disk, in the result or in the diff.
author: [The edpm.compute maintainers (!UNKNOWN)]
version_added: 0.1.0
extends_documentation_fragment: [edpm.compute.nova_manage]
attributes:
  check_mode:
    description: Can run without changing anything.
    support: full
    details:
      - The hosts of O(wait_for_hosts) that are not mapped count as a change, and are not waited for.
      - Only a real run finds out which other hosts discovery maps, and whether a cell with no hosts has instances.
  diff_mode: {description: Shows what changes., support: full}
options:
  name:
    description: The cell's name. V(cell0) means the cell for instances that were never scheduled.
    type: str
  uuid:
    description:
      - Picks an existing cell whatever its name, so that O(name) renames it.
      - Nova chooses the UUID of a new cell itself.
    type: str
  transport_url:
    description:
      - The cell's message queue. A new cell needs it, except cell0. If it is left out, a cell keeps the one it has.
      - It may be one of Nova's templates, if it holds no password of its own.
    type: str
  database_connection:
    description:
      - The cell's database. A new cell needs it. If it is left out, a cell keeps the one it has.
      - It may be one of Nova's templates, if it holds no password of its own.
    type: str
  disabled:
    description: Whether the scheduler passes the cell over. If left out, a cell stays as it is; a new one is enabled.
    type: bool
  state:
    description: Whether the cell should exist. If left out, it should.
    type: str
    choices: [present, absent]
  cells:
    description: Many cells at once, in place of the options for one.
    type: list
    elements: dict
    suboptions:
      name: {description: See O(name)., type: str}
      uuid: {description: See O(uuid)., type: str}
      transport_url: {description: See O(transport_url)., type: str}
      database_connection: {description: See O(database_connection)., type: str}
      disabled: {description: See O(disabled)., type: bool}
      state: {description: See O(state)., type: str, choices: [present, absent]}
  purge:
    description: Delete the cells that O(cells) does not list, except cell0. It is an error if one of them is in use.
    type: bool
    default: false
  keep:
    description: The names or UUIDs of more cells that O(purge) spares. They need not exist.
    type: list
    elements: str
    default: []
  sync_database:
    description:
      - Before a cell is created, make or upgrade the tables in its database. That also proves that the URL works.
      - The database itself must exist. One whose URL is a template is left alone.
    type: bool
    default: false
  restart_command:
    description:
      - A shell command that restarts Nova's API, scheduler and conductor, which cache the cells. It needs root.
      - It runs after a cell changed. If it fails or the run is killed, the next run that gives it runs it.
    type: str
  discover_hosts:
    description: Map all the compute hosts that have reported to a cell and are not mapped yet.
    type: bool
    default: false
  wait_for_hosts:
    description: Repeat discovery until these hosts, named as Nova knows them, are mapped. If they are, none is run.
    type: list
    elements: str
    default: []
  absent_hosts:
    description:
      - Remove the mappings of these hosts, before anything else. Nova refuses a host that has instances.
      - Discovery maps a host again while it has a compute service.
    type: list
    elements: str
    default: []
  wait_timeout:
    description: Seconds to wait for O(wait_for_hosts).
    type: int
    default: 300
seealso:
  - module: edpm.compute.nova_cell_info
"""

EXAMPLES = r"""
- name: Register a cell
  edpm.compute.nova_cell_register:
    name: cell1
    transport_url: "rabbit://nova:{{ broker_password | urlencode }}@mq.example.com/cell1"
    database_connection: "mysql+pymysql://nova:{{ database_password | urlencode }}@db.example.com/nova_cell1"
    restart_command: systemctl restart nova-api nova-scheduler nova-conductor
  become: true

- name: Stop scheduling to one cell and delete another, with Nova in a container
  edpm.compute.nova_cell_register:
    cells:
      - {name: cell2, disabled: true}
      - {name: cell3, state: absent}
    nova_manage: podman exec -i nova_api nova-manage
  become: true

- name: Map two new hosts
  edpm.compute.nova_cell_register:
    wait_for_hosts: [compute-1.example.com, compute-2.example.com]
  become: true
"""

RETURN = r"""
cells:
  description: All of Nova's cells after the task, with their passwords hidden. In check mode, those before it.
  type: list
  elements: dict
  returned: when a cell or a list of cells was given
  contains:
    name: {description: The cell's name., type: str}
    uuid: {description: The cell's UUID., type: str}
    transport_url: {description: Its message queue., type: str}
    database_connection: {description: Its database., type: str}
    disabled: {description: Whether the scheduler passes it over., type: bool}
restarted: {description: Whether O(restart_command) ran., type: bool, returned: success}
mapped_hosts:
  description: The hosts that became mapped during the task.
  type: list
  elements: str
  returned: on success, and when hosts are missing
missing_hosts:
  description: The hosts of O(wait_for_hosts) that never came.
  type: list
  elements: str
  returned: on success, and when hosts are missing
"""

from dataclasses import fields

from ..module_utils._core import OperatorError
from ..module_utils._core.module import QuietModule, running
from ..module_utils._nova_cells import manage, plan
from ..module_utils._nova_cells.register import Options, Registration

CELL = {
    "name": {"type": "str"},
    "uuid": {"type": "str"},
    "transport_url": {"type": "str", "no_log": True},
    "database_connection": {"type": "str", "no_log": True},
    "disabled": {"type": "bool"},
    "state": {"type": "str", "choices": ["present", "absent"]},
}
ARGUMENT_SPEC = {
    **CELL,
    "cells": {"type": "list", "elements": "dict", "options": CELL},
    "purge": {"type": "bool", "default": False},
    "keep": {"type": "list", "elements": "str", "default": []},
    "sync_database": {"type": "bool", "default": False},
    "restart_command": {"type": "str"},
    "discover_hosts": {"type": "bool", "default": False},
    "wait_for_hosts": {"type": "list", "elements": "str", "default": []},
    "absent_hosts": {"type": "list", "elements": "str", "default": []},
    "wait_timeout": {"type": "int", "default": 300},
    **manage.ARGUMENT_SPEC,
}


def main() -> None:
    module = QuietModule(ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    with running(module) as host:
        single = {name: params[name] for name in CELL if params[name] is not None}
        if single and params["cells"] is not None:
            raise OperatorError(f"cells cannot be used together with {', '.join(single)}. Put every cell in the list.")
        if params["purge"] and params["cells"] is None:
            raise OperatorError("purge needs cells, the list of all the cells to keep.")
        items = [single] if single else params["cells"]
        cells = None if items is None else plan.parse(items, "cells")
        urls = [url for cell in cells or () for url in cell.urls]
        nova = manage.NovaManage(params["nova_manage"], params["config_file"], params["command_timeout"], urls)
        options = Options(cells, **{field.name: params[field.name] for field in fields(Options)[1:]})
        result = Registration(host, nova, options).run()
    end = module.fail_json if result.msg else module.exit_json
    end(**{name: value for name, value in vars(result).items() if value is not None})


if __name__ == "__main__":
    main()
