"""An action plugin with a task of its own and no play running, so that it can reach no host."""

import importlib
from types import SimpleNamespace
from unittest import mock

from ansible.template import Templar


def action(name, args, *, hosts=None, extra_vars=(), play_vars=()):
    """hosts has the variables that the inventory gives each host."""
    manager = _Manager(hosts or {}, dict(extra_vars))
    task = SimpleNamespace(args=args, action=name, async_val=0, check_mode=False, no_log=False)
    task.get_variable_manager, task.get_play = lambda: manager, lambda: SimpleNamespace(vars=dict(play_vars))
    task.copy = lambda: SimpleNamespace(**vars(task))
    plugin = importlib.import_module(f"ansible_collections.edpm.compute.plugins.action.{name}").ActionModule
    connection = SimpleNamespace(_shell=SimpleNamespace(tmpdir=None))
    return plugin(task, connection, mock.Mock(), mock.Mock(), Templar())


class _Manager:
    def __init__(self, hosts, extra_vars):
        self._hosts, self.extra_vars = hosts, extra_vars
        self._inventory = SimpleNamespace(get_host=lambda name: SimpleNamespace(address=name))

    def get_vars(self, play, host, task, **_listings):
        return {"inventory_hostname": host.address, **self._hosts[host.address], **self.extra_vars}
