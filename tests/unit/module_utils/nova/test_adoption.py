"""Hosts that were set up by hand, by puppet-nova, by edpm-ansible and by Kolla, as layouts of files."""

import re

import pytest
import yaml
from ansible_collections.edpm.compute.plugins.module_utils._nova import adoption
from ansible_collections.edpm.compute.plugins.module_utils._nova.component import Nova
from ansible_collections.edpm.compute.plugins.module_utils._nova.existing import existing_nova
from ansible_collections.edpm.compute.plugins.module_utils._system.files import Directory

from tests.support import ceph, layouts, nova
from tests.support.layouts import IN_CONTAINER, SECRET_UUID, assert_says


@pytest.fixture
def host(tmp_path):
    return layouts.Layout(tmp_path / "root")


def test_a_host_where_nova_is_only_installed_is_not_adopted(host):
    host.write({"/etc/nova/nova.conf": "[libvirt]\nvirt_type = qemu\n", "/etc/libvirt/qemu.conf": "max_files = 1\n"})
    assert host.obstacles() == []


def test_a_host_that_has_our_files_is_not_adopted_again(host):
    host.by_puppet()
    host.records.write("manifests/nova", {nova.CONFIG: {}})
    host.records.write("manifests/libvirt", {"/etc/libvirt/qemu.conf": {}})
    assert host.obstacles() == []


@pytest.mark.parametrize(
    "conf",
    [
        "state_path = /srv/nova",
        "instances_path = /srv/instances",
        "instance_name_template = vm-%08x",
        "use_cow_images = False",
        "my_ip = 192.0.2.99",
        "resume_guests_state_on_host_boot = True",
        "cpu_allocation_ratio = 8",
        "reserved_huge_pages = node:0,size:2048,count:64\nreserved_huge_pages = node:1,size:2048,count:64",
        'pci_passthrough_whitelist = {"vendor_id": "8086"}\npci_passthrough_whitelist = {"vendor_id": "10de"}',
        "[compute]\ncpu_dedicated_set = 4-15,^8",
        "[libvirt]\nimages_type = lvm\nimages_volume_group = nova",
        "[libvirt]\nvirt_type = qemu",
        "[libvirt]\ncpu_mode = host-passthrough",
        "[libvirt]\ncpu_mode = custom\ncpu_model = Haswell",
        "[libvirt]\nhw_machine_type = x86_64=q35",
        "[libvirt]\nvolume_use_multipath = true",
        f"[libvirt]\nrbd_user = cinder\nrbd_secret_uuid = {SECRET_UUID}",
        "[devices]\nenabled_mdev_types = nvidia-35\n[mdev_nvidia-35]\ndevice_addresses = 0000:84:00.0",
        "[vnc]\nserver_proxyclient_address = 192.0.2.98",
        "[spice]\nenabled = true\n[vnc]\nenabled = false",
    ],
)
def test_each_setting_that_would_be_lost_stops_the_run_and_the_advice_works(host, conf):
    host.by_hand(conf)
    found = host.obstacles()
    assert found
    advised = {"edpm_nova_config": {}}
    for obstacle in found:
        ((name, value),) = yaml.safe_load(re.search(r"To keep it, set (.*)\. To let", obstacle)[1]).items()
        for section, options in value.items() if name == "edpm_nova_config" else ():
            advised[name].setdefault(section, {}).update(options)
        advised.setdefault(name, value)
    assert host.obstacles(advised) == []
    assert host.obstacles({"adoption_accept": [re.search(r"list (\S+) in", each)[1] for each in found]}) == []


@pytest.mark.parametrize(
    ("conf", "variables"),
    [
        ("state_path = '/var/lib/nova/'\r\ninstances_path=${state_path}/instances\r\n", {}),
        ("use_cow_images = no", {"images_type": "raw"}),
        ("force_config_drive = yes\nreserved_host_memory_mb = 512", {"force_config_drive": True}),
        ("ram_allocation_ratio = 1.50", {"config": {"DEFAULT": {"ram_allocation_ratio": 1.5}}}),
        ("[libvirt]\ncpu_mode = custom\ncpu_models = a, B", {"cpu_models": ["A", "B"]}),
        ("[compute]\ncpu_shared_set = 0,1,3", {"cpu_shared_set": "0-3,^2"}),
        ("[vnc]\nserver_proxyclient_address = $my_ip", {"ctlplane_ip": "192.0.2.1"}),
        ("[libvirt]\ncpu_mode =\nimages_rbd_pool = unused\nnfs_mount_point_base = $state_path/mnt", {}),
        ("[libvirt]\nlive_migration_uri = qemu+tcp://%s/system\nlive_migration_scheme = tls", {}),
        ('[pci]\nalias = {"name":"a","vendor_id":"1"}', {"pci_aliases": [{"vendor_id": "1", "name": "a"}]}),
        ("debug = true\n[spice]\nenabled = False", {}),
    ],
)
def test_another_spelling_of_the_same_setting_is_no_obstacle(host, conf, variables):
    host.by_hand(conf)
    host.path("/etc/nova/nova.conf").write_bytes(b"\xef\xbb\xbf" + host.path("/etc/nova/nova.conf").read_bytes())
    assert host.obstacles(variables) == []


