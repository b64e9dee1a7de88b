"""What happens to each kind of instance, which hosts a reboot takes, and which names scale_in accepts."""

import time

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot as _reboot
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import scale_in as _scale_in
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.drain_plan import Policy, Scene, plan
from ansible_collections.edpm.compute.plugins.plugin_utils._openstack.compute import Instance, Migration

REBOOT, SHUTDOWN, REMOVAL = Policy(for_good=False), Policy(for_good=False, shut_down=True), Policy(for_good=True)
DAYS = 2 * 24 * 3600


def fates(scene, failed=None, ours=()):
    """The lists that are not empty, for a reboot, a reboot with shutdown, and a removal."""
    plans = (plan(scene, policy, failed or {}, ours) for policy in (REBOOT, SHUTDOWN, REMOVAL))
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
    scene = Scene("here", [Instance("id", "web", "here", state, task)], domains={"id": ("instance-1", running)})
    assert fates(scene, {"id": "no host"} if failed else {}) == expected


@pytest.mark.parametrize(
    ("scene", "ours", "expected"),
    [
        ({}, (), "- - -"),
        ({"domains": {"id": ("stranger", True)}}, (), "obstacles obstacles obstacles"),
        ({"domains": {"id": ("stranger", False)}}, (), "- - obstacles"),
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
def test_what_else_keeps_a_host(scene, ours, expected):
    assert fates(Scene("here", **scene), ours=ours) == expected.strip()


def test_a_migration_that_is_not_under_way_excuses_no_running_guest():
    waiting = [Migration("id", "resize", "finished", "here")]
    assert fates(Scene("here", migrations=waiting, domains={"id": ("left", True)})) == "obstacles obstacles obstacles"


def order(strategy, serial=None, **hosts):
    blank = {"reasons": [], "job": {}, "round": {}, "boot_id": "now"}
    looks = {host: {"strategy": strategy, "found": blank | found} for host, found in hosts.items()}
    return _reboot.order(Inputs("a", {"edpm_reboot_serial": serial}.get), looks)["hosts"]


@pytest.mark.parametrize(("strategy", "expected"), [("auto", "cdb"), ("force", "cdab"), ("never", "d")])
def test_unfinished_hosts_go_first(strategy, expected):
    hosts = {"a": {}, "b": {"reasons": ["why"]}, "c": {"job": {"boot_id": "now"}}, "d": {"job": {"boot_id": "old"}}}
    assert order(strategy, **hosts) == list(expected)


def test_forcing_again_continues_an_unfinished_round_and_repeats_a_finished_one():
    done, due = ({"round": {"began": "noon", "due": due, "at": time.time()}} for due in (False, True))
    assert order("force", a=done, b=due, c={}) == ["b", "c"]
    assert order("force", a=done, b=done) == ["a", "b"]
    assert order("auto", a=done, b=due) == []
    due["round"]["at"] -= DAYS
    assert order("force", a=done, b=due) == ["b"]
    done["round"]["at"] -= DAYS
    assert order("force", a=done, b=due) == ["a", "b"]


@pytest.mark.parametrize("serial", [0, "0%", "all", [], [1, -1]])
def test_a_batch_size_that_ansible_would_take_for_all_hosts_is_refused(serial):
    with pytest.raises(OperatorError, match="edpm_reboot_serial"):
        order("auto", serial, a={})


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
        _scale_in.check_named(*arguments)
    else:
        with pytest.raises(OperatorError, match=fault):
            _scale_in.check_named(*arguments)
