"""What the role writes, and how it checks options, against the real Nova and oslo.config."""

import json
import random
import re
import shlex

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._nova import parsers, validation
from ansible_collections.edpm.compute.plugins.module_utils._nova.schema import LISTER, check, expectation
from ansible_collections.edpm.compute.plugins.module_utils._nova.wanted import ARGUMENTS, CONFIG_DIR
from ansible_collections.edpm.compute.plugins.module_utils._openstack import ini
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.nova import layers, resolver

from tests.support import ceph, nova, operator

# Prints each named option as Nova reads it, for each configuration.
READ = """
import json, sys, tempfile
from kombu.utils.url import parse_url
from oslo_config import cfg, generator
from oslo_messaging import TransportURL
from oslo_messaging._drivers.impl_rabbit import Connection

listed = generator._list_opts("nova.conf oslo.log oslo.messaging oslo.cache oslo.concurrency".split())
answers = []
for text, names in json.load(sys.stdin):
    conf = cfg.ConfigOpts()
    for group, options in (pair for _, groups in listed for pair in groups):
        section = getattr(group, "name", group) or "DEFAULT"
        for option in options:
            if f"{section}.{option.dest}" in (*names, "DEFAULT.my_ip"):
                conf.register_opt(option, None if section == "DEFAULT" else section)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        conf(["--config-file", file.name])
    pairs = (name.split(".") for name in names)
    answer = {f"{s}.{o}": (conf if s == "DEFAULT" else conf[s])[o] for s, o in pairs}
    url = TransportURL.parse(conf, answer["DEFAULT.transport_url"])
    answer["brokers"] = [[host.username, host.password, host.hostname, host.port] for host in url.hosts]
    answer["sent to the broker"] = parse_url(Connection._transform_transport_url(None, url, url.hosts[0]))["password"]
    answers.append(answer)
print(json.dumps(answers))
"""

# Prints, for each option, which of the samples its real type accepts.
ACCEPTS = """
import json, sys
from oslo_config import generator

def accepts(option, value):
    try:
        option.type(value)
    except ValueError:
        return False
    return True

samples = json.load(sys.stdin)
print(json.dumps([
    [getattr(group, "name", group) or "DEFAULT", option.dest, [accepts(option, value) for value in samples]]
    for _, groups in generator._list_opts("nova.conf oslo.log oslo.messaging oslo.cache".split())
    for group, options in groups for option in options
]))
"""

# Prints, for each URL, what comes of sending with it, as nova-compute does.
LOGS_IN = """
import json, sys
import oslo_messaging
from oslo_config import cfg

def logs_in(url):
    try:
        transport = oslo_messaging.get_rpc_transport(cfg.CONF, url)
        oslo_messaging.get_rpc_client(transport, oslo_messaging.Target(topic="nobody"), retry=0).cast({}, "nothing")
    except Exception as error:
        return str(error)
    return "sent"

cfg.CONF([], default_config_files=[])
print(json.dumps([logs_in(url) for url in json.load(sys.stdin)]))
"""


def python(box, script, given=None):
    box.sh("cat > /tmp/script.py", input=script)
    return json.loads(box.sh("python3 /tmp/script.py", input=json.dumps(given)).splitlines()[-1])


def read_by_nova(box, *variable_sets):
    return python(box, READ, [(config(variables), list(nova.options(variables))) for variables in variable_sets])


def config(variables):
    return nova.wanted(variables).config


def warnings_of(schema, variables):
    wanted = nova.wanted(variables)
    return check(schema, wanted.config, wanted.origins, wanted.allowed_options)


@pytest.fixture(scope="module")
def box(lab):
    return lab.box()


@pytest.fixture(scope="module")
def schema(box):
    return python(box, LISTER)


def test_every_option_that_the_role_writes_is_current(schema, tmp_path):
    everything = nova.every_variable(tmp_path)
    unset = {name.removeprefix("edpm_nova_") for name in spec.options_of("edpm_nova")} - set(everything)
    assert unset == {
        *("config", "config_src", "allowed_options", "adoption_accept", "control_plane_version"),
        *("deployment", "compute_image", "extra_bind_mounts"),
    }
    (warning,) = warnings_of(schema, everything)
    assert warning.startswith("[DEFAULT] config_drive_format (from edpm_nova_config_drive_format) is deprecated")
    assert warnings_of(schema, {}) == []
    # These settings need live_migration_uri, which is deprecated, and which the operator's own files have too.
    assert warnings_of(schema, nova.local_disks()) == []


