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
    }
