"""What the input hash covers, and what bad input does, with the real Ansible. Nothing here connects to a host."""

import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from edpm_runner.execution.exchange import Exchange
from edpm_runner.execution.executor import read_plan
from tests.support import ceph
from tests.support.runner import CHECKOUT, Site
from tests.support.simulated_fleet import Fleet

FILES = {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
BASE = {
    "ansible_host": "node.example.com",
    # One address gives equal digests, and a way of its own makes each host another machine.
    "ansible_ssh_common_args": "-o ProxyCommand={{ inventory_hostname }}",
    "canonical_hostname": "node.example.com",
    "edpm_ceph_client_files_source": "ceph",
    "edpm_nova_transport_url": "rabbit://nova:guest@mq.example.com/",
    "edpm_nova_auth_url": "https://keystone.example.com/v3",
    "edpm_nova_password": "correct horse",
    "edpm_nova_config": {"DEFAULT": {"debug": True, "cpu_allocation_ratio": 2}, "libvirt": {"rx_queue_size": 512}},
}
SAME = {
    "reordered": {"edpm_nova_config": {"libvirt": {"rx_queue_size": 512}, **BASE["edpm_nova_config"]}},
    "unused": {"nobody_reads_this": "{{ undefined_and_harmless }}"},
    "templated": {"edpm_nova_password": "{{ first }} horse", "first": "correct"},
    "moved-files": {"edpm_ceph_client_files_source": "moved away"},
    "vaulted-files": {"edpm_ceph_client_files_source": "vaulted"},
    "default-spelled-out": {"edpm_ceph_client_private_secrets": "no", "ansible_port": 22},
}
DIFFERENT = {
    "password": ({"edpm_nova_password": "wrong horse"}, "edpm_nova", "edpm_nova_password"),
    "lookup": ({"edpm_nova_password": "{{ lookup('env', 'HOME') }}"}, "edpm_nova", "edpm_nova_password"),
    "peer": ({"edpm_nova_password": "{{ hostvars.base.ansible_host }}"}, "edpm_nova", "edpm_nova_password"),
    "setting": ({"edpm_nova_config": {"DEFAULT": {"debug": False}}}, "edpm_nova", "edpm_nova_config"),
    "address": ({"ansible_host": "other.example.com"}, "edpm_ceph_client", "the host's address"),
    "port": ({"ansible_port": 2222}, "edpm_nova", "the host's address"),
    "file": (
        {"edpm_ceph_client_files_source": "edited"},
        "edpm_ceph_client",
        "ceph.conf in edpm_ceph_client_files_source",
    ),
}
FACTS = {
    "plain": "{{ ansible_fqdn }}",
    "namespaced": "{{ ansible_facts.fqdn | default('x') }}",
    "indirect": "{{ between }}",
    "computed": "{{ hostvars[inventory_hostname]['ansible_' + 'eth0'].ipv4.address | default('x') }}",
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    ceph.write(site.directory / "ceph", FILES)
    ceph.write(site.directory / "moved away", FILES)
    os.utime(site.directory / "moved away/ceph.conf", (0, 0))
    ceph.write(site.directory / "edited", {**FILES, "ceph.conf": ceph.conf() + "log_file = /dev/null\n"})
    site.write("vault-password", "open sesame")
    ceph.write(
        site.directory / "vaulted", {name: encrypted(text.replace("\n", "\r\n")) for name, text in FILES.items()}
    )
    site.write("key", "a key of twenty bytes")
    return site


@pytest.fixture
def site(original, tmp_path):
    return copy_of(original, tmp_path)


def copy_of(original, directory):
    site = Site(directory, like=original)
    site.environment["ANSIBLE_SSH_EXECUTABLE"] = "/bin/false"
    site.environment["ANSIBLE_VAULT_PASSWORD_FILE"] = str(directory / "vault-password")
    return site


def encrypted(text):
    return VaultLib([("default", VaultSecret(b"open sesame"))]).encrypt(text).decode()


def write_hosts(site, hosts):
    site.write("hosts.yml", {"compute": {"vars": BASE, "hosts": hosts}})


def hashes(site, name, **environment):
    exchange = Exchange(site.directory / name, site.directory / "key", ["edpm_ceph_client", "edpm_nova"])
    environment["EDPM_RUNNER_EXCHANGE"] = str(exchange.directory)
    outcome = site.call("edpm.compute.internal_plan", program="ansible-playbook", env=environment)
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    return {host: plan.roles for host, plan in read_plan(exchange).hosts.items()}


@pytest.fixture(scope="module")
def planned(original, tmp_path_factory):
    """One plan, in which each host is a variation on the host `base`."""
    site = copy_of(original, tmp_path_factory.mktemp("planned"))
    hosts = {"base": {}, **SAME, **{name: change[0] for name, change in DIFFERENT.items()}}
    hosts |= {name: {"canonical_hostname": text, "between": "{{ ansible_fqdn }}"} for name, text in FACTS.items()}
    for name, password in (("vaulted", "correct horse"), ("vaulted-again", "correct horse"), ("revaulted", "mule")):
        vaulted = textwrap.indent(encrypted(password), "  ")
        site.write(f"host_vars/{name}.yml", f"# A comment\nedpm_nova_password: !vault |\n{vaulted}")
        hosts[name] = {}
    write_hosts(site, hosts)
    return hashes(site, "first")


def differing(one, other):
    return {name for name in {*one.digests, *other.digests} if one.digests.get(name) != other.digests.get(name)}


@pytest.mark.parametrize("name", [*SAME, "vaulted", "vaulted-again"])
def test_these_do_not_change_the_hash(planned, name):
    assert planned[name] == planned["base"]


@pytest.mark.parametrize("name", DIFFERENT)
def test_these_change_the_hash_under_their_own_name(planned, name):
    _, role, reason = DIFFERENT[name]
    assert differing(planned[name][role], planned["base"][role]) == {reason}


def test_a_vaulted_value_changes_only_the_role_that_reads_it(planned):
    assert differing(planned["revaulted"]["edpm_nova"], planned["base"]["edpm_nova"]) == {"edpm_nova_password"}
    assert planned["revaulted"]["edpm_ceph_client"] == planned["base"]["edpm_ceph_client"]


@pytest.mark.parametrize("name", FACTS)
def test_a_fact_makes_only_the_role_that_uses_it_unknowable(planned, name):
    assert planned[name]["edpm_nova"].unknowable[0].startswith("canonical_hostname uses ")
    assert not planned[name]["edpm_ceph_client"].unknowable


def test_the_collection_counts_by_content_and_other_hosts_do_not(site, planned):
    write_hosts(site, {"newcomer": {}, "base": {}})
    moved = shutil.copytree(site.collection.parents[2], site.directory / "elsewhere")
    assert hashes(site, "moved", ANSIBLE_COLLECTIONS_PATH=str(moved))["base"] == planned["base"]
    with (moved / "ansible_collections/edpm/compute/roles/edpm_nova/tasks/main.yml").open("a") as tasks:
        tasks.write("\n- debug:\n")
    edited = hashes(site, "edited-collection", ANSIBLE_COLLECTIONS_PATH=str(moved))
    assert differing(edited["base"]["edpm_nova"], planned["base"]["edpm_nova"]) == {"the collection"}
    assert edited["base"]["edpm_ceph_client"] == planned["base"]["edpm_ceph_client"]


def test_all_bad_inputs_of_all_hosts_are_named_at_once_and_no_secret_is(site):
    write_hosts(
        site,
        {
            "good": {"edpm_nova_pasword": "x", "edpm_network_config_template": "x", "edpm_nova_config_dest": "x"},
            "undefined": {"edpm_nova_password": "{{ vault_nova }}"},
            "braces": {"edpm_nova_password": "ab{{sekrit}}"},
            "syntax": {"edpm_nova_password": "ab{{ sekrit sekrit"},
            "filter": {"edpm_nova_auth_url": "{{ 'sekrit' | to_datetime }}"},
            "number": {"edpm_nova_password": 7654321},
            "mistyped": {"edpm_ceph_client_private_secrets": "sekrit"},
            "unreadable": {"edpm_ceph_client_files_source": "nowhere"},
        },
    )
    ours, plain = site.run("deploy"), site.call("edpm.compute.deploy", program="ansible-playbook")
    assert (ours.status, ours.json["ok"], plain.status) == (2, False, 2)
    assert "Reach the host" not in plain.stdout
    for outcome in (ours, plain):
        text = outcome.stdout + outcome.stderr
        for expected in (
            "Did you mean edpm_nova_password?",
            "edpm_nova_config_dest is not a variable of edpm.compute",
            "it uses vault_nova, which is undefined",
            "mark the value !unsafe",
            "hosts.yml, line ",
            "its filter ansible.builtin.to_datetime failed",
            "number: edpm_nova_password must be text",
            "mistyped: edpm_ceph_client_private_secrets is not valid: it must be true or false",
            "unreadable: edpm_ceph_client_files_source: cannot read the directory nowhere",
        ):
            assert expected in text
        for unexpected in ("sekrit", "7654321", "edpm_network_config_template"):
            assert unexpected not in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-e", "edpm_override_hosts=computes"], "No host matches 'computes'"),
        (["-l", "control"], "No host matches both"),
        (["-l", "@empty"], "--limit is empty"),
        (["-i", "hosts.yml", "-i", "missing.yml"], "missing.yml"),
        (["-e", "@broken.yml"], "broken.yml:2"),
        (["-e", "edpm_serial=some"], "edpm_serial must be"),
        (["libvirtt"], "Did you mean libvirt?"),
        (["nobody.yml"], "matches no host"),
    ],
)
def test_bad_input_exits_2(site, words, message):
    site.write("hosts.yml", {"compute": {"vars": BASE, "hosts": {"a": {}}}, "nova_control": {"hosts": {"control": {}}}})
    site.write("empty", "\n")
    site.write("broken.yml", "db: sekrit\nnext: sekrit: [\n")
    site.write("nobody.yml", [{"hosts": "nobody", "tasks": []}])
    outcome = site.call("run", *words)
    assert outcome.status == 2
    assert message in outcome.stderr
    assert "sekrit" not in outcome.stderr