def test_every_choice_of_a_variable_is_one_of_novas(schema, tmp_path):
    everything = nova.every_variable(tmp_path) | {"compute_image": "nova"}
    for name, option in spec.options_of("edpm_nova").items():
        for choice in option.get("choices", ()):
            models = ["Nehalem"] if name != "edpm_nova_cpu_mode" or choice == "custom" else []
            warnings = warnings_of(schema, everything | {name: choice, "cpu_models": models})
            assert all("config_drive_format" in warning for warning in warnings)


def test_nova_reads_lists_and_maps_as_they_were_meant(box, tmp_path):
    (read,) = read_by_nova(box, nova.every_variable(tmp_path))
    assert read["brokers"] == [
        ["cell1", "broker-secret", "mq-1.example.com", 5671],
        ["cell1", "broker-secret", "mq-2.example.com", 5000],
        ["cell1", "broker-secret", "2001:db8::1", 5671],
    ]
    assert read["DEFAULT.reserved_huge_pages"] == [
        {"node": "0", "size": "2048", "count": "64"},
        {"node": "1", "size": "1GB", "count": "1"},
    ]
    assert list(map(json.loads, read["pci.device_spec"]))[1] == {"address": "0000:0a:00.*"}
    assert read["libvirt.cpu_models"] == ["Nehalem", "Haswell"]
    assert read["libvirt.rbd_secret_uuid"] == ceph.FSID
    assert read["oslo_concurrency.lock_path"] == "/srv/nova/tmp"


def test_any_password_reaches_nova_unchanged(box):
    pieces = [*"$#%@\"' \t\\/:,;=?[]{}é\u00a0\u2028", "$host", "${host}", "$$", "\\$", "%41", "word"]
    chance = random.Random(5)
    passwords = [*pieces, '"quoted"', "'quoted'", *("".join(chance.choices(pieces, k=5)) for _ in range(120))]
    brokers = {"transport_url": "", "rabbit_hosts": ["mq.example.com"]}
    sets = [{**brokers, "password": password, "rabbit_password": password.replace("/", "+")} for password in passwords]
    for password, variables, read in zip(passwords, sets, read_by_nova(box, *sets), strict=True):
        assert read["placement.password"] == read["service_user.password"] == password
        assert read["brokers"][0][1] == read["sent to the broker"] == variables["rabbit_password"]
        assert nova.wanted(variables).login.secret == password


def test_values_are_checked_as_oslo_config_checks_them(box, schema):
    samples = ["", "0", "1", "-1", "-3", "70000", "1.5", "yes", "TRUE", "maybe", "a,b", "1,2", "a:b", "kvm", "KVM"]
    samples += ["192.0.2.1", "2001:db8::1", "example.com", "two words", "https://example.com/x"]
    wrongly_refused, wrongly_passed = [], set()
    for section, option, verdicts in python(box, ACCEPTS, samples):
        entry = schema[section][option]
        for value, accepted in zip(samples, verdicts, strict=True):
            refused = expectation(entry, value) is not None
            if accepted and refused:
                wrongly_refused.append((section, option, value))
            elif not accepted and not refused and section != "quota":
                wrongly_passed.add((entry["kind"], entry.get("item", {}).get("kind"), value))
    assert wrongly_refused == []
    assert wrongly_passed == set()


def test_the_repeatable_options_are_novas(schema):
    listed = {(section, name) for section in schema for name, entry in schema[section].items() if entry["multi"]}
    assert set(layers.for_compute(dict.fromkeys(listed, layers.Value((), "")), print)) == set(layers.REPEATABLE)


