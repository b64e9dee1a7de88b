"""Turns Debian's plain trees into lab hosts: a login layer on top, a package source, and a disk."""

import hashlib
import shutil
import time

from . import images
from .cache import cached
from .settings import DOMAIN, GATEWAY, KEY, NAMED, PACKAGE_PORT, USER, address
from .shell import LabError, run


def in_overlay(folder, lower, script, *arguments):
    """Run script in folder, where `merged` shows the lower trees under `root`. The mount ends with the script."""
    for name in ("root", "work", "merged"):
        (folder / name).mkdir(exist_ok=True)
    mount = 'mount -t overlay overlay -o "lowerdir=$0,upperdir=root,workdir=work" merged'
    run("unshare", "--mount", "sh", "-ec", f"{mount}; {script}", ":".join(map(str, lower)), *arguments, cwd=folder)


def _with_login(name, tree):
    files = {
        "key.pub": images.public_key(),
        "key": KEY.read_text(),
        "hosts": "127.0.0.1 localhost\n" + "".join(f"{address(host)} {host}.{DOMAIN} {host}\n" for host in NAMED),
        "sources.list": f"deb [trusted=yes] http://{GATEWAY}:{PACKAGE_PORT}/ ./\n",
        **{n: (images.FILES / n).read_text() for n in ("prepare-tree.sh", "lab-identity", "lab-identity.service")},
    }

    def build(folder):
        (folder / "root/lab-files").mkdir(parents=True)
        for file, text in files.items():
            (folder / "root/lab-files" / file).write_text(text)
        in_overlay(folder, [tree / "root"], 'chroot merged bash /lab-files/prepare-tree.sh "$1"', USER)

    return [cached(f"{name}-login", build, tree.name, files) / "root", tree / "root"]


def control():
    return _with_login("control", images.control_tree())


def compute(stock=False):
    """The layers of a compute host, topmost first."""
    layers = _with_login("compute", images.compute_tree())
    return layers if stock else [images.modular_daemons() / "root", *layers]


def _installable():
    tree = images.compute_tree()
    download = f"apt-get install --yes --download-only --no-install-recommends {images.INSTALLABLE}"

    def build(folder):
        in_overlay(folder, [tree / "root"], f"chroot merged sh -ec 'apt-get update; {download}'")

    return cached("installable", build, tree.name, download) / "root/var/cache/apt/archives"


def package_source():
    tree, more = images.compute_tree(), _installable()

    def build(folder):
        entries = []
        for number, package in enumerate(sorted([*tree.glob("packages/*.deb"), *more.glob("*.deb")])):
            shutil.copy(package, folder / f"{number}.deb")
            digest = hashlib.sha256(package.read_bytes()).hexdigest()
            fields = run("dpkg-deb", "--field", package)
            entries.append(f"{fields}Filename: ./{number}.deb\nSize: {package.stat().st_size}\nSHA256: {digest}\n")
        if not entries:
            raise LabError(f"{tree} holds no packages; remove that folder and try again")
        (folder / "Packages").write_text("\n".join(entries))

    return cached("packages", build, tree.name, more)


def disk(stock):
    layers = compute(stock)

    def build(folder):
        in_overlay(folder, layers, "mke2fs -q -t ext4 -d merged disk.img 10G")
        # libvirt probes QEMU anew, for a minute, when the newest of its own files has another ctime.
        # With the driver as the newest, libvirtd and virtqemud share one probe.
        driver = next(layers[-1].glob("usr/lib/*/libvirt/connection-driver/libvirt_driver_qemu.so"))
        command = f"set_inode_field /{driver.relative_to(layers[-1])} ctime @{int(time.time())}"
        run("debugfs", "-w", "-R", command, folder / "disk.img")

    return cached("disk-stock" if stock else "disk-modular", build, layers) / "disk.img"
