"""edpm_libvirt on one host, as one story: each test starts from what the one before left."""

import json
import os
import signal
import subprocess

import pytest

from tests.support import certificates, guests
from tests.support.guests import VIRSH
from tests.support.libvirt_host import MODULAR, PLAYBOOK, assert_mode, owed, pids, reboot, show

full = pytest.mark.full


class Story:
    def __init__(self, lab):
        self.lab, self.vm = lab, lab.vm()
        self.inventory = lab.inventory([self.vm])
        self.variables = {}
        self.authority, self.source = certificates.Authority(), lab.folder / "our certificates"
        self.guest = self.virtlogd = None

    def run(self, *flags, **changes):
        """Changes last for the rest of the story. Every run must leave the guest and virtlogd their processes."""
        self.variables.update(changes)
        result = self.lab.playbook(PLAYBOOK, self.inventory, *flags, variables=self.variables)
        if self.guest:
            assert guests.pid(self.vm, "first") == self.guest
            assert pids(self.vm, "virtlogd") == self.virtlogd
        return result

    def start_guest(self):
        self.guest, self.virtlogd = guests.start(self.vm, "first", vnc=True), pids(self.vm, "virtlogd")
        assert self.virtlogd["virtlogd"]

    def changed(self, *flags, **changes):
        return self.run(*flags, **changes).changed[self.vm.name]

    def refused(self, **changes):
        result = self.lab.playbook(PLAYBOOK, self.inventory, variables={**self.variables, **changes}, check=False)
        assert result.returncode
        return result.stdout

    def served_certificate(self, port=16514):
        client = "-cert /etc/pki/libvirt/clientcert.pem -key /etc/pki/libvirt/private/clientkey.pem"
        return self.vm.sh(f"openssl s_client -connect {self.vm.address}:{port} {client} | openssl x509") + "\n"

    def host_uuid(self):
        return self.vm.sh(f"{VIRSH} capabilities --xpath '/capabilities/host/uuid/text()'")


@pytest.fixture(scope="module")
def story(lab):
    return Story(lab)


@pytest.fixture(scope="module")
def vm(story):
    return story.vm


@full
def test_check_mode_shows_the_whole_change_and_makes_none(story, vm):
    look = "find /etc/libvirt /etc/systemd/system /etc/default -printf '%p %T@\\n'; ls /var/lib"
    before = vm.sh(look)
    shown = story.run("--check", "--diff").stdout
    for line in ('+log_outputs = "3:journald"', "+state: started", "mask libvirtd.service", "load the nftables table"):
        assert line in shown
    assert vm.sh(look) == before


def test_auto_takes_the_modular_daemons(story, vm):
    # The daemons go idle as they always do, only sooner.
    vm.sh("; ".join(f"echo '{name.upper()}_ARGS=\"--timeout 5\"' > /etc/default/{name}" for name in MODULAR))
    assert story.changed()
    assert_mode(vm, "modular")
    assert owed(vm) == []
    vm.sh(f"runuser -u nova -- {VIRSH} list")
    assert "Permission denied" in vm.run(f"runuser -u nobody -- {VIRSH} list").stderr


def test_a_run_after_every_daemon_went_idle_changes_nothing_and_wakes_none(story, vm):
    vm.sh(f"while systemctl -q is-active {' '.join(MODULAR)}; do sleep 3; done")
    started = show(vm, "ExecMainStartTimestampMonotonic", *MODULAR)
    assert started["virtqemud"] != "0"
    assert story.changed() == 0
    assert show(vm, "ExecMainStartTimestampMonotonic", *MODULAR) == started


@full
def test_an_idle_daemon_is_not_woken_for_a_new_setting(story, vm):
    started = show(vm, "ExecMainStartTimestampMonotonic", *MODULAR)
    assert story.changed(edpm_libvirt_config={"virtqemud": {"max_workers": "33"}, "qemu": {"set_process_name": True}})
    assert show(vm, "ExecMainStartTimestampMonotonic", *MODULAR) == started
    assert owed(vm) == []
    assert "maxWorkers     : 33" in vm.sh("virt-admin -c virtqemud:///system server-threadpool-info virtqemud")


