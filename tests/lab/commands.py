"""`./dev lab`: a lab that stays up between commands."""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cache, distros, inventory, machine_setup, network
from .control import Control
from .host import HOSTS, Host
from .lease import Lease, claim
from .settings import RUN, USER
from .shell import LabError, say, step
from .vm import Machine

INVENTORY = RUN / "inventory/hosts.yml"


def up(computes=1, control=False, cloud=False, distro=distros.DEFAULT):
    """Start fresh hosts, in place of any earlier lab."""
    machines = [Machine(f"compute-{n + 1}") for n in range(computes)]
    machine_setup.prepare()
    down()
    network.up()
    plane = Control("control") if control or cloud else None
    with step("starting the lab"), ThreadPoolExecutor() as pool:
        starts = [pool.submit(machine.start, distro) for machine in machines]
        if plane:
            plane.start(cloud)
        for started in starts:
            (started.result().directory / "kept").touch()
    inventory.write(INVENTORY, machines, plane)
    say(f"the inventory is {INVENTORY}")


def down():
    with contextlib.ExitStack() as locks:
        hosts = [Host(directory.name) for directory in sorted(HOSTS.glob("*"))]
        for host in hosts:
            if not (lock := claim(host.name)):
                raise LabError(f"{host.name} is in use by a running test or by `lab hold`; end that first")
            locks.enter_context(lock)
        for host in hosts:
            host.stop()
    network.down()
    cache.prune()
    shutil.rmtree(INVENTORY.parent, ignore_errors=True)


def down_unless_shared():
    """For the end of a job, whose outcome must not depend on who else uses the lab."""
    try:
        down()
    except LabError as error:
        say(f"the lab stays up: {error}")


@contextlib.contextmanager
def lease():
    """Hosts beside whatever runs already. They end with the block, and so does a network that it started."""
    machine_setup.prepare()
    was_up = network.is_up()
    network.up()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with tempfile.TemporaryDirectory() as directory, contextlib.closing(Lease(Path(directory))) as hosts:
            yield hosts
    finally:
        if not was_up:
            down_unless_shared()


def hold(box=False, distro=distros.DEFAULT):
    """Add one host to whatever runs, until this process is ended."""
    with lease() as hosts:
        host, control = hosts.box() if box else hosts.vm(distro), Control("control")
        print(host.name, hosts.inventory([host], control if control.ready else None), flush=True)
        signal.pause()


def environment():
    control = Control("control")
    return {**os.environ, "ANSIBLE_INVENTORY": str(INVENTORY), **(control.environment() if control.ready else {})}


def execute(command):
    if not network.is_up():
        raise LabError("the lab is not up; start it with ./dev lab up")
    os.execvpe(network.ENTER[0], [*network.ENTER, *command], environment())


def ssh(name, command):
    host = Host(name)
    if not host.running:
        raise LabError(f"{name} is not running; start it with ./dev lab up")
    words = [*host.ssh_command(USER), *command]
    os.execvp(words[0], words)
