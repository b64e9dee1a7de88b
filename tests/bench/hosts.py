"""Real hosts under plain ansible-playbook, and what each further one costs the controller."""

import functools
import json

from .measure import best_of, timed

# One ping drowns in the noise of Ansible's start.
PINGS = 10
# A box has no systemd and no firewall, and all are copies of one tree. verify logs in to its peers over TCP.
_BOX = {
    "edpm_libvirt_manage_services": False,
    "edpm_libvirt_firewall": False,
    "edpm_libvirt_insecure_tcp": True,
    "edpm_verify_roles": ["edpm_libvirt", "edpm_ceph_client"],
    "edpm_verify_ignore": ["uuid"],
}
_LISTEN = r"""printf 'listen_tcp=1\nlisten_tls=0\nauth_tcp="none"\n' > proxy.conf; virtproxyd --daemon -f proxy.conf"""


class Hosts:
    def __init__(self, scene, site, hosts, variables=None):
        self._scene, self.site, self.hosts = scene, site, hosts
        control = scene.lab.control()
        self.inventory = scene.lab.inventory(hosts, control, variables)
        site.environment |= control.environment()
        play = {"hosts": "compute", "gather_facts": False, "become": True, "tasks": [{"ping": None}] * PINGS}
        self._pings = site.write("pings.yml", [play])

    @classmethod
    def boxes(cls, scene, count):
        return cls(scene, scene.site(f"boxes-{count}"), [scene.lab.box() for _ in range(count)], _BOX)

    def run(self, playbook, *words):
        return timed(self.site, "edpm-runner", "run", "--json", "-i", self.inventory, playbook, *words)

    def unchanged(self, playbook, count):
        """On the first hosts, in one batch: a second batch would add a cost that no further host adds again."""
        limit = ",".join(host.name for host in self.hosts[:count])
        return self._scene.unchanged(self.site, self.inventory, playbook, "-l", limit, "-e", "edpm_serial=100%")

    def cpu(self, playbook, *counts):
        sides = [functools.partial(self.unchanged, playbook, count) for count in counts]
        return best_of(self._scene.rounds, *sides, by="cpu")

    @functools.cached_property
    def pinged(self):
        return self.cpu(self._pings, 1, len(self.hosts))

    def change(self, **variables):
        (path := self.inventory.with_name("group_vars")).mkdir()
        (path / "compute.yml").write_text(json.dumps(variables))

    def listen(self):
        """What the socket unit does on a machine."""
        names = "".join(f"{host.address} {host.fqdn}\n" for host in self.hosts)
        for host in self.hosts:
            host.sh(f"cat >> /etc/hosts; {_LISTEN}", input=names)

    def release(self, but=0):
        for host in self.hosts[but:]:
            self._scene.lab.release(host)
