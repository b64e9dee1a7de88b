"""Two real Receptor nodes and the controller deploy their own hosts. All are current when a test starts."""

import signal
import subprocess
from dataclasses import dataclass, replace

import pytest

from edpm_runner import AnsibleOptions, Request, Runner
from tests.lab.settings import GATEWAY, USER
from tests.support import cells, ceph
from tests.support.mesh import NODE_LOGIN, Mesh, logins
from tests.support.runner import Site, eventually, finish, inventory_of, read_until, secrets_snapshot

VAULT_PASSWORD = "only-the-controller-knows-this"
# While the file /hold exists, each of Ansible's modules waits.
HOLDABLE_PYTHON = """#!/bin/sh
while [ -e /hold ]; do touch /tmp/held; sleep 0.3; done
exec /usr/bin/python3 "$@"
"""


@dataclass
class Fleet:
    site: Site
    mesh: Mesh
    groups: dict
    a: object
    b1: object
    b2: object
    own: object
    key: str = ""

    def at(self, site):
        site.environment |= {
            "CEPH_DIRECTORY": "ceph",
            "ANSIBLE_VAULT_PASSWORD_FILE": str(site.directory / "vault"),
            "EDPM_RUNNER_MESH_SOCKET": self.mesh.socket,
        }
        return replace(self, site=site)

    def rotate(self, version):
        self.key = ceph.key(version)
        keyring = self.site.write("ceph/ceph.client.openstack.keyring", f"[client.openstack]\nkey = {self.key}\n")
        encrypt = ["ansible-vault", "encrypt", "--vault-password-file", self.site.directory / "vault", keyring]
        subprocess.run(encrypt, check=True, capture_output=True, stdin=subprocess.DEVNULL)

    def run(self, *words, only=(), **options):
        return finish(self.start(*words, only=only, **options))

    def start(self, *words, only=(), **options):
        limit = ["--limit", ",".join(host.name for host in only)] if only else []
        return self.site.start("run", "--json", "ceph_client", *limit, *words, **options)

    def pending(self):
        return {host for host, result in self.site.plan("ceph_client").results.items() if result == "pending"}

    def has_key(self, host):
        return ceph.secrets(host).get(ceph.FSID, (None, None))[1] == self.key

    def assert_nothing_is_left(self):
        for member in (self.mesh.controller, *self.mesh.nodes.values()):
            assert member.jobs() == []
            assert member.files_with(self.key) == []
        assert list(self.site.state.glob("mesh/*")) == []
        assert self.key.encode() not in self.site.stored_bytes()


def hold(host):
    host.sh("rm -f /tmp/held; touch /hold")


def await_held(host):
    eventually(lambda: (host.directory / "upper/tmp/held").exists(), 600)


def let_go(host):
    host.sh("rm /hold")


@pytest.fixture(scope="module")
def deployed(mesh_trees, lab, tmp_path_factory):
    mesh, site = Mesh(lab, mesh_trees, ["site-a", "site-b"]), Site(tmp_path_factory.mktemp("site"))
    a, b1, b2, own = hosts = [lab.box() for _ in range(4)]
    for host in hosts:
        cells.install_script(host, "/usr/local/bin/holdable", HOLDABLE_PYTHON)
    nodes = {a: "site-a", b1: "site-b", b2: "{{ 'site-' ~ 'b' }}"}
    groups = inventory_of(
        lab,
        hosts,
        variables={
            "edpm_ceph_client_files_source": "{{ lookup('env', 'CEPH_DIRECTORY') }}",
            "ansible_python_interpreter": "/usr/local/bin/holdable",
        },
        host_variables={host.name: {"edpm_execution_node": node, **NODE_LOGIN} for host, node in nodes.items()},
    )
    site.write("hosts.yml", groups)
    ceph.write(site.directory / "ceph", {"ceph.conf": ceph.conf(), "ceph.client.admin.keyring": ceph.keyring("admin")})
    site.write("vault", VAULT_PASSWORD)
    fleet = Fleet(site, mesh, groups, a, b1, b2, own).at(site)
    fleet.rotate("first")
    first = fleet.run()
    assert first.status == 0, first.stdout
    return fleet, first, {host: set(logins(host)) for host in hosts}, secrets_snapshot(hosts)


