"""A node reads the inputs that the controller planned, for every role. The real worker connects to no host."""

import datetime
import json
import os
import subprocess

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._run.export import Export

from edpm_runner import AnsibleOptions, Request
from edpm_runner.core.catalog import Catalog
from edpm_runner.execution.configuration import Configuration
from edpm_runner.execution.executor import Job, LocalExecutor
from edpm_runner.mesh import payload
from tests.support import ceph, runner
from tests.support.certificates import Authority, tls_variables
from tests.support.runner import CATALOG, Site

ROLES = [role for role in runner.ROLES if role not in CATALOG.control_plane]
SHARED = {
    **tls_variables("certificates/../certificates"),
    "canonical_hostname": "{{ inventory_hostname }}.example.com",
    "edpm_ceph_client_files_source": "~/ceph files",
    "edpm_nova_config_src": "{{ inventory_dir }}/nova",
    "edpm_nova_transport_url": "rabbit://nova:guest@mq.example.com/",
    "edpm_nova_auth_url": "https://keystone.example.com/v3",
    "edpm_nova_password": "{{ lookup('file', inventory_dir ~ '/password') }}",
    "edpm_nova_config": {"DEFAULT": {"debug": True, "cpu_allocation_ratio": 1.5, "log_date_format": "0123"}},
    "edpm_playbook_environment": {"SINCE": datetime.date(2020, 1, 1), "WORDS": "no: é 🙂 #"},
    "edpm_nova_cells_list": [
        {"name": "cell1", "transport_url": "rabbit://mq.example.com/", "database_connection": "mysql://n:db-pw@db/n"}
    ],
    "unrelated_password": "nobody-reads-this",
}
HOSTS = {
    "a": {"edpm_execution_node": "site-a"},
    "bare": {"edpm_execution_node": "site-a", "edpm_ceph_client_files_source": "", "ansible_port": 2222},
    "b": {"edpm_execution_node": "site-b", "edpm_nova_password": "only-for-site-b"},
}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    site, authority = Site(tmp_path_factory.mktemp("site")), Authority()
    site.write("hosts.yml", {"compute": {"vars": SHARED, "hosts": HOSTS}})
    site.write("password", "{{ not a template }} 'x'")
    site.write("nova/10-nova.conf", "\ufeff[libvirt]\r\nrx_queue_size = 512")
    keyrings = {f"ceph.client.{user}.keyring": ceph.keyring(user) for user in ("admin", "openstack")}
    ceph.write(site.directory / "ceph files", {"ceph.conf": ceph.conf(), **keyrings})
    for host in HOSTS:
        ceph.write(site.directory / f"certificates/{host}.example.com", authority.issue(f"{host}.example.com"))
    environment = {**site.environment, "HOME": str(site.directory), "ANSIBLE_REMOTE_PORT": "2200"}
    request = Request(ansible=AnsibleOptions(environment=environment, directory=site.directory))
    key = site.write("key", "a key of twenty bytes")
    playbook = Catalog(site.collection).find("deploy", site.directory)
    local = LocalExecutor(Job(request, playbook, Configuration.of(request.ansible), site.scratch, key))
    plan = local.plan()
    payloads = payload.pack(local, {"site-a": {"a": ROLES, "bare": ROLES}, "site-b": {"b": ROLES}}, 2, {})
    return site, plan, payloads


def test_a_node_gets_no_secret_that_its_hosts_do_without(packed):
    site, _, payloads = packed
    job = json.loads(payloads["site-a"].job.partition(b"\n")[0])["kwargs"]["edpm"]
    sent = str(job)
    own, other = (site.directory / f"certificates/{host}.example.com/tls.key" for host in "ab")
    assert own.read_text().splitlines()[5] in sent
    assert ceph.key("openstack") in sent
    unneeded = (other.read_text().splitlines()[5], ceph.key("admin"), "db-pw", "nobody-reads", "site-b", "twenty bytes")
    assert [text for text in unneeded if text in sent] == []
    assert ceph.key("openstack").encode() not in site.stored_bytes()


def test_a_node_reads_what_the_controller_planned(packed, tmp_path):
    site, plan, payloads = packed
    options, _, collection = payloads["site-a"].job.partition(b"\n")
    options = json.loads(options)
    options["kwargs"]["edpm"]["arguments"][0] = "edpm.compute.internal_plan"
    # A node has none of the controller's files.
    away = site.directory.rename(tmp_path / "away")
    try:
        done = subprocess.run(
            ["edpm-runner", "worker", tmp_path],
            input=json.dumps(options).encode() + b"\n" + collection,
            capture_output=True,
            env={**os.environ, "ANSIBLE_SSH_EXECUTABLE": "/bin/false"},
        )
    finally:
        away.rename(site.directory)
    entries = [entry for line in done.stdout.splitlines() for entry in json.loads(line).get("journal", ())]
    read = {entry["host"]: entry["roles"] for entry in entries if entry["event"] == "planned"}
    assert set(read) == {"a", "bare"}, done.stdout
    for host, expected in payloads["site-a"].expected.items():
        for role in ROLES:
            assert read[host][role]["digests"] == expected[role]["sent"]
            assert expected[role]["recorded"] == plan.hosts[host].roles[role].digests
    assert list(tmp_path.glob("edpm-node-*")) == []


def test_a_fact_in_the_cell_steps_is_refused_by_the_plan(tmp_path):
    site = Site(tmp_path)
    host = {"edpm_execution_node": "site-a", "canonical_hostname": "{{ ansible_fqdn }}"}
    site.write("hosts.yml", {"compute": {"hosts": {"a.example.com": host}}})
    planned = site.plan("cells")
    assert planned.status == 2
    assert "canonical_hostname uses ansible_fqdn" in planned.stderr


@pytest.mark.parametrize("variables", [{"ansible_connection": "ansible.builtin.local"}, {"ansible_host": "127.0.0.1"}])
def test_a_host_that_would_be_the_node_itself_is_refused(variables):
    with pytest.raises(OperatorError, match="would deploy its execution node"):
        Export([], b"state", b"job").add("a", variables, variables.get)
