import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError

from tests.support import certificates, optional_roles


def resolve(**variables):
    return optional_roles.resolve("ovn", variables)


@pytest.mark.parametrize(
    ("variables", "key", "value"),
    [
        ({}, "hostname", optional_roles.HOST),
        ({}, "ovn-encap-ip", "192.0.2.11"),
        ({"tenant_ip": "198.51.100.1"}, "ovn-encap-ip", "198.51.100.1"),
        ({"tenant_ip": "198.51.100.1", "encap_ip": "[2001:DB8::1]"}, "ovn-encap-ip", "2001:db8::1"),
        ({"dbs": ["a.example.com", "2001:db8::2"]}, "ovn-remote", "tcp:a.example.com:6642,tcp:[2001:db8::2]:6642"),
        ({"edpm_tls_certs_enabled": True, "tls_enabled": False}, "ovn-remote", "tcp:ovn.example.com:6642"),
        ({"bridge_mappings": "a:br-a, b : br-b"}, "ovn-bridge-mappings", "a:br-a,b:br-b"),
        ({}, "ovn-bridge-mappings", None),
        (
            {"edpm_enable_chassis_gw": True, "availability_zones": ["a", "b"]},
            "ovn-cms-options",
            "enable-chassis-as-gw,availability-zones=a:b",
        ),
        ({"ovs_external_ids": {"ovn-monitor-all": False}}, "ovn-monitor-all", "false"),
    ],
)
def test_external_ids(variables, key, value):
    assert resolve(**variables).external_ids.get(key) == value


@pytest.mark.parametrize(
    "text", ["ovn-remote: tcp:a:1,tcp:b:1\n", '\ufeffovn-remote:  "tcp:a:1, tcp:b:1" \r\n# Two\r\n']
)
def test_the_operators_file_gives_the_database_however_it_was_saved(tmp_path, text):
    (tmp_path / "ovsdb-config").write_bytes(text.encode())
    wanted = resolve(dbs=[], config_src=str(tmp_path), ovs_external_ids={"ovn-remote": "tcp:c:1"})
    assert (wanted.external_ids["ovn-remote"], wanted.origins["ovn-remote"]) == (
        "tcp:a:1,tcp:b:1",
        "edpm_ovn_config_src",
    )


def test_tls_needs_all_three_files_and_only_the_key_is_secret(tmp_path):
    tls = {"edpm_tls_certs_enabled": True, "tls_cert_source": str(tmp_path)}
    for name, text in certificates.Authority().issue(optional_roles.HOST).items():
        (tmp_path / f"{optional_roles.HOST}-{name}").write_text(text)
    assert [(file.mode, file.secret) for file in resolve(**tls).tls] == [("0600", True), *[("0644", False)] * 2]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"dbs": []}, "edpm_ovn_dbs is empty"),
        ({"dbs": ["tcp:ovn.example.com:6642"]}, "edpm_ovn_dbs: .* with no port"),
        ({"ctlplane_ip": ""}, "edpm_ovn_encap_ip is not set"),
        ({"encap_ip": "192.0.2.1/24"}, "edpm_ovn_encap_ip: .* not an IP address"),
        ({"bridge_mappings": ["br-ex"]}, "edpm_ovn_bridge_mappings: 'br-ex' is not a network and a bridge"),
        ({"bridge_mappings": ["a:b", "a:c"]}, "the network a twice"),
        ({"bridge_mappings": ["a:br-int"]}, "br-int is the integration bridge"),
        ({"bridges": {"br-ex": ["--may-exist"]}}, "edpm_ovn_bridges: '--may-exist' is not a name"),
        ({"ovs_external_ids": {"hostname": "other"}}, "hostname must be Nova's"),
        ({"ovs_external_ids": {"system-id": "a"}}, "edpm_ovn_chassis_name"),
        ({"ovs_external_ids": {"ovn-encap-type": "stt"}}, "must be geneve or vxlan"),
        ({"ovs_other_config": {"a": "b\nc"}}, "edpm_ovn_ovs_other_config: 'a' must have one line"),
        ({"protocol": "ssl"}, "edpm_ovn_tls_cert_source is not set"),
    ],
)
def test_bad_input_names_its_variable(variables, message):
    with pytest.raises(OperatorError, match=message):
        resolve(**variables)
