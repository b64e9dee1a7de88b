"""The peer: Debian's puppet-nova, with the settings that the lab's inventory gives our roles."""

import json
import subprocess
import time
from pathlib import Path

from tests.lab import layers
from tests.lab.cache import cached
from tests.lab.settings import PASSWORD
from tests.lab.shell import LabError

from .measure import Timing

# With those that puppet-nova installs and a lab host lacks, so that neither side installs any.
_PACKAGES = "puppet-agent puppet-module-nova ovmf libvirt-daemon-plugin-lockd"
# Puppet's --detailed-exitcodes.
UNCHANGED, CHANGED = 0, 2


def archive():
    """What apt adds to a compute host. A machine unpacks that far sooner than it would install it."""
    trees = layers.compute_packages()
    script = f"""
        chroot merged sh -ec 'apt-get update; apt-get install --yes --no-install-recommends {_PACKAGES}'
        tar -cf puppet.tar -C root --exclude=usr/share/doc --exclude=usr/share/man --exclude=spec \\
            usr etc/puppet etc/facter etc/alternatives var/lib/dpkg
    """

    def build(folder):
        layers.in_overlay(folder, trees, script)

    return cached("puppet", build, trees, script) / "puppet.tar"


def install(host, control):
    with archive().open("rb") as content:
        subprocess.run([*host.ssh_command(), "tar -xC / --keep-directory-symlink"], stdin=content, check=True)
    settings = {
        "host": host.fqdn,
        "address": host.address,
        "password": PASSWORD,
        "auth_url": control.auth_url,
        "transport_url": control.transport_url(),
        "ceph": {path.name: path.read_text() for path in control.ceph_files.iterdir() if ".admin." not in path.name},
    }
    host.sh(
        "mkdir -p /var/lib/puppet /var/cache/puppet /var/log/puppet; cat > /root/settings.json",
        input=json.dumps(settings),
    )
    host.sh("cat > /root/compute.pp", input=Path(__file__).with_name("compute.pp").read_text())


def apply(host, expected):
    """It runs on the host, and costs the controller nothing."""
    began = time.monotonic()
    done = host.run("LANG=C.UTF-8 puppet apply --detailed-exitcodes --color=false /root/compute.pp", timeout=3000)
    if done.returncode != expected:
        raise LabError(f"puppet apply exited {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return Timing(time.monotonic() - began, 0, 0, done.stdout)
