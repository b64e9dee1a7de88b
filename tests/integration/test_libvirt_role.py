"""edpm_libvirt against the real daemons, under a running guest."""

import contextlib
import copy
import json
import os
import signal
import subprocess

import pytest

from tests.support import certificates, guests
from tests.support.guests import VIRSH
from tests.support.libvirt_host import MODULAR, PLAYBOOK, assert_mode, pending, pids, reboot, show

pytestmark = pytest.mark.full


class Site:
    """A machine and its variables."""

    def __init__(self, lab, vm):
        self.lab, self.vm, self.inventory = lab, vm, lab.inventory([vm])
        self.authority, self.variables = certificates.Authority(), {}
        self.guest = self.virtlogd = None

    def run(self, *flags, **changes):
        """Changes last for the rest of the test. Every run must leave the guest and virtlogd their processes."""
        self.variables = {**self.variables, **changes}
        result = self.lab.playbook(PLAYBOOK, self.inventory, *flags, variables=self.variables)
        if self.guest:
            assert guests.pid(self.vm, "first") == self.guest
            assert pids(self.vm, "virtlogd") == self.virtlogd
        return result

    def changed(self, *flags, **changes):
        return self.run(*flags, **changes).changed[self.vm.name]

    def refused(self, **changes):
        result = self.lab.playbook(PLAYBOOK, self.inventory, variables={**self.variables, **changes}, check=False)
        assert result.returncode
        return result.stdout

    def start_guest(self):
        self.guest, self.virtlogd = guests.start(self.vm, "first", vnc=True), pids(self.vm, "virtlogd")
        assert self.virtlogd["virtlogd"]

    def renew(self, source):
        self.variables = {**self.variables, **certificates.tls_variables(source)}
        return self.authority.write(source, self.vm)

    def served_certificate(self):
        client = "-cert /etc/pki/libvirt/clientcert.pem -key /etc/pki/libvirt/private/clientkey.pem"
        return self.vm.sh(f"openssl s_client -connect {self.vm.address}:16514 {client} | openssl x509") + "\n"

    def host_uuid(self):
        return self.vm.sh(f"{VIRSH} capabilities --xpath '/capabilities/host/uuid/text()'")


@pytest.fixture(scope="module")
def untouched(lab):
    return lab.vm().snapshot()


@pytest.fixture(scope="module")
def deployed(lab, untouched, tmp_path_factory):
    """The modular daemons with TLS. virtproxyd never goes idle, so that a new process id means a restart."""
    site = Site(lab, untouched())
    site.vm.sh("echo VIRTPROXYD_ARGS= > /etc/default/virtproxyd")
    site.renew(tmp_path_factory.mktemp("our certificates"))
    site.run()
    site.start_guest()
    return site, site.vm.snapshot()


@pytest.fixture
def site(deployed):
    site, restore = deployed
    restore()
    return copy.copy(site)


@pytest.fixture
def vm(site):
    return site.vm


def test_from_check_mode_through_idle_daemons_to_tls_and_both_modes_under_a_guest(lab, untouched, tmp_path):
    site = Site(lab, vm := untouched())
    look = "find /etc/libvirt /etc/systemd/system /etc/default -printf '%p %T@\\n'; ls /var/lib"
    before = vm.sh(look)
    shown = site.run("--check", "--diff").stdout
    for line in ('+log_outputs = "3:journald"', "+state: started", "mask libvirtd.service", "load the nftables table"):
        assert line in shown
    assert vm.sh(look) == before

    # The daemons go idle as they always do, only sooner.
    vm.sh("; ".join(f"echo '{name.upper()}_ARGS=\"--timeout 5\"' > /etc/default/{name}" for name in MODULAR))
    assert site.changed()
    assert_mode(vm, "modular")
    vm.sh(f"runuser -u nova -- {VIRSH} list")
    assert "Permission denied" in vm.run(f"runuser -u nobody -- {VIRSH} list").stderr

    # Neither a rerun nor a new setting wakes an idle daemon.
    vm.sh(f"while systemctl -q is-active {' '.join(MODULAR)}; do sleep 3; done")
    started = show(vm, "ExecMainStartTimestampMonotonic", *MODULAR)
    assert started["virtqemud"] != "0"
    assert site.changed() == 0
    assert site.changed(edpm_libvirt_config={"virtqemud": {"max_workers": "33"}})
    assert show(vm, "ExecMainStartTimestampMonotonic", *MODULAR) == started
    assert pending(vm) == []
    assert "maxWorkers     : 33" in vm.sh("virt-admin -c virtqemud:///system server-threadpool-info virtqemud")

    site.start_guest()
    host_uuid = site.host_uuid()
    assert host_uuid in vm.sh("grep ^host_uuid /etc/libvirt/virtqemud.conf")
    texts = site.renew(tmp_path)
    shown = site.run("--diff", "-vvv", edpm_libvirt_daemon_mode="monolithic").stdout + vm.sh("journalctl -b -o cat")
    assert_mode(vm, "monolithic")
    assert (site.host_uuid(), site.served_certificate()) == (host_uuid, texts["tls.crt"])
    assert certificates.PASSWORD not in shown
    assert texts["tls.key"].splitlines()[3] not in shown

    site.run(edpm_libvirt_daemon_mode="modular")
    assert_mode(vm, "modular")


