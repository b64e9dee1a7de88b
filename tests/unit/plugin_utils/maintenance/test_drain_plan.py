"""What happens to each kind of instance, which hosts a reboot takes, and which names scale_in accepts."""

import time
from dataclasses import replace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._maintenance.reboot import Need, Round
from ansible_collections.edpm.compute.plugins.module_utils._maintenance.state import Guest, Job, State
from ansible_collections.edpm.compute.plugins.module_utils._openstack.models import Instance, Migration
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot_order, scale_in
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.drain_plan import Policy, Snapshot, plan

REBOOT, SHUTDOWN, REMOVAL = Policy(for_good=False), Policy(for_good=False, shut_down=True), Policy(for_good=True)
DAYS = 2 * 24 * 3600


def fates(snapshot, failed=None, ours=(), policies=(REBOOT, SHUTDOWN, REMOVAL)):
    """The lists that are not empty, for each policy."""
    plans = (plan(snapshot, policy, failed or {}, ours) for policy in policies)
    return " ".join("+".join(name for name, items in vars(steps).items() if items) or "-" for steps in plans)


@pytest.mark.parametrize(
    ("state", "task", "running", "failed", "expected"),
    [
        ("active", None, True, False, "live live live"),
        ("active", None, True, True, "obstacles stop obstacles"),
        ("active", "image_snapshot", True, True, "waits waits waits"),
        ("paused", None, True, False, "live live live"),
        ("paused", None, True, True, "obstacles obstacles obstacles"),
        ("building", None, False, False, "waits waits waits"),
        ("stopped", None, False, False, "- - cold"),
        ("stopped", None, False, True, "- - obstacles"),
        ("stopped", None, True, False, "obstacles obstacles obstacles"),
        ("stopped", "powering-on", False, False, "waits waits waits"),
        ("suspended", None, False, False, "- - obstacles"),
        ("shelved", None, False, False, "- - obstacles"),
        ("soft-delete", None, False, False, "- - obstacles"),
        ("error", None, False, False, "- - obstacles"),
        ("error", None, True, True, "obstacles obstacles obstacles"),
        ("rescued", None, True, False, "obstacles obstacles obstacles"),
        ("resized", None, True, False, "obstacles obstacles obstacles"),
        ("unheard-of", None, False, False, "obstacles obstacles obstacles"),
    ],
)
def test_the_fate_of_an_instance(state, task, running, failed, expected):
    snapshot = Snapshot(
        "here", [Instance("id", "web", "here", state, task)], guests={"id": Guest("instance-1", running)}
    )
    assert fates(snapshot, {"id": "no host"} if failed else {}) == expected


@pytest.mark.parametrize(
    ("snapshot", "ours", "expected"),
    [
        ({}, (), "- - -"),
        ({"guests": {"id": Guest("stranger", True)}}, (), "obstacles obstacles obstacles"),
        ({"guests": {"id": Guest("stranger", False)}}, (), "- - obstacles"),
        ({"arriving": [Instance("id", "web", None, "building")]}, (), "waits waits waits"),
        ({"instances": [Instance("id", "web", "here", "active")], "service_up": False}, (), "obstacles " * 3),
        ({"migrations": [Migration("id", "live-migration", "running", "there")]}, (), "waits waits waits"),
        ({"migrations": [Migration("id", "live-migration", "running", "there", DAYS)]}, (), "- - obstacles"),
        ({"migrations": [Migration("id", "migration", "finished", "here")]}, (), "- - obstacles"),
        ({"migrations": [Migration("id", "migration", "finished", "here")]}, ("id",), "confirm confirm confirm"),
        (
            {"migrations": [Migration("id", "migration", "finished", "here")], "service_up": False},
            ("id",),
            "obstacles " * 3,
        ),
        ({"migrations": [Migration("id", "resize", "finished", "here")]}, ("id",), "- - obstacles"),
    ],
)
def test_what_else_keeps_a_host(snapshot, ours, expected):
    assert fates(Snapshot("here", **snapshot), ours=ours) == expected.strip()


@pytest.mark.parametrize(
    ("device", "state", "failed", "expected"),
    [
        ("tpm", "active", False, "obstacles obstacles obstacles"),
        ("tpm", "paused", False, "obstacles obstacles obstacles"),
        ("tpm", "stopped", False, "- - obstacles"),
        ("encrypted", "active", False, "live live live"),
        ("encrypted", "active", True, "obstacles obstacles obstacles"),
        ("encrypted", "stopped", False, "- - obstacles"),
    ],
)
def test_an_instance_whose_key_only_its_owner_has_is_never_stopped_or_moved_cold(device, state, failed, expected):
    guests = {"id": Guest("instance-1", state != "stopped", **{device: True})}
    snapshot = Snapshot("here", [Instance("id", "web", "here", state)], guests=guests)
    assert fates(snapshot, {"id": "no host"} if failed else {}) == expected


