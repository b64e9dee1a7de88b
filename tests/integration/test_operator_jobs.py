"""The services of examples/operator, each as a job that is laid out as openstack-operator lays it out."""

import json
import uuid

import openstack
import pytest

from tests.lab.inventory import CONNECTION
from tests.lab.settings import KEY
from tests.support import certificates, container, guests, maintenance, nova, operator, tls_proxy
from tests.support.runner import Site

NODE_SET, KINDS = "rack-a", ("ceph-client", "libvirt", "nova")
# The lab's image has neither mkisofs nor the user tss, its Cinder has another name, and a debug log slows it down.
EXTRA = """
[DEFAULT]
mkisofs_cmd = genisoimage
debug = false
[cinder]
catalog_info = volumev3::internalURL
[libvirt]
swtpm_enabled = false
"""


def application_credential(control):
    cloud = openstack.connect(
        load_envvars=False, load_yaml_config=False, auth_url=control.auth_url, **operator.PASSWORD_LOGIN
    )
    made = cloud.identity.create_application_credential(cloud.current_user_id, str(uuid.uuid4()))
    return operator.application_login(made.id, made.secret)


def lay_out(site, machines, control, auth_url, authority, **own_variables):
    """Returns the secret that no output may show."""
    variables = {
        **CONNECTION,
        **operator.node_set()["nodeTemplate"]["ansible"]["ansibleVars"],
        "ansible_ssh_private_key_file": str(site.directory / f"pod/runner/env/ssh_key/ssh_key_{NODE_SET}"),
        "edpm_tls_certs_enabled": True,
        "edpm_nova_compute_image": container.IMAGE,
        "edpm_service_types": list(KINDS),
        "edpm_nova_start_timeout": 1200,
        **own_variables,
    }
    hosts = {
        each.name: {"ansible_host": each.address, "ctlplane_ip": each.address, "canonical_hostname": each.fqdn}
        for each in machines
    }
    site.write("pod/runner/inventory/hosts", {NODE_SET: {"vars": variables, "hosts": hosts}})
    site.write(variables["ansible_ssh_private_key_file"], KEY.read_text()).chmod(0o600)
    for path in control.ceph_files.glob("*"):
        if "admin" not in path.name:
            site.write(f"pod/etc/ceph/{path.name}", path.read_text())
    login, (private, public), of_libvirt = application_credential(control), nova.ssh_key(), certificates.Authority()
    files = {
        "cacerts/nova/tls-ca-bundle.pem": f"# Another\n{certificates.Authority('Another').pem}# Ours\n{authority.pem}",
        "configs/libvirt/LibvirtPassword": certificates.PASSWORD,
        "configs/nova/01-nova.conf": operator.nova_conf(login, auth_url, control.transport_url()),
        "configs/nova/25-nova-extra.conf": EXTRA,
        "configs/nova/nova-blank.conf": "",
        "configs/nova/ssh-privatekey": private,
        "configs/nova/ssh-publickey": public,
    }
    for each in machines:
        each.sh('echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" > /etc/ssh/ssh_known_hosts')
        for name, text in of_libvirt.issue(each.fqdn, each.address).items():
            files[f"certs/libvirt/default/{each.fqdn}-{name}"] = text
    for name, text in files.items():
        site.write(f"pod/var/lib/openstack/{name}", text)
    return login["application_credential_secret"]


def jobs(site, machines, secret):
    """Each job's results."""
    for kind in KINDS:
        outcome = operator.run_job(site, kind, NODE_SET)
        assert outcome.status == 0, outcome.stdout[-6000:]
        assert "Warning: compute-" not in outcome.stdout, outcome.stdout
        assert secret not in outcome.stdout
        assert json.loads((site.directory / "pod/termination-log").read_text())["totalHosts"] == len(machines)
        yield {each["last"]["result"] for each in site.call("status", "--json").json["hosts"].values()}


def test_the_three_services_deploy_a_host_and_are_then_skipped(lab, fresh_vm, tmp_path):
    site, control, authority = Site(tmp_path), lab.control(), certificates.Authority()
    with tls_proxy.before(control, 5000, authority, tmp_path) as auth_url:
        secret = lay_out(site, [fresh_vm], control, auth_url, authority, edpm_nova_deployment="package")
        assert list(jobs(site, [fresh_vm], secret)) == [{"changed"}] * 3
        assert maintenance.service(control.cloud(), fresh_vm).state == "up"
        assert fresh_vm.sh("grep ^live_migration_[su] /etc/nova/nova-edpm.conf") == "live_migration_scheme = tls"
        assert fresh_vm.sh("virsh -q -c qemu:///system secret-list | wc -l; ls /var/lib/openstack") == "2\nnova"
        runs = len(site.call("history", "--json").json["runs"])
        list(jobs(site, [fresh_vm], secret))
    assert [run["outcome"] for run in site.call("history", "--json").json["runs"]][:-runs] == ["skipped"] * 3


