"""The loop over components, with a role that verify has never heard of."""

from __future__ import annotations

import contextlib
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import Change, bookkeeping
from ansible_collections.edpm.compute.plugins.module_utils._core.component import Certificate, Component, Wanted
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError, UnhealthyError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._run import components, deploy
from ansible_collections.edpm.compute.plugins.module_utils._run.deploy import Task
from ansible_collections.edpm.compute.plugins.module_utils._verify import inspection
from ansible_collections.edpm.compute.plugins.module_utils._verify.inspection import inspect, plan_and_inspect


@dataclass(frozen=True)
class Script(Wanted):
    """An item of a plan is a change, an error to raise or a function to call."""

    plan: tuple = ()
    unhealthy: Exception | None = None
    drivers: tuple = ()


class Scripted(Component):
    def plan(self):
        self.host.secrets.add("hunter2")
        for item in self.wanted.plan:
            if isinstance(item, Exception):
                raise item
            yield item if isinstance(item, Change) else item(self.host)

    def confirm(self):
        if self.wanted.unhealthy:
            raise self.wanted.unhealthy

    def libvirt_drivers(self):
        return self.wanted.drivers

    def certificates(self):
        return [Certificate("/etc/a.pem", "text", ())] * len(self.wanted.drivers)

    def traits(self, key):
        return key


@pytest.fixture
def found(tmp_path, monkeypatch):
    monkeypatch.setattr(components, "class_of", lambda role: Scripted)
    libvirt = SimpleNamespace(getCapabilities=lambda: "<capabilities><host><uuid>id</uuid></host></capabilities>")
    monkeypatch.setattr(inspection, "connect", lambda: contextlib.nullcontext(libvirt))

    def run(timeout=60, key="", packages=(), **scripts):
        tasks = {role: Task(script, packages, ()) for role, script in scripts.items()}
        return inspect(Host(tmp_path), tasks, timeout, key)

    return run


def rows(result):
    return [(finding.kind, finding.role, finding.problem) for finding in result.findings]


def test_changes_become_findings_by_their_kind_and_none_is_applied(found, tmp_path):
    def writes(host):
        host.records.write("note", {"a": 1})
        return bookkeeping("list the files", pytest.fail)

    plan = (
        Change("write the files", pytest.fail, details=("/etc/a", "/etc/b is missing"), diff="+password"),
        Change("restart a.service", pytest.fail, finding="owed"),
        writes,
    )
    assert rows(found(packages=["p"], new=Script(plan))) == [
        (
            "drift",
            "new",
            "The host differs from the inputs of new: the package p is missing; /etc/a; /etc/b is missing.",
        ),
        ("owed", "new", "A change has not been taken up: restart a.service."),
    ]
    assert list(tmp_path.iterdir()) == []


def test_a_check_that_breaks_keeps_what_it_found_and_stops_no_other(found):
    result = found(
        a=Script((Change("a file"), OperatorError("No hunter2 here. Nothing was changed."))),
        b=Script((KeyError("private"),), UnhealthyError("It is down.", "service", "Start it.")),
    )
    assert sorted(rows(result)) == [
        ("broken", "a", "The check of a stopped: No ******** here."),
        ("broken", "b", "The check of b stopped: KeyError."),
        ("drift", "a", "The host differs from the inputs of a: a file."),
        ("service", "b", "It is down."),
    ]


def test_a_check_that_hangs_is_given_up(found):
    released = threading.Event()
    result = found(timeout=0.2, a=Script((lambda _: released.wait() and Change("late"),)))
    released.set()
    assert ("broken", "a", "The check of a stopped: no answer came in 0.2 s.") in rows(result)


@pytest.mark.parametrize(
    ("silent", "kinds", "traits"),
    [
        (None, {"a": "broken", "b": "broken", "c": "broken"}, "abc"),
        ("secret", {"edpm_libvirt": "daemon", "a": "broken", "b": "broken"}, "ab"),
        ("qemu", {"edpm_libvirt": "daemon", "a": "broken"}, ""),
    ],
)
def test_a_silent_libvirt_is_one_finding_for_all_roles_that_need_it(found, monkeypatch, silent, kinds, traits):
    monkeypatch.setattr(
        inspection, "failure", lambda *_, secrets: "frozen" * (silent in ("qemu", secrets and "secret"))
    )
    drivers = {"a": (), "b": ("qemu",), "c": ("qemu", "secret")}
    result = found(key="k", **{role: Script((OSError("no"),), drivers=each) for role, each in drivers.items()})
    assert sorted(row[1::-1] for row in rows(result)) == sorted(kinds.items())
    assert (result.traits, result.uuid) == (dict.fromkeys(traits, "k"), "id" if traits else None)
    assert len(result.certificates) == 3


@pytest.mark.usefixtures("found")
def test_the_plan_brings_an_inspection_only_if_nothing_is_pending(tmp_path):
    converged, behind = ({"a": Task(Script(plan), (), ())} for plan in ((), (Change("write"),)))
    assert plan_and_inspect(Host(tmp_path), converged, 60)[1].findings == []
    assert plan_and_inspect(Host(tmp_path), behind, 60) == (deploy.Plan({"a": [Change("write")]}, {}), None)
