"""A plan proves a certificate once for each content, and from then on looks only at its dates."""

import json
import time

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._libvirt import certificates
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import cache

from tests.support.certificates import Authority
from tests.support.libvirt_role import HOST, ROLE, TLS, inputs

CA, DAY = Authority(days=(-30, 60)), 86400


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Returns the number of handshakes that it took."""
    CA.write(tmp_path, HOST)
    shaken, shake = [], certificates._shake_hands
    monkeypatch.setattr(certificates, "_shake_hands", lambda *texts: shaken.append(1) or shake(*texts))

    def plan():
        shaken.clear()
        with cache.using(checks := cache.Cache(b"key", plan.kept)):
            plan.trust = ROLE.trust(ROLE.resolver.resolve(inputs(tls_cert_source=str(tmp_path), **TLS)))
        plan.kept = json.loads(json.dumps(plan.kept | checks.new))
        return len(shaken)

    plan.kept = {}
    assert plan() == 1
    return plan


def test_the_same_files_are_not_proven_again_and_have_the_same_cas(plan):
    before = plan.trust
    assert (plan(), plan.trust) == (0, before)
    assert before.own in before.accepted


@pytest.mark.parametrize("name", certificates.NAMES)
def test_a_change_to_any_file_is_proven_and_a_failure_is_not_kept(plan, tmp_path, name):
    (tmp_path / HOST.name / name).write_text(Authority().issue(HOST.fqdn)[name])
    for _ in range(2):
        with pytest.raises(OperatorError, match=r"is not the key of|does not verify"):
            plan()


@pytest.mark.parametrize("days", [61, -2], ids=["the CA ends before the certificate", "the clock is set back"])
def test_outside_the_dates_it_is_proven_again(plan, monkeypatch, days):
    then = time.time() + days * DAY
    monkeypatch.setattr(cache, "time", type("Clock", (), {"time": lambda: then}))
    assert plan() == 1


@pytest.mark.parametrize("field", range(4))
def test_a_damaged_entry_counts_as_none(plan, field):
    before = plan.trust
    for entry in plan.kept.values():
        entry[field] = "damaged"
    assert (plan(), plan.trust) == (1, before)
