"""Tells which modules ran on a lab host, and whether anything but nova-compute imported Nova there.

It sits in the host's Python, so it also sees a module that an action plugin starts, with or without sudo.
"""

import contextlib
from dataclasses import dataclass, field

# The most module executions on a compute host.
FIRST_DEPLOY, CONVERGED_DEPLOY, CONVERGED_LIBVIRT_AND_CEPH = 25, 12, 6

_FOLDER, _LOG = "/usr/lib/python3/dist-packages", "/var/log/witness"
_FINDER = f"""
import sys

class Finder:
    seen = set()

    def find_spec(self, name, path=None, target=None):
        package, _, last = name.rpartition(".")
        is_module = package == "ansible.modules" or package.endswith(".plugins.modules")
        if name not in self.seen and (is_module or name == "nova"):
            self.seen.add(name)
            with open("/proc/self/cgroup") as groups, open("{_LOG}", "a") as log:
                if is_module:
                    print("module", last, file=log)
                elif "nova-compute.service" not in groups.read():
                    print("nova", sys.argv[0] or "-", file=log)

sys.meta_path.insert(0, Finder())
"""
_SHARED_MODULES = ("internal_survey", "internal_nova", "internal_verify")


@dataclass
class Seen:
    modules: list = field(default_factory=list)
    nova_importers: list = field(default_factory=list)

    @property
    def beyond_nova(self):
        """The modules that belong to another role than Nova's. The survey and the canary's check belong to none."""
        return [name for name in self.modules if not name.startswith(_SHARED_MODULES)]


@contextlib.contextmanager
def watching(host):
    """Yields a Seen, which is filled when the block ends."""
    host.sh(
        f"cat > {_FOLDER}/witness.py && echo import witness > {_FOLDER}/witness.pth && install -m 666 /dev/null {_LOG}",
        input=_FINDER,
    )
    seen = Seen()
    yield seen
    lines = host.sh(f"rm {_FOLDER}/witness.pth && cat {_LOG}").splitlines()
    for kind, _, name in (line.partition(" ") for line in lines):
        (seen.modules if kind == "module" else seen.nova_importers).append(name)