def test_tls_needs_the_password_and_only_qemu_can_read_a_key(vm):
    remote = f"virsh -q -c 'qemu+tls://{vm.fqdn}/system%s' list --name"
    assert vm.sh(remote % "") == "first"
    vm.sh("sed s/^password=/password=wrong/ /etc/libvirt/auth.conf > /root/wrong.conf")
    assert "authentication failed" in vm.run(remote % "?authfile=/root/wrong.conf").stderr

    secrets = "/etc/pki/libvirt/private/* /etc/pki/qemu/*key.pem /etc/libvirt/auth.conf /etc/libvirt/passwd.db"
    readable = f"for file in {secrets}; do runuser -u %s -- test -r $file && echo $file; done; true"
    assert vm.sh(readable % "nova") == ""
    assert vm.sh(readable % "libvirt-qemu").split() == ["/etc/pki/qemu/client-key.pem", "/etc/pki/qemu/server-key.pem"]


VNC_CERTIFICATE = """
import socket, ssl
plain = socket.create_connection(("127.0.0.1", 5900))
for length, answer in ((12, b"RFB 003.008\\n"), (2, b"\\x13"), (2, b"\\0\\2"), (6, (260).to_bytes(4, "big")), (1, b"")):
    plain.recv(length, socket.MSG_WAITALL)
    plain.sendall(answer)
context = ssl.create_default_context(cafile="/etc/pki/CA/cacert.pem")
context.verify_flags, context.check_hostname = 0, False
context.load_cert_chain("/etc/pki/qemu/client-cert.pem", "/etc/pki/qemu/client-key.pem")
print(ssl.DER_cert_to_PEM_cert(context.wrap_socket(plain).getpeercert(True)))
"""


# A call that hangs is given up after 15 seconds in place of 120.
SHORT_TIMEOUT = """
import os
if os.path.exists("/run/short-timeout"):
    from concurrent import futures
    futures.wait = lambda calls, _seconds, wait=futures.wait: wait(calls, 15)
"""


@contextlib.contextmanager
def frozen(vm, daemon):
    pid = pids(vm, daemon)[daemon]
    assert pid
    vm.add_to_python("short_timeout", SHORT_TIMEOUT)
    vm.sh(f"touch /run/short-timeout; kill -STOP {pid}")
    yield
    vm.sh(f"rm /run/short-timeout; kill -CONT {pid}")


def test_a_renewed_certificate_reaches_the_daemon_and_the_guest_with_no_restart(site, vm, tmp_path):
    vm.sh(f"systemd-run --unit client virsh -c qemu+tls://{vm.fqdn}/system event --all --loop")
    old = site.served_certificate()
    assert vm.sh("python3", input=VNC_CERTIFICATE) + "\n" == old
    before = pids(vm, "virtqemud", "virtproxyd", "client")
    assert all(before.values())

    new = site.renew(tmp_path)["tls.crt"]
    with frozen(vm, "virtproxyd"):
        assert "virtproxyd did not answer in 120 seconds" in site.refused()
    assert site.changed()
    assert site.served_certificate() == new != old
    assert vm.sh("python3", input=VNC_CERTIFICATE) + "\n" == new
    assert pids(vm, *before) == before


def test_a_run_killed_before_the_refresh_is_completed_and_spares_other_daemons(site, vm):
    before = pids(vm, "virtproxyd")
    changes = {"edpm_libvirt_log_filters_override": {"virtqemud": "2:qemu", "virtlogd": "2:logging"}}
    command = ["ansible-playbook", PLAYBOOK, "-i", site.inventory, "-e", json.dumps({**site.variables, **changes})]
    environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, start_new_session=True) as run:
        assert any("Open libvirt's sockets" in line for line in run.stdout)
        os.killpg(run.pid, signal.SIGKILL)
    filters = "virt-admin -c %s:///system daemon-log-filters"
    assert "2:qemu" in vm.sh("cat /etc/libvirt/virtqemud.conf")
    assert "qemu" not in vm.sh(filters % "virtqemud")
    assert pending(vm) == ["libvirtd", "virtlogd", "virtqemud"]

    assert site.changed(**changes) == 1
    assert "2:*qemu*" in vm.sh(filters % "virtqemud")
    assert "2:*logging*" in vm.sh(filters % "virtlogd")
    assert pids(vm, "virtproxyd") == before
    assert pending(vm) == []


