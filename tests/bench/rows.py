"""The cases of the bench. Each is a function that takes the Scene and returns its rows."""

import dataclasses
import json
import uuid
from dataclasses import dataclass, field

from tests.lab.shell import LabError
from tests.support import ceph, witness

from .measure import best_of, timed


@dataclass(frozen=True)
class Row:
    case: str
    unit: str
    limit: float
    measured: float
    # What the figure was made from: timings by name, and for a count the names of what was counted.
    timings: dict = field(default_factory=dict)
    counted: list = field(default_factory=list)
    cpu_ratio: float | None = None

    @property
    def holds(self):
        return self.measured <= self.limit

    def figures(self):
        timings = {name: timing.figures() for name, timing in self.timings.items()}
        return {**dataclasses.asdict(self), "timings": timings, "holds": self.holds}


def _count(case, limit, names, unit="modules"):
    return Row(case, unit, limit, len(names), counted=names)


def _ratio(case, limit, timings):
    ours, base = timings.values()
    return Row(case, "times", limit, ours.wall / base.wall, timings, cpu_ratio=ours.cpu / base.cpu)


def first(scene):
    return [_count("First deploy, packages present", witness.FIRST_DEPLOY, scene.deployed.first.modules)]


def converged(scene):
    host = scene.deployed
    ping = host.site.write("ping.yml", [{"hosts": "compute", "gather_facts": False, "tasks": [{"ping": None}]}])
    with witness.watching(host.machine) as seen:
        host.unchanged_by("edpm.compute.deploy")
    deploy, pinged = best_of(
        scene.rounds, lambda: host.unchanged_by("edpm.compute.deploy"), lambda: host.unchanged_by(ping)
    )
    return [
        _count("Converged deploy", witness.CONVERGED, seen.modules),
        _count("Converged deploy, Nova imported on the host", 0, seen.nova_importers, "imports"),
        _ratio("Converged deploy, against one ping", 15, {"deploy": deploy, "ping": pinged}),
    ]


def libvirt_ceph(scene):
    host = scene.deployed
    with witness.watching(host.machine) as seen:
        host.unchanged_by("edpm.compute.libvirt")
        host.unchanged_by("edpm.compute.ceph_client")
    return [_count("Converged libvirt, then ceph_client", 2 * witness.CONVERGED, seen.modules)]


def nova_setting(scene):
    host = scene.deployed
    host.change(edpm_nova_config={"DEFAULT": {"cpu_allocation_ratio": 3.0}})
    with witness.watching(host.machine) as seen:
        host.run(host.alone, "changed")
    if "nova" not in seen.components:
        raise LabError(f"Nova's role was not seen to run, only {seen.components}")
    return [_count("One Nova setting changed, other roles", 0, sorted({*seen.components} - {"nova"}), "roles")]


def secrets(scene):
    site, sides = scene.site("secrets"), []
    for count in (200, 1):
        box = scene.lab.box()
        wanted = [
            {
                "uuid": str(uuid.UUID(int=n + 1)),
                "usage_name": f"user{n}",
                "value": ceph.key(str(n)),
                "private": n % 2 == 0,
            }
            for n in range(count)
        ]
        task = {"edpm.compute.libvirt_secret": {"secrets": wanted}, "become": True}
        playbook = site.write(f"{count}.yml", [{"hosts": box.name, "gather_facts": False, "tasks": [task]}])
        inventory = scene.lab.inventory([box])
        timed(site, "ansible-playbook", "-i", inventory, playbook)
        sides.append(lambda inventory=inventory, playbook=playbook: scene.unchanged(site, inventory, playbook))
    many, one = best_of(2 * scene.rounds, *sides)
    return [_ratio("200 converged secrets, against one", 2, {"200": many, "1": one})]


def skip(scene):
    return [_ratio("1,000 hosts skipped, against ansible-inventory --list", 5, scene.thousand_skipped)]


def skip_tls(scene):
    timings = scene.against_listing(scene.fleet(1000, tls=True))
    return [_ratio("The same 1,000 hosts, each with a TLS certificate to prove", 5, timings)]


def scale(scene):
    small = scene.thousand_skipped["skip"]
    large = scene.skip(scene.fleet(10_000), 10_000)
    return [
        _ratio("10,000 hosts skipped, against 1,000", 12, {"10,000": large, "1,000": small}),
        Row("10,000 hosts skipped, memory", "GiB", 2, large.memory / (1 << 30)),
    ]


def one_changed(scene):
    """The change restarts nothing, since a long run on the host would hide what the fleet adds."""
    host, timeouts = scene.deployed, iter(range(1201, 2000))
    among = host.among_fleet(1000)

    def changed(inventory):
        host.change(edpm_nova_start_timeout=next(timeouts))
        return host.run(inventory, "unchanged")

    together, alone, decision = best_of(
        scene.rounds, lambda: changed(among), lambda: changed(host.alone), lambda: host.run(among, "skipped")
    )
    skipped = [entry["result"] for entry in json.loads(together.stdout)["hosts"].values()].count("skipped")
    if skipped != 1000:
        raise LabError(f"{skipped} hosts of the fleet were skipped, not 1,000")
    return [
        Row(
            "1 changed host among 1,000, less the decision, against the host alone",
            "times",
            1.5,
            (together.wall - decision.wall) / alone.wall,
            {"among 1,000": together, "decision": decision, "alone": alone},
            cpu_ratio=(together.cpu - decision.cpu) / alone.cpu,
        )
    ]


# Those without a machine go first, so that its daemons take no CPU from them.
CASES = {
    case.__name__.replace("_", "-"): case
    for case in (skip, skip_tls, scale, secrets, first, converged, libvirt_ceph, one_changed, nova_setting)
}
# These run only when they are named.
ON_REQUEST = ("skip-tls",)
OF_PLANNING = ("skip", "skip-tls", "scale")
