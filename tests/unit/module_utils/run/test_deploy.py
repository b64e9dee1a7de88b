"""The loop over components, with components that only note what they are asked."""

from dataclasses import dataclass

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import Change
from ansible_collections.edpm.compute.plugins.module_utils._core.component import Component, Wanted
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._run import components, deploy


@dataclass(frozen=True)
class Script(Wanted):
    log: list
    changes: tuple = ()
    obstacles: tuple = ()


class Scripted(Component):
    def obstacles(self):
        return self.wanted.obstacles

    def plan(self):
        return (Change(name, lambda name=name: self.wanted.log.append(name)) for name in self.wanted.changes)

    def confirm(self):
        self.wanted.log.append("confirmed")


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setattr(components, "class_of", lambda role: Scripted)


def task(*changes, obstacles=(), packages=(), depends_on=()):
    return deploy.Task(Script([], changes, obstacles), packages, depends_on)


def test_a_role_is_pending_for_a_change_a_package_or_a_role_that_it_depends_on(tmp_path):
    tasks = {"a": task("write"), "b": task(), "c": task(depends_on=["a"]), "d": task(packages=["p"])}
    assert list(deploy.plan(Host(tmp_path), tasks).pending) == ["a", "c", "d"]
    assert {role: each.wanted.log for role, each in tasks.items()} == {"a": [], "b": ["confirmed"], "c": [], "d": []}


def test_check_mode_lists_every_change_and_applies_none(tmp_path):
    only = task("write", "restart", packages=["p"])
    changes = deploy.plan(Host(tmp_path, check_mode=True), {"a": only}).pending["a"]
    assert [change.summary for change in changes] == ["install p", "write", "restart"]
    assert (only.wanted.log, list(tmp_path.iterdir())) == ([], [])


def test_the_obstacles_of_all_roles_are_named_before_the_host_is_touched(tmp_path):
    tasks = {"a": task("write"), "b": task(obstacles=["One.", "Two."]), "c": task(obstacles=["Two.", "Three."])}
    with pytest.raises(OperatorError, match=r":\n- One\.\n- Two\.\n- Three\.\nNothing was changed\.$"):
        deploy.plan(Host(tmp_path), tasks)
    assert list(tmp_path.iterdir()) == []
