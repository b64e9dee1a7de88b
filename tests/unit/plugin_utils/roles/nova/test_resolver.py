import re
from dataclasses import replace

import pytest
import yaml
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._nova import container
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.nova import resolver as role

from tests.support import ceph, nova, untidy

NOVAS_UUID = "457eb676-33da-42ec-9a8c-9293d545c337"
IMAGE = "registry.example.com/nova@sha256:" + "0" * 64
CONTAINER = {"deployment": "container", "compute_image": IMAGE}


@pytest.fixture
def source(tmp_path):
    def write(files):
        return {"config_src": str(ceph.write(tmp_path / "nova files", files))}

    return write


def refusal(variables, base=nova.LEAST):
    with pytest.raises(OperatorError) as caught:
        role.resolve(nova.inputs(variables, base))
    return str(caught.value)


def warnings(variables):
    role.resolve(inputs := nova.inputs(variables))
    return " ".join(inputs.warnings)


def test_every_variable_has_an_effect(tmp_path):
    everything = nova.every_variable(tmp_path)

    def effect(variables):
        return replace(nova.wanted(variables, base={}), origins={})

    whole = effect(everything)
    idle = set()
    for name in everything:
        try:
            if effect({key: value for key, value in everything.items() if key != name}) == whole:
                idle.add(name)
        except OperatorError:
            continue
    as_by_default = {"send_service_token", "file_injection", "vnc_enabled", "enabled", "cpu_mode", "rbd_cluster"}
    assert idle == as_by_default | {"transport_url"}


def test_files_go_over_variables_and_the_map_over_files(source):
    files = {
        "20-nova.conf": "[DEFAULT]\nreport_interval = 2\nservice_down_time = 2\n",
        "10-nova.conf": "[DEFAULT]\nreport_interval = 1\ndebug = false\nuse_syslog = true\n",
        "other.conf": "[DEFAULT]\nreport_interval = 9\n",
    }
    over = {"default": {"service_down_time": 3, "use_syslog": None}, "vnc": {"server_listen": None}}
    found = nova.options({**source(files), "debug": True, "config": over})
    assert [found[f"DEFAULT.{name}"] for name in ("debug", "report_interval", "service_down_time")] == [
        "false",
        "2",
        "3",
    ]
    assert not {"DEFAULT.use_syslog", "vnc.server_listen"} & set(found)


def test_repeatable_options_add_up_across_files_and_replace_the_variable(source):
    files = {"1-nova.conf": "[pci]\nalias = a\nalias = b\n", "2-nova.conf": "[pci]\nalias = c\n"}
    assert nova.options({**source(files), "pci_aliases": [{"name": "x"}]})["pci.alias"] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[libvirt]\r\ncpu_models = a, b\r\n",
        "# é\n; note\n[ LibVirt ]  \n\n  cpu_models='a, b'",
        '[libvirt]\ncpu_models : "a, b"\t\n',
        "[libvirt]\ncpu_models = a,\n    b\n",
    ],
)
def test_an_untidy_file_is_read_as_a_tidy_one(source, text):
    assert nova.options(source({"nova.conf": text}))["libvirt.cpu_models"] == "a, b"


def test_credentials_in_files_count_as_given(source):
    text = (
        "[DEFAULT]\ntransport_url = rabbit://u:p@mq.example.com/\n[keystone_authtoken]\n"
        "auth_url = https://id.example.com\nusername = compute\npassword = a\\$b$$c\nproject_domain_id = default\n"
    )
    variables = source({"01-nova.conf": text})
    found, login = nova.options(variables, base={}), nova.wanted(variables, base={}).login
    assert found["neutron.username"] == found["service_user.username"] == "compute"
    assert (login.secret, login.options["project_domain_id"]) == ("a$b$c", "default")


def test_nothing_of_the_control_planes_is_written(source):
    text = "[database]\nconnection = mysql+pymysql://nova:db-secret@db/nova\n[scheduler]\nworkers = 2\n"
    over = {"api_database": {"connection": "db-secret"}, "vendor": {"store": "postgresql://u:db-secret@db/x"}}
    variables = {**source({"nova.conf": text}), "config": over}
    assert nova.wanted(variables) == nova.wanted()
    assert "[database] connection, [scheduler] workers" in warnings(variables)
    assert "db-secret" not in warnings(variables)


def test_the_order_of_keys_changes_nothing():
    one = {"pci": {"alias": [{"a": "1", "b": "2"}]}, "libvirt": {"x": 1, "y": 2}}
    other = {"libvirt": {"y": 2, "x": 1}, "pci": {"alias": [{"b": "2", "a": "1"}]}}
    assert nova.files(nova.wanted({"config": one})) == nova.files(nova.wanted({"config": other}))