def test_a_new_setting_that_instances_would_not_survive_stops_the_run(host):
    host.by_hand()
    assert_says(
        host.obstacles({"images_type": "raw", "cpu_dedicated_set": "2-3"}), "is qcow2", "is unset, and would be 2-3"
    )


def test_a_host_with_instances_and_no_compute_id_needs_it_given(host):
    host.by_hand()
    for directory in ("/var/lib/nova", "/etc/nova"):
        host.path(f"{directory}/compute_id").unlink()
    assert_says(host.obstacles(), "Set edpm_nova_compute_id")
    assert host.obstacles({"compute_id": layouts.COMPUTE_ID}) == []


def test_the_hosts_name_can_only_be_kept(host, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "short")
    host.by_hand()
    host.write({"/etc/nova/nova.conf": layouts.BROKER})
    assert_says(host.obstacles({"adoption_accept": ["DEFAULT.host"]}), "set canonical_hostname: short")
    assert host.obstacles({"canonical_hostname": "short"}) == []


@pytest.mark.parametrize(
    ("flags", "winner"),
    [
        ("", "nova.conf.d/a.conf"),
        ("--config-file=/etc/nova/nova.conf", "nova.conf"),
        ("--config-dir /etc/nova/other --config-file /etc/nova/nova.conf", "nova.conf"),
        ("--config-file /etc/nova/nova.conf --config-dir=/etc/nova/other", "other/b.conf"),
    ],
)
def test_the_files_are_those_of_the_running_service(host, flags, winner):
    names = ("nova.conf", "nova-compute.conf", "nova.conf.d/a.conf", "other/a.conf", "other/b.conf", "other/c.conf~")
    host.write({f"/etc/nova/{name}": f"[DEFAULT]\nhost = {name}" for name in names})
    host.start(f"/usr/bin/python3 /usr/bin/nova-compute {flags}")
    assert existing_nova(host).options["DEFAULT.host"][-1] == winner


def test_a_stopped_service_is_compared_by_the_files_that_its_unit_names(host):
    host.by_hand()
    command = "ExecStart=/usr/bin/nova-compute --config-file /etc/nova/nova.conf \\\r\n  --config-file=/etc/site.conf"
    host.write(
        {
            "/usr/lib/systemd/system/nova-compute.service": "[Service]\nExecStart=/usr/bin/nova-compute\n",
            "/etc/systemd/system/nova-compute.service.d/override.conf": f"[Service]\nExecStart=\n{command}",
            "/etc/site.conf": "[libvirt]\nimages_type = flat\n",
        }
    )
    assert_says(host.obstacles(), "images_type is flat")
    assert host.obstacles({"images_type": "flat"}) == []


def test_debians_start_script_is_not_taken_for_another_nova(host):
    host.by_hand()
    unit = "[Service]\nExecStart=/etc/init.d/nova-compute systemd-start\n"
    host.write({"/usr/lib/systemd/system/nova-compute.service": unit, "/etc/init.d/nova-compute": ""})
    assert host.obstacles() == []


def test_files_that_nova_cannot_have_run_from_are_not_compared(host):
    host.by_hand()
    host.write({"/etc/nova/nova.conf": "[libvirt]\nvirt_type = qemu\n"})
    assert_says(host.obstacles(), "its settings cannot be compared")
    assert host.obstacles({"adoption_accept": ["configuration"]}) == []


def test_an_address_that_nova_chose_by_itself_is_kept_too(host):
    host.by_hand()
    assert_says(host.obstacles({"ctlplane_ip": "192.0.2.11"}), "set ctlplane_ip: 192.0.2.1.")


def test_a_file_that_cannot_be_read_is_named_and_not_quoted(host):
    host.by_hand("hunter2\n")
    (obstacle,) = host.obstacles()
    assert "/etc/nova/nova.conf, line 4" in obstacle
    assert "hunter2" not in obstacle


def test_a_service_under_another_unit_or_from_another_place_stops_the_run(host):
    host.by_hand()
    host.start("/opt/nova/bin/python /opt/nova/bin/nova-compute", "my-nova.service", name="python")
    host.start("/usr/bin/python3 /usr/bin/tail nova-compute", "ssh.service", name="python3", pid=1)
    assert_says(host.obstacles(), "(process 700) runs in my-nova.service", "comes from /opt/nova/bin/nova-compute")


def test_provider_files_are_not_dropped_in_silence(host):
    host.by_hand()
    host.write({"/etc/nova/provider_config/gold.yaml": ""})
    assert_says(host.obstacles(), "/etc/nova/provider_config/gold.yaml would no longer be read")
    assert host.obstacles({"providers": [{"identification": {"uuid": "$COMPUTE_NODE"}}]}) == []