@pytest.mark.full
def test_with_nova_in_a_container_an_instance_migrates_and_so_does_an_iscsi_volume(lab, tmp_path):
    site, control, authority = Site(tmp_path), lab.control(cloud=True), certificates.Authority()
    here, there = machines = [lab.vm(disks=[container.disk()]) for _ in range(2)]
    control.register_cell()
    for machine in machines:
        container.install(machine)
        machine.sh("userdel --force nova")
    lab.playbook("edpm.compute.volumes", lab.inventory(machines, variables={"edpm_serial": ["100%"]}))
    with tls_proxy.before(control, 5000, authority, tmp_path) as auth_url:
        secret = lay_out(site, machines, control, auth_url, authority, edpm_serial=["100%"])
        assert list(jobs(site, machines, secret)) == [{"changed"}] * 3
        assert [machine.sh("podman ps --format '{{.Names}}'") for machine in machines] == ["nova_compute"] * 2
        control.sh("nova-manage cell_v2 discover_hosts")
        cloud, server = control.cloud(), control.boot("traveller", here)
        migrate(cloud, server, there)
        volume = cloud.block_storage.wait_for_status(cloud.block_storage.create_volume(size=1, volume_type="iscsi"))
        cloud.compute.create_volume_attachment(server, volume)
        cloud.block_storage.wait_for_status(volume, "in-use", failures=["available"], wait=900)
        migrate(cloud, server, here)
    assert here.sh("iscsiadm -m session | wc -l") == "2"
    assert "/dev/dm-" in here.sh(f"virsh -c qemu:///system domblklist {server.id}")


def migrate(cloud, server, target):
    cloud.compute.live_migrate_server(server, host=target.fqdn, block_migration="auto")
    assert maintenance.placed(cloud, server.id) == ("ACTIVE", target.fqdn)


def test_a_playbook_of_edpm_ansibles_gets_a_pointer_to_ours(tmp_path):
    site = Site(tmp_path)
    site.write("runner/inventory/hosts", {NODE_SET: {"hosts": {"compute-1.example.com": {}}}})
    outcome = site.call("job", site.directory / "runner", "-p", "osp.edpm.nova")
    assert (outcome.status, "edpm.compute.nova takes its place" in outcome.stderr) == (2, True), outcome.stderr


def test_without_tls_a_guest_migrates_over_ssh_and_the_key_can_do_no_more(lab, tmp_path):
    """The role's files are put on two boxes by hand, since the role itself needs systemd."""
    here, there = lab.box(), lab.box()
    (tmp_path / "01-nova.conf").write_text(operator.nova_conf(operator.PASSWORD_LOGIN))
    (tmp_path / "ssh-privatekey").write_text(nova.ssh_key()[0])
    (tmp_path / "peers").write_text(f"{there.fqdn} {there.sh('cat /etc/ssh/ssh_host_ed25519_key.pub')}")
    wanted = nova.wanted({"config_src": str(tmp_path), "ssh_known_hosts": str(tmp_path / "peers")}, {})
    for box in (here, there):
        box.sh("usermod --shell /bin/sh --password '*' nova")
        for file in (item for item in wanted.ssh if hasattr(item, "content")):
            box.sh(f"install -D -m {file.mode} -o {file.owner} /dev/stdin {file.path}", input=file.content)
    there.sh("""
        kill $(cat /run/virtqemud.pid); while test -e /run/virtqemud.pid; do sleep 0.1; done
        printf '%s\\n' 'auth_unix_rw = "none"' 'unix_sock_group = "libvirt"' 'unix_sock_rw_perms = "0770"' \\
            "host_uuid = \\"$(cat /proc/sys/kernel/random/uuid)\\"" \\
            > /etc/libvirt/virtqemud.conf
        virtqemud --daemon
    """)
    for box in (here, there):  # So that both have its disk.
        guests.start(box, "traveller", transient=True)
    there.sh(f"{guests.VIRSH} destroy traveller")
    # As for Nova, it is the daemon that logs in to its peer.
    here.sh(
        f"{guests.VIRSH} migrate --live --p2p --unsafe traveller '{operator.SSH_URI % there.fqdn}' tcp://{there.address}"
    )
    assert (guests.states(here), guests.states(there)) == ({}, {"traveller": "running"})
    here.sh(f"ssh nova@{there.fqdn} mkdir -p /var/lib/nova/instances/one")
    assert "only copies instances' files" in here.run(f"ssh nova@{there.fqdn} sh -c id").stderr
    here.run(f"ssh nova@{there.fqdn} \"sh -c 'touch /tmp/ran; virt-ssh-helper'\"")
    assert there.sh("ls /tmp/ran 2> /dev/null; ls /var/lib/nova/instances") == "one"
