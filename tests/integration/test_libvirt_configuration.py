"""edpm_libvirt's files, validated by the real daemons on a host where the role manages no unit."""

import json

import pytest

from tests.lab.shell import wait_for
from tests.support import certificates
from tests.support.libvirt_host import PLAYBOOK, pending

CHECKSUMS = "sha256sum /etc/libvirt/*.conf"


@pytest.fixture
def box(fresh_box):
    return fresh_box


@pytest.fixture
def run(lab, box):
    inventory = lab.inventory([box], variables={"edpm_libvirt_manage_services": False})
    return lambda **variables: lab.playbook(PLAYBOOK, inventory, variables=variables, check=False)


def connect_with(box, texts):
    """To the box's own TLS port, as a peer with these certificates."""
    for name, file in {"ca.crt": "cacert.pem", "tls.crt": "clientcert.pem", "tls.key": "clientkey.pem"}.items():
        box.sh(f"cat > /root/{file}", input=texts[name])
    return box.run("virsh -c 'secret+tls://localhost/system?pkipath=/root&no_verify=1' uri")


def test_unmanaged_services_get_their_configuration_and_no_unit_is_touched(box, run):
    look = "find /etc/systemd -printf '%p %T@\\n'; pidof virtqemud virtlogd"
    before = box.sh(look)
    config = {"libvirtd": {"max_workers": "31", "log_filters": '3:say"what 3:a\\b#c'}}
    result = run(edpm_libvirt_config=config)
    assert result.changed == {box.name: 1}, result.stdout
    assert box.sh(look) == before
    assert "virtqemud" in pending(box)
    assert run(edpm_libvirt_config=config).changed == {box.name: 0}

    admin = "virt-admin -c virtstoraged:///system"
    box.sh("virtstoraged --daemon")
    assert "maxWorkers     : 31" in box.sh(f"{admin} server-threadpool-info virtstoraged")
    assert '3:*say"what* 3:*a\\b#c*' in box.sh(f"{admin} daemon-log-filters")


def test_the_host_uuid_outlasts_a_new_name_and_the_unit_files_of_an_earlier_run_stay(box, run):
    unit = "/etc/systemd/system/edpm-libvirt-firewall.service"
    manifest = {"format": 1, "record": {unit: {"secret": False, "notify": ["libvirt-units"]}}}
    directory = "/var/lib/edpm-compute/manifests"
    box.sh(f"echo '[Unit]' > {unit}; mkdir -p {directory}; cat > {directory}/libvirt.json", input=json.dumps(manifest))
    assert not run().failed
    assert run(canonical_hostname="renamed.example.com").changed == {box.name: 0}
    assert len(box.sh("grep -h ^host_uuid /etc/libvirt/*d.conf | sort -u").splitlines()) == 1
    assert box.sh(f"cat {unit}") == "[Unit]"


@pytest.mark.parametrize(
    ("config", "file", "reason"),
    [
        ({"virtlogd": {"max_backups": -1}}, "virtlogd.conf", "max_backups"),
        ({"virtsecretd": {"auth_unix_rw": "trust"}}, "virtsecretd.conf", "trust"),
        ({"qemu": {"user": "no-such-user"}}, "qemu.conf", "no-such-user"),
        ({"qemu": {"hugetlbfs_mount": "/no/such/mount"}}, "qemu.conf", "/no/such/mount"),
    ],
)
def test_a_file_that_libvirt_refuses_is_not_installed(box, run, config, file, reason):
    before = box.sh(CHECKSUMS)
    result = run(edpm_libvirt_config=config)
    assert result.failed == [box.name]
    assert reason in result.stdout.split(f"libvirt refuses the new /etc/libvirt/{file}: ")[1].splitlines()[0]
    assert box.sh(CHECKSUMS) == before


def test_a_host_whose_libvirt_runs_in_a_container_is_refused(box, run):
    # All that marks a container is a libvirtd with a root directory of its own.
    box.sh("""
        mkdir /container && cp /usr/bin/busybox /container/ && mkfifo /container/never
        printf '#!/busybox sh\\nread line < /never\\n' > /container/libvirtd && chmod +x /container/libvirtd
        setsid --fork chroot /container /libvirtd < /dev/null > /dev/null 2>&1
    """)
    result = run(edpm_libvirt_log_outputs="1:journald")
    assert (result.failed, result.changed) == ([box.name], {box.name: 0})
    assert "libvirt runs in a container (libvirtd, process" in result.stdout
    assert "Migrate the guests to other hosts" in result.stdout


def test_libvirt_refuses_just_the_certificates_that_the_role_does(box):
    """Its client checks them as its daemon does, and only then connects. Nothing listens on the box."""
    for texts, refusal in certificates.at_libvirts_limits(box.fqdn):
        error = connect_with(box, texts).stderr
        assert ("unable to connect to server" in error) == (refusal is None), (refusal, error)


def test_the_hosts_libvirt_decides_which_key_usages_will_do(box, run, tmp_path):
    """Debian's no longer demands keyEncipherment, as upstream's 11.3 does."""
    authority = certificates.Authority()
    good = authority.write(tmp_path, box, usages=["digital_signature"])
    assert not run(**certificates.tls_variables(tmp_path)).failed
    authority.write(tmp_path, box, usages=["key_agreement", "key_encipherment"])
    shown = run(**certificates.tls_variables(tmp_path)).stdout
    assert "libvirt refuses the new certificate: Certificate tls.crt usage does not permit digital signature" in shown
    assert box.sh("cat /etc/pki/libvirt/servercert.pem") + "\n" == good["tls.crt"]


def test_a_certificate_in_crl_file_is_turned_away_and_a_new_list_needs_no_restart(box, run, tmp_path):
    authority = certificates.Authority()
    authority.write(tmp_path, box)
    peer, other = authority.issue("peer.example.com"), authority.issue("other.example.com")
    config = {"libvirtd": {"crl_file": "/srv/crl.pem"}}
    box.sh("cat > /srv/crl.pem", input=authority.revocation_list(peer["tls.crt"]))
    assert not run(edpm_libvirt_config=config, **certificates.tls_variables(tmp_path)).failed
    box.sh("""
        rm /var/lib/edpm-compute/owed/*
        echo 'listen_tls = 1' | cat - /etc/libvirt/virtproxyd.conf > /root/virtproxyd.conf
        virtproxyd --daemon --config /root/virtproxyd.conf
    """)
    wait_for("the TLS port", lambda: box.sh("ss -Hltn sport 16514"), 30, 0.5)
    assert [connect_with(box, texts).returncode for texts in (peer, other)] == [1, 0]

    box.sh("cat > /srv/crl.pem", input=authority.revocation_list(other["tls.crt"]))
    assert not run(edpm_libvirt_config=config, **certificates.tls_variables(tmp_path)).failed
    assert pending(box) == ["libvirt-tls"]
    box.sh("virt-admin -c libvirtd:///system server-update-tls virtproxyd")  # As the role does for that.
    assert [connect_with(box, texts).returncode for texts in (peer, other)] == [0, 1]
