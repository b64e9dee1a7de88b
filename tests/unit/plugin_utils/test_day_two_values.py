"""A day-two variable is read rightly or refused by its name, and its text is never run or sent to a host.

The variables come from the argument specs, so a new one is tried without a change here.
"""

import json
from types import SimpleNamespace
from unittest import mock

import pytest
from ansible.template import Templar, trust_as_template
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec as _spec
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.variables import inputs_for
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot as _reboot
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import scale_in as _scale_in
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.job import Visit
from ansible_collections.edpm.compute.plugins.plugin_utils._openstack import connection as _cloud
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client import resolver as edpm_ceph_client
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import report as _verify_report
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import settings as edpm_verify

from tests.support import ceph
from tests.support.actions import action

HOST = {"inventory_hostname": "compute-1.example.com"}
FOUND = {"job": {}, "round": {}, "reasons": [], "boot_id": "first", "domains": []}
ROTATION = ("edpm_ceph_client_retiring_users", "edpm_ceph_client_probe_timeout")
NAMES = [name for role in ("edpm_reboot", "edpm_scale_in", "edpm_verify") for name in _spec.options_of(role)]
NAMES += ROTATION
FREE_TEXT = ("edpm_verify_migration_group", "edpm_verify_report")
# The variable `hidden` is set, so a template that ran would give a value that is valid.
IN_A_LINE = ['" zzadded="', "' zzadded", "; zzadded", "`zzadded`", "{{ hidden }}", "{% if 1 %}{% endif %}"]
PAYLOADS = [*IN_A_LINE, "\nzzadded=1", "\r\nzzadded"]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ceph")
    ceph.write(folder, {"ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring("openstack", "backup")})
    return folder


@pytest.fixture
def read(keys):
    """Takes a value through the first step of its playbook. Gives the value, and all that the host was sent."""

    def through_its_playbook(name, value):
        inputs = inputs_for(Templar(), {**HOST, edpm_ceph_client.SOURCE: str(keys), "hidden": "", name: value})
        sent = []
        visit = Visit(inputs, lambda step: sent.append(step) or {"found": FOUND}, print, {}, check_mode=False)
        visit.api = SimpleNamespace(service=lambda host: None)
        if name.startswith("edpm_reboot"):
            _reboot.order(inputs, {"a": {**_reboot.look(visit), "found": FOUND}})
        elif name.startswith("edpm_scale_in"):
            sent.append(_scale_in.check(visit))
        elif name == "edpm_verify_report":
            inputs.get(name)
        elif name.startswith("edpm_verify"):
            edpm_verify.resolve(inputs)
        else:
            sent += [user.name for user in edpm_ceph_client.resolve(inputs).retiring]
        return inputs.read[name], sent

    return through_its_playbook


def of_type(kind):
    return [name for name in NAMES if _spec.options()[name]["type"] == kind]


def valid(name):
    option = _spec.options()[name]
    kinds = {"bool": "true", "int": "5", "list": "backup" if name in ROTATION else "2"}
    return option.get("choices", [kinds.get(option["type"], "text")])[0]


@pytest.mark.parametrize("name", of_type("bool"))
def test_a_switch_may_be_text_in_any_letter_case(read, name):
    texts = {"true": True, "TRUE": True, "Yes\n": True, "1": True, "false": False, "False": False, " NO ": False}
    assert {text: read(name, text)[0] for text in texts} == texts
    for text in ("", "flase", "'false'", "2"):
        with pytest.raises(OperatorError, match=f"{name} is not valid: it must be true or false"):
            read(name, text)


@pytest.mark.parametrize("name", of_type("int"))
def test_a_number_may_be_text(read, name):
    assert [read(name, text)[0] for text in ("8", " 8\r\n", "08", "8.0")] == [8] * 4
    for value in ("", "8s", "8.5", "0x8", True, "-1"):
        with pytest.raises(OperatorError, match=name):
            read(name, value)


@pytest.mark.parametrize("name", [name for name in of_type("int") if name not in ROTATION])
def test_a_number_that_no_date_can_hold_is_refused_at_the_start(read, name):
    with pytest.raises(OperatorError, match=rf"{name} is {10**12}\. Give a number"):
        read(name, str(10**12))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("edpm_reboot_strategy", " never\n", "never"),
        ("edpm_reboot_serial", "1, 25%\n", ["1", "25%"]),
        ("edpm_verify_roles", "edpm_host,edpm_nova", ["edpm_host", "edpm_nova"]),
        ("edpm_verify_ignore", "['cpu', \"uuid\"]", ["cpu", "uuid"]),
        ("edpm_verify_ignore", "", []),
        ("edpm_ceph_client_retiring_users", "backup\n", ["backup"]),
    ],
)
def test_a_choice_or_a_list_may_be_text(read, name, text, expected):
    assert read(name, text)[0] == expected


