"""The control host: OpenStack's control plane and a Ceph cluster, in a box."""

import functools
import uuid
from concurrent.futures import ThreadPoolExecutor

from . import boot_sectors, images, layers, network, tenant
from .box import Box
from .settings import NUMBERS, PASSWORD, PROVIDER
from .shell import LabError, step, wait_for

CEPH_USERS = ("admin", "openstack", "cinder")


def flavor(cloud, ram=64):
    """Its disk is as small as the image."""
    name = f"tiny-{ram}"
    return cloud.compute.find_flavor(name) or cloud.compute.create_flavor(name=name, ram=ram, vcpus=1, disk=0)


def image(cloud):
    return cloud.image.find_image("idle") or cloud.image.create_image(
        "idle", data=boot_sectors.sector().ljust(1 << 20, b"\0"), disk_format="raw", container_format="bare"
    )


def request_instance(cloud, name, host=None, **more):
    """Ask for an instance, and return its ID. It has no network, and only waits for the power button."""
    request = {"name": name, "flavorRef": flavor(cloud).id, "imageRef": image(cloud).id, "networks": "none"}
    request |= {"host": host.fqdn} if host else {}
    answer = cloud.compute.post("/servers", json={"server": request | more}, microversion="2.74")
    if not answer.ok:
        raise LabError(f"Nova refused the instance {name}: {answer.text}")
    return answer.json()["server"]["id"]


class Control(Box):
    @property
    def ready(self):
        return self.running and (self.ceph_files / "ceph.conf").exists()

    @property
    def ceph_files(self):
        """The directory of Ceph files that an operator would be handed."""
        return self.directory / "ceph"

    @property
    def auth_url(self):
        return f"http://{self.address}:5000/v3"

    def database_url(self, name):
        return f"mysql+pymysql://lab:{PASSWORD}@{self.address}/{name}"

    def transport_url(self, virtual_host=""):
        return f"rabbit://lab:{PASSWORD}@{self.address}/{virtual_host}"

    @property
    def has_cloud(self):
        return (self.directory / "cloud").exists()

    def start(self, cloud=False):
        self.launch(layers.control())
        fsid = uuid.uuid4()
        with step(f"starting OpenStack and Ceph on {self.name}"), ThreadPoolExecutor() as pool:
            ceph = pool.submit(self._script, "ceph-cluster.sh", f"{self.address} {fsid}")
            self._script("control-plane.py", f"{self.address} {PASSWORD}")
            ceph.result()
        self.sh("ln -s control-plane.py /usr/local/bin/restart-nova")
        if cloud:
            self._add_cloud(fsid)
        self.ceph_files.mkdir()
        for name in (f"ceph.client.{user}.keyring" for user in CEPH_USERS):
            (self.ceph_files / name).write_text(self.sh(f"cat /etc/ceph/{name}") + "\n")
        (self.ceph_files / "ceph.conf").write_text(self.sh("cat /tmp/client.conf") + "\n")
        return self

    def _add_cloud(self, fsid):
        with step(f"starting OVN, Cinder and Barbican on {self.name}"):
            self.sh(f"ip address add {PROVIDER.format(NUMBERS[self.name])}/24 dev eth0")
            self.sh("cat > /usr/local/bin/lab_iscsi.py", input=(images.FILES / "lab_iscsi.py").read_text())
            self._script("cloud-services.py", f"{self.address} {PASSWORD} {fsid}")
            self.sh("ln -s cloud-services.py /usr/local/bin/switch-cinder-user")
            with network.entered():
                tenant.furnish(self.cloud())
        (self.directory / "cloud").touch()

    def register_cell(self):
        """Or the first test to deploy would, and would restart Nova's API under the others."""
        if not self.sh("mariadb -Ne \"select id from nova_api.cell_mappings where name = 'cell1'\""):
            self.sh("nova-manage cell_v2 create_cell --name cell1 && restart-nova")

    def _script(self, name, arguments):
        path = f"/usr/local/bin/{name}"
        self.sh(f"cat > {path} && chmod +x {path}", input=(images.FILES / name).read_text())
        self.sh(f"{path} {arguments} > /var/log/{name}.log 2>&1 || ! tail -n 40 /var/log/{name}.log", timeout=1500)

    def environment(self):
        return {
            "OS_AUTH_URL": self.auth_url,
            "OS_USERNAME": "admin",
            "OS_PASSWORD": PASSWORD,
            "OS_PROJECT_NAME": "admin",
            "OS_USER_DOMAIN_NAME": "Default",
            "OS_PROJECT_DOMAIN_NAME": "Default",
            "OS_REGION_NAME": "lab",
        }

    @functools.cache  # noqa: B019
    def cloud(self):
        """The caller must be on the lab's network."""
        import openstack

        login = {name[3:].lower(): value for name, value in self.environment().items()}
        return openstack.connect(load_envvars=False, load_yaml_config=False, api_timeout=300, **login)

    def boot(self, name, host):
        """An ACTIVE instance on that host."""
        cloud = self.cloud()
        asked = request_instance(cloud, name, host)

        def built():
            server = cloud.compute.get_server(asked)
            return server if server.status != "BUILD" else None

        server = wait_for(f"the instance {name}", built, 900, 3)
        if server.status != "ACTIVE":
            raise LabError(f"the instance {name} is {server.status}: {server.fault}")
        return server

    def forget(self, host):
        """Drop all that Nova knows of a host, so that a fresh machine can take its name."""
        name = f"'{host.fqdn}'"
        statements = f"""
            set foreign_key_checks = 0;
            delete from nova_api.instance_mappings
                where instance_uuid in (select uuid from nova_cell1.instances where host = {name});
            delete from nova_cell1.migrations where {name} in (source_compute, dest_compute);
            delete from nova_cell1.instances where host = {name};
            delete from placement.resource_providers
                where uuid in (select uuid from nova_cell1.compute_nodes where host = {name});
            delete from nova_cell1.compute_nodes where host = {name};
            delete from nova_cell1.services where host = {name};
            delete from nova_api.host_mappings where host = {name};
            delete from nova_api.aggregate_hosts where host = {name};
        """
        self.sh("mariadb", input=statements)
