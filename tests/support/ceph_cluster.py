"""A test's own users and disks in the lab's Ceph cluster, and a host that is given their files."""

import re
import secrets
import shutil

from tests.support import ceph, ceph_leaks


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


class Client(Tenant):
    """With a host. Every run, good or failed, is searched for every key that it was given."""

    def __init__(self, lab, box, directory):
        super().__init__(lab.control())
        self.lab, self.box, self.directory, self.given_keys = lab, box, directory, set()

    def inventory(self, files, hosts=None, **variables):
        shutil.rmtree(self.directory, ignore_errors=True)
        self.given_keys.update(re.findall(r"key = (\S{36,})", "".join(files.values())))
        variables = {"files_source": str(ceph.write(self.directory, files)), "require_monitors": True, **variables}
        variables = {f"edpm_ceph_client_{name}": value for name, value in variables.items()}
        return self.lab.inventory(hosts or [self.box], variables=variables)

    def play(self, files, *flags, playbook="ceph_client", fails=False, **variables):
        inventory = self.inventory(files, **variables)
        result = self.lab.playbook(f"edpm.compute.{playbook}", inventory, "-vvv", "--diff", *flags, check=False)
        assert bool(result.returncode) == fails, result.stdout[-6000:]
        assert not self.shows_a_key(result.stdout)
        assert ceph_leaks.files_with(self.box, self.given_keys) == []
        return result

    def refusal(self, files, **options):
        """The message of a run that fails and writes nothing."""
        before = ceph.snapshot(self.box)
        output = self.play(files, fails=True, **options).stdout
        assert ceph.snapshot(self.box) == before
        return output[output.rindex("fatal:") :]

    def shows_a_key(self, text):
        return any(ceph.shows(text, key) for key in self.given_keys)
