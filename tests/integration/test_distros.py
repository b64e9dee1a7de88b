"""Other hosts than the lab's default."""

import re

import pytest

from tests.lab import layers
from tests.lab.box import Box
from tests.support import certificates, guests, runner

ROLES = ("host", "libvirt", "ceph_client")
FILES = "find /etc /usr/local /var/lib/nova -xdev ! -type d -printf '%p %C@\\n' | sort"
MANIFESTS = "cat /var/lib/edpm-compute/manifests/*.json | grep -o '\"/[^\"]*\"' | tr -d '\"'"


def with_tls(lab, machine, directory):
    certificates.Authority().write(directory, machine)
    return lab.inventory([machine], lab.control(), certificates.tls_variables(directory))


def deploy_twice(lab, machine, inventory):
    for role in ROLES:
        assert lab.playbook(f"edpm.compute.{role}", inventory).changed[machine.name]
    guest = guests.start(machine, "guest", kind="kvm")  # Debian's SELinux policy does not let QEMU emulate.
    tags = ",".join(f"edpm_{role}" for role in ROLES)
    assert lab.playbook("edpm.compute.deploy", inventory, "--tags", tags).changed[machine.name] == 0
    assert guests.pid(machine, "guest") == guest
    return machine.sh(f"cat /proc/{guest}/attr/current")


@pytest.mark.full
def test_debian_12_is_refused_for_its_nova_and_takes_the_other_roles(lab, tmp_path):
    machine = lab.vm("debian12")
    inventory, before = with_tls(lab, machine, tmp_path), machine.sh(FILES)
    outcome = lab.playbook("edpm.compute.deploy", inventory, check=False)
    assert re.search(r"This host's Nova, 2:26\.\S+ is older than 2023.1", outcome.stdout), outcome.stdout
    assert (outcome.changed[machine.name], machine.sh(FILES)) == (0, before)
    assert deploy_twice(lab, machine, inventory).endswith("(enforce)")
    assert machine.sh("virsh --version") == "9.0.0"
    lab.release(machine)


@pytest.mark.full
def test_a_guest_is_confined_by_enforcing_selinux_and_no_file_of_ours_is_denied(lab, tmp_path):
    machine = lab.vm("selinux")
    log_daemon = machine.sh("systemctl show --value -p MainPID virtlogd")
    label = deploy_twice(lab, machine, with_tls(lab, machine, tmp_path))
    assert re.match(r"system_u:system_r:svirt\w*_t:s0:c\d+,c\d+", label)
    assert machine.sh("getenforce; systemctl is-active firewalld edpm-libvirt-firewall").split() == [
        "Enforcing",
        *["active"] * 2,
    ]
    assert machine.sh("systemctl show --value -p MainPID virtlogd") == log_daemon != "0"
    assert "16514/tcp" in machine.sh("firewall-cmd --list-ports")
    ours = machine.sh(MANIFESTS).split()
    assert "/etc/libvirt/qemu.conf" in ours
    assert machine.sh("xargs restorecon -nv", input="\n".join(ours)) == ""
    denials = machine.sh("grep -h 'avc: *denied' /var/log/audit/audit.log").splitlines()
    names = {name for line in denials for name in re.findall(r'(?:name|path)="(?:[^"]*/)?([^"]*)"', line)}
    assert names & {path.rpartition("/")[2] for path in ours} == set()
    lab.release(machine)


def publish_rpm(host, name, version, provides=""):
    fields = {"Name": name, "Version": version, "Release": 1, "Summary": "-", "License": "MIT", "Provides": provides}
    spec = "".join(f"{key}: {value}\n" for key, value in fields.items() if value) + "%description\n%files\n"
    host.sh("cat > /tmp/spec; rpmbuild -bb -D '_rpmdir /srv/rpms' /tmp/spec && createrepo_c /srv/rpms", input=spec)


def test_the_red_hat_familys_packages_are_installed_and_updated_with_dnf(lab, tmp_path):
    """The box only claims to be of that family, and its RPMs are empty."""
    box = Box(lab.box().name)
    box.launch(layers.with_dnf())
    box.sh("rm /etc/os-release; printf '%s\\n' ID=centos VERSION_ID=9 > /etc/os-release")
    repository = "[main]\n[lab]\nbaseurl=file:///srv/rpms\ngpgcheck=0\nmetadata_expire=0\n"
    box.sh("mkdir -p /etc/dnf/vars; echo 9 > /etc/dnf/vars/releasever; cat > /etc/dnf/dnf.conf", input=repository)
    publish_rpm(box, "libvirt", "11.0")
    publish_rpm(box, "libvirt-daemon", "11.0", provides="libvirt-admin")
    variables = {"edpm_libvirt_manage_services": False, "edpm_libvirt_packages": ["libvirt < 12.0", "libvirt-admin"]}
    variables |= {"edpm_verify_roles": ["edpm_libvirt"], "edpm_verify_ignore": ["daemon"]}
    site = runner.Site(tmp_path)
    site.write("hosts.yml", runner.inventory_of(lab, [box], variables=variables))

    def run(*words):
        outcome = site.run(*words)
        assert outcome.status == 0, outcome.stdout
        return outcome.results[box.name], box.sh("rpm -qa --qf '%{NAME} %{VERSION}\\n' | sort").split()

    assert run("libvirt") == ("changed", ["libvirt", "11.0", "libvirt-daemon", "11.0"])
    assert box.sh("ls /etc/sysconfig") == "libvirt-guests"
    assert run("libvirt", "--force", "--check")[0] == "unchanged"
    publish_rpm(box, "libvirt", "11.1")
    assert run("update") == ("changed", ["libvirt", "11.1", "libvirt-daemon", "11.0"])
