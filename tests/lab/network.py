"""One bridge in a network namespace with no route out, and the package source on it."""

import shutil
import sys
from pathlib import Path

from . import images, layers, namespaces, processes
from .settings import GATEWAY, KNOWN_HOSTS, NAMESPACE, PACKAGE_PORT, PROVIDER, RUN
from .shell import locked, run

HANDLE = Path("/run/netns", NAMESPACE)
ENTER = ("nsenter", f"--net={HANDLE}")
_PACKAGES = RUN / "packages"


def ip(*words):
    return run("ip", "-n", NAMESPACE, *words)


def is_up():
    return bool(processes.running(_PACKAGES))


def up():
    source = layers.package_source()
    with locked(RUN / "locks/network"):
        if not is_up():
            _create()
        # Through a link, so that a running lab serves a source that was built anew.
        (_PACKAGES / "next").unlink(missing_ok=True)
        (_PACKAGES / "next").symlink_to(source)
        (_PACKAGES / "next").replace(_PACKAGES / "source")


def _create():
    down()
    run("ip", "netns", "add", NAMESPACE)
    ip("link", "set", "lo", "up")
    ip("link", "add", "lab", "address", "52:54:00:77:00:01", "up", "type", "bridge")
    ip("address", "add", f"{GATEWAY}/24", "dev", "lab")
    ip("address", "add", f"{PROVIDER.format(1)}/24", "dev", "lab")
    KNOWN_HOSTS.write_text(f"* {images.public_key()}")
    (RUN / "ssh").mkdir(exist_ok=True)
    _PACKAGES.mkdir()
    serve = (sys.executable, "-m", "http.server", "--bind", GATEWAY, "--directory", "source", PACKAGE_PORT)
    processes.start(_PACKAGES, *ENTER, *serve)


def down():
    processes.end(_PACKAGES)
    shutil.rmtree(_PACKAGES, ignore_errors=True)
    if HANDLE.exists():
        run("ip", "netns", "delete", NAMESPACE)


def entered():
    """Put this thread, and all that it starts, on the lab's network."""
    return namespaces.entered(HANDLE)


def left():
    """Give a thread that is on the lab's network the machine's own for a while, to reach a package index."""
    return namespaces.entered(namespaces.HOME)
