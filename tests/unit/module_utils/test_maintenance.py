"""The host's side of reboot and scale_in, on a folder that stands for the host."""

import os
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils import _retire
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._host import kernel as _host_kernel
from ansible_collections.edpm.compute.plugins.module_utils._maintenance import jobs as _maintenance
from ansible_collections.edpm.compute.plugins.module_utils._maintenance.reboot import newest_after, reasons
from ansible_collections.edpm.compute.plugins.module_utils._system import systemd as _systemd

BOOT_ID = "proc/sys/kernel/random/boot_id"


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.setattr(_host_kernel, "ROOT", tmp_path)
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "state")
    monkeypatch.setattr(_retire, "BESIDE_CONFIG", tmp_path / "etc/nova/compute_id")
    monkeypatch.setattr(_systemd, "is_running", lambda: False)
    monkeypatch.setattr(_maintenance, "_nova_starts", lambda _: True)
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(release="6.12.9+deb13-amd64"))

    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    write(BOOT_ID, "first")
    return write


def module(step="", check_mode=False, says=None):
    return SimpleNamespace(
        params={"job": "reboot", "step": step, "record": {}},
        check_mode=check_mode,
        get_bin_path=lambda _: says and "needs-restarting",
        run_command=lambda *_, **__: says,
    )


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


def test_each_reason_is_found_and_none_outlives_the_reboot(put):
    assert reasons(module()) == []
    _state.owe(["reboot"])
    _state.write_record("host-reboot", {"boot": "first"})
    marker = put("run/reboot-required")
    put("boot/vmlinuz-6.12.10+deb13-amd64")
    assert len(reasons(module())) == 3

    _state.write_record("reboot/job", {"boot_id": "first"})
    with pytest.raises(OperatorError, match="has not rebooted"):
        _maintenance.run(module("booted"))
    put(BOOT_ID, "second")
    marker.unlink()
    assert "did not bring the kernel 6.12.10" in _maintenance.run(module("booted"))["notes"][0]
    assert (reasons(module()), _state.owed()) == ([], set())
    put("boot/vmlinuz-6.12.11+deb13-amd64")
    assert len(reasons(module())) == 1


def test_a_reboot_by_hand_pays_our_own_note(put):
    _state.owe(["reboot"])
    _state.write_record("host-reboot", {"boot": "earlier"})
    assert reasons(module()) == []


def test_a_failure_of_dnf_is_no_reason(put):
    assert reasons(module(says=(1, "", "Error: no such repository"))) == []
    assert reasons(module(says=(1, "Reboot is required to fully utilize these updates.", ""))) != []


def test_a_wipe_removes_our_credentials_and_names_those_of_others(put):
    ours = {put("etc/nova/nova-edpm.conf", "password = x"): True, put("nova/.ssh/authorized_keys"): False}
    drop_in, admin = put("etc/systemd/50-edpm-nova.conf"), put("etc/ceph/ceph.client.admin.keyring", "\tkey = AQ")
    _state.write_record("manifests/nova", {str(path): {"secret": ours.get(path)} for path in (*ours, drop_in)})
    _state.write_record("nova/release", {"release": {"files": "password = x"}})
    identity = put("nova/compute_id")
    gone = [*ours, identity, _state.STATE_DIR / "nova/release.json", put("etc/nova/.nova-edpm.conf.edpm-staged")]
    gone += [put("state/backups/etc/old.conf", "transport_url = rabbit://nova:x@mq.example.com/")]
    kept = [
        drop_in,
        admin,
        put("state/backups/etc/plain.conf", "#password = x"),
        put("etc/nova/nova.conf", "password="),
    ]

    foreseen = _retire.wipe(module(check_mode=True), identity)
    assert all(path.exists() for path in gone)
    result = _retire.wipe(module(), identity)
    assert [path for path in (*gone, *kept) if path.exists()] == kept
    assert len(result["done"]) == len(foreseen["done"]) == 4
    assert result["notes"] == [f"The collection did not write these, and left them: {admin}."]
    assert _retire.wipe(module(), identity)["done"] == []


@pytest.mark.parametrize(
    ("guest", "refused"),
    [
        ("run/libvirt/qemu/running.xml", {"reboot", "scale_in"}),
        ("etc/libvirt/qemu/stopped.xml", {"scale_in"}),
        ("etc/libvirt/qemu/networks/default.xml", set()),
    ],
)
@pytest.mark.parametrize("job", ["reboot", "scale_in"])
def test_a_silent_libvirt_stops_the_job_that_could_lose_a_guest(put, monkeypatch, tmp_path, job, guest, refused):
    def connect():
        raise OperatorError("libvirt did not answer.")

    monkeypatch.setattr(_maintenance, "connect", connect)
    put(guest)
    looking = module("look")
    looking.params |= {"job": job, "state_path": str(tmp_path / "nova")}
    if job in refused:
        with pytest.raises(OperatorError, match="cannot be listed"):
            _maintenance.run(looking)
    else:
        assert _maintenance.run(looking)["found"]["domains"] == []
