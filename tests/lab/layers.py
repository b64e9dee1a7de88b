"""Turns Debian's plain trees into lab hosts: more packages and a login on top, and a package source."""

import hashlib
import shutil

from . import images
from .cache import cached
from .settings import DOMAIN, GATEWAY, KEY, NAMED, PACKAGE_PORT, USER, address
from .shell import LabError, run

_CONTROL_CLOUD = (
    "ovn-central cinder-api cinder-scheduler cinder-volume python3-rbd tgt barbican-api tempest iputils-ping"
)
_COMPUTE_CLOUD = """
    apparmor firewalld swtpm-tools ovn-host neutron-ovn-metadata-agent haproxy multipath-tools nvme-cli iputils-ping
    cryptsetup-bin
"""
_AS_IF_NOT_INSTALLED = """
    systemctl disable firewalld openvswitch-switch ovn-host neutron-ovn-metadata-agent haproxy multipathd \\
        nvmf-autoconnect nvmefc-boot-connections
    # Debian has no profile for a daemon that it does not package. Those of desktop programs would only slow a boot.
    cd /etc/apparmor.d
    sed s/libvirtd/virtqemud/g usr.sbin.libvirtd > usr.sbin.virtqemud
    find . -maxdepth 1 -type f ! -name '*virt*' -delete
"""


def in_overlay(folder, lower, script, *arguments):
    """Run script in folder, where `merged` shows the lower trees under `root`. The mount ends with the script."""
    for name in ("root", "work", "merged"):
        (folder / name).mkdir(exist_ok=True)
    mount = 'mount -t overlay overlay -o "lowerdir=$0,upperdir=root,workdir=work" merged'
    run("unshare", "--mount", "sh", "-ec", f"{mount}; {script}", ":".join(map(str, lower)), *arguments, cwd=folder)


def with_packages(name, lower, packages, script=""):
    """The lower trees under one more, in which the packages were installed and the script then ran."""
    inside = f"""
        export DEBIAN_FRONTEND=noninteractive
        printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
        # Machines boot with the lowest tree's initrd.
        [ ! -d /etc/initramfs-tools ] || echo update_initramfs=no > /etc/initramfs-tools/update-initramfs.conf
        apt-get update
        apt-get install --yes --no-install-recommends {" ".join(packages.split())}
        {script}
        apt-get clean; rm -r /usr/sbin/policy-rc.d /var/lib/apt/lists/*
    """

    def build(folder):
        in_overlay(folder, lower, 'unshare --pid --kill-child --mount-proc --root merged sh -ec "$1"', inside)

    return [cached(name, build, lower, inside) / "root", *lower]


def with_login(name, lower, sources=f"deb [trusted=yes] http://{GATEWAY}:{PACKAGE_PORT}/ ./\n"):
    files = {
        "key.pub": images.public_key(),
        "key": KEY.read_text(),
        "hosts": "127.0.0.1 localhost\n" + "".join(f"{address(host)} {host}.{DOMAIN} {host}\n" for host in NAMED),
        "sources.list": sources,
        **{n: (images.FILES / n).read_text() for n in ("prepare-tree.sh", "lab-identity", "lab-identity.service")},
    }

    def build(folder):
        (folder / "root/lab-files").mkdir(parents=True)
        for file, text in files.items():
            (folder / "root/lab-files" / file).write_text(text)
        in_overlay(folder, lower, 'chroot merged bash /lab-files/prepare-tree.sh "$1"', USER)

    return [cached(f"{name}-login", build, lower, files) / "root", *lower]


def control():
    return with_login("control", with_packages("control-cloud", [images.control_tree() / "root"], _CONTROL_CLOUD))


def compute_packages():
    return with_packages("compute-cloud", [images.compute_tree() / "root"], _COMPUTE_CLOUD, _AS_IF_NOT_INSTALLED)


def compute(stock=False):
    """The layers of a compute host, topmost first."""
    layers = with_login("compute", compute_packages())
    return layers if stock else [images.modular_daemons() / "root", *layers]


def with_dnf():
    return with_login("dnf", with_packages("dnf", compute_packages(), "dnf rpm createrepo-c"))


def package_source():
    tree = images.compute_tree()

    def build(folder):
        entries = []
        for number, package in enumerate(sorted(tree.glob("packages/*.deb"))):
            shutil.copy(package, folder / f"{number}.deb")
            digest = hashlib.sha256(package.read_bytes()).hexdigest()
            fields = run("dpkg-deb", "--field", package)
            entries.append(f"{fields}Filename: ./{number}.deb\nSize: {package.stat().st_size}\nSHA256: {digest}\n")
        if not entries:
            raise LabError(f"{tree} holds no packages; remove that folder and try again")
        (folder / "Packages").write_text("\n".join(entries))

    return cached("packages", build, tree.name)
