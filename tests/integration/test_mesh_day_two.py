"""The day-two playbooks through a real Receptor node. `far` has the node, and `near` runs from the controller."""

import json
import signal
from dataclasses import dataclass

import pytest

from tests.lab.settings import GATEWAY, PASSWORD
from tests.support import cells, ceph, fake_computes, maintenance, repository
from tests.support.mesh import NODE_LOGIN, USER, Mesh, logins
from tests.support.runner import Site, eventually, finish, inventory_of

NODE = "site-a"
ON_NODE = {"edpm_execution_node": NODE, **NODE_LOGIN}
VARIABLES = {
    "edpm_libvirt_manage_services": False,
    "edpm_libvirt_packages": ["tool"],
    "edpm_verify_roles": ["edpm_libvirt"],
    "edpm_verify_ignore": ["daemon", "owed"],
    "edpm_verify_report": "report.json",
}


@dataclass
class Fleet:
    site: Site
    mesh: Mesh
    far: object
    near: object

    def report(self):
        found = json.loads((self.site.directory / "report.json").read_text())
        return found["ok"], {name: [each["kind"] for each in host["findings"]] for name, host in found["hosts"].items()}

    def status(self, host):
        return self.site.call("status", "--json").json["hosts"][host.name]

    def versions(self):
        return [host.sh("dpkg-query -W -f '${Version}' tool") for host in (self.far, self.near)]

    def publish(self, version):
        for host in (self.far, self.near):
            repository.publish(host, "tool", version)


@pytest.fixture(scope="module")
def mesh(mesh_trees, lab):
    return Mesh(lab, mesh_trees, [NODE])


@pytest.fixture
def bare(mesh, lab, tmp_path):
    fleet = Fleet(Site(tmp_path), mesh, lab.box(), lab.box())
    fleet.site.environment["EDPM_RUNNER_MESH_SOCKET"] = mesh.socket
    yield fleet
    mesh.reset()
    for host in (fleet.far, fleet.near):
        lab.release(host)


@pytest.fixture
def fleet(bare, lab):
    """Deployed with version 1 of the package `tool`."""
    hosts = inventory_of(lab, [bare.far, bare.near], variables=VARIABLES, host_variables={bare.far.name: ON_NODE})
    bare.site.write("hosts.yml", hosts)
    bare.publish("1")
    deployed = bare.site.run("libvirt", "-e", "edpm_serial=100%")
    assert deployed.status == 0, deployed.stdout + deployed.stderr
    return bare


def test_verify_finds_drift_on_a_node_and_update_mends_it(fleet):
    site, far, near, node = fleet.site, fleet.far, fleet.near, fleet.mesh.nodes[NODE]
    far.sh("echo 'max_files = 7' >> /etc/libvirt/qemu.conf")
    ran = site.run("verify")
    assert (ran.status, ran.results) == (1, {far.name: "failed", near.name: "unchanged"}), ran.stdout + ran.stderr
    (summary,) = ran.json["summary"]
    assert summary.startswith("Hosts with findings: 1 of 2 (drift on 1).")
    assert fleet.report() == (False, {far.name: ["drift"], near.name: []})
    assert [fleet.status(far)[field] for field in ("findings", "drift")] == [["drift"], ["edpm_libvirt"]]
    assert site.plan("libvirt").results == {far.name: "pending", near.name: "skipped"}

    fleet.publish("2")
    ran = site.run("update")
    assert (ran.status, set(ran.results.values()), fleet.versions()) == (0, {"changed"}, ["2", "2"]), ran.stdout
    assert [line.partition(". ")[0] for line in ran.json["summary"]] == [
        f"{host.name}: Packages upgraded: 1" for host in (near, far)
    ]
    assert "max_files = 7" not in far.sh("cat /etc/libvirt/qemu.conf")
    assert set(site.plan("libvirt").results.values()) == {"pending"}
    assert (set(logins(far)), set(logins(near))) == ({node.box.address}, {GATEWAY})
    assert (node.jobs(), list(site.state.glob("mesh/*"))) == ([], [])