@full
def test_a_guest_lives_through_the_change_to_monolithic(story, vm):
    # From here on virtproxyd never goes idle, so that a new process id means a restart.
    vm.sh(f"cd /etc/default; rm {' '.join(MODULAR)}; echo VIRTPROXYD_ARGS= > virtproxyd")
    story.start_guest()
    host_uuid = story.host_uuid()
    assert host_uuid in vm.sh("grep ^host_uuid /etc/libvirt/virtqemud.conf")
    story.run(edpm_libvirt_daemon_mode="monolithic")
    assert_mode(vm, "monolithic")
    assert story.host_uuid() == host_uuid


@full
def test_tls_comes_on_under_the_guest_and_needs_the_password(story, vm):
    texts = story.authority.write(story.source, vm)
    shown = story.run("--diff", "-vvv", **certificates.tls_variables(story.source)).stdout
    assert story.served_certificate() == texts["tls.crt"]
    remote = f"virsh -q -c 'qemu+tls://{vm.fqdn}/system%s' list --name"
    assert vm.sh(remote % "") == "first"
    vm.sh("sed s/^password=/password=wrong/ /etc/libvirt/auth.conf > /root/wrong.conf")
    assert "authentication failed" in vm.run(remote % "?authfile=/root/wrong.conf").stderr

    shown += vm.sh("journalctl -b -o cat")
    assert certificates.PASSWORD not in shown
    assert texts["tls.key"].splitlines()[3] not in shown
    secrets = "/etc/pki/libvirt/private/* /etc/pki/qemu/*key.pem /etc/libvirt/auth.conf /etc/libvirt/passwd.db"
    readable = f"for file in {secrets}; do runuser -u %s -- test -r $file && echo $file; done; true"
    assert vm.sh(readable % "nova") == ""
    assert vm.sh(readable % "libvirt-qemu").split() == ["/etc/pki/qemu/client-key.pem", "/etc/pki/qemu/server-key.pem"]


@full
def test_a_guest_lives_through_the_change_to_modular(story, vm):
    story.run(edpm_libvirt_daemon_mode="modular")
    assert_mode(vm, "modular")


VNC_CERTIFICATE = """
import socket, ssl
plain = socket.create_connection(("127.0.0.1", 5901))
for length, answer in ((12, b"RFB 003.008\\n"), (2, b"\\x13"), (2, b"\\0\\2"), (6, (260).to_bytes(4, "big")), (1, b"")):
    plain.recv(length, socket.MSG_WAITALL)
    plain.sendall(answer)
context = ssl.create_default_context(cafile="/etc/pki/CA/cacert.pem")
context.verify_flags, context.check_hostname = 0, False
context.load_cert_chain("/etc/pki/qemu/client-cert.pem", "/etc/pki/qemu/client-key.pem")
print(ssl.DER_cert_to_PEM_cert(context.wrap_socket(plain).getpeercert(True)))
"""


@full
def test_a_renewed_certificate_reaches_the_daemon_and_the_guests_with_no_restart(story, vm):
    second = guests.start(vm, "second", vnc=True)
    vm.sh(f"systemd-run --unit client virsh -c qemu+tls://{vm.fqdn}/system event --all --loop")
    old = story.served_certificate()
    assert vm.sh("python3", input=VNC_CERTIFICATE) + "\n" == old
    before = pids(vm, "virtqemud", "virtproxyd", "client")
    assert all(before.values())

    new = story.authority.write(story.source, vm)["tls.crt"]
    assert story.changed()
    assert story.served_certificate() == new != old
    assert vm.sh("python3", input=VNC_CERTIFICATE) + "\n" == new
    assert pids(vm, *before) == before
    assert guests.pid(vm, "second") == second
    # virtproxyd 11.3 crashes if virtqemud stops while a remote client listens for events.
    vm.sh("systemctl stop client")


