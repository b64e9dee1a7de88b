"""A node takes a machine through the whole deployment, with TLS, SSH and Ceph."""

import pytest
import yaml

from tests.support import cells, nova_site
from tests.support.mesh import NODE_LOGIN, Mesh, logins
from tests.support.runner import Site

pytestmark = pytest.mark.full

NODE = "site-a"
# Parts of the passwords that no escaping changes.
TELLTALES = ("host#%41@", "br0ker", "m1gr@tion")


def test_a_node_deploys_as_the_controller_would(mesh_trees, lab, fresh_vm, tmp_path_factory):
    host, cloud = fresh_vm, nova_site.Site(lab, [fresh_vm], tmp_path_factory.mktemp("cloud"))
    mesh, site = Mesh(lab, mesh_trees, [NODE]), Site(tmp_path_factory.mktemp("site"))
    groups = yaml.safe_load(cloud.inventory.read_text())
    variables = groups["compute"]["vars"]
    del variables["edpm_serial"]
    variables |= {
        "edpm_ceph_client_files_source": str(cloud.control.ceph_files),
        "edpm_nova_images_type": "rbd",
        "edpm_verify_timeout": 600,
    }
    site.write("direct.yml", groups)
    del groups["all"]["vars"]["ansible_control_path"]
    variables |= {"edpm_execution_node": NODE, **NODE_LOGIN}
    site.write("hosts.yml", groups)
    site.environment |= {"EDPM_RUNNER_MESH_SOCKET": mesh.socket, **cloud.control.environment()}

    def result(*words):
        ran = site.run(*words)
        assert ran.status == 0, ran.stdout + ran.stderr
        return ran.results[host.name]

    assert result() == "changed"
    assert mesh.nodes[NODE].box.address in logins(host)
    assert cells.mapped(cloud.control)[host.fqdn] == "cell1"
    assert cloud.service(host).availability_zone == nova_site.ZONE

    for member in (mesh.controller, mesh.nodes[NODE]):
        assert member.jobs() == []
        assert [path for telltale in TELLTALES for path in member.files_with(telltale)] == []
    assert [telltale for telltale in TELLTALES if telltale.encode() in site.stored_bytes()] == []

    server = cloud.control.boot("remote", host=host)
    assert f"{server.id}_disk" in cloud.control.sh("rbd ls vms")
    cloud.cloud.compute.delete_server(server)

    assert result() == "skipped"
    assert result("--force", "-i", site.directory / "direct.yml") == "unchanged"