def test_puppet_novas_host(host, tmp_path):
    host.by_puppet()
    ceph.write(tmp_path, {"ceph.conf": ceph.conf(), "ceph.client.nova.keyring": ceph.keyring("nova")})
    variables = {"edpm_ceph_client_files_source": str(tmp_path), "images_type": "rbd"}
    assert_says(
        host.obstacles(variables),
        "max_files: 1024",
        "max_processes: 4096",
        "libvirtd-tcp.socket, which would be closed",
        "libvirtd-tcp.socket is in the way of masking libvirtd",
        "set edpm_nova_rbd_pool: rbd",
        f"rbd_secret_uuid is {SECRET_UUID}",
        "puppet agent --disable",
    )
    host.write({layouts.PUPPET_CLASSES.replace("classes.txt", "agent_disabled.lock"): ""})
    variables |= {
        "rbd_pool": "rbd",
        "edpm_ceph_client_secret_uuids": {"ceph": {"nova": SECRET_UUID}},
        "edpm_libvirt_config": {"qemu": {"max_files": 65536}},
        "edpm_libvirt_adoption_accept": ["qemu.max_processes"],
        "edpm_libvirt_daemon_mode": "monolithic",
        "edpm_libvirt_insecure_tcp": True,
    }
    assert_says(host.obstacles(variables), "listens on 192.0.2.11:16509, and would listen on 16509")
    assert host.obstacles(variables | {"edpm_libvirt_listen_address": "192.0.2.11"}) == []


@pytest.mark.parametrize(
    "layout",
    [{}, {"running": False}, {"unit_file": layouts.OLDER_UNIT, "directory": "/var/lib/openstack/config/nova"}],
)
def test_edpm_ansibles_host(host, tmp_path, layout):
    ceph.write(tmp_path, host.by_edpm_ansible(**layout))
    assert_says(
        host.obstacles(),
        "max_files: 32768",
        "set ctlplane_ip: 192.0.2.11",
        "cpu_dedicated_set is 4-15",
        "hw_machine_type is x86_64=q35",
        "Set edpm_nova_deployment: container",
    )
    theirs = {"config_src": str(tmp_path), "ctlplane_ip": "192.0.2.11"}
    assert host.obstacles({**theirs, **IN_CONTAINER, "edpm_libvirt_config": {"qemu": {"max_files": 32768}}}) == []


@pytest.mark.parametrize(("mode", "opened"), [(0o750, True), (0o755, False)])
def test_a_ceph_directory_that_only_root_can_enter_is_opened_to_nova(host, tmp_path, mode, opened):
    host.path("/etc/ceph").mkdir(mode, parents=True)
    ceph.write(tmp_path, {"ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring("openstack")})
    wanted = nova.wanted({"edpm_ceph_client_files_source": str(tmp_path)}, **vars(Nova.survey(host)))
    assert (Directory("/etc/ceph", group="ceph", mode="0750") in wanted.directories) == opened


@pytest.mark.parametrize("role", ["edpm_libvirt", "edpm_nova"])
@pytest.mark.parametrize(
    ("name", "command"),
    [("libvirtd", "/usr/sbin/libvirtd --listen"), ("qemu-kvm", "/usr/libexec/qemu-kvm -name guest=instance-1")],
)
def test_kollas_host_is_refused_by_each_role_even_with_only_its_guests_left(host, role, name, command):
    host.start(command, "docker-1.scope", name=name, container={})
    assert_says(host.obstacles(roles=[role]), f"({name}, process 700), as under Kolla")
    assert "Migrate the guests to other hosts" in host.obstacles(roles=[role])[0]


def test_a_nova_in_someone_elses_container_is_refused(host):
    host.start("python3 /usr/bin/nova-compute", "docker-1.scope", container={"/etc/nova/nova.conf": "[DEFAULT]\n"})
    assert any("(process 700) runs in a container" in obstacle for obstacle in host.obstacles(IN_CONTAINER))


def test_no_secret_is_in_an_obstacle_or_in_the_diff(host):
    host.by_hand("[libvirt]\nnfs_mount_options = password=hunter2\nconnection_uri = qemu://u:hunter2@h/")
    assert [obstacle.count("hunter2") for obstacle in host.obstacles()] == [0, 0]

    secrets = "transport_url = rabbit://u:hunter2@mq/\nhomemade = hunter2\n[a]\npassword = hunter2\nb = x?token=hunter2"
    host.by_hand(f"debug = true\n{secrets}")
    schema = {"DEFAULT": {"debug": {}, "transport_url": {}}, "a": {"password": {}, "b": {}}}
    diff = adoption.describe(existing_nova(host), nova.wanted().config, schema)
    assert {"-[DEFAULT] debug = true", "-[DEFAULT] homemade = (hidden)", "-[a] b = (hidden)"} <= {*diff.splitlines()}
    assert "[DEFAULT] host" not in diff
    assert not re.search("hunter2|-secret", diff)
