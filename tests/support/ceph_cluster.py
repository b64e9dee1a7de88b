"""A test's own users and disks in the lab's Ceph cluster."""

import secrets

from tests.support import ceph


class Tenant:
    """Its names are unique, and it removes what it made, so the cluster stays as other tests expect it."""

    def __init__(self, control):
        self.control, self.keys, self._images = control, {}, []
        self.conf = (control.ceph_files / "ceph.conf").read_text()
        self.fsid = self.run("ceph fsid")
        self._suffix = secrets.token_hex(3)

    def run(self, command, input=None):
        return self.control.sh(f"timeout 300 {command}", input=input)

    def user(self, stem, key=None):
        """Make a user, or give it another key. Returns its id."""
        name = f"{stem}.{self._suffix}"
        self.keys[name] = key or ceph.key(secrets.token_hex())
        self.run("ceph auth import -i -", input=self.keyring(name))
        return name

    def keyring(self, name):
        return f'[client.{name}]\n\tkey = {self.keys[name]}\n\tcaps mon = "profile rbd"\n\tcaps osd = "profile rbd"\n'

    def files(self, *names):
        return {"ceph.conf": self.conf, **{f"ceph.client.{name}.keyring": self.keyring(name) for name in names}}

    def image(self, guest):
        return f"vms/{guest}.{self._suffix}"

    def start_guest(self, host, guest, user, uuid):
        self.run(f"rbd create --size 4M --image-feature layering {self.image(guest)}")
        self._images.append(self.image(guest))
        ceph.define_guest(host, guest, ceph.rbd_disk(user, f"uuid='{uuid}'", self.image(guest), self.control.address))
        ceph.virsh(host, "start", guest)

    def writes(self, host, guest):
        """Whether bytes that the guest's QEMU writes to its disk arrive in the cluster."""
        byte = secrets.choice(range(1, 256))
        command = f'qemu-io -d /machine/peripheral/virtio-disk0/virtio-backend "write -f -P {byte} 4096 512"'
        ceph.virsh(host, "qemu-monitor-command", guest, "--hmp", command)
        return self.run(f"rbd export --no-progress {self.image(guest)} - | od -An -tu1 -j4096 -N1") == str(byte)

    def close(self, host):
        """The guests go first, since Ceph keeps an image that is open."""
        for guest in ceph.virsh(host, "list", "--name").split():
            ceph.virsh(host, "destroy", guest)
        for image in self._images:
            self.run(f"rbd rm --no-progress {image}")
        for name in self.keys:
            self.run(f"ceph auth rm client.{name}")
