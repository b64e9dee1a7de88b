"""Other Pythons than the one that runs the tests. They come from conda-forge, and are kept with the lab's images."""

import asyncio
import os
import subprocess

from tests.lab.cache import cached
from tests.lab.settings import CACHE
from tests.lab.shell import run, step

OLDEST_ON_HOSTS = "3.9"


def python(version):
    """The path of an interpreter that needs nothing outside its own directory, so that it runs on a lab host too."""

    def build(directory):
        asyncio.run(_install(directory / "root", f"python {version}.*", "pip"))

    return cached(f"python-{version.replace('.', '-')}", build) / f"root/bin/python{version}"


async def _install(prefix, *packages):
    import rattler

    gateway = rattler.Gateway(cache_dir=CACHE / "conda/index")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=CACHE / "conda/packages", show_progress=False)


def host_packages(*names):
    """A directory of libvirt's binding and other packages, for the oldest Python that hosts may have."""
    interpreter = python(OLDEST_ON_HOSTS)

    def build(directory):
        _install_build_tools()
        # The optimiser would triple the time of the build.
        environment = {**os.environ, "CFLAGS": "-O0"}
        run(
            interpreter,
            "-m",
            "pip",
            "install",
            "--target",
            directory / "root",
            "libvirt-python",
            *names,
            env=environment,
        )

    return cached("host-packages", build, str(interpreter), names) / "root"


def _install_build_tools():
    if subprocess.run(
        ["sh", "-c", "command -v gcc && pkg-config libvirt"], capture_output=True, check=False
    ).returncode:
        with step("installing what builds libvirt's binding"):
            run("apt-get", "update")
            install = ("apt-get", "install", "-y", "--no-install-recommends", "gcc", "libc6-dev", "pkg-config")
            run(*install, "libvirt-dev", env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
