from dataclasses import replace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.libvirt import conf, resolver
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import certificates
from tests.support.libvirt_role import HOST, MODULAR, STOCK, TLS, inputs, render, survey, task


def lines(wanted, name):
    return next(file.content for file in wanted.files if file.path.endswith(name)).splitlines()


def socket(wanted, name):
    return next(unit for unit in wanted.sockets if unit.name == name)


@pytest.mark.parametrize(
    ("daemons", "mode", "hypervisor"),
    [
        (MODULAR, "auto", "virtqemud"),
        (STOCK, "auto", "libvirtd"),
        ((*STOCK, "virtqemud"), "auto", "libvirtd"),
        (MODULAR, "monolithic", "libvirtd"),
    ],
)
def test_mode(daemons, mode, hypervisor):
    assert render(survey(daemons), daemon_mode=mode).layout.hypervisor == hypervisor


@pytest.mark.parametrize(
    ("family", "distribution", "hypervisor", "package", "guests_file"),
    [
        ("Debian", "debian", "libvirtd", "qemu-system-x86", "/etc/default/libvirt-guests"),
        ("Debian", "ubuntu", "libvirtd", "qemu-system-x86", "/etc/default/libvirt-guests"),
        ("RedHat", "rocky", "virtqemud", "libvirt-daemon-kvm", "/etc/sysconfig/libvirt-guests"),
    ],
)
def test_a_bare_host_counts_as_having_what_its_packages_bring(family, distribution, hypervisor, package, guests_file):
    bare = survey((), family, distribution, packages={})
    assert package in task(bare).missing_packages
    wanted = render(bare)
    assert wanted.layout.hypervisor == hypervisor
    assert "ON_SHUTDOWN=shutdown" in lines(wanted, guests_file)


def test_virt_type_chooses_the_emulator():
    assert task(survey(packages={}), virt_type="qemu").missing_packages[0] == "qemu-system"


def test_edpm_ansibles_list_of_services_works_in_both_modes():
    services = ["virtlogd", "virtproxyd", "virtqemud", "virtsecretd"]
    assert set(render(services=services).layout.daemons) == set(services)
    assert render(survey(STOCK), services=services).layout.daemons == list(STOCK)


@pytest.mark.parametrize(
    ("name", "value", "line"),
    [
        ("vnc_tls", True, "vnc_tls = 1"),
        ("vnc_tls", "no", "vnc_tls = 0"),
        ("max_files", " 4096 ", "max_files = 4096"),
        ("user", 107, 'user = "107"'),
        ("max_core", "unlimited", 'max_core = "unlimited"'),
        ("max_core", "0", "max_core = 0"),
        ("namespaces", [], "namespaces = []"),
        ("nvram", "a:b", 'nvram = ["a:b"]'),
        ("vnc_password", 'a"b\\', "vnc_password = 'a\"b\\'"),
        ("migration_port_min", 61000, "migration_port_min = 61000"),
        ("from_the_future", False, "from_the_future = 0"),
    ],
)
def test_settings_are_typed_quoted_and_written_once(name, value, line):
    written = lines(render(config={"qemu.conf": {name: value}}), "/qemu.conf")
    assert [each for each in written if each.startswith(f"{name} ")] == [line]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text() | st.text("'\"\\\n #=a"))
def test_text_stays_text(value):
    try:
        _, line = conf.render({"user": conf.typed("", "user", value)}).splitlines()
    except OperatorError:
        assert not value.isprintable() or {"'", '"'} <= set(value)
    else:
        quote = line[len("user = ")]
        assert line.split(quote) == ["user = ", value, ""]


def test_a_misspelt_setting_gets_a_warning():
    given_ = inputs(config={"virtqemud": {"max_wrokers": 3}})
    resolver.resolve(given_)
    assert "Is it max_workers?" in given_.warnings[0]


def test_the_modes_share_settings_and_the_nearest_wins():
    wanted = render(
        config={"libvirtd": {"max_clients": 1, "tls_priority": "A"}, "virtqemud": {"max_clients": 2, "log_level": 2}}
    )
    assert {"max_clients = 1", "log_level = 2"} <= set(lines(wanted, "/libvirtd.conf"))
    assert {"max_clients = 1", 'tls_priority = "A"'} <= set(lines(wanted, "/virtproxyd.conf"))
    assert "max_clients = 2" in lines(wanted, "/virtqemud.conf")
    assert 'tls_priority = "A"' not in lines(wanted, "/virtqemud.conf")
    assert "max_clients = 1" not in lines(wanted, "/virtlogd.conf")


