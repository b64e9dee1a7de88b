from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._openstack.models import ComputeService, Hypervisor
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.room import Source, verdicts


def homeless(sizes, free, **service):
    """sizes are the instances of each host that leaves. Each other host has so much memory free, and such a service."""
    hosts = dict.fromkeys(sizes, 100) | free
    api = SimpleNamespace(
        hosts_of_down_cells=set,
        services=lambda: [ComputeService(name, name, **(service if name in free else {})) for name in hosts],
        hypervisors=lambda: [Hypervisor(name, name, name) for name in hosts],
        candidates=lambda need: {
            name: {"MEMORY_MB": room} for name, room in hosts.items() if room >= need["MEMORY_MB"]
        },
    )
    sources = {
        host: Source(host, "nova", {f"{host}{size}": {"MEMORY_MB": size, "DISK_GB": 1} for size in each})
        for host, each in sizes.items()
    }
    return {host: verdict.partition("no room for ")[2] for host, verdict in verdicts(api, sources)}


def test_room_is_used_up_by_the_instances_of_all_hosts_the_largest_first():
    assert homeless({"a": [2, 6], "b": [4], "c": []}, {"x": 6, "y": 6}) == {"a": "", "b": ""}
    assert homeless({"a": [3, 6], "b": [4]}, {"x": 6, "y": 6}) == {"a": "a3", "b": ""}


@pytest.mark.parametrize("service", [{"enabled": False}, {"up": False}, {"zone": "other"}])
def test_a_host_that_takes_no_instance_from_here_has_none(service):
    assert homeless({"a": [1]}, {"x": 8}, **service) == {"a": "a1"}
