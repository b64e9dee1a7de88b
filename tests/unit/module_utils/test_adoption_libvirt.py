"""What the guests, the peers and the former Nova would miss of a libvirt that someone else set up."""

from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._host import kernel as _host_kernel
from ansible_collections.edpm.compute.plugins.module_utils._libvirt import adoption as _libvirt_former
from ansible_collections.edpm.compute.plugins.module_utils._nova import account as _nova_account
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.libvirt import conf as _libvirt_conf
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.libvirt import resolver as edpm_libvirt
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import layouts
from tests.support.layouts import assert_says, obstacles


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(_host_kernel, "ROOT", tmp_path / "root")
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "records")
    return layouts.Layout(tmp_path / "root")


@pytest.mark.parametrize(
    ("file", "line", "advice"),
    [
        ("qemu", 'user = "nova"\nuser = "other"', '{qemu: {user: "nova"}}'),
        ("qemu", "dynamic_ownership = 0", "{qemu: {dynamic_ownership: 0}}"),
        ("qemu", "cgroup_device_acl = [\r\n '/dev/a', # 'no' ]\r\n\"/dev/#b\",\r\n]", '["/dev/a", "/dev/#b"]'),
        ("qemu", 'vnc_password = "hunter2"', "{vnc_password: ...}"),
        ("libvirtd", 'tls_allowed_dn_list = ["CN=peer"]', '{libvirtd: {tls_allowed_dn_list: ["CN=peer"]}}'),
    ],
)
def test_a_libvirt_setting_that_would_be_lost_stops_the_run(host, file, line, advice):
    host.by_hand()
    host.write({f"/etc/libvirt/{file}.conf": line})
    assert_says(obstacles(roles=[edpm_libvirt]), advice)


def test_guests_that_libvirt_started_at_boot_are_not_left_off_in_silence(host):
    host.by_hand()
    host.write({"/etc/default/libvirt-guests": '#ON_SHUTDOWN=suspend\nON_BOOT="start"\n'})
    assert_says(obstacles(roles=[edpm_libvirt]), 'has ON_BOOT="start"')
    assert obstacles({"edpm_libvirt_adoption_accept": ["libvirt-guests"]}, [edpm_libvirt]) == []


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text(st.sampled_from('a #[],="\\')), max_size=3) | st.integers() | st.text(st.sampled_from("a '#]")))
def test_libvirts_files_are_read_as_they_are_written(value):
    assert _libvirt_former.parse(_libvirt_conf.render({"a": value, "b": 1})) == {"a": value, "b": 1}


def test_a_host_that_was_emptied_first_is_checked_too(host):
    host.by_hand()
    host.at("/etc/libvirt/qemu/instance-00000001.xml").unlink()
    host.write({"/etc/libvirt/qemu.conf": 'lock_manager = "lockd"'})
    assert_says(obstacles(roles=[edpm_libvirt]), "sets lock_manager")


@pytest.mark.parametrize("conf", ["", 'auth_tcp = "sasl"'])
def test_a_listener_does_not_lose_its_login(host, conf):
    host.by_hand()
    host.write({"/etc/libvirt/libvirtd.conf": conf})
    host.enable("libvirtd-tcp.socket")
    kept = {"edpm_libvirt_insecure_tcp": True}
    assert_says(obstacles(kept, [edpm_libvirt]), "{libvirtd: {auth_tcp: sasl}}")
    assert obstacles({**kept, "edpm_libvirt_config": {"libvirtd": {"auth_tcp": "sasl"}}}, [edpm_libvirt]) == []
    assert obstacles({"edpm_libvirt_adoption_accept": ["tcp"]}, [edpm_libvirt]) == []


def test_consoles_do_not_turn_to_tls_unasked(host):
    host.by_hand()
    tls = {"edpm_tls_certs_enabled": True, "edpm_libvirt_password": "p"}
    assert_says(obstacles(tls, [edpm_libvirt]), "{qemu: {vnc_tls: 0}}")
    assert obstacles({**tls, "edpm_libvirt_config": {"qemu": {"vnc_tls": 0}}}, [edpm_libvirt]) == []
    host.write({"/etc/libvirt/qemu.conf": "vnc_tls = 1"})
    assert obstacles(tls, [edpm_libvirt]) == []


def test_the_former_nova_is_not_shut_out_of_libvirt(host, monkeypatch):
    monkeypatch.setattr(_nova_account, "on_host", lambda: SimpleNamespace(pw_name="nova", pw_gid=64060))
    monkeypatch.setattr(_nova_account, "group_id", {"nova": 64060, "libvirt": 64061}.get)
    host.by_hand()
    assert_says(obstacles(roles=[edpm_libvirt]), "usermod --append --groups libvirt nova")
    assert obstacles({"edpm_libvirt_config": {"libvirtd": {"unix_sock_group": "nova"}}}, [edpm_libvirt]) == []
