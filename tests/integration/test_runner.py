"""edpm-runner on three fast hosts, which are deployed and current when a test starts."""

import json
import os
import signal

import pexpect
import pytest

from tests.lab import network
from tests.support import ceph
from tests.support.runner import Site, eventually, finish, inventory_of, read_until, secrets_snapshot

KEYRING = "ceph.client.openstack.keyring"
ENVIRONMENT_SECRET = "os-password-7f3a9c"
PLAN = "Compare the host with its inputs"


@pytest.fixture(scope="module")
def boxes(lab):
    return [lab.box() for _ in range(3)]


@pytest.fixture(scope="module")
def names(boxes):
    return [box.name for box in boxes]


@pytest.fixture(scope="module")
def deployed(lab, boxes, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    ceph.write(site.directory / "ceph", {"ceph.conf": ceph.conf(), KEYRING: ceph.keyring("openstack")})
    site.write("hosts.yml", inventory_of(lab, boxes, variables={"edpm_ceph_client_files_source": "ceph"}))
    # Every connection goes through this, so a test can count them.
    site.write("ssh", '#!/bin/sh\necho "$*" >> "$0.log"\nexec ssh "$@"\n').chmod(0o755)
    first = site.run("ceph_client", env={"ANSIBLE_SSH_EXECUTABLE": str(site.directory / "ssh")})
    assert first.status == 0, first.stdout
    return site, first, connections(site), secrets_snapshot(boxes)


@pytest.fixture
def site(deployed, tmp_path):
    original, _, _, restore = deployed
    restore()
    site = Site(tmp_path, like=original)
    site.environment |= {"OS_PASSWORD": ENVIRONMENT_SECRET, "ANSIBLE_SSH_EXECUTABLE": str(tmp_path / "ssh")}
    return site


def set_key(site, seed):
    site.write(f"ceph/{KEYRING}", f"[client.openstack]\nkey = {ceph.key(seed)}\n")
    return ceph.key(seed)


def pending(site):
    return [host for host, result in site.plan("ceph_client").results.items() if result == "pending"]


def stop_the_secret_store(box):
    box.sh("rm /run/libvirt/virtsecretd-sock")


def key_on(box):
    return ceph.secrets(box)[ceph.FSID][1]


def connections(site):
    """Those made since the last call."""
    log = site.directory / "ssh.log"
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return [line for line in lines if "ControlPath" in line]


def cut_off(site, box):
    """Extra arguments under which SSH finds the box's port closed, while its address stays the same."""
    refuse = f'#!/bin/sh\ncase "$*" in *" {box.address} "*) exec ssh -p 1 "$@";; esac\nexec ssh "$@"\n'
    site.write("ssh-cut", refuse).chmod(0o755)
    return {"ANSIBLE_SSH_EXECUTABLE": str(site.directory / "ssh-cut")}


def test_first_run_changes_all_and_the_second_connects_to_none(deployed, site, boxes, names):
    original, first, used, _ = deployed
    assert (first.status, first.results) == (0, dict.fromkeys(names, "changed")), first.stdout
    assert {key_on(box) for box in boxes} == {ceph.key("openstack")}
    assert all("ControlPersist" in line for line in used)
    assert not any("mkdir" in line for line in used), "without pipelining, each module is uploaded to a directory"
    assert not any("StrictHostKeyChecking=no" in line for line in used)
    assert original.processes() == []

    second = site.run("edpm.compute.ceph_client")
    assert (second.status, second.results) == (0, dict.fromkeys(names, "skipped"))
    assert connections(site) == []


def test_the_table_for_cinder_is_shown_once_and_is_in_the_json(deployed, site, names):
    (table,) = deployed[1].json["summary"]
    assert ceph.FSID in table
    shown = site.call("run", "ceph_client", "--force", "--check", "-v", "-l", names[0]).stdout
    assert shown.count(table) == 1
    assert site.run("ceph_client").json["summary"] == []


def test_a_run_warns_of_a_host_that_another_state_directory_deployed_last(site, names):
    one = ("ceph_client", "-l", names[0])
    assert not [text for text in site.run(*one, "--force").json["warnings"] if "another state" in text]
    (warning,) = (text for text in site.run(*one, "--state-dir", "theirs").json["warnings"] if "another state" in text)
    assert warning.startswith(f"{names[0]}: The host was last deployed with another state directory")
    assert f":{site.state}." in warning


@pytest.mark.full
def test_a_host_whose_link_goes_down_holds_up_no_other(site, boxes, names):
    tasks = [{"raw": f"sleep {{{{ 601 if inventory_hostname == '{names[0]}' else 0 }}}}"}, {"raw": "true"}]
    site.write("slow.yml", [{"hosts": names[:2], "gather_facts": False, "tasks": tasks}])
    running = site.start("run", "--json", "slow.yml")
    eventually(lambda: "sleep 601" in boxes[0].sh("ps -eo args"))
    network.ip("link", "set", boxes[0].link, "down")
    try:
        eventually(lambda: running.poll() is not None, 300)
    finally:
        network.ip("link", "set", boxes[0].link, "up")
        running.terminate()
    assert finish(running).results == {names[0]: "unreachable", names[1]: "changed"}


@pytest.mark.full
def test_check_mode_and_tags_record_nothing_and_leak_into_no_later_run(site, boxes, names):
    key = set_key(site, "second")
    checked = site.run("ceph_client", "--check", "--diff", "-l", names[0])
    assert (checked.status, checked.results) == (1, {names[0]: "changed"})
    assert key_on(boxes[0]) != key
    assert site.run("ceph_client", "--tags", "ceph_client", "-l", names[0]).results == {names[0]: "changed"}
    assert site.run("ceph_client", "-l", names[1]).results == {names[1]: "changed"}

    rest = site.run("ceph_client")
    assert rest.results == dict(zip(names, ("unchanged", "skipped", "changed"), strict=True))
    assert rest.reasons(names[2]) == [f"{KEYRING} in edpm_ceph_client_files_source changed"]


def test_a_failed_canary_halts_the_rest_and_going_back_reruns_it_alone(site, boxes, names):
    before = key_on(boxes[1])
    set_key(site, "bad")
    stop_the_secret_store(boxes[0])
    failed = site.run("ceph_client")
    assert (failed.status, list(failed.results.values())) == (1, ["failed", "not_reached", "not_reached"])
    assert key_on(boxes[1]) == before
    message = failed.json["hosts"][names[0]]["message"].splitlines()[0]
    for command in (["status"], ["logs", failed.json["run_id"]]):
        assert message in site.call(*command).stdout
    assert site.call("history", "--json").json["runs"][0]["outcome"] == "failed"

    site.write(f"ceph/{KEYRING}", ceph.keyring("openstack"))
    assert pending(site) == names[:1]


@pytest.mark.full
def test_an_unreachable_canary_stays_pending_and_the_next_host_is_the_canary(site, boxes, names):
    key = set_key(site, "third")
    outcome = site.run("ceph_client", "--show-tasks", env=cut_off(site, boxes[0]))
    assert (outcome.status, list(outcome.results.values())) == (1, ["unreachable", "changed", "changed"])
    assert outcome.stderr.index(f"{names[1]}: changed") < outcome.stderr.index(f"{names[2]}: {PLAN}")
    assert key_on(boxes[2]) == key
    assert pending(site) == names[:1]


@pytest.mark.full
def test_the_inventory_may_allow_some_failures(site, boxes, names):
    set_key(site, "tolerated")
    keywords = {"edpm_serial": "100%", "edpm_any_errors_fatal": "false", "edpm_max_fail_percentage": 40}
    site.write("group_vars/compute.yml", keywords)
    stop_the_secret_store(boxes[0])
    outcome = site.run("ceph_client")
    assert list(outcome.results.values()) == ["failed", "changed", "changed"]
    assert pending(site) == names[:1]


def test_a_duplicate_waits_and_does_nothing_while_another_host_goes_ahead(site, names):
    set_key(site, "fourth")
    (held := site.write("ssh-held", '#!/bin/sh\nuntil [ -e "$0.go" ]; do sleep 0.2; done\nexec ssh "$@"\n')).chmod(
        0o755
    )
    first = site.start(
        "run", "--json", "--show-tasks", "ceph_client", "-l", names[0], env={"ANSIBLE_SSH_EXECUTABLE": str(held)}
    )
    read_until(first, PLAN)
    try:
        duplicate = site.start("run", "--json", "ceph_client", "-l", names[0])
        read_until(duplicate, "Waiting for run")
        impatient = site.run("ceph_client", "--lock-timeout", "0")
        assert impatient.status == 1
        assert "still has some of the hosts" in impatient.stderr
        assert site.run("ceph_client", "-l", names[1]).results == {names[1]: "changed"}
    finally:
        site.write("ssh-held.go", "")
    assert finish(first).results == {names[0]: "changed"}
    assert finish(duplicate).results == {names[0]: "skipped"}


@pytest.mark.full
def test_a_file_edited_during_a_run_is_not_recorded_as_applied(site, boxes, names):
    set_key(site, "fifth")
    running = site.start("run", "--json", "--show-tasks", "ceph_client", "-l", names[0])
    read_until(running, "Define a libvirt secret")
    edited = set_key(site, "sixth")
    finish(running)
    assert site.run("ceph_client", "-l", names[0]).results[names[0]] != "skipped"
    assert key_on(boxes[0]) == edited


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.full), signal.SIGKILL]
)
def test_a_signal_leaves_no_process_and_no_secret(site, names, number):
    site.write(
        "slow.yml",
        [{"hosts": names[0], "gather_facts": False, "tasks": [{"raw": "true"}, {"name": "Sleep", "raw": "sleep 600"}]}],
    )
    connections(site)
    running = site.start("run", "--json", "slow.yml", "-e", "db_password=extra-secret-51c2")
    eventually(lambda: any("sleep 600" in line for line in connections(site)))
    eventually(lambda: site.call("status", "--json").json["hosts"][names[0]]["last"]["result"] == "running")
    assert b"extra-secret-51c2" not in site.stored_bytes()
    assert ENVIRONMENT_SECRET.encode() not in site.stored_bytes()
    os.killpg(running.pid, number)
    outcome = finish(running)
    if number == signal.SIGKILL:
        eventually(lambda: not site.processes())
        assert site.call("history", "--json").json["runs"][0]["outcome"] == "killed"
        assert pending(site) == names[:1]
    else:
        assert (outcome.status, outcome.results) == (1, {names[0]: "failed"})
        assert outcome.json["hosts"][names[0]]["task"] == "Sleep"
        assert outcome.json["error"] == "The run was interrupted."
    assert site.processes() == []
    assert list(site.scratch.iterdir()) == []


