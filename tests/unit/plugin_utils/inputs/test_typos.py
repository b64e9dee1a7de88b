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


def test_each_variable_of_the_roles_that_ours_replace_is_ours_or_gets_advice():
    """As in the defaults of edpm-ansible d31a11af."""
    theirs = {
        "edpm_nova": """
            service_name image_download_delay image_download_retries config_src config_dest compute_image
            live_migration_tls live_migration_native_tls tls_ca_src_dir old_tripleo_compute_sevices extra_bind_mounts
            nvme_cleaner_command nvme_cleaner_args enable_nvme_cleaner nvme_cleaner_config_dest libvirt_qemu_group
            compute_init_common_volumes compute_common_volumes compute_tls_cacert_volumes nvme_cleaner_common_volumes
            nvme_cleaner_tls_cacert_volumes
        """,
        "edpm_libvirt": """
            service_name download_delay download_retries services old_tripleo_compute_sevices range packages ceph_path
            password_path tls_certs_enabled tls_cert_src_dir log_outputs default_log_filters log_filters_defaults
            log_filters log_filters_override
        """,
        "edpm_ceph_client": "files_source files_config_home config_home",
    }
    for name in {f"{role}_{rest}" for role, names in theirs.items() for rest in names.split()} - {*spec.options()}:
        (warning,) = typos.warnings([name])
        assert not re.search("Did you mean|ansible-doc", warning)
        assert {*re.findall(r"edpm_\w+", warning)} - {name} <= {*spec.options()}


@pytest.mark.parametrize("role", ["edpm_nova", "edpm_libvirt", "edpm_ceph_client"])
def test_any_other_name_with_their_prefixes_gets_a_warning(role):
    (warning,) = typos.warnings([f"{role}_colour"])
    assert warning.endswith(f"has no effect. See `ansible-doc -t role edpm.compute.{role}`.")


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
        external_ip enable_debug edpm_nodeset_name edpm_ovn_bridge_mappings edpm_bootstrap_command edpm_selinux_mode
        edpm_nodes_validation_validate_gateway_icmp edpm_network_config_template edpm_sshd_allowed_ranges
        edpm_kernel_hugepages edpm_kernel_args edpm_services edpm_service_name edpm_service_type edpm_service_types
        edpm_tuned_profile
    """
    assert typos.warnings([*theirs.split(), *spec.options()]) == []
