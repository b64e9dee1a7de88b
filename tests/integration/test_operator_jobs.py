"""The services of examples/operator, each as a job that is laid out as openstack-operator lays it out."""

import json
import uuid

import openstack

from tests.lab.inventory import CONNECTION
from tests.lab.settings import KEY
from tests.support import certificates, maintenance, nova, operator, tls_proxy
from tests.support.runner import Site

NODE_SET, KINDS = "rack-a", ("ceph-client", "libvirt", "nova")
# The lab's hosts have neither swtpm-tools nor multipathd.
EXTRA = "[libvirt]\nswtpm_enabled = false\nvolume_use_multipath = false\nimages_type = rbd\n"


def application_credential(control):
    cloud = openstack.connect(
        load_envvars=False, load_yaml_config=False, auth_url=control.auth_url, **operator.PASSWORD_LOGIN
    )
    made = cloud.identity.create_application_credential(cloud.current_user_id, str(uuid.uuid4()))
    return operator.application_login(made.id, made.secret)


def lay_out(site, machine, control, auth_url, authority):
    variables = {
        **CONNECTION,
        **operator.node_set()["nodeTemplate"]["ansible"]["ansibleVars"],
        "ansible_ssh_private_key_file": str(site.directory / f"pod/runner/env/ssh_key/ssh_key_{NODE_SET}"),
        "edpm_tls_certs_enabled": True,
        "edpm_nova_compute_image": "registry.example.com/nova-compute:1",
        "edpm_service_types": list(KINDS),
        "edpm_nova_deployment": "package",
        "edpm_nova_start_timeout": 1200,
    }
    own = {"ansible_host": machine.address, "ctlplane_ip": machine.address, "canonical_hostname": machine.fqdn}
    site.write("pod/runner/inventory/hosts", {NODE_SET: {"vars": variables, "hosts": {machine.name: own}}})
    site.write(variables["ansible_ssh_private_key_file"], KEY.read_text()).chmod(0o600)
    for path in control.ceph_files.glob("*"):
        if "admin" not in path.name:
            site.write(f"pod/etc/ceph/{path.name}", path.read_text())
    login, (private, public) = application_credential(control), nova.ssh_key()
    host_files = certificates.Authority().issue(machine.fqdn, machine.address)
    files = {
        "cacerts/nova/tls-ca-bundle.pem": f"# Another\n{certificates.Authority('Another').pem}# Ours\n{authority.pem}",
        "configs/libvirt/LibvirtPassword": certificates.PASSWORD,
        "configs/nova/01-nova.conf": operator.nova_conf(login, auth_url, control.transport_url()),
        "configs/nova/25-nova-extra.conf": EXTRA,
        "configs/nova/nova-blank.conf": "",
        "configs/nova/ssh-privatekey": private,
        "configs/nova/ssh-publickey": public,
        **{f"certs/libvirt/default/{machine.fqdn}-{name}": text for name, text in host_files.items()},
    }
    for name, text in files.items():
        site.write(f"pod/var/lib/openstack/{name}", text)
    return login["application_credential_secret"]


def test_the_three_services_deploy_a_host_and_are_then_skipped(lab, fresh_vm, tmp_path):
    site, control, authority = Site(tmp_path), lab.control(), certificates.Authority()
    fresh_vm.sh(f'echo "{fresh_vm.fqdn} $(cat /etc/ssh/ssh_host_ed25519_key.pub)" > /etc/ssh/ssh_known_hosts')

    def jobs():
        for kind in KINDS:
            outcome = operator.run_job(site, kind, NODE_SET)
            assert outcome.status == 0, outcome.stdout[-6000:]
            assert f"Warning: {fresh_vm.name}" not in outcome.stdout, outcome.stdout
            assert secret not in outcome.stdout
            assert json.loads((site.directory / "pod/termination-log").read_text())["totalHosts"] == 1
            yield site.call("status", "--json").json["hosts"][fresh_vm.name]["last"]["result"]

    with tls_proxy.before(control, 5000, authority, tmp_path) as auth_url:
        secret = lay_out(site, fresh_vm, control, auth_url, authority)
        assert list(jobs()) == ["changed"] * 3
        assert maintenance.service(control.cloud(), fresh_vm).state == "up"
        assert fresh_vm.sh("grep ^live_migration_[su] /etc/nova/nova-edpm.conf") == "live_migration_scheme = tls"
        assert fresh_vm.sh("virsh -q -c qemu:///system secret-list | wc -l; ls /var/lib/openstack") == "2\nnova"
        runs = len(site.call("history", "--json").json["runs"])
        list(jobs())
    assert [run["outcome"] for run in site.call("history", "--json").json["runs"]][:-runs] == ["skipped"] * 3


def test_a_playbook_of_edpm_ansibles_gets_a_pointer_to_ours(tmp_path):
    site = Site(tmp_path)
    site.write("runner/inventory/hosts", {NODE_SET: {"hosts": {"compute-1.example.com": {}}}})
    outcome = site.call("job", site.directory / "runner", "-p", "osp.edpm.nova")
    assert (outcome.status, "edpm.compute.nova takes its place" in outcome.stderr) == (2, True), outcome.stderr


def test_without_tls_libvirt_reaches_a_peer_over_ssh_and_the_key_can_do_no_more(lab, tmp_path):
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
            > /etc/libvirt/virtqemud.conf
        virtqemud --daemon
    """)
    assert here.sh(f"virsh -c '{operator.SSH_URI % there.fqdn}' hostname").startswith(there.name)
    here.sh(f"ssh nova@{there.fqdn} mkdir -p /var/lib/nova/instances/one")
    assert "only copies instances' files" in here.run(f"ssh nova@{there.fqdn} sh -c id").stderr
    here.run(f"ssh nova@{there.fqdn} \"sh -c 'touch /tmp/ran; virt-ssh-helper'\"")
    assert there.sh("ls /tmp/ran 2> /dev/null; ls /var/lib/nova/instances") == "one"
