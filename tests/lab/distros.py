"""What a machine can run, by the names of --distro."""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass

from . import images, layers
from .cache import cached
from .shell import run

DEFAULT = "debian13"
_SELINUX = "selinux-policy-default policycoreutils-python-utils auditd firewalld"
_LABEL = "chroot merged setfiles -m /etc/selinux/default/contexts/files/file_contexts /"


@dataclass(frozen=True)
class Distro:
    """layers gives the trees, topmost first. last runs on them just before they become a disk."""

    layers: Callable[[], list]
    kernel_flags: str = ""
    last: str = "true"


def _debian_12():
    return layers.with_login("debian12", [images.debian_12_tree() / "root"], sources="")


def _selinux():
    """Debian's firewalld does not start under Debian's policy, so it alone is permissive."""
    enforce = "sed -i s/^SELINUX=.*/SELINUX=enforcing/ /etc/selinux/config; semanage permissive -Na firewalld_t"
    return layers.with_login(
        "selinux", layers.with_packages("selinux", [images.compute_tree() / "root"], _SELINUX, enforce)
    )


DISTROS = {
    DEFAULT: Distro(layers.compute),
    "stock": Distro(lambda: layers.compute(stock=True)),
    "debian12": Distro(_debian_12),
    "selinux": Distro(_selinux, "security=selinux", _LABEL),
}


def disk(name):
    trees, last = DISTROS[name].layers(), DISTROS[name].last

    def build(folder):
        layers.in_overlay(folder, trees, f"{last}; mke2fs -q -t ext4 -d merged disk.img 10G")
        shutil.rmtree(folder / "root")
        # libvirt probes QEMU anew, for a minute, when the newest of its own files has another ctime.
        # With the driver as the newest, libvirtd and virtqemud share one probe.
        driver = next(trees[-1].glob("usr/lib/*/libvirt/connection-driver/libvirt_driver_qemu.so"))
        command = f"set_inode_field /{driver.relative_to(trees[-1])} ctime @{int(time.time())}"
        run("debugfs", "-w", "-R", command, folder / "disk.img")

    return cached(f"disk-{name}", build, trees, last) / "disk.img"