def test_socket_permissions_go_on_the_socket():
    wanted = render(config={"virtqemud": {"unix_sock_group": "nova", "unix_sock_rw_perms": "0770"}})
    assert lines(wanted, "/virtqemud.socket.d/zz-edpm-access.conf")[2:] == ["SocketGroup=nova", "SocketMode=0770"]
    assert not any("unix_sock" in line for line in lines(wanted, "/virtqemud.conf"))


@pytest.mark.parametrize(
    ("variables", "open_to_group"),
    [
        ({}, True),
        ({"manage_services": False}, False),
        ({"config": {"libvirtd": {"unix_sock_rw_perms": "0777"}}}, False),
    ],
)
def test_polkit_is_turned_off_only_behind_a_restricted_socket(variables, open_to_group):
    assert ('auth_unix_rw = "none"' in lines(render(**variables), "/virtqemud.conf")) == open_to_group


def test_no_port_listens_unless_asked_for():
    wanted = render()
    assert {socket(wanted, f"virtproxyd-{kind}.socket").state for kind in ("tls", "tcp")} == {"stopped"}
    assert not any("auth_tcp" in line for line in lines(wanted, "/virtproxyd.conf"))
    wanted = render(insecure_tcp=True, listen_address="2001:DB8::1")
    assert socket(wanted, "virtproxyd-tcp.socket").listen_stream == ["[2001:db8::1]:16509"]
    assert "\t\telements = { 5900-6923, 61152-61215, 16509 }" in lines(wanted, ".nft")


def test_a_socket_that_would_need_virtlogd_stopped_waits_for_the_next_boot():
    unit = socket(render(survey(blocked_sockets=["virtlogd-admin.socket"])), "virtlogd-admin.socket")
    assert (unit.state, unit.enabled) == (None, True)


@pytest.mark.parametrize("driver", ["selinux", "apparmor"])
def test_the_security_driver_is_the_hosts(driver):
    assert f'security_driver = "{driver}"' in lines(render(survey(security_driver=driver)), "/qemu.conf")


def test_the_host_uuid_differs_between_clones_and_yields_to_the_one_in_place():
    def host_uuid(**found):
        return next(line for line in lines(render(survey(**found)), "/virtqemud.conf") if "host_uuid" in line)

    assert host_uuid() == host_uuid() != host_uuid(machine_id="2")
    assert host_uuid(host_uuid="kept") == 'host_uuid = "kept"'


@pytest.mark.parametrize(
    ("variables", "found", "message"),
    [
        ({"config": {"libvirtd": {"listen_tls": 1}}}, {}, "ignores listen_tls.*edpm_libvirt_tls_certs_enabled"),
        ({"config": {"virtproxyd": {"tls_port": 1}}}, {}, "edpm_libvirt_tls_port"),
        ({"config": {"virtqemu": {}}}, {}, "'virtqemu' is unknown"),
        ({"config": {"qemu": "a=1"}}, {}, "must be a map"),
        ({"config": {"qemu": {"a = 1\nb": 1}}}, {}, "not a setting's name"),
        ({"config": {"qemu": {"max_files": "many"}}}, {}, "whole number"),
        ({"config": {"qemu": {"vnc_tls": "maybe"}}}, {}, "true or false"),
        ({"config": {"libvirtd": {"unix_sock_rw_perms": 504}}}, {}, "in quotes"),
        ({"config": {"libvirtd": {"unix_sock_group": "a b"}}}, {}, "not the name of a group"),
        ({"config": {"libvirtd": {"unix_sock_group": "a"}}, "manage_services": False}, {}, "on the socket unit"),
        ({"log_outputs": "journald"}, {}, "edpm_libvirt_log_outputs: 'journald'"),
        ({"log_filters_override": {"virtqemud": "qemu"}}, {}, "override.virtqemud: 'qemu'"),
        ({"listen_address": "compute-1"}, {}, "not an IP address"),
        ({"firewall_sources": ["fe80::1%a; flush ruleset"]}, {}, "not an address"),
        ({"host_uuid": "x"}, {}, "not a UUID"),
        ({"insecure_tcp": True, "tcp_port": 0}, {}, "from 1 to 65535"),
        ({"tls_certs_enabled": True, "password_path": ""}, {}, "need a password"),
        ({"tls_certs_enabled": True, "password": "a\nb"}, {}, "one line"),
        ({"services": ["virtlockd"]}, {}, "names virtlockd"),
        ({"daemon_mode": "modular"}, {"daemons": STOCK}, "has no virtqemud"),
        ({"security_driver": "selinux"}, {}, "not active on this host"),
        ({"security_driver": "none"}, {"security_driver": "apparmor", "guest_labels": ["apparmor"]}, "Move them away"),
        ({}, {"listen_flag": "/etc/default/libvirtd"}, "passes --listen"),
        ({}, {"systemd": False}, "edpm_libvirt_manage_services: false"),
    ],
)
def test_bad_input(variables, found, message):
    with pytest.raises(OperatorError, match=message):
        render(survey(**found), **variables)


