"""What the lab needs of the machine that it runs on."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

from . import images, layers
from .settings import CACHE
from .shell import LabError, locked, run, step

PROGRAMS = {
    "mmdebstrap": "mmdebstrap",
    "qemu-system-x86_64": "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "debugfs": "e2fsprogs",
    "ip": "iproute2",
    "ssh": "openssh-client",
}


def prepare():
    """Install missing programs, and do all that needs a route out."""
    if os.geteuid():
        raise LabError("the lab makes namespaces and mounts, so it needs root: run the command under sudo")
    with locked(CACHE / "lock-programs"):
        _install_programs()
    with ThreadPoolExecutor() as pool:
        for built in [
            pool.submit(image) for image in (layers.compute_packages, layers.control, images.modular_daemons)
        ]:
            built.result()


def _install_programs():
    if missing := [package for program, package in PROGRAMS.items() if not shutil.which(program)]:
        if not shutil.which("apt-get"):
            raise LabError(f"the lab needs these Debian packages, or their like: {' '.join(missing)}")
        with step(f"installing {' '.join(missing)}"):
            run("apt-get", "update")
            install = ("apt-get", "install", "-y", "--no-install-recommends", "debian-archive-keyring", *missing)
            run(*install, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