def test_a_diff_hides_every_option_that_nova_calls_secret(schema):
    written = {(section, name) for section in schema for name, entry in schema[section].items() if entry["secret"]}
    written = layers.for_compute(dict.fromkeys(written, layers.Value((), "")), print)
    text = ini.render((*key, "rabbit://u:hush@h/" if key[1].endswith("url") else "hush") for key in written)
    diff = ini.describe("", text)
    assert "hush" not in diff
    assert diff.count("(hidden)") == len(written) > 10


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"libvirt": {"cpu_mdoe": "none"}}, "[libvirt] cpu_mdoe (from edpm_nova_config) is not an option"),
        ({"libvirt": {"cpu_mdoe": "none"}}, "The nearest is [libvirt] cpu_mode."),
        ({"libvrit": {"cpu_mode": "none"}}, "The nearest is [libvirt] cpu_mode."),
        ({"DEFAULT": {"virt_type": "kvm"}}, "The nearest is [libvirt] virt_type."),
        ({"DEFAULT": {"dbeug": True}}, "The nearest is [DEFAULT] debug."),
        ({"placment": {"password": "a"}}, "The nearest is [placement] password."),
        ({"neutron_tunnel": {"numa_node": 0}}, "The nearest is [neutron_tunnel] numa_nodes."),
        ({"neutron_tunnel": {"numa_nodes": "a"}}, "each item a whole number"),
        ({"DEFAULT": {"report_interval": "soon"}}, 'must be a whole number, but is "soon"'),
        ({"DEFAULT": {"debug": "perhaps"}}, "must be true or false"),
        ({"libvirt": {"cpu_mode": "host"}}, "must be one of host-model, host-passthrough, custom, none"),
        ({"DEFAULT": {"reserved_host_memory_mb": -1}}, "must be at least 0"),
        ({"vnc": {"novncproxy_base_url": "vnc.example.com"}}, "is not a URL like https://"),
        ({"neutron": {"user_name": "other"}}, "an old name of [neutron] username, which is set too"),
    ],
)
def test_a_bad_option_is_named(schema, given, message):
    with pytest.raises(OperatorError) as caught:
        warnings_of(schema, {"config": given})
    assert message in str(caught.value)


def test_an_option_can_be_allowed_by_name(schema):
    assert warnings_of(schema, {"config": {"vendor": {"knob": 1}}, "allowed_options": ["vendor.knob"]}) == []


def test_the_sections_that_nova_makes_as_it_runs_are_known(schema):
    given = {"mdev_nvidia-35": {"device_addresses": ["0000:84:00.0"]}, "nova_sys_admin": {"thread_pool_size": 2}}
    given |= {"os_vif_ovs": {"ovsdb_connection": "unix:/run/openvswitch/db.sock"}}
    given |= {"neutron_physnet_fast": {"numa_nodes": [1]}, "neutron_tunnel": {"numa_nodes": [0, 1]}}
    assert warnings_of(schema, {"config": given}) == []


def test_a_dollar_in_a_file_must_refer_to_an_option(schema, tmp_path):
    (tmp_path / "nova.conf").write_text("[vnc]\nserver_listen = $my_ip\n[neutron]\npassword = pa$sword1\n")
    with pytest.raises(OperatorError, match=r"^\[neutron\] password \(from nova.conf, line 4\) refers to") as caught:
        warnings_of(schema, {"config_src": str(tmp_path)})
    assert "sword1" not in str(caught.value)
    assert "server_listen" not in str(caught.value)


def test_no_packaged_file_is_read(box):
    box.sh(f"mkdir -p {CONFIG_DIR} /etc/nova/nova.conf.d; cat > {nova.CONFIG}", input=config({}))
    box.sh("cat > /etc/nova/nova.conf.d/other.conf", input="[DEFAULT]\nreport_interval = 99\n")
    script = """
import json, sys
import nova.conf
nova.conf.CONF(json.load(sys.stdin), project="nova")
print(json.dumps([nova.conf.CONF.report_interval, nova.conf.CONF.spice.enabled]))
"""
    assert python(box, script, []) == [99, True]
    assert python(box, script, ARGUMENTS) == [10, False]


