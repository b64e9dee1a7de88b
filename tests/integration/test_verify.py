"""verify and the verified canary on fast hosts with a real Ceph cluster."""

import json
import os
import signal

import pytest

from edpm_runner.execution.exchange import Exchange
from tests.support import ceph, witness
from tests.support.ceph_cluster import Tenant
from tests.support.runner import Site, eventually, finish, inventory_of, read_until
from tests.support.verify import kinds, problem, snapshot

ROLES = {"edpm_verify_roles": ["edpm_ceph_client"], "edpm_verify_report": "report.json"}


@pytest.fixture
def boxes(lab):
    boxes = [lab.box(), lab.box()]
    yield boxes
    for box in boxes:
        lab.release(box)


@pytest.fixture
def names(boxes):
    return [box.name for box in boxes]


@pytest.fixture
def tenant(lab, boxes):
    tenant = Tenant(lab.control())
    yield tenant
    tenant.close(boxes[0])


@pytest.fixture
def user(tenant):
    return tenant.user("verified")


@pytest.fixture
def fresh(lab, boxes, tenant, user, tmp_path):
    site = Site(tmp_path)
    ceph.write(site.directory / "ceph", tenant.files(user))
    # Fast hosts are copies of one tree.
    variables = {"edpm_ceph_client_files_source": "ceph", "edpm_verify_ignore": ["uuid"], **ROLES}
    # No role that runs here reads the name, so nothing gathers this fact.
    named = {box.name: {"canonical_hostname": "{{ ansible_facts.fqdn }}"} for box in boxes}
    site.write("hosts.yml", inventory_of(lab, boxes, variables=variables, host_variables=named))
    return site


@pytest.fixture
def site(fresh):
    assert fresh.run("ceph_client", "-e", "edpm_serial=100%").status == 0
    return fresh


def ansible(site, playbook, *words):
    return site.call(f"edpm.compute.{playbook}", *words, program="ansible-playbook", env={"ANSIBLE_PIPELINING": "1"})


def report(site):
    path = site.directory / "report.json"
    found = json.loads(path.read_text())
    path.unlink()
    return found


def set_secret(box, uuid, key):
    box.sh(f"virsh -c qemu:///system secret-set-value {uuid} --file /dev/stdin", input=key)


@pytest.mark.full
def test_a_rollout_killed_while_it_verifies_the_canary_is_finished_by_the_next(fresh, boxes, names):
    process = fresh.start("run", "--json", "--show-tasks", "ceph_client")
    read_until(process, f"{names[0]}: Check the canary")
    os.killpg(process.pid, signal.SIGKILL)
    finish(process)
    eventually(lambda: not fresh.processes(), 120)
    assert ceph.secrets(boxes[1]) == {}

    again = fresh.run("ceph_client")
    assert (again.status, again.results[names[1]]) == (0, "changed"), again.stdout
    assert ceph.secrets(boxes[0]) == ceph.secrets(boxes[1]) != {}


@pytest.mark.full
def test_a_killed_verify_is_finished_by_the_next_which_finds_and_changes_nothing(site, boxes, names):
    before = list(map(snapshot, boxes))
    process = site.start("run", "--json", "--show-tasks", "verify")
    read_until(process, "Check the host")
    os.killpg(process.pid, signal.SIGKILL)
    finish(process)

    outcome = site.run("verify")
    assert (outcome.status, outcome.results) == (0, dict.fromkeys(names, "unchanged")), outcome.stdout
    assert report(site)["hosts"] == {
        name: {"ok": True, "compared_with": 1, "tried": [], "findings": []} for name in names
    }
    assert list(map(snapshot, boxes)) == before
    assert site.plan("ceph_client").results == dict.fromkeys(names, "skipped")


def test_a_bad_change_stops_at_the_canary_however_often_it_is_run(site, boxes, names, tenant):
    newcomer = tenant.user("wrong")
    keyring = site.write(f"ceph/ceph.client.{newcomer}.keyring", ceph.keyring(newcomer))
    primary = site.write("group_vars/compute.yml", {"edpm_ceph_client_primary_user": next(iter(tenant.keys))})
    before = snapshot(boxes[1])

    outcome = site.run("ceph_client")
    assert (outcome.status, list(outcome.results.values())) == (1, ["failed", "not_reached"]), outcome.stdout
    assert kinds(outcome.json, names[0]) == {"ceph_key"}
    # Plain Ansible keeps no record of the failure, and now finds nothing to change on the canary.
    with witness.watching(boxes[0]) as canary:
        again = ansible(site, "ceph_client")
    assert len(canary.modules) == 2
    assert again.status
    assert "the cluster refused the key" in again.stdout
    assert snapshot(boxes[1]) == before

    keyring.unlink()
    primary.unlink()
    assert list(site.run("ceph_client").results.values()) == ["changed", "skipped"]


@pytest.mark.full
def test_a_host_on_which_no_role_is_due_does_not_stand_in_for_the_canary(fresh, names, tmp_path):
    """As when verify left only the first host's mapping pending, which fast hosts cannot show through deploy."""
    exchange = Exchange(tmp_path / "exchange", fresh.write("key", "any"), ["edpm_ceph_client"])
    exchange.assign({names[0]: [], names[1]: ["edpm_ceph_client"]})
    environment = {"EDPM_RUNNER_EXCHANGE": str(exchange.directory), "ANSIBLE_PIPELINING": "1"}
    outcome = fresh.call("edpm.compute.ceph_client", program="ansible-playbook", env=environment)
    assert [entry["host"] for entry in exchange.read() if entry["event"] == "complete"] == names[::-1], outcome.stdout
    assert f"ok: [{names[1]}]" in outcome.stdout.partition("Check the canary")[2].partition("TASK")[0]


