"""The host's side of reboot and scale_in, on a directory that stands for the host."""

import contextlib
import json
import os
import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.change import Change
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._maintenance import reboot, retire, state
from ansible_collections.edpm.compute.plugins.module_utils._run import components
from ansible_collections.edpm.compute.plugins.module_utils._system.kernels import newest_after

BOOT_ID = "/proc/sys/kernel/random/boot_id"
RECORDS = "/var/lib/edpm-compute"
NOVA = "/var/lib/nova"


class Machine(Host):
    """says is the status and output of needs-restarting, its only program."""

    says = None

    def which(self, program):
        return self.says and program

    def run(self, *command, **_):
        return subprocess.CompletedProcess(command, *self.says)

    def put(self, name, text=""):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)
        return name


@pytest.fixture
def host(tmp_path, monkeypatch):
    def connect():
        raise OperatorError("libvirt did not answer.")

    monkeypatch.setattr(state, "connect", connect)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release="6.12.9+deb13-amd64"))
    machine = Machine(tmp_path)
    machine.put(BOOT_ID, "first")
    return machine


def reasons(host):
    return reboot.need(host, NOVA).reasons


@pytest.mark.parametrize(
    ("running", "installed", "expected"),
    [
        ("6.12.9+deb13-amd64", ["6.12.10+deb13-amd64", "6.12.100+deb13-amd64"], "6.12.100+deb13-amd64"),
        ("6.12.9+deb13-amd64", ["6.12.9+deb13+1-amd64"], "6.12.9+deb13+1-amd64"),
        ("6.12.9+deb13-amd64", ["6.12.9+deb13-amd64", "6.12.8+deb13-amd64", "6.13.1+deb13-rt-amd64"], None),
        ("6.1.0-9-amd64", ["6.1.0-28-amd64", "6.1.0-30-amd64.old"], "6.1.0-28-amd64"),
        ("6.1.0-28-amd64", ["6.12.9+bpo-amd64"], "6.12.9+bpo-amd64"),
        ("6.8.0-99-generic", ["6.8.0-100-generic", "6.11.0-1-lowlatency"], "6.8.0-100-generic"),
        ("5.14.0-427.el9.x86_64", ["5.14.0-427.13.1.el9_4.x86_64"], "5.14.0-427.13.1.el9_4.x86_64"),
        ("5.14.0-427.13.1.el9_4.x86_64", ["0-rescue-8f3a", "5.14.0-503.el9.x86_64+debug"], None),
        ("custom", ["6.1.0-28-amd64"], None),
    ],
)
def test_only_a_newer_kernel_of_the_same_flavour_counts(running, installed, expected):
    assert newest_after(running, installed) == expected


def test_each_reason_is_found_and_none_outlives_the_reboot(host):
    assert reasons(host) == []
    host.records.mark_pending("reboot")
    host.records.write("host-reboot", {"boot": "first"})
    marker = host.put("/run/reboot-required")
    host.put("/boot/vmlinuz-6.12.10+deb13-amd64")
    assert len(reasons(host)) == 3

    state.store(host, "reboot", state.Job("first"))
    with pytest.raises(OperatorError, match="has not rebooted"):
        reboot.booted(host)
    host.put(BOOT_ID, "second")
    host.path(marker).unlink()
    reboot.booted(host)
    assert "did not bring the kernel 6.12.10" in host.warnings[0]
    assert (reasons(host), host.records.pending()) == ([], set())
    host.put("/boot/vmlinuz-6.12.11+deb13-amd64")
    assert len(reasons(host)) == 1


def test_a_reboot_by_hand_counts_as_the_one_that_we_asked_for(host):
    host.records.mark_pending("reboot")
    host.records.write("host-reboot", {"boot": "earlier"})
    assert reasons(host) == []


def test_a_failure_of_dnf_is_no_reason(host):
    host.says = (1, "", "Error: no such repository")
    assert reasons(host) == []
    host.says = (1, "Reboot is required to fully utilize these updates.", "")
    assert reasons(host) != []


@pytest.mark.parametrize(
    ("playbook", "record"),
    [
        ("reboot", {"boot_id": "earlier", "enable": False, "stopped": ["i"]}),
        ("scale_in", {"moved_cold": ["i"], "nodes": {"id": "compute-1"}}),
        ("reboot", {}),
    ],
)
def test_a_job_in_format_1_is_read_and_stored_as_it_was(host, playbook, record):
    host.put(f"{RECORDS}/{playbook}/job.json", json.dumps({"format": 1, "record": record}))
    found = state.gather(host, playbook, NOVA)
    assert found.has_rebooted == ("boot_id" in record)
    host.records.remove(f"{playbook}/job")
    state.store(host, playbook, found.job)
    assert host.records.read(f"{playbook}/job") == record