def test_two_hosts_at_one_address_and_port_are_refused_before_any_connection(site):
    twice = {"ansible_ssh_common_args": "", "ansible_host": "192.0.2.1"}
    write_hosts(site, {"a": twice, "b": {**twice, "ansible_port": 22}, "c": {**twice, "ansible_port": 23}})
    ours, plain = site.run("libvirt"), site.call("edpm.compute.libvirt", program="ansible-playbook")
    assert (ours.status, plain.status) == (2, 2)
    assert (
        "\nb: it has the same address and port as a. Give each its own ansible_host.\nNo" in "\n" + ours.json["error"]
    )
    assert "the same address and port as a" in plain.stdout
    assert "Reach the host" not in plain.stdout


def test_a_vault_password_may_come_from_a_pipe(site):
    write_hosts(site, {"a": {}})
    site.write("extra", encrypted("edpm_ceph_client_files_source: vaulted"))
    del site.environment["ANSIBLE_VAULT_PASSWORD_FILE"]
    words = "--vault-password-file <(echo open sesame) -e @extra"
    outcome = site.call("-c", f"edpm-runner run ceph_client --json {words}", program="bash")
    # It takes two runs of Ansible to get as far as the connection.
    assert outcome.results == {"a": "failed"}
    assert outcome.json["hosts"]["a"]["task"] == "Compare the host with its inputs"
    assert b"sesame" not in site.stored_bytes()


