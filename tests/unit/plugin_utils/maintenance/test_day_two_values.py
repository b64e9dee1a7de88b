"""A day-two variable is read rightly or refused by its name, and its text is never run or sent to a host.

The variables come from the argument specs, so a new one is tried without a change here.
"""

import json
from types import SimpleNamespace
from unittest import mock

import pytest
from ansible.template import Templar, trust_as_template
from ansible_collections.edpm.compute.plugins.module_utils._core import wire
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._host.kernel import Facts
from ansible_collections.edpm.compute.plugins.module_utils._maintenance import state
from ansible_collections.edpm.compute.plugins.module_utils._maintenance.reboot import Need, Round
from ansible_collections.edpm.compute.plugins.module_utils._run.deploy import Survey
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import System
from ansible_collections.edpm.compute.plugins.module_utils._verify.inspection import Inspection
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.variables import inputs_for
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot, reboot_order, scale_in
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.node import Node
from ansible_collections.edpm.compute.plugins.plugin_utils._openstack import sdk
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client import resolver as edpm_ceph_client
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import report, settings
from ansible_collections.edpm.compute.plugins.plugin_utils._verify.member import Member

from tests.support import ceph
from tests.support.actions import action

HOST = {"inventory_hostname": "compute-1.example.com"}
NEED = Need(state.State(), [], Round())
ROTATION = ("edpm_ceph_client_retiring_users", "edpm_ceph_client_probe_timeout")
NAMES = [name for role in ("edpm_reboot", "edpm_scale_in", "edpm_verify") for name in spec.options_of(role)]
NAMES += ROTATION
FREE_TEXT = ("edpm_verify_migration_group", "edpm_verify_report")
# The variable `hidden` is set, so a template that ran would give a value that is valid.
IN_A_LINE = ['" zzadded="', "' zzadded", "; zzadded", "`zzadded`", "{{ hidden }}", "{% if 1 %}{% endif %}"]
PAYLOADS = [*IN_A_LINE, "\nzzadded=1", "\r\nzzadded"]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ceph")
    ceph.write(directory, {"ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring("openstack", "backup")})
    return directory


@pytest.fixture
def read(keys):
    """Takes a value through the first step of its playbook. Gives the value, and all that the host was sent."""

    def through_its_playbook(name, value):
        inputs = inputs_for(Templar(), {**HOST, edpm_ceph_client.SOURCE: str(keys), "hidden": "", name: value})
        sent = []

        def call(function, *arguments):
            sent.append(arguments)
            return NEED.state if function is state.gather else NEED

        node = Node("scale_in", inputs, call)
        node.api = SimpleNamespace(service=lambda host: None)
        if name.startswith("edpm_reboot"):
            reboot_order.order(inputs, {"a": (reboot.check(node)["strategy"], NEED)})
        elif name.startswith("edpm_scale_in"):
            sent.append(scale_in.check(node))
        elif name == "edpm_verify_report":
            inputs.get(name)
        elif name.startswith("edpm_verify"):
            settings.resolve(inputs)
        else:
            sent += [user.name for user in edpm_ceph_client.resolve(inputs).retiring]
        return inputs.read[name], sent

    return through_its_playbook


def of_type(kind):
    return [name for name in NAMES if spec.options()[name]["type"] == kind]


def valid(name):
    option = spec.options()[name]
    if name == "edpm_verify_roles":
        return "edpm_host"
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


@pytest.mark.parametrize(
    "name", [name for name in NAMES if "choices" in spec.options()[name]] + [ROTATION[0], "edpm_verify_roles"]
)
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
    plugin = action("internal_verify", {"step": "inspect", "key": "k"})
    survey = Survey(System("Debian", "debian", "x86_64", True, {}), {"edpm_host": Facts([], 1 << 22, {}, [], [])})
    plugin.call = mock.Mock(side_effect=[survey, Inspection()])
    variables = {**HOST, "hidden": "", "edpm_verify_roles": "edpm_host", "edpm_verify_migration_group": f"Z{payload}"}
    assert Member.loads(plugin.run(task_vars=variables)["member"]).group == f"Z{payload}"
    sent = wire.dumps([call.args[1:] for call in plugin.call.call_args_list])
    assert "edpm_host" in sent
    assert json.dumps(payload)[1:-1] not in sent


def begin(path):
    plugin = action("internal_verify", {"step": "begin"})
    return plugin, plugin.run(task_vars={**HOST, "hidden": "", "edpm_verify_report": str(path)})


@pytest.mark.parametrize("payload", IN_A_LINE)
def test_the_report_goes_to_the_file_of_that_very_name(tmp_path, payload):
    plugin, result = begin(tmp_path / f"Report{payload}")
    assert "key" in result
    report.write(plugin._report_file(), {})
    assert [path.name for path in tmp_path.iterdir()] == [f"Report{payload}"]


@pytest.mark.parametrize("name", ["n" * 300, "loop/report.json", "absent/report.json", "."])
def test_a_report_that_cannot_be_written_is_refused_at_the_start(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    assert begin(tmp_path / name)[1]["error"].startswith("edpm_verify_report: cannot write")


@pytest.mark.parametrize("payload", PAYLOADS)
def test_the_name_of_the_cloud_stays_text(monkeypatch, payload):
    monkeypatch.setattr(sdk, "connect", connect := mock.Mock())
    inputs = inputs_for(Templar(), {**HOST, "hidden": "", "edpm_cloud": f"Z{payload}\n"})
    assert Node("reboot", inputs, None).api
    connect.assert_called_once_with(f"Z{payload}")


def test_the_reboot_command_gets_a_number_and_no_text_of_the_operators(monkeypatch):
    monkeypatch.setattr(reboot, "empty", lambda node: {"reboot": True})
    plugin = action("internal_maintenance", {"step": "reboot.empty"})
    loader = mock.Mock(**{"action_loader.get.return_value.run.return_value": {}})
    plugin._shared_loader_obj = loader
    assert plugin.run(task_vars={**HOST, "edpm_reboot_timeout": " 90\n"})["changed"]
    arguments = loader.action_loader.get.call_args.kwargs["task"].args
    assert arguments == {"reboot_timeout": 90, "msg": "edpm.compute reboots this host"}


@pytest.mark.parametrize("payload", PAYLOADS)
def test_no_more_than_a_hosts_name_is_taken_for_its_removal(payload):
    with pytest.raises(OperatorError, match="No host was touched"):
        scale_in.check_named(["a"], [None, f"a{payload}"], {"a"}, {"all"})
