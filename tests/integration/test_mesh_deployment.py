"""A node takes two machines through the whole deployment, with TLS, SSH and Ceph. The tests are one story."""

from dataclasses import dataclass

import pytest
import yaml

from tests.support import cells, nova_site
from tests.support.mesh import NODE_LOGIN, Mesh, logins
from tests.support.runner import Site

pytestmark = pytest.mark.full

NODE = "site-a"
# Parts of the passwords that no escaping changes.
TELLTALES = ("host#%41@", "br0ker", "m1gr@tion")


@dataclass
class Story:
    site: Site
    mesh: Mesh
    cloud: nova_site.Site

    def results(self, *words):
        ran = self.site.run(*words)
        assert ran.status == 0, ran.stdout + ran.stderr
        return [ran.results[host.name] for host in self.cloud.hosts]

    @property
    def from_the_controller(self):
        return ("-i", self.site.folder / "direct.yml")


@pytest.fixture(scope="module")
def story(mesh_trees, lab, tmp_path_factory):
    cloud = nova_site.Site(lab, [lab.vm(), lab.vm()], tmp_path_factory.mktemp("cloud"))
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
    return Story(site, mesh, cloud)


def test_the_node_deploys_and_the_controller_maps(story):
    assert story.results() == ["changed", "changed"]
    for host in story.cloud.hosts:
        assert story.mesh.nodes[NODE].box.address in logins(host)
        assert cells.mapped(story.cloud.control)[host.fqdn] == "cell1"
        assert story.cloud.service(host).availability_zone == nova_site.ZONE


def test_no_job_and_no_secret_is_left(story):
    for member in (story.mesh.controller, story.mesh.nodes[NODE]):
        assert member.jobs() == []
        assert [path for telltale in TELLTALES for path in member.files_with(telltale)] == []
    assert [telltale for telltale in TELLTALES if telltale.encode() in story.site.stored_bytes()] == []


def test_an_instance_boots_with_its_disk_in_ceph(story):
    server = story.cloud.control.boot("remote", host=story.cloud.hosts[1])
    assert f"{server.id}_disk" in story.cloud.control.sh("rbd ls vms")


def test_the_hosts_are_skipped_with_the_node_and_without(story):
    assert story.results() == story.results(*story.from_the_controller) == ["skipped", "skipped"]


def test_the_controller_would_have_written_the_same(story):
    assert story.results("--force", *story.from_the_controller) == ["unchanged", "unchanged"]