@full
def test_a_renewal_that_a_frozen_daemon_misses_fails_and_is_made_by_the_next_run(story, vm):
    story.served_certificate()
    frozen = pids(vm, "virtproxyd")["virtproxyd"]
    assert frozen
    new = story.authority.write(story.source, vm)["tls.crt"]
    vm.sh(f"kill -STOP {frozen}")
    try:
        assert "virtproxyd did not answer in 120 seconds" in story.refused()
    finally:
        vm.sh(f"kill -CONT {frozen}")
    assert story.changed()
    assert story.served_certificate() == new


@full
def test_a_run_killed_before_the_refresh_is_completed_and_spares_other_daemons(story, vm):
    if not story.guest:  # The test was chosen alone.
        story.run()
        story.start_guest()
    before = pids(vm, "virtqemud", "virtproxyd")
    story.variables["edpm_libvirt_log_filters_override"] = {"virtqemud": "2:qemu", "virtlogd": "2:logging"}
    command = ["ansible-playbook", PLAYBOOK, "-i", story.inventory, "-e", json.dumps(story.variables)]
    environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, start_new_session=True) as run:
        assert any("Open libvirt's sockets" in line for line in run.stdout)
        os.killpg(run.pid, signal.SIGKILL)
    filters = "virt-admin -c %s:///system daemon-log-filters"
    assert "2:qemu" in vm.sh("cat /etc/libvirt/virtqemud.conf")
    assert "qemu" not in vm.sh(filters % "virtqemud")
    assert {"virtlogd", "virtqemud"} <= set(owed(vm))
    assert "virtproxyd" not in owed(vm)

    assert story.changed() == 1
    assert "2:*qemu*" in vm.sh(filters % "virtqemud")
    assert "2:*logging*" in vm.sh(filters % "virtlogd")
    assert pids(vm, "virtproxyd")["virtproxyd"] == before["virtproxyd"]
    assert owed(vm) == []


@full
def test_an_upgraded_package_refreshes_its_daemon(story, vm):
    before = pids(vm, "virtqemud", "virtproxyd")
    vm.sh("cd /usr/sbin; for name in virtqemud virtlogd; do cp -p $name new; mv new $name; done")
    story.run()
    after = pids(vm, "virtqemud", "virtproxyd", "virtlogd")
    assert after["virtqemud"] != before["virtqemud"]
    assert after["virtproxyd"] == before["virtproxyd"]
    assert vm.sh(f"readlink /proc/{after['virtlogd']}/exe") == "/usr/sbin/virtlogd"


@full
def test_no_daemon_is_restarted_under_a_job(story, vm):
    # A dump into a pipe lasts until the pipe is drained.
    vm.sh(f"""
        mkfifo -m 666 /run/pipe
        systemd-run --unit reader sh -c 'exec sleep 3000 <> /run/pipe'
        systemd-run {VIRSH} dump --memory-only first /run/pipe
        timeout 200 sh -c 'until {VIRSH} domjobinfo first | grep Dump; do sleep 2; done'
    """)
    before = pids(vm, "virtqemud")
    for change in ({"edpm_libvirt_daemon_mode": "monolithic"}, {"edpm_libvirt_config": {"qemu": {"max_files": 4096}}}):
        assert "would abort the migration or save of first" in story.refused(edpm_libvirt_job_timeout=0, **change)
        assert pids(vm, "virtqemud") == before
    vm.sh(
        f"timeout 60 cat /run/pipe > /dev/null & until {VIRSH} domjobinfo first | grep None; do sleep 1; done; kill $!"
    )