def test_with_a_refusal_no_instance_moves():
    instances = [Instance(state, "web", "here", state) for state in ("active", "stopped")]
    steps = plan(Snapshot("here", instances), Policy(for_good=True, refusal="is here"), {}, ())
    assert (steps.lines(), steps.obstacles) == ([], ["'web' (active) is here", "'web' (stopped) is here"])


def test_a_migration_that_is_not_under_way_excuses_no_running_guest():
    waiting = [Migration("id", "resize", "finished", "here")]
    assert (
        fates(Snapshot("here", migrations=waiting, guests={"id": Guest("left", True)}))
        == "obstacles obstacles obstacles"
    )


def need(*reasons, job=None, round=None):
    return Need(State(Job(job), boot_id="now"), list(reasons), round or Round())


def order(strategy, serial=None, **hosts):
    inputs = Inputs("a", {"edpm_reboot_serial": serial}.get)
    return reboot_order.order(inputs, {host: (strategy, each) for host, each in hosts.items()}).hosts


@pytest.mark.parametrize(("strategy", "expected"), [("auto", "cdb"), ("force", "cdab"), ("never", "d")])
def test_unfinished_hosts_go_first(strategy, expected):
    assert order(strategy, a=need(), b=need("why"), c=need(job="now"), d=need(job="old")) == list(expected)


def test_forcing_again_continues_an_unfinished_round_and_repeats_a_finished_one():
    done, due, long_done, long_due = (
        need(round=Round("noon", due, time.time() - age)) for age in (0, DAYS) for due in (False, True)
    )
    assert order("force", a=done, b=due, c=need()) == ["b", "c"]
    assert order("force", a=done, b=done) == ["a", "b"]
    assert order("auto", a=done, b=due) == []
    assert order("force", a=done, b=long_due) == ["b"]
    assert order("force", a=long_done, b=long_due) == ["a", "b"]


@pytest.mark.parametrize("serial", [0, "0%", "all", [], [1, -1]])
def test_a_batch_size_that_ansible_would_take_for_all_hosts_is_refused(serial):
    with pytest.raises(OperatorError, match="edpm_reboot_serial"):
        order("auto", serial, a=need())


@pytest.mark.parametrize(
    ("chosen", "limit", "override", "fault"),
    [
        ("a", "a", None, None),
        ("ab", "a, b", None, None),
        ("ab", None, ["a", "b"], None),
        ("a", "a", "compute", None),
        ("a", None, None, "no group"),
        ("a", "compute", None, "no group"),
        ("a", "a*", None, "no group"),
        ("a", "compute,!b", None, "no group"),
        ("ab", "@hosts.retry", None, "no group"),
        ("ab", "a,compute", None, "b: scale_in takes no group"),
        ("a", "a,bb", None, "bb is not the name"),
        ("a", "a,control", None, "control is not the name"),
    ],
)
def test_scale_in_takes_only_names(chosen, limit, override, fault):
    arguments = (list(chosen), [limit, override], {"a", "b", "control"}, {"all", "compute"})
    if fault is None:
        scale_in.check_named(*arguments)
    else:
        with pytest.raises(OperatorError, match=fault):
            scale_in.check_named(*arguments)


@pytest.mark.parametrize(
    ("wish", "state", "tpm", "expected"),
    [
        ("stop", "active", False, "stop stop obstacles live"),
        ("stop", "active", True, "obstacles obstacles obstacles obstacles"),
        ("stop", "paused", False, "obstacles obstacles obstacles live"),
        ("stop", "stopped", False, "left - obstacles cold"),
        ("leave", "active", False, "left obstacles obstacles live"),
        ("leave", "stopped", False, "left - obstacles cold"),
        ("anything else", "active", False, "live live live live"),
    ],
)
def test_what_an_instance_asks_for_in_a_drain_a_reboot_a_removal_and_where_nobody_heeds_it(wish, state, tpm, expected):
    instance, guest = Instance("id", "web", "here", state, on_drain=wish), Guest("one", state != "stopped", tpm)
    drain = Policy(for_good=True, may_stay=True)
    policies = (*(replace(policy, heeds_metadata=True) for policy in (drain, REBOOT, REMOVAL)), drain)
    assert fates(Snapshot("here", [instance], guests={"id": guest}), policies=policies) == expected
