"""Hosts lent to one test module. Several test processes can share the lab, each with hosts of its own."""

import fcntl

from . import distros, inventory, playbooks
from .box import Box
from .control import Control
from .settings import NUMBERS, RUN
from .shell import LabError, locked
from .vm import Machine


def claim(name):
    """A lock that lasts while the returned file is open, or None if another process has it."""
    (RUN / "locks").mkdir(parents=True, exist_ok=True)
    handle = (RUN / "locks" / f"host-{name}").open("w")
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        handle.close()
        return None
    return handle


class Lease:
    playbook = staticmethod(playbooks.playbook)

    def __init__(self, directory):
        self.directory = directory
        self._held = {}
        self._inventories = 0

    def vm(self, distro=distros.DEFAULT, disks=()):
        return self._started(self._take(Machine, "compute-"), distro=distro, disks=disks)

    def box(self):
        return self._started(self._take(Box, "box-"))

    def control(self, private=False, cloud=False):
        """The shared control host has cell1, and stays up. A private one is fresh, and ends with this module.

        With cloud it is private, and has OVN, Cinder and Barbican.
        """
        if private or cloud:
            return self._started(self._take(Control, "control-"), cloud=cloud)
        with locked(RUN / "locks/control"):
            control = Control("control")
            (control if control.ready else control.start()).register_cell()
            return control

    def inventory(self, computes, control=None, variables=None, host_variables=None):
        self._inventories += 1
        path = self.directory / f"inventory-{self._inventories}/hosts.yml"
        return inventory.write(path, computes, control, variables, host_variables)

    def module(self, host, name, arguments, *flags):
        return playbooks.module(self.inventory([host]), host, name, arguments, *flags)

    def release(self, host):
        host.stop()
        self._held.pop(host).close()

    def close(self):
        for host in list(self._held):
            self.release(host)

    def _take(self, kind, prefix):
        for name in (name for name in NUMBERS if name.startswith(prefix)):
            host = kind(name)
            if not (lock := claim(name)):
                continue
            # A host that runs with no lock held is either `lab up`'s, or left by a killed test.
            if host.running and (host.directory / "kept").exists():
                lock.close()
                continue
            self._held[host] = lock
            return host
        raise LabError(f"every {prefix}N host is in use")

    def _started(self, host, **options):
        host.start(**options)
        if (control := Control("control")).ready:
            control.forget(host)
        return host