def test_prune_works_on_a_full_disk(site):
    fleet = Fleet(site.directory)
    for number in range(30):
        fleet.add(f"host-{number}")
    runs = [fleet.run(force=True).run_id for _ in range(3)]
    (full := site.directory / "full").mkdir()
    script = f"""
        mount -t tmpfs -o size=2m full {full} && cp -a {fleet.state.directory} {full}/state || exit
        cat /dev/zero > {full}/rest
        edpm-runner prune --keep 1 --json --state-dir {full}/state
    """
    done = subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script], capture_output=True, text=True)
    assert "No space left" in done.stderr
    assert json.loads(done.stdout) == {"removed": [runs[1], runs[0]]}


def test_plain_ansible_fails_too_when_no_host_matches(site):
    site.write("hosts.yml", {"others": {"hosts": {"a": {}}}})
    outcome = site.call("edpm.compute.libvirt", program="ansible-playbook")
    assert outcome.status != 0
    assert "No host matches 'compute'" in outcome.stderr


def test_version_names_the_copy_in_use_and_warns_of_the_one_it_shadows(site):
    outcome = site.call("--version", "--json")
    assert json.loads(outcome.stdout)["collection"] == str(site.collection)
    assert f"{site.collection} is used, and shadows" in outcome.stderr
    alone = site.call("--version", env={"ANSIBLE_COLLECTIONS_PATH": str(site.directory / "nothing")})
    assert (alone.status, alone.stderr) == (0, "")


def test_the_shell_completes_playbooks(site):
    line, answer = "edpm-runner run ceph_c", site.directory / "completions"
    asked = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    site.call(env={**asked, "_ARGCOMPLETE_STDOUT_FILENAME": str(answer)})
    assert answer.read_text().split() == ["ceph_client"]
    assert "edpm-runner" in site.call("completion", "bash").stdout


def test_the_manuals_python_example(site):
    code = (CHECKOUT / "docs/runner.md").read_text().split("```python\n")[1].split("```")[0]
    site.write("inventory/hosts.yml", {"compute": {"hosts": {"a.example.com": {}}}})
    outcome = site.call("-c", code, program=sys.executable)
    assert outcome.stdout == "a.example.com pending ['no complete run is on record']\n", outcome.stderr