def test_an_upgraded_daemon_is_restarted_but_not_under_a_job_or_while_it_is_frozen(site, vm):
    # A dump into a pipe lasts until the pipe is drained.
    vm.sh(f"""
        mkfifo -m 666 /run/pipe
        systemd-run --unit reader sh -c 'exec sleep 3000 <> /run/pipe'
        systemd-run {VIRSH} dump --memory-only first /run/pipe
        timeout 200 sh -c 'until {VIRSH} domjobinfo first | grep Dump; do sleep 2; done'
        cd /usr/sbin; for name in virtqemud virtlogd; do cp -p $name new; mv new $name; done
    """)
    before = pids(vm, "virtqemud", "virtproxyd")
    for mode in ("modular", "monolithic"):
        shown = site.refused(edpm_libvirt_job_timeout=0, edpm_libvirt_daemon_mode=mode)
        assert "would abort the migration or save of first" in shown
    vm.sh(
        f"timeout 60 cat /run/pipe > /dev/null & until {VIRSH} domjobinfo first | grep None; do sleep 1; done; kill $!"
    )
    with frozen(vm, "virtqemud"):
        assert "did not answer in 120 seconds" in site.refused()
    assert pids(vm, *before) == before

    site.run()
    after = pids(vm, "virtqemud", "virtproxyd", "virtlogd")
    assert after["virtqemud"] != before["virtqemud"]
    assert after["virtproxyd"] == before["virtproxyd"]
    assert vm.sh(f"readlink /proc/{after['virtlogd']}/exe") == "/usr/sbin/virtlogd"


def test_a_host_with_both_kinds_half_enabled_is_repaired(site, vm):
    vm.sh("""
        set -e
        systemctl unmask libvirtd.service libvirtd.socket libvirtd-ro.socket libvirtd-admin.socket libvirtd-tls.socket
        systemctl enable libvirtd.service
        systemctl start libvirtd-tls.socket
        systemctl start libvirtd.service
        systemctl start virtsecretd.socket
    """)
    assert pids(vm, "libvirtd")["libvirtd"]
    site.run()
    assert_mode(vm, "modular")
    assert vm.sh(f"virsh -q -c qemu+tls://{vm.fqdn}/system domstate first") == "running"


HOST_RULES = """flush ruleset
table inet host { chain input { type filter hook input priority filter; policy drop
    iif lo accept; ct state established,related accept; tcp dport 22 accept
    %s
}; }
"""


def test_the_firewall_works_beside_the_hosts_own_rules(lab, site, vm):
    peer = lab.box()
    knock = f"timeout 10 bash -c ': < /dev/tcp/{vm.address}/16514'"

    def reachable():
        """From the peer, and from the lab's gateway, where this test runs."""
        return peer.run(knock).returncode == 0, subprocess.run(knock, shell=True, check=False).returncode == 0

    assert reachable() == (True, True)
    vm.sh("cat > /etc/nftables.conf; systemctl start nftables", input=HOST_RULES % "")
    own = vm.sh("nft list table inet host")
    rule = "meta mark & 0x00200000 == 0x00200000 accept"
    assert rule in " ".join(site.run(edpm_libvirt_firewall_sources=[peer.address, "2001:db8::/32"]).stdout.split())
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


@pytest.mark.parametrize("mode", ["modular", "monolithic"])
def test_a_reboot_stops_nova_then_guests_then_libvirt_and_a_late_address_works(site, vm, mode):
    vm.sh(f"ip address replace {LATE_ADDRESS}/32 dev lo")
    site.run(edpm_libvirt_daemon_mode=mode, edpm_libvirt_listen_address=LATE_ADDRESS)
    site.guest = None
    unit = "edpm_nova_compute.service"
    vm.sh(f"cat > /etc/systemd/system/{unit}; systemctl daemon-reload; systemctl start {unit}", input=STAND_IN_FOR_NOVA)
    vm.sh("rm -f /var/lib/state-when-nova-stopped; : > /var/log/libvirt/qemu/first.log")
    reboot(vm)
    assert vm.sh("cat /var/lib/state-when-nova-stopped") == "running"
    # Only a daemon that still runs writes this line, and for a killed guest the reason differs.
    assert "shutting down, reason=shutdown" in vm.sh("cat /var/log/libvirt/qemu/first.log")
    assert_mode(vm, mode)
    vm.sh(f"ip address add {LATE_ADDRESS}/32 dev lo")
    assert vm.sh(f"virsh -q -c 'qemu+tls://{LATE_ADDRESS}/system?no_verify=1' domstate first") == "shut off"
    assert vm.sh("nft list tables") == "table inet edpm_libvirt"
