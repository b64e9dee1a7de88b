"""What the cases measure on. Each part is made when a case first asks for it."""

import functools
import json
import shutil

import yaml

from tests.lab import commands, network
from tests.lab.playbooks import Outcome
from tests.lab.shell import LabError
from tests.support import witness
from tests.support.runner import Site

from . import fleet
from .measure import best_of, timed


class Scene:
    def __init__(self, directory, resources, rounds):
        self._directory, self._resources, self.rounds = directory, resources, rounds
        self.last_fleet = None

    def site(self, name):
        (self._directory / name).mkdir()
        site = Site(self._directory / name)
        # An installed collection has its bytecode.
        site.environment |= {"ANSIBLE_NOCOLOR": "1", "PYTHONDONTWRITEBYTECODE": ""}
        return site

    def fleet(self, size, *, tls=False):
        site = self.site(f"fleet-{size}" + "-tls" * tls)
        fleet.write(site, size)
        if tls:
            fleet.add_certificates(site, size)
        fleet.record_as_deployed(site)
        self.last_fleet = site
        return site

    @functools.cached_property
    def lab(self):
        lease = self._resources.enter_context(commands.lease())
        self._resources.enter_context(network.entered())
        return lease

    @functools.cached_property
    def deployed(self):
        return Deployed(self)

    @functools.cached_property
    def thousand_skipped(self):
        return self.against_listing(self.fleet(1000))

    def against_listing(self, site):
        """The first run fills the runner's cache, as the deployment would have."""
        self.skip(site, 1000)
        skip, listing = best_of(
            self.rounds, lambda: self.skip(site, 1000), lambda: timed(site, "ansible-inventory", "--list")
        )
        return {"skip": skip, "ansible-inventory": listing}

    def skip(self, site, size):
        timing = timed(site, "edpm-runner", "run", "--json")
        results = [entry["result"] for entry in json.loads(timing.stdout)["hosts"].values()]
        if results != ["skipped"] * size or fleet.was_called(site):
            raise LabError(f"of {size} hosts, {results.count('skipped')} were skipped, or SSH was started")
        return timing

    def unchanged(self, site, inventory, playbook, *words):
        timing = timed(site, "ansible-playbook", "-i", inventory, playbook, *words)
        if set(Outcome(0, timing.stdout).changed.values()) != {0}:
            raise LabError(f"{playbook} should have changed nothing:\n{timing.stdout[-4000:]}")
        return timing


class Deployed:
    """A machine with libvirt, Ceph and Nova, which edpm-runner has deployed."""

    def __init__(self, scene):
        self._scene, self.site = scene, scene.site("machine")
        control, self.machine = scene.lab.control(), scene.lab.vm()
        self.alone = scene.lab.inventory([self.machine], control)
        self._changes = {}
        self.as_new = self.machine.snapshot()
        with witness.watching(self.machine) as self.first:
            self.first_run = self.run(self.alone, "changed")

    def among_fleet(self, size):
        fleet.write(self.site, size)
        fleet.record_as_deployed(self.site)
        fleet.add(self.site, yaml.safe_load(self.alone.read_text()))
        return self.site.directory / "hosts.yml"

    def change(self, **variables):
        """In both inventories."""
        self._changes |= variables
        path = self.site.write(f"host_vars/{self.machine.name}.yml", self._changes)
        shutil.copytree(path.parent, self.alone.with_name("host_vars"), dirs_exist_ok=True)

    def run(self, inventory, expected):
        timing = timed(self.site, "edpm-runner", "run", "--json", "-i", inventory)
        if (entry := json.loads(timing.stdout)["hosts"][self.machine.name])["result"] != expected:
            raise LabError(f"{self.machine.name} should have been {expected}: {entry}")
        return timing

    def unchanged_by(self, playbook):
        return self._scene.unchanged(self.site, self.alone, playbook)
