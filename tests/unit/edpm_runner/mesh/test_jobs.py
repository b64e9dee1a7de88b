import json
from pathlib import Path

import pytest

from edpm_runner.core.errors import RunnerError
from edpm_runner.core.model import HostReport, Result
from edpm_runner.execution.configuration import Configuration
from edpm_runner.mesh import jobs
from edpm_runner.mesh.client import Mesh
from edpm_runner.mesh.payload import Payload
from edpm_runner.run.tracker import Tracker
from tests.support.runner import CATALOG, CHECKOUT

ROLE = "edpm_libvirt"
EXPECTED = {"place": "here", "sent": {"a": "job-a", "b": "job-b"}, "recorded": {"a": "state-a", "b": "state-b"}}


def tracker_after(digests):
    tracker = Tracker(CATALOG.find("libvirt", CHECKOUT), {"h": HostReport(Result.PENDING, roles=[ROLE])})
    applying = {"event": "applying", "host": "h", "role": ROLE, "place": "job", "digests": digests, "whole": True}
    for entry in (applying, {"event": "complete", "host": "h", "whole": True}):
        for translated in Payload(b"", {"h": {ROLE: EXPECTED}}).translated(entry):
            tracker.read_journal(translated)
    return tracker


def test_a_role_that_got_what_was_sent_is_recorded_under_the_states_key():
    record = tracker_after(EXPECTED["sent"]).new_records("h", {}, "run")[ROLE]
    assert (record.digests, record.place) == (EXPECTED["recorded"], "here")


@pytest.mark.parametrize("digests", [{"a": "job-a", "b": "other"}, {"a": "job-a"}, {**EXPECTED["sent"], "c": "job-c"}])
def test_a_role_that_got_anything_else_gets_no_record_and_loses_the_old_one(digests):
    tracker = tracker_after(digests)
    assert tracker.new_records("h", {}, "run") == {}
    assert tracker.unrecorded() == ["h stays pending, since its inputs changed during the run."]
    assert not tracker.untouched("h", ROLE)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("TLS", "", "must use TLS"),
        ("TLS", "two words", "must use TLS"),
        ("SOCKET", "tcp://controller.example.com:27199", "Unix socket"),
        ("TIMEOUT", "5", "15 or more"),
        ("TIMEOUT", "1m", "15 or more"),
    ],
)
def test_bad_settings_are_named(name, value, message):
    with pytest.raises(RunnerError, match=message):
        Mesh.of(Configuration({f"EDPM_RUNNER_MESH_{name}": value}, Path("/")))


def test_a_jobs_record_stays_until_its_node_confirms(tmp_path):
    job = jobs.JobRecord("run", "site-a", "unit", ["h"], Mesh(str(tmp_path / "absent"), "edpm", 15))
    job.save(directory := tmp_path / "mesh")
    assert jobs.clear_all(directory, [job]) == [job]
    assert list(jobs.load(directory)) == [job]


@pytest.mark.parametrize(
    ("text", "message"), [("", "damaged"), (json.dumps({"format": 1}), "damaged"), (json.dumps({"format": 2}), "newer")]
)
def test_a_jobs_record_that_cannot_be_read_is_never_passed_over(tmp_path, text, message):
    (tmp_path / "run-unit.json").write_text(text)
    with pytest.raises(RunnerError, match=message):
        list(jobs.load(tmp_path))
