"""What an operator would write in the inventory to deploy against the lab's control plane."""

from .settings import PASSWORD


def for_control(control):
    return {
        "edpm_ceph_client_files_source": str(control.ceph_files),
        "edpm_nova_transport_url": control.transport_url(),
        "edpm_nova_auth_url": control.auth_url,
        "edpm_nova_password": PASSWORD,
        "edpm_nova_region_name": "lab",
        "edpm_nova_images_type": "rbd",
        # An emulated host on a busy machine takes minutes to import Nova.
        "edpm_nova_start_timeout": 1200,
        "edpm_nova_cells_list": [
            {
                "name": "cell1",
                "transport_url": control.transport_url(),
                "database_connection": control.database_url("nova_cell1"),
            }
        ],
        "edpm_nova_cells_restart_command": "/usr/local/bin/restart-nova",
        **(_for_cloud(control) if control.has_cloud else {}),
    }


def _for_cloud(control):
    return {
        "edpm_optional_roles": ["volumes", "ovn", "neutron_metadata"],
        "edpm_ovn_dbs": [control.address],
        "edpm_ovn_tls_enabled": False,
        "edpm_ovn_bridges": {"br-ex": ["eth1"]},
        "edpm_ovn_bridge_mappings": ["datacentre:br-ex"],
        "edpm_enable_chassis_gw": True,
        "edpm_ovn_timeout": 300,
        "edpm_neutron_metadata_nova_url": f"http://{control.address}:8775",
        "edpm_neutron_metadata_shared_secret": PASSWORD,
        "edpm_neutron_metadata_timeout": 1200,
        "edpm_nova_config": {
            "DEFAULT": {"vif_plugging_timeout": 900},
            "libvirt": {"volume_use_multipath": True},
            # Nova finds the lab's emulated CPU incompatible with itself. libvirt still checks the guest's.
            "workarounds": {"skip_cpu_compare_on_dest": True},
        },
    }