@pytest.mark.parametrize("name", [name for name in NAMES if "choices" in _spec.options()[name]] + [ROTATION[0]])
def test_a_name_in_other_letter_case_is_refused_with_the_right_ones(read, name):
    with pytest.raises(OperatorError, match=f"{name}.*{valid(name)}"):
        read(name, valid(name).upper())


@pytest.mark.parametrize("name", [name for name in NAMES if name not in FREE_TEXT])
def test_no_more_than_a_valid_value_is_taken(read, name):
    read(name, valid(name))
    read(name, trust_as_template(valid(name) + "{{ hidden }}"))  # The operator's own template is Ansible's as usual.
    for text in (valid(name) + payload for payload in PAYLOADS):
        for value in (text, [text]):
            with pytest.raises(OperatorError, match=name):
                read(name, value)


@pytest.mark.parametrize("payload", PAYLOADS)
def test_the_name_of_a_migration_group_stays_text_and_stays_on_the_controller(payload):
    plugin, answer = action("internal_verify", {"step": "inspect", "key": "k"}), {"findings": [], "certificates": []}
    facts = {"family": "Debian", "distribution": "debian", "packages": {}}
    plugin._render = lambda settings, facts: {}
    plugin._execute_module = mock.Mock(return_value={**answer, "facts": facts, "traits": {}})
    variables = {**HOST, "hidden": "", "edpm_verify_roles": "edpm_host", "edpm_verify_migration_group": f"Z{payload}"}
    assert plugin.run(task_vars=variables)["traits"]["group"] == f"Z{payload}"
    sent = [call.args[1] for call in plugin._execute_module.call_args_list]
    assert len(sent) == 2
    assert json.dumps(payload)[1:-1] not in json.dumps(sent)


def begin(report):
    plugin = action("internal_verify_fleet", {"step": "begin"})
    return plugin, plugin.run(task_vars={**HOST, "hidden": "", "edpm_verify_report": str(report)})


@pytest.mark.parametrize("payload", IN_A_LINE)
def test_the_report_goes_to_the_file_of_that_very_name(tmp_path, payload):
    plugin, result = begin(tmp_path / f"Report{payload}")
    assert "key" in result
    _verify_report.write(plugin._file(), {})
    assert [path.name for path in tmp_path.iterdir()] == [f"Report{payload}"]


@pytest.mark.parametrize("name", ["n" * 300, "loop/report.json", "absent/report.json", "."])
def test_a_report_that_cannot_be_written_is_refused_at_the_start(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    assert begin(tmp_path / name)[1]["msg"].startswith("edpm_verify_report: cannot write")


@pytest.mark.parametrize("payload", PAYLOADS)
def test_the_name_of_the_cloud_stays_text(monkeypatch, payload):
    monkeypatch.setattr(_cloud, "connect", connect := mock.Mock())
    inputs = inputs_for(Templar(), {**HOST, "hidden": "", "edpm_cloud": f"Z{payload}\n"})
    assert Visit(inputs, None, print, {}, check_mode=False).api
    connect.assert_called_once_with(f"Z{payload}")


def test_the_reboot_command_gets_a_number_and_no_text_of_the_operators():
    plugin = action("internal_reboot", {})
    loader = mock.Mock(**{"action_loader.get.return_value.run.return_value": {}})
    plugin._shared_loader_obj = loader
    assert plugin._restart_host({**HOST, "edpm_reboot_timeout": " 90\n"}) == {"changed": True}
    arguments = loader.action_loader.get.call_args.kwargs["task"].args
    assert arguments == {"reboot_timeout": 90, "msg": "edpm.compute reboots this host"}


@pytest.mark.parametrize("payload", PAYLOADS)
def test_no_more_than_a_hosts_name_is_taken_for_its_removal(payload):
    with pytest.raises(OperatorError, match="No host was touched"):
        _scale_in.check_named(["a"], [None, f"a{payload}"], {"a"}, {"all"})
