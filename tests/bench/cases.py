"""The cases of the bench. Each is a function that takes the Scene and returns its rows."""

import json
import uuid

from tests.lab.shell import LabError, wait_for
from tests.support import ceph, witness

from . import puppet
from .hosts import Hosts
from .measure import best_of, timed
from .rows import Row, count, for_each_further_host, ratio

FLEET = 50


def first(scene):
    return [count("First deploy, packages present", witness.FIRST_DEPLOY, scene.deployed.first.modules)]


def converged(scene):
    host = scene.deployed
    ping = host.site.write("ping.yml", [{"hosts": "compute", "gather_facts": False, "tasks": [{"ping": None}]}])
    with witness.watching(host.machine) as seen:
        host.unchanged_by("edpm.compute.deploy")
    deploy, pinged = best_of(
        scene.rounds, lambda: host.unchanged_by("edpm.compute.deploy"), lambda: host.unchanged_by(ping)
    )
    return [
        count("Converged deploy", witness.CONVERGED, seen.modules),
        count("Converged deploy, Nova imported on the host", 0, seen.nova_importers, "imports"),
        ratio("Converged deploy, against one ping", 5, {"deploy": deploy, "ping": pinged}),
    ]


def libvirt_ceph(scene):
    host = scene.deployed
    with witness.watching(host.machine) as seen:
        host.unchanged_by("edpm.compute.libvirt")
        host.unchanged_by("edpm.compute.ceph_client")
    return [count("Converged libvirt, then ceph_client", 2 * witness.CONVERGED, seen.modules)]


def nova_setting(scene):
    host = scene.deployed
    host.change(edpm_nova_config={"DEFAULT": {"cpu_allocation_ratio": 3.0}})
    with witness.watching(host.machine) as seen:
        host.run(host.alone, "changed")
    if "nova" not in seen.components:
        raise LabError(f"Nova's role was not seen to run, only {seen.components}")
    return [count("One Nova setting changed, other roles", 0, sorted({*seen.components} - {"nova"}), "roles")]


def secrets(scene):
    site, sides = scene.site("secrets"), []
    for size in (200, 1):
        box = scene.lab.box()
        wanted = [
            {
                "uuid": str(uuid.UUID(int=n + 1)),
                "usage_name": f"user{n}",
                "value": ceph.key(str(n)),
                "private": n % 2 == 0,
            }
            for n in range(size)
        ]
        task = {"edpm.compute.libvirt_secret": {"secrets": wanted}, "become": True}
        playbook = site.write(f"{size}.yml", [{"hosts": box.name, "gather_facts": False, "tasks": [task]}])
        inventory = scene.lab.inventory([box])
        timed(site, "ansible-playbook", "-i", inventory, playbook)
        sides.append(lambda inventory=inventory, playbook=playbook: scene.unchanged(site, inventory, playbook))
    many, one = best_of(2 * scene.rounds, *sides)
    return [ratio("200 converged secrets, against one", 2, {"200": many, "1": one})]


def skip(scene):
    return [ratio("1,000 hosts skipped, against ansible-inventory --list", 2.5, scene.thousand_skipped)]


def skip_tls(scene):
    timings = scene.against_listing(scene.fleet(1000, tls=True))
    return [ratio("The same 1,000 hosts, each with a TLS certificate", 3, timings)]


def scale(scene):
    small = scene.thousand_skipped["skip"]
    large = scene.skip(scene.fleet(10_000), 10_000)
    return [
        ratio("10,000 hosts skipped, against 1,000", 12, {"10,000": large, "1,000": small}),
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


def one_role(scene):
    boxes = Hosts.boxes(scene, 9)
    boxes.run("ceph_client")
    row = for_each_further_host("Each further converged host, one role", 4, boxes, "edpm.compute.ceph_client")
    boxes.release()
    return [row]


def fleet(scene):
    boxes = Hosts.boxes(scene, FLEET)
    runs = {playbook: boxes.run(playbook) for playbook in ("libvirt", "ceph_client")}
    boxes.change(edpm_ceph_client_private_secrets=True)
    runs["a change"] = boxes.run("ceph_client")
    if {entry["result"] for entry in json.loads(runs["a change"].stdout)["hosts"].values()} != {"changed"}:
        raise LabError("the change did not reach every host")
    boxes.listen()
    runs["verify"] = boxes.run("verify", "-e", "edpm_verify_report=report.json")
    if any(
        host["tried"] != ["libvirt"]
        for host in json.loads((boxes.site.directory / "report.json").read_text())["hosts"].values()
    ):
        raise LabError("verify did not log in to every host's peers")
    few, some, every = boxes.cpu("edpm.compute.verify", 3, 15, FLEET)
    growth = (every.cpu - some.cpu) / (FLEET - 15) / ((some.cpu - few.cpu) / 12)
    boxes.release()
    return [
        Row(
            f"{FLEET} boxes deployed, changed and verified, memory",
            "GiB",
            2,
            max(run.memory for run in runs.values()) / (1 << 30),
            runs,
        ),
        Row(
            f"Each further host in verify, from 15 to {FLEET} against from 3 to 15",
            "times",
            1.5,
            growth,
            {"3": few, "15": some, str(FLEET): every},
        ),
    ]


def machines(scene):
    hosts = Hosts(scene, scene.deployed.site, [scene.deployed.machine, scene.lab.vm(), scene.lab.vm()])
    hosts.run("deploy", "-e", "edpm_serial=100%")
    rows = [
        for_each_further_host("Each further converged host, whole deploy", 6, hosts, "edpm.compute.deploy"),
        for_each_further_host("Each further host, verify", 8, hosts, "edpm.compute.verify"),
    ]
    hosts.release(but=1)
    return rows


def against_puppet(scene):
    """The machine then goes back to where it began, so this case comes last."""
    host, control = scene.deployed, scene.lab.control()
    ours = best_of(scene.rounds, lambda: host.unchanged_by("edpm.compute.deploy"))[0]
    control.forget(machine := host.as_new())
    puppet.install(machine, control)
    first = puppet.apply(machine, puppet.CHANGED)
    # Puppet does not wait for that, and nova-compute would take the machine's CPU from the next run.
    wait_for(
        "Puppet's nova-compute",
        lambda: any(node.name.startswith(machine.name) for node in control.cloud().placement.resource_providers()),
        1200,
        5,
    )
    theirs = best_of(scene.rounds, lambda: puppet.apply(machine, puppet.UNCHANGED))[0]
    return [
        ratio("First deploy, against puppet-nova", None, {"deploy": host.first_run, "puppet apply": first}),
        ratio("Converged deploy, against puppet-nova", 1 / 3, {"deploy": ours, "puppet apply": theirs}),
    ]


OF_PLANNING = (skip, skip_tls, scale)
# Those without a machine go first, so that its daemons take no CPU from them.
_ON_BOXES = (secrets, one_role, fleet)
_ON_MACHINES = (first, converged, libvirt_ceph, machines, one_changed, nova_setting, against_puppet)
CASES = {case.__name__.replace("_", "-"): case for case in (*OF_PLANNING, *_ON_BOXES, *_ON_MACHINES)}
