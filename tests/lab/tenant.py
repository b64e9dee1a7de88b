"""What a tenant of the lab's cloud has: an image, a flavor, a network, and instances to log in to."""

import subprocess

from . import guest_image, images, network
from .settings import KEY, PROVIDER
from .shell import LabError, wait_for


def furnish(cloud):
    cloud.image.create_image(
        "guest", data=guest_image.path().read_bytes(), disk_format="raw", container_format="bare", visibility="public"
    )
    # Each guest has a disk of 1 GiB, of which Ceph holds only what was written.
    for name, ram in (("tiny", 160), ("small", 192)):
        cloud.compute.create_flavor(name=name, ram=ram, vcpus=1, disk=1)
    cloud.compute.create_keypair(name="lab", public_key=images.public_key())
    _networks(cloud.network)
    volumes = cloud.block_storage
    volumes.update_type_extra_specs(volumes.find_type("__DEFAULT__"), volume_backend_name="ceph")
    volumes.create_type(name="iscsi", extra_specs={"volume_backend_name": "iscsi"})


def _networks(neutron):
    flat = {"provider_network_type": "flat", "provider_physical_network": "datacentre"}
    public = neutron.create_network(name="public", is_router_external=True, **flat)
    pool = [{"start": PROVIDER.format(10), "end": PROVIDER.format(250)}]
    neutron.create_subnet(
        network_id=public.id, ip_version=4, cidr=f"{PROVIDER.format(0)}/24", allocation_pools=pool, enable_dhcp=False
    )
    private = neutron.create_network(name="private", is_shared=True)
    subnet = neutron.create_subnet(network_id=private.id, ip_version=4, cidr="192.0.2.0/24")
    router = neutron.create_router(name="router", external_gateway_info={"network_id": public.id})
    neutron.add_interface_to_router(router, subnet=subnet.id)
    group = neutron.find_security_group("default", project_id=private.project_id)
    neutron.create_security_group_rule(security_group_id=group.id, direction="ingress", ethertype="IPv4")


class Instance:
    """The guest image on the network private, with a floating address. Creating one only asks for it."""

    def __init__(self, cloud, name, host=None):
        self.cloud, neutron = cloud, cloud.network
        self.port = neutron.create_port(network_id=neutron.find_network("private").id)
        floating = neutron.create_ip(floating_network_id=neutron.find_network("public").id, port_id=self.port.id)
        self.address, self.fixed_address = floating.floating_ip_address, floating.fixed_ip_address
        request = {"name": name, "key_name": "lab", "networks": [{"port": self.port.id}]}
        request |= {"flavorRef": cloud.compute.find_flavor("tiny").id, "imageRef": cloud.image.find_image("guest").id}
        request |= {"host": host.fqdn} if host else {}
        answer = cloud.compute.post("/servers", json={"server": request}, microversion="2.74", raise_exc=True)
        self.id = answer.json()["server"]["id"]

    def server(self):
        """Once Nova is doing nothing to it."""

        def idle():
            found = self.cloud.compute.get_server(self.id)
            return None if found.task_state or found.status == "BUILD" else found

        return wait_for(f"the instance {self.id} to settle", idle, 1800, 3)

    def await_login(self):
        if (server := self.server()).status != "ACTIVE":
            raise LabError(f"the instance {server.name} is {server.status}: {server.fault}")
        wait_for(f"a login on {server.name}", lambda: not self._ssh("true").returncode, 1200, 10)
        return self

    def sh(self, script):
        if (done := self._ssh(script)).returncode:
            raise LabError(f"{self.address}: {script}\nexited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def attach(self, kind=None):
        """A new volume of this type. Returns its ID and the guest's device."""
        volumes = self.cloud.block_storage
        volume = volumes.create_volume(size=1, volume_type=kind)
        volumes.wait_for_status(volume, "available", wait=300)
        device = self.cloud.compute.create_volume_attachment(self.id, volume.id).device
        volumes.wait_for_status(volume, "in-use", failures=["error", "available"], wait=900)
        self.sh(f"until test -b {device}; do sleep 2; done")
        return volume.id, device

    def _ssh(self, script):
        options = "BatchMode=yes", "ConnectTimeout=120", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"
        options += "LogLevel=ERROR", "KexAlgorithms=curve25519-sha256"
        command = ["ssh", "-F", "none", "-i", KEY, *(f"-o{each}" for each in options), f"root@{self.address}", script]
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run([*network.ENTER, *command], **streams, timeout=900, check=False)