@pytest.fixture
def fleet(deployed, tmp_path):
    original, _, _, restore = deployed
    restore()
    yield original.at(Site(tmp_path, like=original.site))
    for host in (original.a, original.b2):
        host.sh("rm -f /hold")
    original.mesh.reset()


def test_each_node_runs_its_own_hosts_and_the_controller_the_rest(deployed, fleet):
    _, ran, sources, _ = deployed
    assert (ran.status, set(ran.results.values())) == (0, {"changed"}), ran.stdout
    site_a, site_b = (node.box.address for node in fleet.mesh.nodes.values())
    for host, source in {fleet.a: site_a, fleet.b1: site_b, fleet.b2: site_b, fleet.own: GATEWAY}.items():
        assert sources[host] == {source}
        assert fleet.has_key(host)
    # The first node's only host was verified before the others started.
    first = next(fleet.site.state.glob("logs/*")).read_text().partition("PLAY RECAP")[0]
    assert f"included: edpm.compute.edpm_verify for {fleet.a.name}" in first
    fleet.assert_nothing_is_left()


def test_a_second_run_skips_them_all_and_needs_no_mesh(fleet):
    hosts = (fleet.a, fleet.b1, fleet.b2, fleet.own)
    before = [logins(host) for host in hosts]
    again = fleet.run(env={"EDPM_RUNNER_MESH_SOCKET": "nowhere"})
    assert (again.status, again.results) == (0, {host.name: "skipped" for host in hosts})
    assert [logins(host) for host in hosts] == before


@pytest.mark.full
def test_a_node_killed_halfway_keeps_its_host_from_all_others_until_it_returns(fleet):
    node = fleet.mesh.nodes["site-b"]
    fleet.rotate("second")
    hold(fleet.b2)
    running = fleet.start("-e", "edpm_serial=1", only=[fleet.b1, fleet.b2, fleet.own])
    await_held(fleet.b2)
    read_until(running, f"{fleet.b1.name}: changed")
    node.kill()
    ran = finish(running)
    let_go(fleet.b2)
    good = dict.fromkeys((fleet.b1.name, fleet.own.name), "changed")
    assert (ran.status, ran.results) == (1, {**good, fleet.b2.name: "unreachable"}), ran.stdout
    assert "site-b was lost" in ran.json["hosts"][fleet.b2.name]["message"]
    assert fleet.pending() == {fleet.a.name, fleet.b2.name}
    # Nobody knows how far the node came, so the old inputs do not make its host current again.
    fleet.rotate("first")
    assert fleet.b2.name in fleet.pending()
    fleet.rotate("second")

    # The node holds only what its own hosts need, and only in its job's directory.
    left = node.files_with(fleet.key)
    assert left
    assert all(path.startswith("/run/receptor/jobs/") for path in left)
    state_key = (fleet.site.state / "key").read_text().strip()
    for text in (VAULT_PASSWORD, ceph.key("admin"), state_key, f'"{fleet.a.address}"'):
        assert node.files_with(text) == []
    assert node.files_with(f'"{fleet.b2.address}"')

    before = logins(fleet.b2)
    ran = fleet.run("-e", "edpm_execution_node=site-a", only=[fleet.b2])
    assert (ran.status, ran.results[fleet.b2.name]) == (1, "unreachable")
    assert "may still be running a job" in ran.json["hosts"][fleet.b2.name]["message"]
    ran = fleet.site.run("rotate_ceph_key", "-e", "edpm_execution_node=")
    assert ran.status == 2
    assert "may still be running a job" in ran.stderr
    assert logins(fleet.b2) == before

    fleet.mesh.restart("site-b")
    ran = fleet.run(only=[fleet.b1, fleet.b2])
    assert (ran.status, ran.results) == (0, {fleet.b1.name: "skipped", fleet.b2.name: "changed"}), ran.stdout
    assert fleet.has_key(fleet.b2)
    fleet.assert_nothing_is_left()


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.full)])
def test_a_job_ends_with_the_runner(fleet, number):
    fleet.rotate(f"signal {number}")
    hold(fleet.a)
    running = fleet.start(only=[fleet.a])
    await_held(fleet.a)
    running.send_signal(number)
    ran = finish(running)
    if number == signal.SIGINT:
        assert (ran.status, ran.results) == (1, {fleet.a.name: "not_reached"})
        assert ran.json["error"] == "The run was interrupted."
    eventually(lambda: not fleet.site.processes(), 120)
    fleet.assert_nothing_is_left()
    let_go(fleet.a)
    assert not fleet.has_key(fleet.a)


