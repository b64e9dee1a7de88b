"""A nova-compute image for podman on a lab machine, built from Debian's packages.

    vm = lab.vm(disks=[container.disk()])
    reference = container.install(vm)

Loading an image takes an emulated machine very long. So the image store is laid out here, on a disk of its own, and
the machine's podman reads it as an additional store.
"""

import shutil

from tests.lab import images
from tests.lab.cache import cached
from tests.lab.shell import run

NAME = "localhost/nova-compute"
IMAGE = f"{NAME}:lab"
# The same files under another image id, for tests of an update.
NEXT_IMAGE = f"{NAME}:next"
NOVA_ID = 42436

_LABEL = "nova-image"
_STORE = "/var/lib/lab-images"

# Runs in namespaces of its own, with the compute tree's podman: TREE IMAGE NEXT_IMAGE NOVA_ID
_BUILD = r"""
mkdir store scratch scratch/upper scratch/work scratch/root
mount -t overlay overlay -o "lowerdir=$1,upperdir=scratch/upper,workdir=scratch/work" scratch/root
cd scratch/root

old_user=$(chroot . id -u nova) old_group=$(chroot . id -g nova)
sed -i -E "s/^nova:x:[0-9]+:[0-9]+:/nova:x:$4:$4:/" etc/passwd
sed -i -E "s/^nova:x:[0-9]+:/nova:x:$4:/" etc/group
find etc var -uid "$old_user" -exec chown -h "$4" {} +
find etc var -gid "$old_group" -exec chgrp -h "$4" {} +
# These hold the address of the machine that installed the package.
truncate -s 0 etc/nova/nova.conf etc/nova/nova-compute.conf
rm -f etc/ssh/ssh_host_* etc/hostname
tar --create --numeric-owner --file ../image.tar --exclude './boot/*' --exclude './dev/*' \
    --exclude './usr/lib/modules/*' --exclude './usr/share/doc/*' --exclude './usr/share/locale/*' \
    --exclude './usr/bin/qemu-system-*' --exclude './var/cache/apt/*' --exclude './var/lib/apt/lists/*' .

mkdir -p store scratch dev/shm
mount --bind ../../store store
mount --bind .. scratch
mount -t proc -o ro proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs tmpfs dev/shm
mount -t tmpfs tmpfs run
podman() {
    chroot . setpriv --bounding-set -sys_module env -i PATH=/usr/sbin:/usr/bin TMPDIR=/scratch podman \
        --root /store --storage-driver overlay --cgroup-manager cgroupfs --events-backend none "$@"
}
podman import --change USER=nova --change CMD=nova-compute /scratch/image.tar "$2"
podman import --change USER=nova --change CMD=nova-compute --change LABEL=release=next /scratch/image.tar "$3"
podman image inspect --format '{{.Digest}}' "$2" > ../../digest
"""


def _built():
    tree = images.compute_tree()

    def build(directory):
        alone = ("unshare", "--mount", "--net", "--ipc", "--pid", "--kill-child")
        run(*alone, "sh", "-ec", _BUILD, "build", tree / "root", IMAGE, NEXT_IMAGE, NOVA_ID, cwd=directory)
        run(
            "mke2fs",
            "-q",
            "-t",
            "ext4",
            "-O",
            "^has_journal",
            "-L",
            _LABEL,
            "-d",
            "store",
            "disk.img",
            "3G",
            cwd=directory,
        )
        shutil.rmtree(directory / "scratch")
        shutil.rmtree(directory / "store")

    return cached("nova-image", build, tree.name, _BUILD, _LABEL, IMAGE, NEXT_IMAGE, NOVA_ID)


def disk():
    """The raw disk that holds the image store."""
    return _built() / "disk.img"


def pinned():
    """IMAGE by its digest, which cannot move."""
    return f"{NAME}@{(_built() / 'digest').read_text().strip()}"


def install(vm):
    """Show the images to podman on a machine that has disk(), also after a reboot. Returns IMAGE."""
    config = f"""
        [storage]
        driver = "overlay"
        graphroot = "/var/lib/containers/storage"
        runroot = "/run/containers/storage"
        [storage.options]
        additionalimagestores = ["{_STORE}"]
    """
    vm.sh(
        f"""set -e
        cat > /etc/containers/storage.conf
        mkdir -p {_STORE}
        echo 'LABEL={_LABEL} {_STORE} ext4 ro 0 0' >> /etc/fstab
        mount {_STORE}
        podman image exists {IMAGE}""",
        input=config,
    )
    return IMAGE