@pytest.mark.full
def test_a_dry_run_and_a_failed_part_leave_the_nodes_host_as_it_is(fleet):
    site, far, near = fleet.site, fleet.far, fleet.near
    fleet.publish("2")
    checked = site.run("update", "--check", "-l", far.name, "-e", "edpm_update_exclude_package=tool")
    assert checked.json["hosts"][far.name]["changes"] == ["upgrade tool from 1 to 2"]
    assert "Did you mean edpm_update_exclude_packages?" in " ".join(checked.json["warnings"])

    before = logins(far)
    refused = site.run("update", "-e", "edpm_update_reboot=true")
    assert (refused.status, f"These run from {NODE}, the controller." in refused.stderr) == (2, True), refused.stderr
    assert set(site.plan("libvirt").results.values()) == {"skipped"}

    near.sh("rm -r /var/lib/edpm-compute")
    assert site.run("update").results == {near.name: "failed", far.name: "not_reached"}
    assert (fleet.versions(), logins(far)) == (["1", "1"], before)


@pytest.mark.full
def test_verify_reports_on_every_host_whatever_is_wrong(fleet):
    site, far, near = fleet.site, fleet.far, fleet.near
    site.write(f"host_vars/{near.name}.yml", {"ansible_port": 1})
    site.write(f"host_vars/{far.name}.yml", {"edpm_libvirt_packages": "{{ nowhere }}"})
    ran = site.run("verify")
    assert fleet.report() == (False, {far.name: ["input"], near.name: ["unreachable"]}), ran.stdout
    assert "nowhere" in ran.json["hosts"][far.name]["findings"][0]["problem"]

    site.write(f"host_vars/{near.name}.yml", {})
    fleet.mesh.nodes[NODE].kill()
    site.environment["EDPM_RUNNER_MESH_TIMEOUT"] = "15"
    ran = site.run("verify")
    assert (ran.status, ran.results) == (1, {far.name: "unreachable", near.name: "unchanged"}), ran.stdout
    assert fleet.report() == (False, {far.name: ["unreachable"], near.name: []})
    assert fleet.status(far)["findings"] == ["unreachable"]

    ran = site.run("verify", "-e", "edpm_verify_report=absent/report.json")
    assert "edpm_verify_report: cannot write" in ran.json["error"]


@pytest.mark.full
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_job_ends_with_the_runner(bare, lab, number):
    site, far = bare.site, bare.far
    cells.install_script(far, "/usr/local/bin/stuck", "touch /tmp/held; sleep 600")
    stuck = {**VARIABLES, **ON_NODE, "ansible_python_interpreter": "/usr/local/bin/stuck"}
    site.write("hosts.yml", inventory_of(lab, [far], host_variables={far.name: stuck}))
    running = site.start("run", "--json", "verify")
    eventually(lambda: (far.directory / "upper/tmp/held").exists(), 600)
    running.send_signal(number)
    ran = finish(running)
    if number == signal.SIGINT:
        assert (ran.status, ran.json["error"]) == (1, "The run was interrupted.")
    eventually(lambda: not site.processes(), 120)
    assert (bare.mesh.nodes[NODE].jobs(), list(site.state.glob("mesh/*"))) == ([], [])
    assert not (site.directory / "report.json").exists()