def test_a_node_without_tls_is_refused_before_any_host_is_touched(fleet):
    conf = fleet.mesh.node_conf("site-a")
    fleet.mesh.restart("site-a", conf.replace("    tls: controller-only\n", ""))
    before = logins(fleet.own)
    fleet.rotate("plain")
    ran = fleet.run()
    assert ran.status == 2
    assert "site-a takes work without TLS" in ran.stderr
    assert logins(fleet.own) == before
    fleet.assert_nothing_is_left()


@pytest.mark.full
@pytest.mark.parametrize(
    ("words", "env", "message"),
    [
        ((), {"EDPM_RUNNER_MESH_TLS": "absent"}, "has no tls-client named absent"),
        ((), {"EDPM_RUNNER_MESH_SOCKET": "nowhere"}, "Cannot reach the controller's Receptor"),
        (("-e", '{"ctlplane_ip": "{{ ansible_default_ipv4.address }}"}'), {}, "needs a value that uses no fact"),
    ],
)
def test_bad_input_for_a_mesh_is_refused(fleet, words, env, message):
    before = logins(fleet.a)
    ran = fleet.run("--force", *words, only=[fleet.a], env=env)
    assert (ran.status, logins(fleet.a)) == (2, before)
    assert message in ran.stderr


@pytest.mark.full
def test_other_playbooks_connect_from_the_controller_only_when_told_to(fleet):
    own = fleet.site.write("own.yml", [{"hosts": fleet.a.name, "gather_facts": False, "tasks": [{"ping": None}]}])
    before = logins(fleet.a)
    ran = fleet.site.run(own)
    assert (ran.status, logins(fleet.a)) == (2, before)
    assert "cannot run on an execution node" in ran.stderr
    login = {name: value for name, value in fleet.groups["all"]["vars"].items() if "ssh" in name}
    ran = fleet.site.run(own, "-e", "edpm_execution_node=", "-e", f"@{fleet.site.write('login.yml', login)}")
    assert (ran.status, logins(fleet.a)) == (0, [*before, GATEWAY])


@pytest.mark.full
def test_check_mode_and_tags_reach_the_node_and_record_nothing(fleet):
    fleet.rotate("checked")
    checked = fleet.run("--check", only=[fleet.a])
    assert (checked.status, checked.results, fleet.has_key(fleet.a)) == (1, {fleet.a.name: "changed"}, False)
    skipping = fleet.run("--skip-tags", "ceph_client", only=[fleet.a])
    assert (skipping.results, fleet.has_key(fleet.a)) == ({fleet.a.name: "unchanged"}, False)
    assert fleet.a.name in fleet.pending()


@pytest.mark.full
def test_a_failed_canary_keeps_all_other_places_from_starting(fleet):
    others = (fleet.b1, fleet.b2, fleet.own)
    before = [logins(host) for host in others]
    ran = fleet.run("--force", "-e", "ansible_python_interpreter=/bin/false")
    assert ran.results == {fleet.a.name: "failed", **{host.name: "not_reached" for host in others}}
    assert [logins(host) for host in others] == before
    fleet.assert_nothing_is_left()