@pytest.mark.full
def test_a_variable_that_uses_a_fact_always_runs_and_says_why(site, boxes, names):
    site.write("ceph-Debian/ceph.conf", ceph.conf())
    site.write(f"ceph-Debian/{KEYRING}", f"[client.openstack]\nkey = {ceph.key('Debian')}\n")
    source = {"edpm_ceph_client_files_source": "ceph-{{ family }}", "family": "{{ ansible_os_family | default('x') }}"}
    variables = site.write(f"host_vars/{names[0]}.yml", source)
    assert list(site.run("ceph_client").results.values()) == ["changed", "skipped", "skipped"]
    assert key_on(boxes[0]) == ceph.key("Debian")
    plan = site.plan("ceph_client")
    assert plan.reasons(names[0]) == [
        "edpm_ceph_client_files_source uses ansible_os_family, which is known only during a run"
    ]
    variables.unlink()
    assert pending(site) == names[:1]


@pytest.mark.full
def test_a_converged_host_ends_its_play_early_unless_another_may_need_it_in_the_list(site, names):
    def run():
        outcome = site.run("ceph_client", "--force", "-e", "edpm_serial=100%")
        assert outcome.results == dict.fromkeys(names, "unchanged")
        return site.call("logs").stdout

    assert "Mark the host as complete" not in run()
    timeout = f"{{{{ 30 if ansible_play_hosts | length == {len(names)} else 0 }}}}"
    site.write(f"host_vars/{names[1]}.yml", {"edpm_ceph_client_probe_timeout": timeout})
    assert "Mark the host as complete" in run()


