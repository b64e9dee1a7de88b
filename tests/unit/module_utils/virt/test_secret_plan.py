from xml.etree import ElementTree

import pytest
from ansible.module_utils.testing import patch_module_args
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.module import QuietModule
from ansible_collections.edpm.compute.plugins.module_utils._virt import secret_guests, secret_plan
from ansible_collections.edpm.compute.plugins.module_utils._virt.secret_model import (
    Item,
    Secret,
    Usage,
    from_xml,
    parse_requests,
    to_xml,
)
from ansible_collections.edpm.compute.plugins.modules.libvirt_secret import ARGUMENT_SPEC

A, B, C = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abc")
FOUND = {A: Secret(A, Usage("ceph", "a"), description="note"), B: Secret(B, Usage("ceph", "b"), private=True)}
HELD, OTHER = "aGVsZA==", "b3RoZXI="


def planned(*items, purgeable=(), found=FOUND):
    requests = parse_requests([Item(**item) for item in items])
    return secret_plan.plan(found, requests, lambda _secret, value: value == b"held", purgeable)


@pytest.mark.parametrize(
    ("items", "purgeable", "expected"),
    [
        ([{"uuid": A, "usage_name": "a", "value": HELD}], [A], [(A, "unchanged")]),
        ([{"uuid": A.upper().replace("-", "")}, {"usage_name": "b"}], [], [(A, "unchanged"), (B, "unchanged")]),
        ([{"uuid": A, "value": "held", "value_encoding": "text"}], [], [(A, "unchanged")]),
        ([{"uuid": A, "value": OTHER}], [], [(A, "updated")]),
        ([{"uuid": A, "description": ""}], [], [(A, "updated")]),
        ([{"uuid": A, "private": True}], [], [(A, "updated")]),
        ([{"uuid": C, "usage_type": "tls", "usage_name": "a"}], [B], [(B, "removed"), (C, "created")]),
        ([{"uuid": C, "usage_name": "a"}, {"uuid": A, "state": "absent"}], [], [(A, "removed"), (C, "created")]),
        ([{"usage_name": "b", "state": "absent"}, {"usage_name": "z", "state": "absent"}], [], [(B, "removed")]),
    ],
)
def test_plan(items, purgeable, expected):
    assert [(step.secret.uuid, step.action) for step in planned(*items, purgeable=purgeable)] == expected


def test_an_ephemeral_secret_is_made_to_last():
    (step,) = planned({"uuid": A}, found={A: Secret(A, Usage("ceph", "a"), ephemeral=True)})
    assert (step.action, step.after.ephemeral) == ("updated", False)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([{"uuid": A, "usage_name": "z"}], f'{A} has the usage ceph "a" on this host, not ceph "z"'),
        ([{"uuid": A, "usage_name": "b", "state": "absent"}], 'usage ceph "a" on this host, not ceph "b"'),
        ([{"uuid": C, "usage_name": "a"}], f"belongs to the UUID {A} on this host, so {C} cannot"),
        ([{"uuid": A}, {"usage_name": "a"}], rf"secrets\[0\] and secrets\[1\] \(a\): both have the UUID {A}"),
        ([{"uuid": A}, {"uuid": A, "state": "absent"}], "both have the UUID"),
        ([{"usage_name": "z"}, {"usage_name": "z"}], 'both have the usage ceph "z"'),
        ([{"uuid": B, "private": False}], "is private, which libvirt cannot undo"),
        ([{"uuid": C}], "Give usage_name to create it"),
        ([{"value": HELD}], "neither uuid nor usage_name"),
        ([{"uuid": "4b5c-01"}], '"4b5c-01" is not a UUID'),
        ([{"uuid": "", "usage_name": "a"}], "is not a UUID"),
        ([{"uuid": A, "value": "pass word!"}], "not valid base64"),
        ([{"uuid": A, "value": ""}], "1 to 65536 bytes"),
        ([{"uuid": A, "value": "x" * 65537, "value_encoding": "text"}], "1 to 65536 bytes"),
        ([{"usage_name": "a\nb"}], "control character"),
        ([{"uuid": A, "description": "\x01"}], "control character"),
        ([{"uuid": A}] * 10001, "limit is 10000"),
    ],
)
def test_refusals(items, message):
    with pytest.raises(OperatorError, match=message) as caught:
        planned(*items)
    assert "pass word" not in str(caught.value)


def test_the_diff_has_only_changes_and_no_value():
    public = FOUND[A].public()
    assert secret_plan.diff(planned({"uuid": A, "value": OTHER}, {"uuid": B})) == {
        "before": {A: public},
        "after": {A: {**public, "value": "(new, hidden)"}},
    }


def test_text_stays_text_in_the_xml():
    secret = Secret(A, Usage("iscsi", "</target><x a='\"'/>&amp;"), True, "]]><!-- é\n")
    assert from_xml(to_xml(secret)) == secret


def test_references_of_backing_chains_and_tpms_count():
    xml = f"""<domain><devices>
        <disk><backingStore><source><encryption><secret type='passphrase' usage='/a'/></encryption></source>
        </backingStore></disk><tpm><backend><encryption secret='{A}'/></backend></tpm></devices></domain>"""
    assert secret_guests.references(ElementTree.fromstring(xml)) == {("usage", "/a"), ("uuid", A)}


def test_a_value_that_repr_escapes_is_not_logged(monkeypatch):
    logged = []
    monkeypatch.setattr(QuietModule, "log", lambda _self, *message, **fields: logged.append((message, fields)))
    with patch_module_args({"secrets": [{"uuid": A, "value": "hunter2\n\\"}]}):
        QuietModule(ARGUMENT_SPEC)
    assert logged
    assert "hunter2" not in str(logged)
