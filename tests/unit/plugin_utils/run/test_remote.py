"""What reaches a host beside a call, and what is said when no reply comes."""

import types

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar, trust_as_template
from ansible.utils.display import Display
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError, wire
from ansible_collections.edpm.compute.plugins.module_utils._run import deploy
from ansible_collections.edpm.compute.plugins.plugin_utils._run.exchange import Exchange
from ansible_collections.edpm.compute.plugins.plugin_utils._run.remote import Action

from tests.support.actions import action
from tests.support.runner import CHECKOUT

VARIABLES = {
    "inventory_hostname": "a",
    "edpm_playbook_environment": {"https_proxy": "http://me:hunter2@proxy.example.com:3128", "PLAIN": "5"},
}


def call(execute):
    sender = types.SimpleNamespace(_templar=Templar(DataLoader()), variables=VARIABLES, _execute_module=execute)
    return Action.call(sender, deploy.survey, [])


def test_a_proxys_login_is_in_no_plays_environment():
    plays = [play for path in CHECKOUT.glob("playbooks/*.yml") for play in yaml.safe_load(path.read_text())]
    templates = {play["environment"] for play in plays if "environment" in play}
    assert templates
    for template in templates:
        assert Templar(DataLoader(), VARIABLES).template(trust_as_template(template)) == {"PLAIN": "5"}


def test_a_proxys_login_goes_with_the_call():
    def execute(_module, request, **_):
        assert wire.loads(request["call"]).environment == VARIABLES["edpm_playbook_environment"]
        return {"msg": "sent"}

    with pytest.raises(OperatorError, match="sent"):
        call(execute)


def test_a_full_tmp_is_named():
    result = {"msg": "No start of json char found", "module_stderr": "Traceback\nOSError: No space left on device\n"}
    with pytest.raises(OperatorError, match="Python failed on the host: OSError: No space left on device"):
        call(lambda *_, **__: result)


@pytest.mark.parametrize(("last", "warned"), [({}, False), ({"id": "ours"}, False), ({"id": "theirs"}, True)])
def test_a_host_that_another_state_directory_deployed_last_is_warned_of(monkeypatch, last, warned):
    noted, said = [], []
    exchange = types.SimpleNamespace(request={"state": {"id": "ours"}}, note=noted.append)
    monkeypatch.setattr(Exchange, "find", lambda: exchange)
    monkeypatch.setattr(Display(), "warning", said.append)
    plan = action("internal_plan", {})
    plan.host = "a"
    assert plan._compare_state(last) == {"id": "ours"}
    assert [entry["event"] for entry in noted] == ["other_state"] * warned
    assert ["another state directory" in text for text in said] == [True] * warned