def test_an_import_that_is_tagged_never_deploys_nothing(site, boxes):
    before, _ = key_on(boxes[0]), set_key(site, "new")
    play = site.write("site.yml", [{"import_playbook": "edpm.compute.ceph_client", "tags": ["never", "ceph"]}])
    assert site.call(play, program="ansible-playbook").status == 0
    assert key_on(boxes[0]) == before


def test_a_playbook_without_cells_maps_no_host_that_an_earlier_play_resolved(site):
    resolved = {"set_fact": {"edpm_nova_cells_resolved": {"settings": {"cells": []}}}}
    plays = [{"hosts": "compute", "gather_facts": False, "tasks": [resolved]}]
    play = site.write("site.yml", [*plays, {"import_playbook": "edpm.compute.ceph_client"}])
    outcome = site.call(play, program="ansible-playbook")
    assert (outcome.status, "edpm_nova_cells" in outcome.stdout) == (0, False), outcome.stdout


def test_an_own_playbook_always_runs_and_its_use_of_our_role_counts(site, boxes, names):
    ceph.write(
        site.directory / "other", {"ceph.conf": ceph.conf(), KEYRING: f"[client.openstack]\nkey = {ceph.key('own')}"}
    )
    site.write("roles/mine/tasks/main.yml", [{"debug": {"msg": "mine"}}])
    plays = [
        {"hosts": names[:2], "gather_facts": False, "roles": ["mine"]},
        {"hosts": names[0], "gather_facts": False, "roles": ["edpm.compute.edpm_ceph_client"]},
    ]
    site.write("own.yml", plays)
    other = ("-e", "edpm_ceph_client_files_source=other")
    own = site.run("own.yml", *other)
    assert (own.status, own.results) == (0, {names[0]: "changed", names[1]: "unchanged"})
    assert "cannot be known" in own.reasons(names[0])[0]
    assert site.plan("ceph_client", "-l", names[0], *other).results == {names[0]: "skipped"}
    assert pending(site) == names[:1]


