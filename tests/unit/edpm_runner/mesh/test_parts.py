"""The parts of a day-two playbook, with scripted nodes in place of Receptor."""

import contextlib
import io
from types import SimpleNamespace

import pytest

from edpm_runner.execution.configuration import Configuration
from edpm_runner.execution.events import Event
from edpm_runner.execution.exchange import Exchange
from edpm_runner.execution.executor import Channel, Job
from edpm_runner.execution.process import Exit
from edpm_runner.mesh import jobs, payload
from edpm_runner.mesh.client import Mesh
from edpm_runner.mesh.day_two import DayTwoRun
from edpm_runner.state.directory import State
from tests.support.runner import CATALOG, ROLES
from tests.unit.edpm_runner.mesh.test_run import output


def finished(host, *more):
    return output(host, "runner_on_ok", *more, {"event": "finish", "host": host, "whole": True})


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Each node has one host of its own name, and is down if it has no script. `own` is the controller's host."""

    def play(playbook, own=None, **scripts):
        happened, hosts = [], {**{node: node for node in scripts}, **({} if own is None else {"own": ""})}

        def submit(mesh, node, job, on_unit):
            happened.append(node)
            on_unit(node)

        def note(what, answer):
            happened.append(what)
            return answer

        def apply(names, channel):
            if not own:
                channel.exchange.add({"event": "finish", "host": "own", "whole": True})
            return note("own", Exit(own))

        monkeypatch.setattr(Mesh, "submit", submit)
        monkeypatch.setattr(Mesh, "results", lambda mesh, node, unit: contextlib.closing(io.BytesIO(scripts[node])))
        monkeypatch.setattr(Mesh, "probe", lambda mesh, node: "" if scripts[node] else "no route")
        for name in ("check", "release"):
            monkeypatch.setattr(Mesh, name, lambda *_: "")
        monkeypatch.setattr(payload, "pack", lambda *_: {node: payload.Payload(b"", {node: {}}) for node in scripts})
        key, lock = tmp_path / "key", tmp_path / "run"
        local = SimpleNamespace(
            job=Job(None, CATALOG.find(playbook, tmp_path), Configuration({}, tmp_path), tmp_path, key),
            process=SimpleNamespace(must_stop=lambda *_: ""),
            event_redactor=lambda: lambda raw: Event(raw["event"], raw["host"]),
            exchange=lambda state: Exchange(tmp_path / "own", key, ()),
            apply=apply,
            step=lambda step, names, channel: note((step, names), Exit(0)),
            ask=lambda step, host, question: note((step, question), {"journal": [{"event": "summary"}]}),
        )
        exchange = Exchange(tmp_path / "exchange", key, ())
        exchange.assign(dict.fromkeys(hosts, ROLES))
        lock.touch()
        run = DayTwoRun(local, State(tmp_path / "state"), Channel(exchange, lambda event: None, lock))
        run.prepare(hosts)
        run.execute()
        return happened, list(exchange.read())

    return play


@pytest.mark.parametrize(
    ("own", "first", "started"),
    [
        (0, finished("a"), ["own", "a", "b"]),
        (2, finished("a"), ["own"]),
        (0, output("a", "runner_on_failed"), ["own", "a"]),
        (0, output("a", "runner_on_ok"), ["own", "a"]),
        (0, output("a", "runner_on_ok", ends=False), ["own", "a"]),
        (0, None, []),
    ],
    ids=["all pass", "the controller's fails", "a node's fails", "a host is halted", "a node is lost", "one is down"],
)
def test_no_part_follows_one_that_failed(play, own, first, started):
    assert play("update", own, a=first, b=finished("b"))[0] == started


def test_verify_runs_all_parts_and_merges_their_reports(play):
    told = {"event": "report", "report": "of c"}
    (*started, (step, question)), journal = play(
        "verify", a=None, b=output("b", "runner_on_failed"), c=finished("c", told)
    )
    assert (started, step, journal[-1]) == (["b", "c"], "merge", {"event": "summary"})
    lost = {"a": "The execution node a cannot be reached: no route."}
    assert question == {"hosts": ["a", "b", "c"], "parts": ["of c"], "lost": lost}


def test_verify_leaves_out_only_the_hosts_of_an_earlier_job(play, monkeypatch):
    old = jobs.JobRecord("old", "a", "unit", ["a"], None)
    monkeypatch.setattr(jobs, "clear_old", lambda *_: [old])
    (*started, (_, question)), _ = play("verify", a=finished("a"), b=finished("b"))
    assert (started, list(question["lost"])) == (["b"], ["a"])


def test_a_removed_host_is_finished_only_by_the_controllers_step(play):
    happened, journal = play("scale_in", a=finished("a", {"event": "forget", "host": "a", "whole": True}))
    assert (happened, [entry["event"] for entry in journal]) == (["a", ("unmap", ["a"])], ["forget"])


def test_a_host_that_was_not_removed_keeps_its_mapping(play):
    assert play("scale_in", a=output("a", "runner_on_failed"))[0] == ["a"]