def test_a_reference_in_the_map_is_text_and_says_so():
    variables = {"config": {"vnc": {"server_listen": "$my_ip"}}}
    assert nova.options(variables)["vnc.server_listen"] == "\\$my_ip"
    assert "written as plain text" in warnings(variables)


@pytest.mark.parametrize(
    ("variables", "kvm", "expected"),
    [({}, True, "kvm"), ({}, False, "qemu"), ({"virt_type": "kvm"}, False, "kvm"),
     ({"edpm_libvirt_virt_type": "qemu"}, True, "qemu")],
)  # fmt: skip
def test_kvm_is_used_where_the_host_has_it(variables, kvm, expected):
    assert nova.options(variables, kvm=kvm)["libvirt.virt_type"] == expected


def test_disks_in_ceph_use_the_primary_user_of_the_chosen_cluster(tmp_path):
    files = {"ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring("openstack")}
    files |= {"az2.conf": ceph.conf(ceph.OTHER_FSID), "az2.keyring": ceph.keyring("nova")}
    variables = {"images_type": "rbd", "edpm_ceph_client_files_source": str(ceph.write(tmp_path, files))}
    assert "edpm_nova_rbd_cluster to the cluster for instances' disks: az2 or ceph" in refusal(variables)
    found = nova.options({**variables, "rbd_cluster": "az2"})
    names = ("rbd_user", "rbd_secret_uuid", "images_rbd_ceph_conf", "disk_cachemodes", "inject_partition")
    expected = ["nova", ceph.OTHER_FSID, "/etc/ceph/az2.conf", "network=writeback", "-2"]
    assert [found[f"libvirt.{name}"] for name in names] == expected


@pytest.mark.parametrize("name", ["transport_url", "auth_url", "password"])
def test_a_missing_credential_is_named(name):
    assert refusal({name: None}).startswith(f"edpm_nova_{name} is not set.")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"transport_url": "rabbit://nova:hu#sh@mq/"}, "Percent-encode"),
        ({"transport_url": "rabbit://nova:hu/sh@mq/"}, "Percent-encode"),
        ({"transport_url": "rabbit://nova:hu%2Fsh@mq/"}, "holds a /"),
        ({"transport_url": "", "rabbit_hosts": ["mq"], "rabbit_password": "hu/sh"}, "holds a /"),
        ({"transport_url": "mq.example.com"}, "edpm_nova_transport_url is not a URL"),
        ({"rabbit_hosts": ["mq"]}, "Keep one"),
        ({"rabbit_hosts": ["mq"], "transport_url": ""}, "edpm_nova_rabbit_password is not set"),
        ({"auth_url": "keystone:5000"}, "edpm_nova_auth_url is not a URL"),
        ({"password": "hu\n[sh]"}, "has a line break"),
        ({"password": "<no value>"}, "(from edpm_nova_password) holds <no value>"),
        ({"config": {"vnc": {"server_listen": "{{ .Address }}"}}}, "[vnc] server_listen (from edpm_nova_config) holds"),
        ({"config": {"debug": True}}, "debug must be a section"),
        ({"config": {"a]\n[b": {"c": 1}}}, "is no name of a section"),
        ({"config": {"neutron": {"password": 123}}}, "Put the value in quotes"),
        ({"config": {"DEFAULT": {"host": "other"}}}, "set canonical_hostname"),
        ({"config": {"DEFAULT": {"state_path": None}}}, "must be the absolute path"),
        ({"state_path": "/var"}, "a directory for Nova alone"),
        ({"state_path": "/srv/my nova"}, "a directory for Nova alone"),
        ({"images_type": "rbd"}, "there is no Ceph user"),
        ({"images_type": "rbd", "file_injection": True}, "use a config drive"),
        ({"cpu_mode": "custom"}, "edpm_nova_cpu_models goes with"),
        ({"cpu_shared_set": "0..3"}, "a set of CPUs"),
        ({"pci_device_specs": [{"vendor_id": 8086}]}, "Quote it"),
        ({"availability_zone": "a:b"}, "no colon"),
        ({"compute_id": "7"}, "is not a UUID"),
        ({"allowed_options": ["debug"]}, "section.option"),
        ({"deployment": "container"}, "edpm_nova_compute_image is not set"),
        ({**CONTAINER, "compute_image": "--privileged"}, "is not a name like"),
        ({**CONTAINER, "extra_bind_mounts": [{"src": "/a\nb", "dest": "/a"}]}, "must be an absolute path"),
    ],
)
def test_bad_input_is_refused(variables, message):
    assert message in refusal(variables)
    assert not re.search(r"hu\W+sh", refusal(variables))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"nova.conf": "password = hush\n"}, "nova.conf, line 1: expected a [section] first"),
        ({"nova.conf": "[a]\nhush\n"}, "nova.conf, line 2: expected"),
        ({"nova.conf": "[a]\nb = 1\n  password = hush\n"}, "line 3: an indented line"),
        ({"nova.conf": "[placement]\npassword = a$hush\n"}, "(from nova.conf, line 2) has a $"),
        ({"provider.yaml": "a: [\n"}, "is not valid YAML"),
        ({"provider.yaml": "- a\n"}, "needs the keys meta and providers"),
        ({"ssh-privatekey": "hush"}, "is not an SSH private key"),
    ],
)
def test_a_bad_file_is_refused(source, files, message):
    assert message in refusal(source(files))
    assert "hush" not in refusal(source(files))


