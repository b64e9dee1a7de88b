import re

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec, typos


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("edpm_serail", "edpm_serial"),
        ("edpm_nova_conifg", "edpm_nova_config"),
        ("edpm_nova_passwd", "edpm_nova_password"),
        ("EDPM_NOVA_PASSWORD", "edpm_nova_password"),
        ("edpm_ceph_client_file_source", "edpm_ceph_client_files_source"),
        ("edmp_libvirt_daemon_mode", "edpm_libvirt_daemon_mode"),
    ],
)
def test_a_slip_gets_the_nearest_name(slip, meant):
    (warning,) = typos.warnings([slip])
    assert warning.endswith(f"Did you mean {meant}?")


def test_ours_and_edpm_ansibles_other_variables_pass_in_silence():
    theirs = [
        "edpm_nova_service_name",
        "edpm_nova_image_download_delay",
        "edpm_nova_image_download_retries",
        "edpm_nova_config_dest",
        "edpm_nova_compute_image",
        "edpm_nova_live_migration_tls",
        "edpm_nova_live_migration_native_tls",
        "edpm_nova_tls_ca_src_dir",
        "edpm_nova_extra_bind_mounts",
        "edpm_libvirt_service_name",
        "edpm_libvirt_download_delay",
        "edpm_libvirt_range",
        "edpm_libvirt_ceph_path",
        "edpm_libvirt_services",
        "edpm_libvirt_tls_cert_src_dir",
        "edpm_ceph_client_files_debug",
        "edpm_ceph_client_files_config_home",
        "edpm_ceph_client_config_home",
        "edpm_network_config_template",
        "edpm_sshd_allowed_ranges",
        "edpm_kernel_hugepages",
        "edpm_kernel_args",
        "edpm_services",
        "edpm_service_name",
        "edpm_service_type",
        "edpm_service_types",
        "edpm_tuned_profile",
    ]
    assert typos.warnings([*theirs, *spec.options()]) == []


def test_every_name_is_found_again_after_any_one_slip():
    for name in spec.options():
        at = len(name) - 3
        slips = (name[:at] + name[at + 1 :], name[:at] + name[at] + name[at:], name.upper(), name.replace("_", "-"))
        for slip in {*slips, f"\ufeff{name}", f"{name}\xa0"} - {*spec.options()}:
            (warning,) = typos.warnings([slip])
            assert warning.isascii()
            assert warning.endswith(f"Did you mean {name}?"), slip


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("edpm_libvirt_tls_enabled", "edpm_libvirt_tls_certs_enabled"),
        ("edpm_nova_url_auth", "edpm_nova_auth_url"),
        ("edpm_host_governor", "edpm_host_cpu_governor"),
        ("edpm_ceph_exclude_users", "edpm_ceph_client_exclude_users"),
        ("ctrlplane_ip", "ctlplane_ip"),
        ("cannonical_host_name", "canonical_hostname"),
    ],
)
def test_a_misremembered_name_is_found_too(slip, meant):
    assert typos.warnings([slip])[0].endswith(f"Did you mean {meant}?")


def test_what_our_own_tasks_leave_behind_passes_in_silence():
    files = [*spec.ROLES_DIR.glob("*/tasks/*.yml"), *spec.ROLES_DIR.parent.glob("playbooks/*.yml")]
    names = re.findall(r"(?m)^ +(?:register: )?(edpm_\w+)(?::|$)", "".join(path.read_text() for path in files))
    assert len(set(names)) > 10
    assert typos.warnings(names) == []


def test_what_edpm_ansibles_inventories_hold_besides_passes_in_silence():
    theirs = """
        ctlplane_cidr ctlplane_mtu ctlplane_gateway_ip ctlplane_host_routes ctlplane_dns_nameservers ctlplane_vlan_id
        external_ip enable_debug edpm_nodeset_name edpm_nova_old_tripleo_compute_sevices edpm_libvirt_download_retries
        edpm_libvirt_old_tripleo_compute_sevices edpm_ovn_bridge_mappings edpm_bootstrap_command edpm_selinux_mode
        edpm_nova_compute_config_dir edpm_nodes_validation_validate_gateway_icmp edpm_nova_image edpm_nova_libvirt_image
    """
    assert typos.warnings(theirs.split()) == []
