"""A state directory as the first release left it. Every later version must read it, so never edit format_1."""

import contextlib
import json
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import fingerprint
from ansible_collections.edpm.compute.plugins.plugin_utils._run import machine

from edpm_runner import Request, Runner, cli
from edpm_runner.core.decide import HostPlan, RolePlan, due_roles
from edpm_runner.mesh import jobs
from edpm_runner.mesh.client import Mesh
from edpm_runner.state import records
from edpm_runner.state.directory import State
from tests.support.runner import CATALOG
from tests.support.simulated_fleet import Fleet

FROZEN = Path(__file__).with_name("format_1")
SHOWN = json.loads((FROZEN / "shown.json").read_bytes())


@pytest.fixture
def state(tmp_path):
    directory = shutil.copytree(FROZEN / "files", tmp_path / "state")
    with contextlib.closing(sqlite3.connect(directory / "state.db")) as db:
        db.executescript((FROZEN / "state.sql").read_text("utf-8"))
    return State(directory)


def cut_to(value, model):
    """Drops the keys that were added since."""
    if isinstance(model, dict):
        return {key: cut_to(value[key], part) for key, part in model.items()}
    return [cut_to(*pair) for pair in zip(value, model, strict=True)] if isinstance(model, list) else value


@pytest.mark.parametrize("command", SHOWN)
def test_status_history_and_logs_show_what_they_did(state, capsys, command):
    assert cli.main([*command.split(), "--json", "--state-dir", str(state.directory)]) == 0
    assert cut_to(json.loads(capsys.readouterr().out), SHOWN[command]) == SHOWN[command]


def test_with_the_same_inputs_only_the_withdrawn_roles_and_their_dependents_are_due(state):
    with state.transaction() as db:
        stored = {host: records.load(db, host) for host in ("one", "two")}
        assert records.hosts_at(db, {stored["two"]["edpm_nova"].place}) == {"two"}
    due = {}
    for host, its in stored.items():
        plan = HostPlan(its["edpm_nova"].place, {role: RolePlan(record.digests) for role, record in its.items()})
        assert len(plan.roles) == 5
        due[host] = due_roles(CATALOG.roles.values(), plan, its, Request(), 0)
    assert due == {
        "one": {
            "edpm_host": ["run verified found: The governor differs."],
            "edpm_nova": ["edpm_nova depends on edpm_host, which runs"],
        },
        "two": {"edpm_nova": ["run killed did not complete on it"]},
    }


def test_it_becomes_format_3_with_every_row_as_it_was(state):
    def dump():
        with contextlib.closing(sqlite3.connect(state.directory / "state.db")) as db:
            return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())

    version, rows = dump()
    Runner(state.directory).status()
    later, kept = dump()
    assert (version, later, [row for row in kept if not re.search("TABLE (origins|statuses)", row)]) == (1, 3, rows)


def test_its_records_name_no_site_and_so_never_cause_a_skip(state):
    key = state.key_file().read_bytes().strip()
    with state.transaction() as db:
        stored = records.load(db, "one")
    variables = {"ansible_host": "one.example.com"}
    assert stored["edpm_libvirt"].place == fingerprint.keyed(key, "place", "ssh one.example.com 22")
    plan = HostPlan(machine.place(key, variables.get), {role: RolePlan(old.digests) for role, old in stored.items()})
    assert set(due_roles(CATALOG.roles.values(), plan, stored, Request(), 0)) == set(stored)


def test_the_key_and_the_job_on_a_node_are_kept(state):
    assert state.key_file().read_bytes() == (FROZEN / "files/key").read_bytes()
    mesh = Mesh("/run/receptor/receptor.sock", "edpm", 60)
    assert list(jobs.load(state.mesh)) == [jobs.JobRecord("killed", "site-a", "Unit1234", ["two"], mesh)]


def test_a_run_goes_on_from_it_and_pruning_spares_what_was_preserved(state):
    fleet, runner = Fleet(state.directory.parent), Runner(state.directory)
    fleet.add("two")
    assert fleet.run(run_id="next", lock_timeout=0).ok
    assert (set(runner.status()["two"].roles), runner.status()["two"].withdrawn) == (set(CATALOG.roles), {})
    assert runner.prune(keep=0) == ["next", "killed", "verified", "broken"]
    assert runner.logs("first").output == "ok: [one]\nok: [two]\n"


@pytest.mark.parametrize("command", ["plan", "run", "status", "history", "logs", "prune"])
def test_every_command_refuses_a_newer_directory_and_leaves_it_as_it_is(state, capsys, command):
    with contextlib.closing(sqlite3.connect(state.directory / "state.db")) as db:
        db.execute("PRAGMA user_version = 99")
    (state.directory / "key").unlink()

    def files():
        return {path: path.read_bytes() for path in state.directory.rglob("*") if path.is_file()}

    before = files()
    assert cli.main([command, "--state-dir", str(state.directory)]) == 2
    assert "has format 99, from a newer edpm-runner" in capsys.readouterr().err
    assert files() == before
