"""libvirt_secret and libvirt_secret_info against real libvirt daemons."""

import base64
import json

import pytest

from tests.support import ceph

A, B, C, FOREIGN = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abcd")
OLD, NEW = ceph.key("old"), ceph.key("new")
PASSWORD = "tab\there 'quote\" back\\slash <&> é"
ONE = {"uuid": A, "usage_name": "first <&> secret", "value": OLD, "description": ' two\nlines "é" '}
SHORT_WAITS = """
from concurrent import futures
futures.wait = lambda calls, timeout, wait=futures.wait: wait(calls, min(timeout, 2))
"""


@pytest.fixture
def box(fresh_box):
    return fresh_box


@pytest.fixture
def task(lab, box):
    def run(arguments, *flags, fails=False, module="libvirt_secret"):
        result = lab.module(box, f"edpm.compute.{module}", arguments, "--diff", *flags)
        assert result["failed"] == fails, result
        assert not any(ceph.shows(json.dumps(result), key) for key in (OLD, NEW))
        assert "slash" not in json.dumps(result)
        return result

    return run


def actions(result):
    return [secret["action"] for secret in result["secrets"]]


def test_a_secret_is_previewed_created_given_a_new_value_in_place_and_removed(task, box):
    result = task(ONE, "--check")
    assert result["changed"]
    assert result["diff"]["after"][A]["value"] == "(new, hidden)"
    assert ceph.secrets(box) == {}
    assert box.run("test -e /var/lib/edpm-compute").returncode == 1

    assert actions(task(ONE)) == ["created"]
    assert ceph.secrets(box) == {A: (ONE["usage_name"], OLD)}
    before = ceph.snapshot(box)
    assert not task({**ONE, "uuid": A.upper(), "value": f"{OLD}\r\n"})["changed"]
    assert ceph.snapshot(box) == before

    definition = f"stat -c '%i %y' /etc/libvirt/secrets/{A}.xml"
    before = box.sh(definition)
    assert actions(task({"uuid": A, "value": NEW})) == ["updated"]
    assert ceph.secrets(box)[A][1] == NEW
    assert box.sh(definition) == before

    assert actions(task({"uuid": A, "state": "absent"})) == ["removed"]
    assert ceph.secrets(box) == {}
    assert not task({"uuid": A, "state": "absent"})["changed"]


def test_a_conflict_is_found_before_the_first_write(task, box):
    ceph.define_secret(box, A, "taken")
    before = ceph.snapshot(box)
    items = [{"uuid": B, "usage_name": "fine", "value": OLD}, {"uuid": C, "usage_name": "taken"}]
    result = task({"secrets": items}, fails=True)
    assert A in result["msg"]
    assert C in result["msg"]
    assert not result["changed"]
    assert ceph.snapshot(box) == before


@pytest.mark.full
def test_every_usage_type(task, box):
    kinds = {"volume": "/var/lib/images/a b.luks", "iscsi": "iqn.2026-01.com.example:a", "tls": "a", "vtpm": "a"}
    items = [
        {"usage_type": kind, "usage_name": name, "value": PASSWORD, "value_encoding": "text"}
        for kind, name in kinds.items()
    ]
    made = task({"secrets": items, "owner": "storage"})["secrets"]
    found, listing = ceph.secrets(box), ceph.virsh(box, "secret-list")
    for secret, (kind, name) in zip(made, kinds.items(), strict=True):
        assert found[secret["uuid"]] == (name, base64.b64encode(PASSWORD.encode()).decode())
        assert f"{secret['uuid']} {kind} {name}" in " ".join(listing.split())
    assert not task({"secrets": items, "owner": "storage"})["changed"]


@pytest.mark.full
def test_private_secrets_are_idempotent_and_put_right(task, box):
    def stored(uuid):
        return box.sh(f"cat /etc/libvirt/secrets/{uuid}.base64")

    ceph.define_secret(box, A, "once readable", NEW)
    items = [
        {"uuid": A, "value": NEW, "private": True},
        {"uuid": B, "usage_name": "born private", "value": OLD, "private": True},
    ]
    assert actions(task({"secrets": items})) == ["updated", "created"]
    assert [ceph.secrets(box)[uuid][1] for uuid in (A, B)] == [None, None]
    assert not task({"secrets": items})["changed"]

    ceph.set_value(box, A, OLD)
    items[1]["value"] = NEW
    assert actions(task({"secrets": items})) == ["updated", "updated"]
    assert (stored(A), stored(B)) == (NEW, NEW)
    assert not ceph.shows(box.sh("cat /var/lib/edpm-compute/secrets.json"), NEW)


def test_a_purge_spares_others_secrets_and_needs_force_for_those_of_guests(task, box):
    task(
        {
            "secrets": [
                {**ONE, "private": True},
                {"uuid": B, "usage_name": "born private", "value": OLD, "private": True},
            ]
        }
    )
    task({"uuid": C, "usage_type": "tls", "usage_name": "another task's", "owner": "storage"})
    ceph.define_secret(box, FOREIGN, "by hand")
    ceph.define_guest(box, "by-uuid", ceph.rbd_disk("nova", f"uuid='{A}'"))
    ceph.define_guest(box, "by-usage", ceph.rbd_disk("nova", "usage='born private'"))
    listed = task({"usage_type": "ceph"}, module="libvirt_secret_info")["secrets"]
    assert [(item["uuid"], item["has_value"], item["owner"], item["guests"]) for item in listed] == [
        (A, None, "default", ["by-uuid"]),
        (B, None, "default", ["by-usage"]),
        (FOREIGN, False, None, []),
    ]
    assert listed[0]["description"] == ONE["description"]
    assert actions(task({"usage_name": "by hand", "value": OLD})) == ["updated"]
    assert ceph.secrets(box)[FOREIGN] == ("by hand", OLD)

    before = ceph.snapshot(box)
    message = task({"secrets": [], "purge": True}, fails=True)["msg"]
    assert all(word in message for word in (A, B, "by-uuid", "by-usage", "force"))
    assert "by-uuid" in task({"uuid": A, "state": "absent"}, fails=True)["msg"]
    assert ceph.snapshot(box) == before

    assert actions(task({"secrets": [], "purge": True, "force": True})) == ["removed", "removed"]
    assert set(ceph.secrets(box)) == {C, FOREIGN}


@pytest.mark.full
def test_two_hundred_secrets_in_one_task(task, box):
    items = [{"usage_name": f"user {n}", "value": ceph.key(str(n)), "private": n % 2 == 1} for n in range(200)]
    assert actions(task({"secrets": items})) == ["created"] * 200
    found = dict(ceph.secrets(box).values())
    assert all(found[item["usage_name"]] == (None if item["private"] else item["value"]) for item in items)
    assert not task({"secrets": items})["changed"]


def test_a_frozen_daemon_fails_the_task_and_does_not_hold_it(task, box):
    box.add_to_python("short_waits", SHORT_WAITS)
    box.sh("kill -STOP $(cat /run/virtsecretd.pid)")
    try:
        assert "did not answer in 120 seconds" in task(ONE, fails=True)["msg"]
    finally:
        box.sh("kill -CONT $(cat /run/virtsecretd.pid)")
    assert A not in ceph.secrets(box)


def test_a_daemon_that_is_down_is_named(task, box):
    box.sh("kill $(cat /run/virtsecretd.pid); while test -e /run/virtsecretd.pid; do sleep 0.1; done", timeout=60)
    assert "virtsecretd-sock" in task(ONE, fails=True)["msg"]