def test_certificates_are_found_under_either_name_and_the_password_in_a_windows_file(tmp_path):
    variables = {
        "tls_certs_enabled": True,
        "tls_cert_source": str(tmp_path),
        "password_path": str(tmp_path / "password"),
    }
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    with pytest.raises(OperatorError, match="Each host needs a directory"):
        render(**variables)
    certificates.Authority().write(tmp_path, HOST)
    wanted = render(**variables)
    assert "password=s3cret" in lines(wanted, "/auth.conf")
    (tmp_path / HOST.name).rename(tmp_path / HOST.fqdn)
    assert render(**variables) == wanted


def test_certificates_on_the_host_mean_that_the_role_is_never_skipped():
    given_ = inputs(tls_certs_enabled=True, password="s3cret")
    assert "s3cret" not in repr(resolver.resolve(given_))
    assert given_.unknowable == ["its certificates are in /var/lib/openstack/certs/libvirt/default on the host"]


def test_a_daemon_that_is_left_off_the_list_still_has_its_socket_restricted_and_is_never_refreshed():
    wanted = render(services=["virtqemud"])
    paths = [each.path for each in wanted.access]
    assert "/run/libvirt/virtstoraged-sock" in paths
    assert len(paths) == len(set(paths))
    assert not any("virtstoraged" in file.notify for file in wanted.files)


def test_a_setting_for_peers_calls_for_a_new_proof_and_a_log_setting_does_not():
    def arrangement(**chosen):
        return render(config={"virtproxyd": chosen}).arrangement

    assert arrangement(log_level=1) == arrangement() != arrangement(tls_priority="NORMAL")


@pytest.mark.parametrize(("path", "copied"), [("/srv/crl.pem", "/srv/crl.pem"), ("/etc/pki/CA/cacrl.pem", None)])
def test_a_revocation_list_is_copied_to_where_libvirt_reads_it(path, copied):
    config = {"libvirtd": {"crl_file": path}}
    assert (render(config=config, **TLS).crl_file, render(config=config).crl_file) == (copied, None)
    resolver.resolve(given_ := inputs(config=config, **TLS))
    assert any("revocation list" in reason for reason in given_.unknowable) == bool(copied)


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ({"daemons": ()}, ["libvirt-daemon-lock", "libvirt-daemon-plugin-lockd"]),
        ({"daemons": (*STOCK, "virtlockd")}, ["libvirt-daemon-plugin-lockd"]),
        ({"daemons": (*STOCK, "virtlockd"), "lockd_plugin": True}, []),
        ({"daemons": (), "distribution": "ubuntu"}, []),
    ],
)
def test_lockd_gets_its_packages_where_libvirts_own_do_not_bring_it(host, expected):
    missing = task(survey(packages={}, **host), config={"qemu": {"lock_manager": "lockd"}}).missing_packages
    assert [name for name in missing if "-lock" in name] == expected


def test_a_bootc_host_gets_no_package():
    host = survey(packages={})
    with pytest.raises(OperatorError, match=r"bootc host lacks qemu-system-x86, .* Add them to its image"):
        task(replace(host, system=replace(host.system, bootc=True)))


def test_certificates_can_lie_side_by_side_as_the_operator_mounts_them(tmp_path):
    authority = certificates.Authority()
    texts = {name: authority.issue(name) for name in (HOST.fqdn, f"a-{HOST.fqdn}")}
    for name, files in texts.items():
        for file, text in files.items():
            (tmp_path / f"{name}-{file}").write_text(text)
    given = inputs(**TLS, tls_cert_source=str(tmp_path))
    assert resolver.resolve(given).tls.source.certificate == texts[HOST.fqdn]["tls.crt"]
    assert given.unknowable == []
    (tmp_path / f"{HOST.fqdn}-tls.key").unlink()
    with pytest.raises(OperatorError, match=r"tls\.key"):
        resolver.resolve(inputs(**TLS, tls_cert_source=str(tmp_path)))
