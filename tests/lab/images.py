"""The Debian file trees that the lab's hosts start from."""

import shutil
from pathlib import Path

from .cache import cached
from .settings import CACHE, KEY
from .shell import locked, run

FILES = Path(__file__).with_name("files")

BASE = "openssh-server python3 python3-apt sudo iproute2 procps ca-certificates"
COMPUTE = """
    linux-image-cloud-amd64 systemd systemd-sysv udev dbus kmod nftables python3-yaml openssl rsync
    libvirt-daemon-system libvirt-daemon-driver-nodedev libvirt-daemon-driver-secret libvirt-daemon-lock libvirt-clients
    python3-libvirt sasl2-bin libsasl2-modules qemu-system-x86 qemu-utils qemu-block-extra genisoimage
    nova-compute nova-compute-qemu ceph-common podman busybox-static
"""
CONTROL = """
    mariadb-server rabbitmq-server memcached keystone placement-api glance-api neutron-server
    nova-api nova-conductor nova-scheduler python3-openstackclient ceph-mon ceph-osd ceph-mgr
"""
# The lab's package source offers these, so that a test can take them off a host.
REMOVABLE = "python3-libvirt sasl2-bin libvirt-clients nftables ceph-common nova-compute nova-compute-qemu"
# Debian 12 has all of libvirt's drivers in one package.
DEBIAN_12 = """
    linux-image-cloud-amd64 systemd systemd-sysv udev dbus kmod nftables apparmor libvirt-daemon-system libvirt-clients
    python3-libvirt sasl2-bin libsasl2-modules qemu-system-x86 qemu-utils qemu-block-extra ceph-common nova-compute-qemu
"""


def public_key():
    with locked(CACHE / "lock-key"):
        if not KEY.exists():
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", KEY)
    return KEY.with_suffix(".pub").read_text()


def bootstrap(root, packages, *hooks, suite="trixie"):
    run(
        "unshare", "--mount", "--pid", "--kill-child", "--mount-proc",
        "mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io",
        '--aptopt=Acquire::Languages "none"', '--aptopt=Acquire::Check-Valid-Until "false"',
        f"--include={','.join(packages.split())}", *(f"--customize-hook={hook}" for hook in hooks),
        suite, root,
    )  # fmt: skip


def compute_tree():
    def build(folder):
        bootstrap(
            folder / "root",
            f"{BASE} {COMPUTE}",
            f'chroot "$1" sh -c "mkdir /packages && cd /packages && apt-get download {REMOVABLE}"',
        )
        (folder / "root/packages").rename(folder / "packages")

    return cached("compute", build, BASE, COMPUTE, REMOVABLE)


def debian_12_tree():
    def build(folder):
        bootstrap(folder / "root", f"{BASE} {DEBIAN_12}", suite="bookworm")

    return cached("debian12", build, BASE, DEBIAN_12)


def control_tree():
    def build(folder):
        bootstrap(folder / "root", f"{BASE} {CONTROL}")

    return cached("control", build, BASE, CONTROL)


def modular_daemons():
    """No Debian suite packages the modular daemons, so they are compiled from Debian's source."""
    script = FILES / "build-modular-daemons.sh"

    def build(folder):
        builder = folder / "builder"
        bootstrap(builder, "dpkg-dev quilt ca-certificates", f"upload '{script}' /build", 'chroot "$1" bash /build')
        (builder / "out").rename(folder / "root")
        shutil.rmtree(builder)

    return cached("modular", build, script.read_text())
