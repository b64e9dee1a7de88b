"""An inventory of many hosts that do not exist, and a state directory in which they all count as deployed."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from edpm_runner.core.decide import Record, summaries_for
from edpm_runner.core.model import AnsibleOptions, Request
from edpm_runner.execution.configuration import Configuration
from edpm_runner.execution.executor import Job, LocalExecutor
from edpm_runner.state import records
from edpm_runner.state.directory import State
from tests.support import ceph, certificates
from tests.support.runner import CATALOG

VARIABLES = Path(__file__).with_name("variables.yml")
RACK = 40
_VAULT_PASSWORD = "bench"
_VAULTED = {f"vault_{name}_password": f"{name}@s3cret" for name in ("rabbit", "nova", "database")}


def write(site, size):
    """The group fleet, within compute, in racks of 40. Its SSH is a script that only notes that it was called."""
    racks = {}
    for number in range(size):
        rack, slot = divmod(number, RACK)
        group = racks.setdefault(f"rack{rack}", {"hosts": {}, "vars": {"rack": rack, "zone": f"az{rack % 3}"}})
        own = {"slot": slot + 10, "sockets": 1 + number % 2, "memory_gb": 256 << number % 3}
        group["hosts"][f"node-{number:05}"] = own
    ssh = site.write("no-ssh", '#!/bin/sh\ntouch "$0.called"\nexit 255\n')
    ssh.chmod(0o755)
    unreachable = {"ansible_ssh_executable": str(ssh)}
    groups = {
        "compute": {"children": {"fleet": {"children": racks, "vars": unreachable}}},
        "nova_control": {"hosts": {"control": dict(unreachable)}},
    }
    site.write("hosts.yml", groups)
    site.write("group_vars/fleet/main.yml", VARIABLES.read_text())
    vault = VaultLib([("default", VaultSecret(_VAULT_PASSWORD.encode()))])
    site.write("group_vars/fleet/vault.yml", vault.encrypt(yaml.safe_dump(_VAULTED)).decode())
    site.environment["ANSIBLE_VAULT_PASSWORD_FILE"] = str(site.write("vault-password", _VAULT_PASSWORD))

    site.write("ceph/ceph.conf", ceph.conf())
    for user in ("admin", "openstack", "cinder"):
        site.write(f"ceph/ceph.client.{user}.keyring", ceph.keyring(user))
    site.write("nova/20-nova-site.conf", "[DEFAULT]\nmax_concurrent_builds = 4\n\n[libvirt]\nrx_queue_size = 1024\n")
    (site.directory / "ssh").mkdir()
    for name in ("migration", "host-ca"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", site.directory / "ssh" / name], check=True)


def add_certificates(site, size):
    """One key serves all hosts, since making a key takes long and proving one does not depend on it."""
    authority, key = certificates.Authority(), certificates.new_key()
    for host in (f"node-{number:05}" for number in range(size)):
        for name, text in authority.issue(f"{host}.cloud.example.com", key=key).items():
            site.write(f"certificates/{host}/{name}", text)
    site.write("group_vars/fleet/tls.yml", certificates.tls_variables(site.directory / "certificates"))


def was_called(site):
    return (site.directory / "no-ssh.called").exists()


def add(site, groups):
    """Merge real hosts into the inventory. Their groups' variables become their own."""
    whole = yaml.load((site.directory / "hosts.yml").read_text(), yaml.CSafeLoader)
    shared = groups.get("all", {}).get("vars", {})
    for name, group in groups.items():
        for host, own in group.get("hosts", {}).items():
            whole.setdefault(name, {}).setdefault("hosts", {})[host] = {**shared, **group.get("vars", {}), **own}
    site.write("hosts.yml", whole)


def record_as_deployed(site):
    """Give each host of the fleet the records that a complete deploy with its present inputs would leave."""
    state, playbook = State(site.state), CATALOG.find("deploy", site.directory)
    request = Request(ansible=AnsibleOptions(directory=site.directory), limit="fleet")
    configuration = Configuration({**os.environ, **site.environment}, site.directory)
    with tempfile.TemporaryDirectory() as scratch:
        planned = LocalExecutor(Job(request, playbook, configuration, Path(scratch), state.key_file())).plan()
    with state.transaction() as db:
        for host, plan in planned.hosts.items():
            new = {}
            for role in plan.roles:
                after = summaries_for(CATALOG.roles[role], new)
                new[role] = Record(plan.roles[role].digests, after, plan.place, time.time(), "bench")
            records.save(db, host, new)