@pytest.fixture
def cloud(bare, lab):
    """Both hosts have Nova's fake driver. Only the node has credentials, and only the controller the control host."""
    control, hosts = lab.control(), [bare.far, bare.near]
    fake_computes.start(control, *hosts)
    zone = fake_computes.fence_in(control.cloud(), hosts)
    login = {name.removeprefix("OS_").lower(): value for name, value in control.environment().items()}
    entry = {"region_name": login.pop("region_name"), "auth": login}
    save = f"cd /home/{USER} && mkdir -p .config/openstack && cat > .config/openstack/clouds.yaml"
    bare.mesh.nodes[NODE].box.sh(save, input=json.dumps({"clouds": {"lab": entry}}))
    # The node's openstacksdk is Debian's, and loads a pyOpenSSL that works only with Debian's cryptography.
    bare.mesh.nodes[NODE].box.sh("rm -rf /usr/local/lib/python3*/dist-packages/cryptography*")
    variables = {
        "edpm_cloud": "lab",
        "edpm_verify_roles": ["edpm_ceph_client"],
        "edpm_ceph_client_files_source": str(control.ceph_files),
    }
    groups = inventory_of(lab, hosts, control=control, variables=variables, host_variables={bare.far.name: ON_NODE})
    bare.site.write("hosts.yml", groups)
    server = maintenance.launch(control.cloud(), "on", bare.far, zone.name)
    maintenance.prepare(control.cloud(), server, bare.far)
    yield control, server
    maintenance.delete(control.cloud(), server)
    for host in hosts:
        host.stop()
        control.forget(host)
    control.cloud().compute.delete_aggregate(zone)


@pytest.mark.full
def test_a_node_takes_a_host_from_its_first_key_to_its_removal(bare, cloud):
    (control, server), site, far, near = cloud, bare.site, bare.far, bare.near

    def run(*words, status=0):
        ran = site.run(*words, "-l", far.name)
        assert ran.status == status, ran.stdout + ran.stderr
        return ran.json["hosts"][far.name]

    def service():
        found = maintenance.service(control.cloud(), far)
        return found.status, found.disabled_reason

    assert run("rotate_ceph_key")["result"] == "changed"
    assert ceph.secrets(far)
    run("ceph_client")

    for playbook in ("drain", "scale_in", "reboot"):
        refused = site.run(playbook, "-l", f"{far.name},{near.name}")
        assert (refused.status, "must all have the same execution node" in refused.stderr) == (2, True)
    refused = site.run("drain", "-l", f"compute,!{near.name}")
    assert (refused.status, "drain takes no group" in refused.stderr) == (2, True)
    assert "Give the execution node an" in run("drain", "-e", "edpm_cloud=absent", status=1)["message"]
    assert "would live-migrate 'on'" in run("drain", "--check", status=1)["changes"][1]
    assert service() == ("enabled", None)

    run("drain", "-e", "edpm_drain_reason='a bad fan'")
    assert maintenance.placed(control.cloud(), server) == ("ACTIVE", near.fqdn)
    assert (service(), bare.status(far)["drained"]) == (("disabled", "edpm.compute drained the host: a bad fan"), True)
    run("undrain")
    assert (service(), bare.status(far)["drained"]) == (("enabled", None), False)
    assert run("reboot")["result"] == "unchanged"
    assert "does not run systemd" in run("reboot", "-e", "edpm_reboot_strategy=force", status=1)["message"]
    assert site.plan("ceph_client").results[far.name] == "skipped"

    # The fake nova-compute has no unit, so the first run gets only halfway.
    assert "nova-compute runs as process" in run("scale_in", status=1)["message"]
    assert site.plan("ceph_client").results[far.name] == "pending"
    fake_computes.stop(far)
    assert run("scale_in")["removed"]
    assert (maintenance.traces(control, far), ceph.secrets(far)) == (set(), {})
    assert far.name not in site.call("status", "--json").json["hosts"]
    # Only nova-manage, on the control host, removes a mapping that has no service.
    mapping = f"select id, '{far.fqdn}' from nova_api.cell_mappings where name = 'cell1'"
    cells.sql(control, f"insert into nova_api.host_mappings (cell_id, host) {mapping}")
    assert maintenance.traces(control, far) == {"host_mappings"}
    assert run("scale_in")["result"] == "changed"
    assert maintenance.traces(control, far) == set()

    assert set(logins(far)) == {bare.mesh.nodes[NODE].box.address}
    assert PASSWORD.encode() not in site.stored_bytes()