def test_options_that_real_files_have_and_nova_ignores_get_one_warning(schema):
    ignored = {
        "DEFAULT": {"verbose": True, "use_neutron": True, "firewall_driver": "noop"},
        "vnc": {"keymap": "en-us"},
        "cells": {"enable": False},
        "os_region_name": {"openstack": ""},
        "privsep_entrypoint": {"helper_command": "sudo privsep-helper"},
        "oslo_messaging_notifications": {"notification_format": "versioned"},
        "placement": {"os_region_name": "north"},
        "service_user": {"region_name": "north", "valid_interfaces": "internal"},
        "cinder": {"region_name": "north"},
        "libvirt": {"password": "hush"},
        "barbican": {"region_name": "north"},
        "key_manager": {"insecure": False},
    }
    (warning,) = warnings_of(schema, {"config": ignored})
    assert all(ini.label(section, option) in warning for section in ignored for option in ignored[section])
    assert "hush" not in warning


@pytest.mark.parametrize("tls", [True, False])
@pytest.mark.parametrize("login", [operator.PASSWORD_LOGIN, operator.application_login("an-id", "a-secret")])
def test_the_options_that_nova_operator_writes_get_no_warning(schema, tmp_path, login, tls):
    (tmp_path / "01-nova.conf").write_text(operator.nova_conf(login))
    variables = {"config_src": str(tmp_path), "edpm_tls_certs_enabled": tls}
    resolver.resolve(inputs := nova.inputs(variables, {}))
    wanted = nova.wanted(variables, {})
    assert [*inputs.warnings, *check(schema, wanted.config, wanted.origins, ())] == []


def test_the_installed_nova_counts_as_supported(schema):
    assert all(option in schema[section] for section, option in validation.SINCE_2023_1)


class Through(Host):
    """Runs its programs on a box, and keeps its records here."""

    def __init__(self, root, box):
        super().__init__(root)
        self.box, self.runs = box, 0

    def run(self, *command, stdin=""):
        self.runs += 1
        return self.box.run(shlex.join(command), input=stdin)


def test_novas_own_parsers_read_what_it_would_read_too_late(box, tmp_path):
    host, python = Through(tmp_path / "root", box), ["python3"]
    good = nova.wanted(nova.every_variable(tmp_path) | {"edpm_libvirt_tls_port": 1})
    for wanted in (nova.wanted(), good, good):
        parsers.check(host, python, "1", wanted)
    assert (host.runs, host.warnings) == (1, [])

    (tmp_path / "nova.conf").write_text(
        "[DEFAULT]\nreserved_huge_pages = node:0,size:2048\n[compute]\ncpu_shared_set = 3-1\n"
        "[libvirt]\nlive_migration_uri = qemu+tcp://peer/system\n"
        '[pci]\nalias = [{"name": "a", "vendor_id": "1af4"}]\ndevice_spec = {"vendor_id": "zz"}\n'
    )
    with pytest.raises(OperatorError) as caught:
        parsers.check(host, python, "1", nova.wanted({"config_src": str(tmp_path)}))
    named = re.findall(r"^\[\w+\] (\w+) \(from nova.conf, line \d\)", str(caught.value), re.MULTILINE)
    assert sorted(named) == ["alias", "cpu_shared_set", "device_spec", "live_migration_uri", "reserved_huge_pages"]


@pytest.mark.full
def test_no_spelling_of_a_slash_in_a_password_logs_in_to_the_real_broker(lab, box):
    """Which is why the role refuses one. The password without a slash shows that the attempt can succeed."""
    control, users = lab.control(), {f"plain-{box.name}": "a+b", f"slash-{box.name}": "a/b"}
    plain, slash = users
    logins = [f"{plain}:a%2Bb", f"{slash}:a%2Fb", f"{slash}:a%252Fb"]
    try:
        control.sh(
            " && ".join(
                f"rabbitmqctl add_user {user} {password} && rabbitmqctl set_permissions {user} '.*' '.*' '.*'"
                for user, password in users.items()
            )
        )
        sent, once, twice = python(box, LOGS_IN, [f"rabbit://{login}@{control.address}/" for login in logins])
        assert (sent, "Port could not be cast" in once, "ACCESS_REFUSED" in twice) == ("sent", True, True), (
            sent,
            once,
            twice,
        )
    finally:
        control.run("; ".join(f"rabbitmqctl delete_user {user}" for user in users))