@pytest.mark.full
def test_a_timeout_ends_the_job(fleet):
    hold(fleet.a)
    options = AnsibleOptions(environment=fleet.site.environment, directory=fleet.site.directory, idle_timeout=20)
    report = Runner(fleet.site.state).run(
        Request(playbook="ceph_client", ansible=options, limit=fleet.a.name, force=True)
    )
    assert "printed nothing for 20 s" in report.error
    assert (fleet.a.directory / "upper/tmp/held").exists()
    fleet.assert_nothing_is_left()
    let_go(fleet.a)


@pytest.mark.full
def test_a_job_takes_its_secrets_along_when_only_receptor_dies_and_the_node_holds_up_no_other(fleet):
    fleet.rotate("receptor")
    node = fleet.mesh.nodes["site-a"]
    hold(fleet.a)
    running = fleet.start(only=[fleet.a])
    await_held(fleet.a)
    node.kill("receptor -c")
    eventually(lambda: not node.pids(), 120)
    assert node.files_with(fleet.key) == []
    assert finish(running).results == {fleet.a.name: "unreachable"}
    ran = fleet.run(only=[fleet.a, fleet.b1])
    assert ran.results == {fleet.a.name: "unreachable", fleet.b1.name: "changed"}


@pytest.mark.full
def test_a_node_with_another_ansible_refuses_the_job(fleet):
    box, metadata = fleet.mesh.nodes["site-a"].box, "/usr/local/lib/python3*/dist-packages/ansible_core-*/METADATA"
    box.sh(f"sed -i 's/^Version: /&1!/' {metadata}")
    before = logins(fleet.a)
    ran = fleet.run("--force", only=[fleet.a])
    box.sh(f"sed -i 's/^Version: 1!/Version: /' {metadata}")
    assert (ran.results, logins(fleet.a)) == ({fleet.a.name: "unreachable"}, before)
    assert "it has ansible-core 1!" in ran.json["hosts"][fleet.a.name]["message"]
    fleet.assert_nothing_is_left()


@pytest.mark.full
def test_a_node_logs_in_as_the_options_say_and_checks_host_keys(fleet):
    fleet.rotate("login")
    groups = {**fleet.groups, "all": {"vars": {}}}
    inventory = fleet.site.write("no-user.yml", groups)
    unknown = ("-e", "ansible_ssh_common_args=-oUserKnownHostsFile=/dev/null")
    refused = fleet.run("-i", inventory, "--user", USER, *unknown, only=[fleet.a])
    assert "Host key verification failed" in refused.json["hosts"][fleet.a.name]["message"]
    assert fleet.run("-i", inventory, "--user", USER, only=[fleet.a]).results == {fleet.a.name: "changed"}


@pytest.mark.full
def test_the_controller_does_the_cell_steps_of_a_nodes_host(fleet, lab):
    """A box cannot run nova-compute's unit, so a row in the database stands in for it."""
    control, host = lab.control(), fleet.a
    groups = inventory_of(lab, [host], control=control, variables={"edpm_nova_cells_wait_timeout": 0})
    groups["compute"]["hosts"] = {host.name: fleet.groups["compute"]["hosts"][host.name]}
    groups["compute"]["vars"] |= {"edpm_ceph_client_files_source": "ceph", "edpm_ceph_client_require_monitors": False}
    words = ("deploy", "-i", fleet.site.write("cells.yml", groups), "--tags", "ceph_client,cells")
    fleet.rotate("cells")
    cells.report(control, "nova_cell1", host.fqdn)
    try:
        ran = fleet.site.run(*words)
        assert ran.results == {host.name: "changed"}, ran.stdout
        assert (cells.mapped(control)[host.fqdn], fleet.has_key(host)) == ("cell1", True)
        assert fleet.mesh.nodes["site-a"].box.address in logins(host)
    finally:
        control.forget(host)
    unmapped = fleet.site.run(*words)
    assert unmapped.results == {host.name: "failed"}
    assert "is not mapped to a cell" in unmapped.json["hosts"][host.name]["message"]
    refused = fleet.site.run(*words, "-e", "edpm_execution_node=site-a")
    assert "always connect from the controller" in refused.json["hosts"][host.name]["message"]