def test_warnings_name_their_hosts_and_a_collection_beside_the_playbook_is_found(site, names):
    module = "#!/usr/bin/python\nfrom ansible.module_utils.basic import AnsibleModule\n"
    module += "m = AnsibleModule({})\nm.warn('Reboot.')\nm.exit_json()\n"
    site.write("project/collections/ansible_collections/my/own/plugins/modules/nag.py", module)
    site.write(
        "project/nag.yml", [{"hosts": names[:2], "gather_facts": False, "serial": 1, "tasks": [{"my.own.nag": {}}]}]
    )
    outcome = site.run("project/nag.yml")
    assert outcome.status == 0, outcome.stdout
    assert f"{names[0]}, {names[1]}: Reboot." in outcome.json["warnings"]


def test_a_host_halted_in_an_own_playbook_is_not_called_done(site, names):
    tasks = [{"fail": {"msg": "on purpose"}, "when": f"inventory_hostname == '{names[0]}'"}, {"raw": "true"}]
    site.write("halt.yml", [{"hosts": names[:2], "gather_facts": False, "any_errors_fatal": True, "tasks": tasks}])
    # A weak password that is part of the hosts' names must not hide them from the runner.
    outcome = site.call("run", "halt.yml", env={"WEAK_PASSWORD": "box-"})
    assert outcome.status == 1
    assert "\x1b" not in outcome.stdout
    assert outcome.stdout.endswith(": 1 not reached, 1 failed.\n")
    assert outcome.stdout.count("on purpose") == 1


@pytest.mark.full
def test_a_day_two_playbook_is_never_skipped_and_invalidates_what_it_outdates(site, names):
    outcome = site.run("rotate_ceph_key", "-l", names[2], "-e", "edpm_ceph_client_probe_timeout=1")
    assert "never skipped" in outcome.reasons(names[2])[0]
    assert pending(site) == names[2:]


@pytest.mark.full
def test_host_key_checking_stays_as_the_operator_has_it(site, names):
    stranger = ("-l", names[0], "--force", "-e", f"ansible_ssh_common_args=-oUserKnownHostsFile={site.directory}/known")
    refused = site.run("ceph_client", *stranger)
    assert refused.results == {names[0]: "unreachable"}
    assert "Host key verification failed" in refused.json["hosts"][names[0]]["message"]
    site.write("ansible.cfg", "[defaults]\nhost_key_checking = false\n[ssh_connection]\npipelining = false\n")
    connections(site)
    outcome = site.run("ceph_client", *stranger)
    assert outcome.results == {names[0]: "unchanged"}
    assert any("mkdir" in line for line in connections(site)), "the operator turned pipelining off"


