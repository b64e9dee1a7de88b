def test_nova_compute_runs_unprivileged_and_starts_at_boot(host):
    state = host.check_output("systemctl show --value -p ActiveState -p UnitFileState nova-compute")
    assert state.split() == ["active", "enabled"]
    assert host.check_output("ps -o user= -p $(systemctl show --value -p MainPID nova-compute)") == "nova"


def test_the_control_plane_knows_the_host_by_its_compute_id(host):
    name = host.ansible.get_variables()["canonical_hostname"]
    control = host.get_host("ansible://control", ansible_inventory=host.backend.ansible_inventory, sudo=True)
    query = f"select uuid from nova_cell1.compute_nodes where host = '{name}' and not deleted"
    assert control.check_output("mariadb -Ne %s", query) == host.file("/var/lib/nova/compute_id").content_string.strip()
