"""Random histories of edits, limits, failures and kills, checked by a model that knows what reached each host."""

import random

import pytest

from edpm_runner import Result
from tests.support.runner import CATALOG, CHECKOUT, ROLES
from tests.support.simulated_fleet import Fate, Fleet

STEPS = 40
DEPENDS_ON = {role.name: role.depends_on for role in CATALOG.roles.values()}
DEPLOYING = {name: roles for name in CATALOG.playbooks if (roles := CATALOG.find(name, CHECKOUT).roles)}


class Model:
    def __init__(self, fleet):
        self.fleet = fleet
        # By host and role: the inputs of the last complete run, the last runs of its dependencies then, and this run.
        self.completed = {}
        # Touched since, by a run that did not complete on the host.
        self.spoiled = set()
        # A killed run had it in hand, so a rerun is allowed though it may not be needed.
        self.doubtful = set()

    def learn(self):
        touched = {}
        for what, host, *rest in self.fleet.take_diary():
            if what == "touched":
                self.spoiled.add((host, rest[0]))
                touched.setdefault(host, {})[rest[0]] = rest[1]
                continue
            for role, inputs in touched.pop(host).items():
                is_first = (host, role) not in self.completed
                self.completed[host, role] = inputs, self.dependencies(host, role), object()
                self.spoiled.discard((host, role))
                self.doubtful.discard((host, role))
                if is_first and role == "edpm_libvirt" and (ceph := self.completed.get((host, "edpm_ceph_client"))):
                    ceph[1][:] = self.dependencies(host, "edpm_ceph_client")

    def dependencies(self, host, role):
        return [self.completed.get((host, other), (None,))[-1] for other in DEPENDS_ON[role]]

    def is_stale(self, host, role):
        inputs = self.completed.get((host, role), (None,))[0]
        return (host, role) in self.spoiled or inputs != self.fleet.inputs(host, role)

    def check(self, report, playbook):
        for host, entry in report.hosts.items():
            assert bool(entry.reasons) == bool(entry.roles) == (entry.result is Result.PENDING)
            for role in DEPLOYING[playbook]:
                follows = not set(DEPENDS_ON[role]).isdisjoint(entry.roles)
                if self.is_stale(host, role) or follows:
                    assert role in entry.roles, f"wrong skip of {role} on {host}"
                elif self.doubtful.isdisjoint((host, other) for other in (role, *DEPENDS_ON[role])):
                    needed = self.completed[host, role][1] != self.dependencies(host, role)
                    assert (role in entry.roles) == needed, f"{role} on {host}: {entry.reasons}"


def edit(rng, fleet):
    host, kind = rng.choice(list(fleet.variables)), rng.random()
    # So few values that yesterday's inputs often come back.
    if kind < 0.6:
        fleet.variables[host][rng.choice(ROLES)] = rng.randrange(2)
    elif kind < 0.75:
        value = rng.randrange(2)
        for variables in fleet.variables.values():
            variables["shared"] = value
    elif kind < 0.82:
        fleet.variables[host]["ansible_host"] = f"{host}.{rng.choice(['a', 'b'])}.example.com"
    elif kind < 0.86:
        fleet.add(f"host-{len(fleet.variables)}")
    else:
        fleet.variables[host] = {"unused": rng.random(), **dict(reversed(fleet.variables[host].items()))}


def draw_fate(rng, hosts):
    somewhere = rng.choice(hosts), rng.choice(ROLES)
    return rng.choice(
        [
            Fate(),
            Fate(),
            Fate(unreachable=somewhere[0]),
            Fate(fails=somewhere, halts=rng.random() < 0.5),
            Fate(edits=somewhere),
            Fate(kill_after=rng.randrange(1, 1500)),
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_no_wrong_skip_and_no_needless_run(tmp_path, seed):
    rng, fleet = random.Random(seed), Fleet(tmp_path)
    model = Model(fleet)
    for number in range(3):
        fleet.add(f"host-{number}")
    for _ in range(STEPS):
        for _ in range(rng.randrange(3)):
            edit(rng, fleet)
        playbook = rng.choice(["deploy"] * 6 + list(DEPLOYING))
        hosts = [host for host in fleet.variables if rng.random() < 0.75] or ["host-0"]
        options = rng.choice([{}] * 7 + [{"force": True}, {"check": True}, {"tags": ["nova"]}])
        fate = draw_fate(rng, hosts)
        in_hand = fleet.plan(playbook, hosts, **options)
        report = fleet.run(playbook, hosts, fate, **options)
        model.learn()
        if report:
            assert {host: entry.roles for host, entry in report.hosts.items()} == {
                host: entry.roles for host, entry in in_hand.hosts.items()
            }
        elif not options.get("check"):
            model.doubtful |= {(host, role) for host, entry in in_hand.hosts.items() for role in entry.roles}
        for asked in ("deploy", rng.choice(list(DEPLOYING))):
            model.check(fleet.plan(asked), asked)
    assert fleet.run().ok
    assert fleet.plan().ok
