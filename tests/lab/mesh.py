"""Boxes that run Receptor. Each has Debian's Receptor and its own Python, and sees none of this machine's files."""

import importlib.metadata
import shutil
import sys

from . import images, layers
from .cache import cached
from .settings import CHECKOUT
from .shell import run

_PACKAGES = "usr/local/lib/python3.13/dist-packages"
_LIBRARIES = ("ansible-core", "ansible-runner", "argcomplete", "psutil", "rich")
_COMMAND = "#!/usr/bin/python3\nimport sys\nfrom {} import main\nsys.exit(main())\n"


def receptor_layer():
    def build(folder):
        run(
            "mmdebstrap", "--variant=extract", '--aptopt=Acquire::Languages "none"',
            '--aptopt=Acquire::Check-Valid-Until "false"', "--include=receptor", "trixie", folder / "all",
        )  # fmt: skip
        (folder / "root/usr/bin").mkdir(parents=True)
        (folder / "all/usr/bin/receptor").rename(folder / "root/usr/bin/receptor")
        shutil.rmtree(folder / "all")

    return cached("receptor", build) / "root"


def ansible_layer():
    """The versions that the tests run with, for Debian's Python."""
    wanted, tree = [f"{name}=={importlib.metadata.version(name)}" for name in _LIBRARIES], images.compute_tree()

    def build(folder):
        run(
            sys.executable, "-m", "pip", "install", "--no-compile", "--only-binary=:all:", "--python-version=3.13",
            f"--target={folder / 'root' / _PACKAGES}", *wanted,
        )  # fmt: skip
        (folder / "root/usr/local/bin").mkdir()
        for name, module in (("ansible-playbook", "ansible.cli.playbook"), ("edpm-runner", "edpm_runner.cli")):
            (folder / "root/usr/local/bin" / name).write_text(_COMMAND.format(module))
            (folder / "root/usr/local/bin" / name).chmod(0o755)
        layers.in_overlay(
            folder, [tree / "root"], 'chroot merged /usr/bin/python3 -m compileall -q -x ansible_test "$1"', _PACKAGES
        )

    return cached("ansible", build, wanted, tree.name, _COMMAND) / "root"


def trees(directory):
    """The layers of a node, with this checkout's edpm-runner on top."""
    shutil.copytree(CHECKOUT / "src/edpm_runner", directory / _PACKAGES / "edpm_runner")
    return [directory, ansible_layer(), receptor_layer(), *layers.compute(stock=True)]