def test_providers_come_from_the_variable_and_from_files(source):
    provider = {"identification": {"name": "a"}}
    rendered = nova.files(nova.wanted({**source({"provider-a.yaml": "meta: {}\r\n"}), "providers": [provider]}))
    assert yaml.safe_load(rendered["/etc/nova/edpm/providers/inventory.yaml"])["providers"] == [provider]
    assert rendered["/etc/nova/edpm/providers/provider-a.yaml"] == "meta: {}\n"


def test_the_ca_bundle_brings_only_certificates(tmp_path):
    everything = nova.every_variable(tmp_path)
    pem = (tmp_path / "ca.crt").read_text()
    (tmp_path / "ca.crt").write_text((tmp_path / "key").read_text() + pem.replace("\n", " \r\n"))
    rendered = nova.wanted(everything)
    assert nova.files(rendered)["/etc/nova/edpm/ca-bundle.crt"] == rendered.login.ca_bundle == pem
    assert "holds no certificate in PEM form" in refusal({"ca_bundle": str(tmp_path / "key")})


def test_the_migration_key_is_restricted_and_peers_are_only_those_given(tmp_path):
    rendered = nova.files(nova.wanted(nova.every_variable(tmp_path)))
    public = (tmp_path / "ca.pub").read_text()
    assert rendered["/var/lib/nova/.ssh/authorized_keys"].splitlines()[1:] == [
        f'restrict,from="192.0.2.0/24",command="/usr/local/libexec/edpm-nova-migration /srv/nova/instances" {public}'
    ]
    known = rendered["/var/lib/nova/.ssh/edpm_known_hosts"].splitlines()[1:]
    assert known == [f"@cert-authority * {public}", f"peer {public}"]
    assert "StrictHostKeyChecking yes" in rendered["/var/lib/nova/.ssh/config"]


def test_a_private_key_is_not_taken_for_an_authority(tmp_path):
    everything = nova.every_variable(tmp_path)
    assert "line 1: expected an authority's public key" in refusal(everything | {"ssh_host_ca": str(tmp_path / "key")})


def test_no_file_with_a_secret_is_open_to_all(tmp_path):
    rendered = nova.wanted(nova.every_variable(tmp_path))
    files = [item for item in (*rendered.files, *rendered.ssh) if re.search("-secret|PRIVATE KEY", repr(item))]
    assert [(file.mode, file.secret) for file in files] == [("0640", True), ("0600", True)]
    assert rendered.secrets == ("broker-secret", "events-secret", "keystone-secret")


@pytest.mark.parametrize(("image", "unknowable"), [(IMAGE, False), ("registry.example.com/nova:2025.1", True)])
def test_only_a_tag_keeps_the_host_from_being_skipped(image, unknowable):
    role.resolve(inputs := nova.inputs({**CONTAINER, "compute_image": image}))
    assert bool(inputs.unknowable) == unknowable


def test_an_extra_mount_replaces_ours_in_the_same_place():
    mounts = [{"src": "/srv/ceph", "dest": "/etc/ceph/"}]
    unit = untidy.texts(nova.wanted({**CONTAINER, "extra_bind_mounts": mounts}))["edpm_nova_compute.service"]
    assert [word for word in unit.split() if "ceph" in word] == ["--volume=/srv/ceph:/etc/ceph/:ro"]


@pytest.mark.parametrize(
    ("variables", "facts", "expected"),
    [
        ({}, {}, ["nova-compute-kvm", "nova-compute", "genisoimage"]),
        ({}, {"packages": {"nova-compute-qemu": "1"}}, ["nova-compute", "genisoimage"]),
        ({"memcached_servers": ["a:1"]}, {"family": "RedHat"}, ["openstack-nova-compute", "python3-memcached"]),
        (CONTAINER, {}, ["podman", "ovmf", "swtpm"]),
        ({**CONTAINER, "config": {"libvirt": {"swtpm_enabled": True}}}, {}, ["swtpm-tools", "podman", "ovmf", "swtpm"]),
    ],
)
def test_packages(variables, facts, expected):
    assert nova.task(variables, **facts).missing_packages == expected


