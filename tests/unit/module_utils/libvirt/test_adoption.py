"""What the guests, the peers and the existing Nova would miss of a libvirt that someone else set up."""

from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._libvirt import adoption
from ansible_collections.edpm.compute.plugins.module_utils._libvirt.component import Hypervisor
from ansible_collections.edpm.compute.plugins.module_utils._system import accounts
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.libvirt import conf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.libvirt_role import TLS, render, write

GUEST = "/etc/libvirt/qemu/instance-00000001.xml"
PUPPET = "/opt/puppetlabs/puppet/cache/state"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """It has a guest, and a packaged Nova that is stopped."""
    monkeypatch.setattr(accounts, "user", lambda name: None)
    monkeypatch.setattr(accounts, "group_id", {"nova": 64060, "libvirt": 64061}.get)
    host = Host(tmp_path)
    write(host, {GUEST: "<domain/>", "/var/lib/nova/compute_id": "0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91"})
    return host


def obstacles(host, **variables):
    return list(adoption.obstacles(host, render(**variables)))


def the_obstacle(host, **variables):
    (only,) = obstacles(host, **variables)
    return only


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
    write(host, {f"/etc/libvirt/{file}.conf": line})
    assert advice in the_obstacle(host)
    host.records.write("manifests/libvirt", {"/etc/libvirt/qemu.conf": {}})
    assert obstacles(host) == []


def test_guests_that_libvirt_started_at_boot_are_not_left_off_in_silence(host):
    write(host, {"/etc/default/libvirt-guests": '#ON_SHUTDOWN=suspend\nON_BOOT="start"\n'})
    assert "has ON_BOOT=start" in the_obstacle(host)
    assert obstacles(host, adoption_accept=["libvirt-guests"]) == []


def test_nor_are_those_that_upstreams_defaults_started(host):
    script = 'ON_BOOT="start"\nON_SHUTDOWN="suspend"\nshutdown() {\n    ON_SHUTDOWN="shutdown"\n}\n'
    write(host, {"/usr/libexec/libvirt-guests.sh": script})
    assert obstacles(host) == []
    link = host.path("/etc/systemd/system/multi-user.target.wants/libvirt-guests.service")
    link.parent.mkdir(parents=True)
    link.symlink_to("/usr/lib/systemd/system/libvirt-guests.service")
    assert "libvirt-guests.sh has ON_BOOT=start" in the_obstacle(host)
    write(host, {"/etc/sysconfig/libvirt-guests": "ON_BOOT=ignore\n"})
    assert "libvirt-guests.sh has ON_SHUTDOWN=suspend" in the_obstacle(host)
    write(host, {"/etc/sysconfig/libvirt-guests": "ON_BOOT=ignore\n ON_SHUTDOWN=shutdown\n"})
    assert obstacles(host) == []


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text(st.sampled_from('a #[],="\\')), max_size=3) | st.integers() | st.text(st.sampled_from("a '#]")))
def test_libvirts_files_are_read_as_they_are_written(value):
    assert adoption.parse(conf.render({"a": value, "b": 1})) == {"a": value, "b": 1}


def test_a_host_that_was_emptied_first_is_checked_too(host):
    host.path(GUEST).unlink()
    write(host, {"/etc/libvirt/qemu.conf": 'lock_manager = "lockd"'})
    assert "sets lock_manager" in the_obstacle(host)


@pytest.mark.parametrize("text", ["", 'auth_tcp = "sasl"'])
def test_a_listener_does_not_lose_its_login(host, text):
    write(host, {"/etc/libvirt/libvirtd.conf": text})
    (wants := host.path("/etc/systemd/system/sockets.target.wants")).mkdir(parents=True)
    (wants / "libvirtd-tcp.socket").symlink_to("/usr/lib/systemd/system/libvirtd-tcp.socket")
    assert "{libvirtd: {auth_tcp: sasl}}" in the_obstacle(host, insecure_tcp=True)
    assert obstacles(host, insecure_tcp=True, config={"libvirtd": {"auth_tcp": "sasl"}}) == []
    assert obstacles(host, adoption_accept=["tcp"]) == []


def test_a_local_unit_is_in_the_way_of_masking_its_daemon(host):
    write(host, {"/etc/systemd/system/libvirtd-tcp.socket": "[Socket]\n"})
    assert "in the way of masking libvirtd" in the_obstacle(host)
    assert obstacles(host, daemon_mode="monolithic") == []


def test_consoles_do_not_turn_to_tls_unasked(host):
    assert "{qemu: {vnc_tls: 0}}" in the_obstacle(host, **TLS)
    assert obstacles(host, **TLS, config={"qemu": {"vnc_tls": 0}}) == []
    write(host, {"/etc/libvirt/qemu.conf": "vnc_tls = 1"})
    assert obstacles(host, **TLS) == []


def test_the_existing_nova_is_not_shut_out_of_libvirt(host, monkeypatch):
    monkeypatch.setattr(accounts, "user", lambda name: SimpleNamespace(pw_name="no-such-user", pw_gid=64060))
    assert "usermod --append --groups libvirt nova" in the_obstacle(host)
    assert obstacles(host, config={"libvirtd": {"unix_sock_group": "nova"}}) == []


def test_puppet_must_be_disabled(host):
    write(host, {f"{PUPPET}/classes.txt": "settings\nnova::compute::libvirt\n"})
    assert "puppet agent --disable" in the_obstacle(host)
    write(host, {f"{PUPPET}/agent_disabled.lock": ""})
    assert obstacles(host) == []


@pytest.mark.parametrize(
    ("variables", "message"),
    [(TLS, "cannot read .*tls.crt on the host"), ({"config": {"libvirtd": {"unix_sock_group": "a"}}}, "no such group")],
)
def test_what_the_files_need_of_the_host_is_checked_before_any_role_changes_it(host, variables, message):
    with pytest.raises(OperatorError, match=message):
        Hypervisor(host, render(**variables)).obstacles()
