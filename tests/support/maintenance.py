"""Instances to move, and what the control plane's own databases say of a host."""

from tests.lab.control import request_instance
from tests.lab.shell import wait_for
from tests.support.cells import sql


def launch(cloud, name, host, zone, **more):
    """Ask for an instance on that host, which can then move only within the zone. Returns its ID."""
    return request_instance(cloud, name, host, availability_zone=zone, **more)


def placed(cloud, server):
    """The instance's status and host, once Nova is doing nothing to it."""

    def idle():
        found = cloud.compute.get_server(server)
        return None if found.task_state or found.status == "BUILD" else (found.status, found.compute_host)

    return wait_for(f"the instance {server} to settle", idle, 1200, 1)


def prepare(cloud, server, host, *actions):
    """Wait until it has booted on the host, and take it through the actions."""
    assert placed(cloud, server) == ("ACTIVE", host.fqdn), cloud.compute.get_server(server).fault
    for action in actions:
        answer = cloud.compute.post(f"/servers/{server}/action", json={action: None})
        assert answer.ok, answer.text
        placed(cloud, server)


def delete(cloud, *servers):
    for server in servers:
        cloud.compute.delete_server(server)
    for server in servers:
        wait_for("the deletion", lambda server=server: not cloud.compute.find_server(server), 600, 0.5)


def service(cloud, host):
    (found,) = cloud.compute.services(host=host.fqdn, binary="nova-compute")
    return found


def traces(control, host):
    """The tables that have a live row for the host."""
    places = {
        "nova_cell1.services": f"host = '{host.fqdn}' and deleted = 0",
        "nova_cell1.compute_nodes": f"host = '{host.fqdn}' and deleted = 0",
        "nova_api.host_mappings": f"host = '{host.fqdn}'",
        "nova_api.aggregate_hosts": f"host = '{host.fqdn}'",
        "placement.resource_providers": f"name = '{host.name}' or name like '{host.fqdn}%'",
    }
    query = " union ".join(f"select '{table}' from {table} where {test}" for table, test in places.items())
    return {table.partition(".")[2] for (table,) in sql(control, query)}