def test_a_wipe_removes_our_credentials_and_names_those_of_others(host):
    ours = {host.put("/etc/nova/nova-edpm.conf", "password = x"): True, host.put("/etc/systemd/50-edpm.conf"): False}
    host.records.write("manifests/nova", {name: {"secret": secret} for name, secret in ours.items()})
    keys = host.put(f"{NOVA}/.ssh/authorized_keys")
    host.records.write("manifests/nova_ssh", {keys: {"secret": False}})
    host.records.write("nova/identity", {"host": "a"})
    host.records.write("scale_in/job", {"nodes": {"id": "a"}})
    gone = [
        *("/etc/nova/nova-edpm.conf", keys, f"{RECORDS}/nova/identity.json", f"{RECORDS}/scale_in/job.json"),
        host.put(f"{NOVA}/compute_id"),
        host.put("/etc/nova/.nova-edpm.conf.edpm-staged"),
        host.put(f"{RECORDS}/backups/etc/old.conf", "transport_url = rabbit://nova:x@mq.example.com/"),
    ]
    kept = [
        "/etc/systemd/50-edpm.conf",
        admin := host.put("/etc/ceph/ceph.client.admin.keyring", "\tkey = AQ"),
        host.put(f"{RECORDS}/backups/etc/plain.conf", "#password = x"),
        host.put("/etc/nova/nova.conf", "password="),
    ]

    def wipe(machine):
        return {change.summary for change in retire.wipe(machine, ["edpm_nova"], NOVA) if change.changed}

    foreseen = wipe(host.read_only())
    assert all(host.path(name).exists() for name in gone)
    assert wipe(host) == foreseen
    assert [name for name in (*gone, *kept) if host.path(name).exists()] == kept
    assert host.warnings == [f"The collection did not write these, and left them: {admin}."]
    assert wipe(host) == set()


def test_every_role_is_retired_the_last_first_and_before_its_keys_go(host, monkeypatch):
    key, seen = host.put("/etc/new/key"), []
    host.records.write("manifests/new", {key: {"secret": True}})

    def class_of(role):
        return SimpleNamespace(retire=lambda _: [Change(role, lambda: seen.append((role, host.path(key).exists())))])

    monkeypatch.setattr(components, "class_of", class_of)
    retire.wipe(host, ["first", "second"], NOVA)
    assert (seen, host.path(key).exists()) == ([("second", True), ("first", True)], False)


@pytest.mark.parametrize(
    ("guest", "refused"),
    [
        ("run/libvirt/qemu/running.xml", {"reboot", "scale_in"}),
        ("etc/libvirt/qemu/stopped.xml", {"scale_in"}),
        ("etc/libvirt/qemu/networks/default.xml", set()),
    ],
)
@pytest.mark.parametrize("playbook", ["reboot", "scale_in"])
def test_a_silent_libvirt_stops_the_job_that_could_lose_a_guest(host, playbook, guest, refused):
    host.put(guest)
    if playbook in refused:
        with pytest.raises(OperatorError, match="cannot be listed"):
            state.gather(host, playbook, NOVA)
    else:
        assert state.gather(host, playbook, NOVA).guests == {}


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ("<tpm model='tpm-tis'><backend type='emulator' version='2.0'/></tpm>", {"tpm": True}),
        ("<disk><source><encryption format='luks'/></source></disk>", {"encrypted": True}),
        ("<disk><source/></disk>", {}),
    ],
)
def test_a_guests_definition_tells_whether_it_needs_its_owners_key(host, monkeypatch, device, expected):
    xml = f"<domain><devices>{device}</devices></domain>"
    domain = SimpleNamespace(UUIDString=lambda: "id", name=lambda: "web", ID=lambda: 1, XMLDesc=lambda: xml)
    libvirt = SimpleNamespace(listAllDomains=lambda: [domain])
    monkeypatch.setattr(state, "connect", lambda: contextlib.nullcontext(libvirt))
    monkeypatch.setattr(state, "ignoring", lambda _: contextlib.nullcontext())
    assert state.gather(host, "reboot", NOVA).guests == {"id": state.Guest("web", True, **expected)}