def test_only_novas_own_packages_are_a_reason_to_restart():
    def version(**others):
        return nova.wanted(packages={"python3-nova": "1", **others}).package_version

    assert version() == version(vim="9")
    assert len({version(), version(**{"python3-nova": "2"}), version(**{"python3-oslo.messaging": "2"})}) == 3


def test_an_allowed_option_is_written_unless_it_is_a_databases():
    config = {"filter_scheduler": {"track_instance_changes": False}, "quota": {"cores": 1}, "database": {"a": "b"}}
    found = nova.options({"config": config, "allowed_options": ["quota.cores", "database.a"]})
    assert set(found) - set(nova.options()) == {"filter_scheduler.track_instance_changes", "quota.cores"}


@pytest.fixture
def two_users(tmp_path):
    files = {
        "ceph.conf": ceph.conf(),
        **{f"ceph.client.{name}.keyring": ceph.keyring(name) for name in ("cinder", "nova")},
    }
    uuids = {"edpm_ceph_client_secret_uuids": {"ceph": {"nova": NOVAS_UUID}}}
    return {"images_type": "rbd", "edpm_ceph_client_files_source": str(ceph.write(tmp_path, files)), **uuids}


@pytest.mark.parametrize("given", [{"rbd_user": "nova"}, {"rbd_secret_uuid": NOVAS_UUID}])
def test_a_ceph_user_and_its_secret_go_together(two_users, given):
    found = nova.options({**two_users, "config": {"libvirt": given}})
    assert (found["libvirt.rbd_user"], found["libvirt.rbd_secret_uuid"]) == ("nova", NOVAS_UUID)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rbd_user": "glance"}, "has no keyring for client.glance"),
        ({"rbd_user": "nova", "rbd_secret_uuid": ceph.FSID}, "is that of client.cinder of the cluster ceph"),
    ],
)
def test_a_ceph_user_without_its_secret_is_refused(two_users, given, message):
    assert message in refusal({**two_users, "config": {"libvirt": given}})


def test_barbican_gets_the_ca_the_interface_and_the_region(tmp_path):
    def barbican(variables):
        return {name[9:]: text for name, text in nova.options(variables).items() if name.startswith("barbican.")}

    assert barbican({}) == {"barbican_endpoint_type": "internal"}
    assert barbican(nova.every_variable(tmp_path) | {"interfaces": ["admin", "public"]}) == {
        "verify_ssl_path": "/etc/nova/edpm/ca-bundle.crt",
        "barbican_endpoint_type": "admin",
        "barbican_region_name": "north",
    }


def test_a_container_sees_the_hosts_known_hosts_through_their_directory(tmp_path):
    variables = nova.every_variable(tmp_path) | CONTAINER
    wanted = nova.wanted(variables, known_hosts="/etc/ssh/ssh_known_hosts")
    assert "/etc/ssh:/etc/ssh-of-host:ro" in wanted.container.mounts
    assert " /etc/ssh-of-host/ssh_known_hosts\n" in nova.files(wanted)["/var/lib/nova/.ssh/config"]
    assert "/etc/ssh" not in repr(nova.wanted(variables).container)


@pytest.mark.parametrize(("given", "seconds"), [(None, 200), (60, 200), (600, 620)])
def test_a_stop_may_take_as_long_as_novas_graceful_shutdown(given, seconds):
    variables = {"config": {"DEFAULT": {"graceful_shutdown_timeout": given}}}
    assert f"\nTimeoutStopSec={seconds}\n" in nova.wanted(variables).files[-1].content
    wanted = nova.wanted(variables | CONTAINER)
    unit = container.unit_file(Host(), "id", wanted.container, wanted.stop_timeout).content
    assert all(line in unit for line in (f" --time {seconds} ", f"TimeoutStopSec={seconds + 45}\n", "Restart=always\n"))


@pytest.mark.parametrize(("lender", "kept"), [("keystone_authtoken", None), ("service_user", "service_user")])
def test_no_login_is_looked_for_in_a_section_that_is_left_out(lender, kept):
    found = nova.options({"config": {"cinder": {"auth_section": lender}, lender: {"auth_type": "password"}}})
    assert (found.get("cinder.auth_section"), found["cinder.auth_type"]) == (kept, "password")