def test_drift_is_named_without_its_secret_and_makes_that_host_pending(site, boxes, names, tenant, user):
    planted = ceph.key("planted")
    set_secret(boxes[1], tenant.fsid, planted)
    boxes[1].sh(f"sed -i 's|key = .*|key = {planted}|' /etc/ceph/*.{user}.keyring; chmod 600 /etc/ceph/ceph.conf")
    before = snapshot(boxes[1])

    outcome = site.run("verify", "-vvv")
    assert (outcome.status, list(outcome.results.values())) == (1, ["failed", "failed"]), outcome.stdout
    found = report(site)
    assert (kinds(found, names[0]), kinds(found, names[1])) == ({"secret"}, {"drift", "ceph_key", "secret"})
    assert outcome.json["hosts"][names[1]]["findings"] == found["hosts"][names[1]]["findings"]
    for name in (f"ceph.client.{user}.keyring", "/etc/ceph/ceph.conf (0600", f"secret {tenant.fsid}"):
        assert name in problem(found, names[1], "drift")
    # The runner would hide a key that a task printed.
    unmasked = ansible(site, "verify", "-vvv", "-e", '{"edpm_verify_migration_group": "{{ inventory_hostname }}"}')
    apart = report(site)
    assert (kinds(apart, names[0]), kinds(apart, names[1])) == (set(), {"drift", "ceph_key"})
    assert f"for want of a peer in this run: {', '.join(names)}." in unmasked.stdout
    shown = "".join(run.stdout + run.stderr for run in (outcome, unmasked))
    shown += site.stored_bytes().decode(errors="replace")
    assert not any(ceph.shows(shown, key) for key in (planted, tenant.keys[user]))
    assert snapshot(boxes[1]) == before
    assert list(site.run("ceph_client").results.values()) == ["skipped", "changed"]


@pytest.mark.full
def test_a_pending_key_in_the_inputs_is_drift_and_the_old_key_stays_valid(site, names, tenant, user):
    pending = json.loads(tenant.run(f"ceph auth get-or-create-pending client.{user} -f json"))[0]["pending_key"]
    site.write(f"ceph/ceph.client.{user}.keyring", f"[client.{user}]\nkey = {pending}\n")
    ansible(site, "verify", "--limit", names[0])
    found = report(site)
    assert {name: kinds(found, name) for name in found["hosts"]} == {names[0]: {"drift"}}
    (entry,) = json.loads(tenant.run(f"ceph auth get client.{user} -f json"))
    assert (entry["key"], entry["pending_key"]) == (tenant.keys[user], pending)


@pytest.mark.full
def test_a_lost_a_broken_and_a_frozen_host_do_not_stop_the_report(lab, site, boxes, names):
    groups = inventory_of(lab, boxes, variables={"edpm_ceph_client_files_source": "ceph", **ROLES})
    hosts = groups["compute"]["hosts"]
    first = hosts[names[0]]
    groups["compute"]["hosts"] = {
        "lost": {**first, "ansible_port": 1},
        "broken": {**first, "ansible_python_interpreter": "/bin/false"},
        "mistyped": {**first, "edpm_ceph_client_probe_timeout": "soon", "edpm_verify_migration_group": "apart"},
        names[0]: first,
        names[1]: {**hosts[names[1]], "edpm_verify_timeout": 10},
    }
    inventory = site.write("troubled.yml", groups)
    frozen = boxes[1].sh("cat /run/virtqemud.pid")
    boxes[1].sh(f"kill -STOP {frozen}")
    try:
        words = ("run", site.directory / "job", "-p", "edpm.compute.verify", "--inventory", inventory, "--ident", "one")
        outcome = site.call(*words, "--project-dir", site.directory, program="ansible-runner")
    finally:
        boxes[1].sh(f"kill -CONT {frozen}")
    found = report(site)
    assert {name: kinds(found, name) for name in found["hosts"]} == {
        "lost": {"unreachable"},
        "broken": {"broken"},
        "mistyped": {"input"},
        names[0]: set(),
        names[1]: {"daemon"},
    }
    assert outcome.status
    assert "no answer came in 10 s" in problem(found, names[1], "daemon")
    events = [json.loads(path.read_text()) for path in site.directory.glob("job/artifacts/one/job_events/*.json")]
    (stats,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
    assert stats["artifact_data"]["edpm_verify"] == found


@pytest.mark.full
def test_a_host_is_checked_alone_and_libvirt_without_tls_or_systemd_is_no_finding(site, names):
    roles = ["edpm_libvirt", "edpm_ceph_client"]
    site.write(f"host_vars/{names[0]}.yml", {"edpm_libvirt_manage_services": False, "edpm_verify_roles": roles})
    check = {"ansible.builtin.include_role": {"name": "edpm.compute.edpm_verify", "tasks_from": "host"}}
    alone = site.write("alone.yml", [{"hosts": names[0], "gather_facts": False, "tasks": [check]}])
    before = site.call(alone, program="ansible-playbook")
    assert before.status
    assert "differs from the inputs of edpm_libvirt" in before.stdout

    assert ansible(site, "libvirt", "--limit", names[0]).status == 0
    after = site.call(alone, program="ansible-playbook")
    assert after.status == 0, after.stdout


@pytest.mark.parametrize(
    ("setting", "message"),
    [("edpm_verify_report=absent/report.json", "cannot write"), ("edpm_verify_peers=-1", "from 0 to 8")],
)
def test_a_bad_setting_stops_verify_before_any_connection(fresh, setting, message):
    outcome = ansible(fresh, "verify", "-e", setting)
    assert outcome.status
    assert message in outcome.stdout
    assert "Check the host" not in outcome.stdout
