"""Tells which modules ran on a lab host, which roles' components they used, and who imported Nova there.

It sits in the host's Python, so it also sees a module that an action plugin starts, with or without sudo.
"""

import contextlib
from dataclasses import dataclass, field

from tests.lab.host import SITE_PACKAGES

# The exact numbers of modules that run on a compute host: with its packages present, and with nothing to do.
FIRST_DEPLOY, CONVERGED = 10, 2

_LOG = "/var/log/witness"
_FINDER = f"""
import sys

class Finder:
    seen = set()

    def find_spec(self, name, path=None, target=None):
        package, _, last = name.rpartition(".")
        if name in self.seen:
            return
        self.seen.add(name)
        if package == "ansible.modules" or package.endswith(".plugins.modules"):
            self.note("modules", last)
        elif last == "component" and "._" in package and not package.endswith("._core"):
            self.note("components", package.rpartition("._")[2])
        elif name == "nova":
            with open("/proc/self/cgroup") as groups:
                if "nova-compute.service" not in groups.read():
                    self.note("nova_importers", sys.argv[0] or "-")

    def note(self, kind, name):
        with open("{_LOG}", "a") as log:
            print(kind, name, file=log)

sys.meta_path.insert(0, Finder())
"""


@dataclass
class Seen:
    modules: list = field(default_factory=list)
    components: list = field(default_factory=list)
    # The programs other than nova-compute.
    nova_importers: list = field(default_factory=list)


@contextlib.contextmanager
def watching(host):
    """Yields a Seen, which is filled when the block ends."""
    host.sh(f"install -m 666 /dev/null {_LOG}")
    host.add_to_python("witness", _FINDER)
    seen = Seen()
    yield seen
    for line in host.sh(f"rm {SITE_PACKAGES}/witness.pth && cat {_LOG}").splitlines():
        kind, _, name = line.partition(" ")
        getattr(seen, kind).append(name)
