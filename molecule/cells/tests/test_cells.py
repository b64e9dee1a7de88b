def test_the_host_is_mapped_to_its_cell(host):
    name = host.ansible.get_variables()["canonical_hostname"]
    control = host.get_host("ansible://control", ansible_inventory=host.backend.ansible_inventory, sudo=True)
    query = f"select name from host_mappings join cell_mappings c on cell_id = c.id where host = '{name}'"
    assert control.check_output("mariadb nova_api -Ne %s", query) == "cell1"