@pytest.mark.full
def test_a_terminal_gets_one_vault_prompt_and_live_progress(site, names):
    site.write("vault-password", "open sesame")
    site.write("vaulted.yml", {"edpm_ceph_client_files_source": "ceph"})
    site.call("encrypt", "vaulted.yml", "--vault-password-file", "vault-password", program="ansible-vault")
    words = ["run", "ceph_client", "-l", names[0], "--max-age", "1s", "-e", "@vaulted.yml", "-J"]
    environment = {**os.environ, **site.environment, "TERM": "xterm", "NO_COLOR": "1"}
    terminal = pexpect.spawn("edpm-runner", words, cwd=site.directory, env=environment, encoding="utf-8", timeout=600)
    terminal.expect("Vault password: ")
    terminal.sendline("open sesame")
    screen = terminal.read()
    terminal.close()
    assert terminal.exitstatus == 0, screen
    assert "0 of 1 hosts done" in screen
    assert "older than --max-age" in screen
    assert not any(colour in screen for colour in ("\x1b[31m", "\x1b[32m", "\x1b[33m"))
    assert "sesame" not in screen
    assert b"sesame" not in site.stored_bytes()


def test_a_job_deploys_from_the_operators_mounts_and_a_second_job_skips(lab, site, boxes, names):
    key = set_key(site, "job")
    groups = inventory_of(lab, boxes[:2])
    runner = site.directory / "runner"
    with open(groups["all"]["vars"]["ansible_ssh_private_key_file"]) as original:
        site.write("runner/env/ssh_key/ssh_key_nodes", original.read()).chmod(0o600)
    groups["all"]["vars"]["ansible_ssh_private_key_file"] = str(runner / "env/ssh_key/ssh_key_nodes")
    groups["nodes"] = groups.pop("compute")
    site.write("runner/inventory/..2026_01_01/hosts", groups)
    (runner / "inventory/..data").symlink_to("..2026_01_01")
    (runner / "inventory/hosts").symlink_to("..data/hosts")
    variables = {
        "RUNNER_PLAYBOOK": "\nedpm.compute.ceph_client\n\n",
        "RUNNER_EXTRA_VARS": f"\nedpm_override_hosts: nodes\nedpm_ceph_client_files_source: {site.directory}/ceph\n\n",
        "RUNNER_CMDLINE": "\n--forks 2\n\n",
    }
    log = site.directory / "termination-log"

    def job(*words, **more):
        words = ("job", "--json", "--termination-log", log, "ansible-runner", "run", runner, "-i", "ceph-job", *words)
        return site.call(*words, env={**variables, **more})

    first = job("-p", "edpm.compute.ceph_client", **cut_off(site, boxes[1]))
    assert (first.status, first.json["run_id"]) == (1, "ceph-job")
    assert first.results == {names[0]: "changed", names[1]: "unreachable"}
    assert key_on(boxes[0]) == key
    assert json.loads(log.read_text()) == {
        "totalHosts": 2,
        "failedHosts": 0,
        "unreachableHosts": 1,
        "failurePercent": 50,
        "failedHostList": [],
        "unreachableHostList": [names[1]],
    }
    retry = job("-p", "playbook.yaml", RUNNER_PLAYBOOK="\n- import_playbook: edpm.compute.ceph_client\n\n")
    assert (retry.status, retry.results) == (0, {names[0]: "skipped", names[1]: "changed"})
    assert job("-r", "edpm.compute.edpm_ceph_client").results == dict.fromkeys(names[:2], "skipped")
    assert json.loads(log.read_text())["failurePercent"] == 0


def test_no_secret_is_stored_even_where_a_task_prints_it(site, boxes, names):
    key = set_key(site, "secret")
    printed = (
        "password {{ lookup('env', 'OS_PASSWORD') }}, {{ lookup('file', 'ceph/" + KEYRING + "').splitlines()[1] }}."
    )
    play = {"hosts": names[0], "gather_facts": False, "roles": ["edpm.compute.edpm_ceph_client"]}
    site.write("loud.yml", [{**play, "tasks": [{"fail": {"msg": printed}}]}])
    outcome = site.run("loud.yml", "--diff", "-vvv")
    assert outcome.json["hosts"][names[0]]["message"] == "password ********, key = ********."
    assert key_on(boxes[0]) == key
    stored = site.stored_bytes().decode("latin-1")
    assert f"+++ /etc/ceph/{KEYRING}" in stored
    assert "password ********, key = ********." in stored
    for text in (stored, outcome.stdout, outcome.stderr):
        assert ENVIRONMENT_SECRET not in text
        assert not ceph.shows(text, key)
        assert not ceph.shows(text, ceph.key("openstack"))
    assert not [path for path in (site.state, *site.state.rglob("*")) if path.stat().st_mode & 0o077]
