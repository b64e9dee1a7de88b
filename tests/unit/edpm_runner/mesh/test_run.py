"""The order of a run across nodes, with scripted nodes in place of Receptor."""

import contextlib
import io
import json
import socket
import threading
from types import SimpleNamespace

import pytest

from edpm_runner.core.catalog import Playbook
from edpm_runner.core.errors import RunnerError
from edpm_runner.execution.configuration import Configuration
from edpm_runner.execution.events import Event
from edpm_runner.execution.exchange import Exchange
from edpm_runner.execution.executor import Channel, Job
from edpm_runner.execution.process import Exit
from edpm_runner.mesh import END, run
from edpm_runner.mesh.client import Mesh
from edpm_runner.mesh.payload import Payload
from edpm_runner.state.directory import State
from tests.support.runner import CATALOG

ROLE, CELLS = "edpm_libvirt", "edpm_nova_cells"
EXPECTED = {ROLE: {"place": "", "sent": {"x": "sent"}, "recorded": {"x": "recorded"}}}


def applying(host):
    return {"event": "applying", "host": host, "role": ROLE, "place": "", "digests": {"x": "sent"}, "whole": True}


def complete(host):
    return {"event": "complete", "host": host, "whole": True}


def output(host, kind, *journal, entries=None, ends=True):
    common = {"counter": 1, "uuid": 1, "entries": len(journal) if entries is None else entries}
    events = [{"event": kind, "host": host, "journal": journal}]
    events += [{"event": END, "rc": int(kind != "runner_on_ok"), "stopped": False, "journal": []}] * ends
    return b"".join(json.dumps(event | common).encode() + b"\n" for event in events)


def good(host):
    return output(host, "runner_on_ok", applying(host), complete(host))


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Runs the nodes a and b, each with one host of its own name. Returns what happened, and the journal."""

    def play(a, b, roles=(ROLE,), on_step=lambda step, hosts: None, **more):
        happened, scripts = [], {"a": a, "b": b, **more}

        def submit(mesh, node, job, on_unit):
            happened.append(node)
            on_unit(node)

        def step(name, hosts, *_):
            happened.append((name, hosts))
            on_step(name, hosts)
            return Exit(0)

        monkeypatch.setattr(Mesh, "submit", submit)
        monkeypatch.setattr(Mesh, "results", lambda mesh, node, unit: contextlib.closing(io.BytesIO(scripts[node]())))
        for name in ("check", "probe", "release"):
            monkeypatch.setattr(Mesh, name, lambda *_: "")
        monkeypatch.setattr(run.payload, "pack", lambda *_: {node: Payload(b"", {node: EXPECTED}) for node in scripts})
        local = SimpleNamespace(
            job=Job(None, Playbook(CATALOG, "deploy", roles), Configuration({}, tmp_path), tmp_path, tmp_path / "key"),
            others_follow=True,
            process=SimpleNamespace(must_stop=lambda *_: ""),
            event_redactor=lambda: lambda raw: Event(raw["event"], raw["host"]),
            step=step,
        )
        exchange, lock = Exchange(tmp_path / "exchange", tmp_path / "key", roles), tmp_path / "run"
        exchange.assign({**dict.fromkeys(scripts, roles), "a": roles[:1] if more else roles})
        lock.touch()
        mesh_run = run.MeshRun(local, State(tmp_path / "state"), Channel(exchange, lambda event: None, lock))
        mesh_run.prepare({node: node for node in scripts})
        mesh_run.execute()
        return happened, list(exchange.read())

    return play


@pytest.mark.parametrize(
    ("first", "started"),
    [
        (good("a"), ["a", "b"]),
        (output("a", "runner_on_failed"), ["a"]),
        (output("a", "runner_on_unreachable", applying("a")), ["a"]),
        (output("a", "runner_on_unreachable"), ["a", "b"]),
        (output("a", "runner_on_ok", applying("a"), ends=False), ["a", "b"]),
    ],
    ids=["passes", "fails", "is cut off by the change", "never answers", "loses its node"],
)
def test_the_canary_decides_whether_other_nodes_start(play, first, started):
    assert play(lambda: first, lambda: good("b"))[0] == started


def test_a_canary_proves_only_the_roles_that_it_ran(play):
    happened, _ = play(lambda: good("a"), lambda: output("b", "runner_on_failed"), (ROLE, "edpm_nova"), c=lambda: b"")
    assert happened == ["a", "b"]


@pytest.mark.parametrize(
    "first",
    [
        output("a", "runner_on_ok", ends=False),
        output("a", "runner_on_ok", complete("a"), entries=2),
        output("a", "runner_on_ok", {"event": "torn"}, complete("a")),
    ],
    ids=["lost", "gap", "torn"],
)
def test_a_journal_in_doubt_costs_the_records_of_that_node_alone(play, first):
    _, journal = play(lambda: first, lambda: good("b"))
    seen = [(entry["event"], entry["host"], entry.get("digests")) for entry in journal]
    assert seen == [("applying", "a", {}), ("applying", "b", {"x": "recorded"}), ("complete", "b", None)]


def test_a_nodes_hosts_are_mapped_while_another_node_is_stuck(play):
    mapped = threading.Event()

    def stuck():
        assert mapped.wait(60)
        return good("b")

    happened, journal = play(lambda: good("a"), stuck, (ROLE, CELLS), lambda step, _: step == "map" and mapped.set())
    steps = [each for each in happened if isinstance(each, tuple)]
    assert steps == [("register", ["a", "b"]), ("map", ["a"]), ("map", ["b"])]
    assert "complete" not in [entry["event"] for entry in journal]


def test_a_frozen_receptor_on_the_controller_is_an_error(tmp_path):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(tmp_path / "s"))
        silent.listen()
        with pytest.raises(RunnerError, match="timed out"):
            Mesh(str(tmp_path / "s"), "edpm", 1).check()