@full
def test_a_frozen_daemon_fails_its_host_and_is_not_restarted(story, vm):
    vm.sh(f"{VIRSH} list")
    before = pids(vm, "virtqemud")
    assert before["virtqemud"]
    vm.sh(f"kill -STOP {before['virtqemud']}")
    try:
        assert "did not answer in 120 seconds" in story.refused(edpm_libvirt_config={"qemu": {"max_files": 8192}})
    finally:
        vm.sh(f"kill -CONT {before['virtqemud']}")
    assert pids(vm, "virtqemud") == before
    assert "virtqemud" in owed(vm)


@full
def test_a_host_with_both_kinds_half_enabled_is_repaired(story, vm):
    vm.sh("""
        set -e
        systemctl unmask libvirtd.service libvirtd.socket libvirtd-ro.socket libvirtd-admin.socket libvirtd-tls.socket
        systemctl enable libvirtd.service
        systemctl start libvirtd-tls.socket
        systemctl start libvirtd.service
        systemctl start virtsecretd.socket
    """)
    assert pids(vm, "libvirtd")["libvirtd"]
    story.run()
    assert_mode(vm, "modular")
    assert vm.sh(f"virsh -q -c qemu+tls://{vm.fqdn}/system domstate first") == "running"


HOST_RULES = """flush ruleset
table inet host { chain input { type filter hook input priority filter; policy drop
    iif lo accept; ct state established,related accept; tcp dport 22 accept
    %s
}; }
"""


@full
def test_the_firewall_works_beside_the_hosts_own_rules(lab, story, vm):
    peer = lab.box()
    knock = f"timeout 10 bash -c ': < /dev/tcp/{vm.address}/16514'"

    def reachable():
        """From the peer, and from the lab's gateway, where this test runs."""
        return peer.run(knock).returncode == 0, subprocess.run(knock, shell=True, check=False).returncode == 0

    assert reachable() == (True, True)
    vm.sh("cat > /etc/nftables.conf; systemctl start nftables", input=HOST_RULES % "")
    own = vm.sh("nft list table inet host")
    rule = "meta mark & 0x00200000 == 0x00200000 accept"
    assert rule in " ".join(story.run(edpm_libvirt_firewall_sources=[peer.address, "2001:db8::/32"]).stdout.split())
    assert vm.sh("nft list table inet host") == own

    vm.sh("cat > /etc/nftables.conf; systemctl reload nftables", input=HOST_RULES % rule)
    assert reachable() == (True, False)
    vm.sh("nft delete table inet host")
    assert reachable() == (True, False)


LATE_ADDRESS = "192.0.2.7"
STAND_IN_FOR_NOVA = f"""
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=true
ExecStop=sh -c 'sleep 10; {VIRSH} domstate first > /var/lib/state-when-nova-stopped'
"""


@full
@pytest.mark.parametrize("mode", ["modular", "monolithic"])
def test_a_reboot_stops_nova_then_guests_then_libvirt_and_a_late_address_works(story, vm, mode):
    vm.sh(f"ip address replace {LATE_ADDRESS}/32 dev lo")
    story.run(edpm_libvirt_daemon_mode=mode, edpm_libvirt_listen_address=LATE_ADDRESS)
    story.guest = None
    unit = "edpm_nova_compute.service"
    vm.sh(f"cat > /etc/systemd/system/{unit}; systemctl daemon-reload; systemctl start {unit}", input=STAND_IN_FOR_NOVA)
    vm.sh(f"rm -f /var/lib/state-when-nova-stopped; {VIRSH} start first; : > /var/log/libvirt/qemu/first.log")
    reboot(vm)
    assert vm.sh("cat /var/lib/state-when-nova-stopped") == "running"
    # Only a daemon that still runs writes this line, and for a killed guest the reason differs.
    assert "shutting down, reason=shutdown" in vm.sh("cat /var/log/libvirt/qemu/first.log")
    assert_mode(vm, mode)
    vm.sh(f"ip address add {LATE_ADDRESS}/32 dev lo")
    assert vm.sh(f"virsh -q -c 'qemu+tls://{LATE_ADDRESS}/system?no_verify=1' domstate first") == "shut off"
    assert vm.sh("nft list tables") == "table inet edpm_libvirt"
