"""Values as INI, -e and hasty YAML hand them over."""

import datetime

import pytest
import yaml
from ansible.parsing.splitter import parse_kv
from ansible_collections.edpm.compute.plugins.module_utils._core import wire
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec, typos

from tests.support import ceph, nova, untidy


def of_type(*kinds, **more):
    options = spec.options().items()
    return [name for name, option in options if option.get("type", "str") in kinds and more.items() <= option.items()]


def test_every_boolean_may_be_text():
    for name in of_type("bool"):
        for texts, meant in ((("true", "True", " YES ", "on", "1"), True), (("false", "FALSE", "no\r", "0"), False)):
            assert all(spec.convert(name, text) is meant for text in texts), name
        with pytest.raises(OperatorError, match=f"{name} .*true or false"):
            spec.convert(name, "flase")


def test_every_number_may_be_text():
    for name in of_type("int"):
        assert [spec.convert(name, text) for text in ("22", " 22 ", "022", "+22", "22.0", 22.0)] == [22] * 6, name
        for wrong in (True, "22s", "2,200", "2.2", "inf", "1e999999", float("nan"), ""):
            with pytest.raises(OperatorError, match=f"{name} .*whole number"):
                spec.convert(name, wrong)


def test_every_list_may_be_text():
    for name in of_type("list", elements="str"):
        a, b = spec.options()[name].get("choices", ["a", "01"])[:2]
        for text in (f"{a},{b}", f" {a}, {b},", f"[{a}, {b}]", f"""["{a}",'{b}']""", [f" {a}", f"{b}\n"]):
            assert spec.convert(name, text) == [a, b], name
        assert spec.convert(name, "") == spec.convert(name, "[]") == []
        with pytest.raises(OperatorError, match=f"{name} has an empty item"):
            spec.convert(name, [a, None])


def test_a_list_that_was_cut_at_a_space_is_refused():
    for name in of_type("list", elements="str"):
        with pytest.raises(OperatorError, match=f"{name} has a bracket that lacks its pair"):
            spec.convert(name, "[admin,")


def test_the_rest_of_an_extra_variable_that_was_cut_at_a_space_gets_a_warning():
    (warning,) = typos.warnings(parse_kv("edpm_nova_config_src=/srv/my files"))
    assert "a value ends at the first space" in warning
    assert typos.warnings(parse_kv("edpm_nova_config_src='/srv/my files'")) == []


@pytest.mark.parametrize("form", ["[{}]", "{}"])
def test_maps_in_a_list_that_came_as_text_keep_their_types(form):
    text = form.format('{"vendor_id": "15b3", "physical_network": null}')
    assert (
        nova.options({"pci_device_specs": text})["pci.device_spec"] == '{"physical_network": null, "vendor_id": "15b3"}'
    )
    assert spec.convert("edpm_nova_providers", form.format('{"a": {"total": 4}, "b": "]"}')) == [
        {"a": {"total": 4}, "b": "]"}
    ]


@pytest.mark.parametrize("device", ["address: 0000:05:00.1", "address: {bus: 010}", "product_id: 0010"])
def test_a_pci_device_that_yaml_took_for_a_number_is_refused(device):
    devices = [yaml.safe_load(device)]
    for variables in ({"pci_device_specs": devices}, {"config": {"pci": {"device_spec": devices}}}):
        with pytest.raises(OperatorError, match=f"{device.split(':')[0]} must be hexadecimal text. Quote it"):
            nova.options(variables)


def test_a_key_that_yaml_took_for_a_date_or_a_number_is_written_as_text():
    odd = [{"a": {datetime.date(2000, 1, 1): 1, 2: 3}}]
    found = nova.files(nova.wanted({"providers": odd, "pci_aliases": odd}))
    assert '\nalias = {"a": {"2": 3, "2000-01-01": 1}}\n' in found[nova.CONFIG]
    assert yaml.safe_load(found["/etc/nova/edpm/providers/inventory.yaml"])["providers"] == [
        {"a": {"2": 3, "2000-01-01": 1}}
    ]


@pytest.mark.parametrize(("size", "written"), [("2M", "2048"), ("2Mb", "2048"), ("1 gb", "1048576"), ("1GB", "1GB")])
def test_reserved_huge_pages_take_the_sizes_that_the_hosts_own_do(size, written):
    found = nova.options({"reserved_huge_pages": [{"node": 0, "size": size, "count": 1}]})
    assert found["DEFAULT.reserved_huge_pages"] == f"count:1,node:0,size:{written}"


@pytest.mark.parametrize(
    ("file", "name", "text", "written"),
    [
        ("qemu", "cgroup_device_acl", '["/dev/null", "/dev/kvm"]', '["/dev/null", "/dev/kvm"]'),
        ("qemu", "cgroup_device_acl", "/dev/null, /dev/kvm", '["/dev/null", "/dev/kvm"]'),
        ("qemu", "namespaces", "[]", "[]"),
        ("libvirtd", "tls_allowed_dn_list", "O=a,CN=*", '["O=a,CN=*"]'),
        ("libvirtd", "tls_allowed_dn_list", '["O=a,CN=b", "CN=c"]', '["O=a,CN=b", "CN=c"]'),
    ],
)
def test_a_list_for_libvirt_may_be_text(deployment, file, name, text, written):
    rendered = deployment.render({"edpm_libvirt_config": {file: {name: text}}}, ["edpm_libvirt"])
    assert f"\n{name} = {written}\n" in untidy.texts(rendered)[f"/etc/libvirt/{file}.conf"]


@pytest.mark.parametrize("name", ["edpm_nova_ssh_private_key", "edpm_libvirt_password_path"])
@pytest.mark.parametrize("secret", ["hush", "a/hush" * 999, "-----BEGIN A----- hush", "a\nhush\n"], ids=len)
def test_a_secret_given_in_place_of_its_file_is_not_shown(deployment, name, secret):
    with pytest.raises(OperatorError, match=f"{name}(: cannot read the file| takes a path)") as caught:
        deployment.render({name: secret})
    assert "hush" not in str(caught.value)


def test_no_text_is_made_from_what_yaml_took_for_something_else():
    for name in of_type("str", "path"):
        for read in (1.1, False, datetime.date(2025, 1, 1), 8):
            with pytest.raises(OperatorError, match=f"{name} must be text.*in quotes"):
                spec.convert(name, read)


def test_a_set_of_cpus_may_be_a_number_or_a_list():
    written = [nova.options({"cpu_shared_set": read})["compute.cpu_shared_set"] for read in (0, [0, 1], [0, "2-3"])]
    assert written == ["0", "0,1", "0,2-3"]
    for read in (1.1, False, {}):
        with pytest.raises(OperatorError, match=r"edpm_nova_cpu_shared_set must be text"):
            nova.options({"cpu_shared_set": read})


def test_a_password_loses_a_bom_and_its_line_break_and_keeps_its_spaces():
    for name in of_type("str", no_log=True):
        assert spec.convert(name, "\ufeff se cret \r\n") == " se cret "
        with pytest.raises(OperatorError, match="not UTF-8"):
            spec.convert(name, "s\udce9cret")


def test_a_whole_deployment_given_as_text_is_the_same(deployment, clean):
    def as_text(value):
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            return ", ".join(value)
        return f"{value}\n" if isinstance(value, (str, int)) else value

    given = {name: as_text(value) for name, value in deployment.variables.items() if name in spec.options()}
    assert deployment.render(given) == clean


@pytest.mark.parametrize(
    "excluded", ["[admin]", "[admin, *-test]", "Admin,admin", "admin, backup2", "[backup2, client.admin]", " admin\n"]
)
def test_the_admin_key_stays_behind_however_the_list_is_written(deployment, excluded):
    sent = wire.dumps(deployment.render({"edpm_ceph_client_exclude_users": excluded}, ["edpm_ceph_client"]))
    assert ceph.key("admin") not in sent
    assert ceph.key("openstack") in sent


@pytest.mark.parametrize("excluded", ["admin backup", "admin;backup", ["admin,backup"], '"admin"'])
def test_two_excluded_users_in_one_item_are_refused(deployment, excluded):
    with pytest.raises(OperatorError, match="is not one user"):
        deployment.render({"edpm_ceph_client_exclude_users": excluded})


@pytest.mark.parametrize(
    "excluded", ["Admin", "ceph.client.admin", "ceph.client.admin.keyring", "{admin}", "\u201cadmin\u201d"]
)
def test_an_excluded_user_that_is_nearly_named_is_refused(deployment, excluded):
    with pytest.raises(OperatorError, match=r"does not match client\.admin\. Write admin"):
        deployment.render({"edpm_ceph_client_exclude_users": excluded})


@pytest.mark.parametrize("address", ["2001:db8::11", "[2001:db8::11]", " 2001:0DB8:0:0:0:0:0:0011 "])
def test_an_ipv6_address_takes_the_form_that_each_place_wants(deployment, address):
    names = ("vnc_listen", "vnc_proxy_address", "migration_address")
    given = dict.fromkeys(("ctlplane_ip", "edpm_libvirt_listen_address", *(f"edpm_nova_{n}" for n in names)), address)
    given |= dict.fromkeys(("edpm_libvirt_firewall_sources", "edpm_nova_ssh_allowed_networks"), address)
    rendered = deployment.render({**given, "edpm_nova_rabbit_hosts": f"{address},[2001:DB8::12]:5000"})
    everything = "".join(untidy.texts(rendered).values())
    for option in ("my_ip", "server_listen", "server_proxyclient_address", "live_migration_inbound_addr"):
        assert f"\n{option} = 2001:db8::11\n" in everything
    assert "@[2001:db8::11]:5671,cell1:broker-secret@[2001:db8::12]:5000/" in everything
    assert "\nListenStream=[2001:db8::11]:16514\n" in everything
    assert "\tip6 saddr 2001:db8::11/128 tcp" in everything
    assert 'from="2001:db8::11/128"' in everything
    assert rendered["edpm_libvirt"].tls_uri.startswith("qemu+tls://[2001:db8::11]:16514/")


def test_ipv6_in_urls_and_ceph_monitors_is_kept(deployment):
    url, monitors = "https://[2001:db8::5]:5000/v3", "[v2:[2001:db8::1]:3300/0,v1:[2001:db8::1]:6789/0] [2001:db8::2]"
    cell = {"name": "a", "transport_url": "rabbit://u:p@[::1]:5672/", "database_connection": "mysql://u:p@[::1]/a"}
    rendered = deployment.render(
        {"edpm_nova_auth_url": url, "edpm_nova_glance_url": url, "edpm_nova_cells_list": [cell]}
    )
    assert f"\nendpoint_override = {url}\n" in untidy.texts(rendered)[nova.CONFIG]
    assert cell.items() <= vars(rendered["edpm_nova_cells"].cells[0]).items()
    conf = deployment.files["ceph.conf"].replace("mon.example.com", monitors).encode()
    assert f"mon_host = {monitors}\n" in untidy.texts(deployment.render_with("ceph.conf", conf))["/etc/ceph/ceph.conf"]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ctlplane_ip", "192.0.2.11/24", "is not an IP address"),
        ("ctlplane_ip", "fe80::1%eth0", "no prefix length, port or zone"),
        ("canonical_hostname", "compute 1", "is not a host's name"),
        ("canonical_hostname", "hôte.example.com", "in ASCII"),
        ("edpm_nova_migration_address", "192.0.2.256", "is not a host's name or an IP address"),
        ("edpm_nova_vnc_listen", "[2001:db8::1]:5900", "with no port"),
        ("edpm_nova_auth_url", "https://2001:db8::5:5000/v3", r"https://\[2001:db8::1\]"),
        ("edpm_nova_glance_url", "glance.example.com:9292", "is not a URL"),
        ("edpm_nova_notification_transport_url", "rabbit://u:p@2001:db8::5/", "goes in brackets"),
        ("edpm_nova_memcached_servers", ["2001:db8::5"], r"\[IPv6\]:port"),
        ("edpm_nova_ssh_allowed_networks", ['fe80::%"\nssh-ed25519 key/64'], "is not an address or a network"),
        ("edpm_nova_ca_bundle", "~nobody-at-all/ca.crt", "no user's"),
        ("edpm_nova_cells_list", [{"name": "a", None: []}], "takes only the keys"),
        ("edpm_nova_cells_list", {None: None}, "must be a list"),
        ("edpm_nova_reserved_huge_pages", [{"node": 0, "size": "large", "count": 1}], "is not a page size"),
        ("edpm_libvirt_config", {"qemu": {"vnc_password": 83}}, "Put it in quotes"),
        ("edpm_nova_ssh_port", 65536, "from 1 to 65535"),
        ("edpm_nova_images_type", "RBD", "one of: qcow2, raw, flat, rbd"),
    ],
)
def test_a_value_in_the_wrong_form_is_named(deployment, name, value, cause):
    with pytest.raises(OperatorError, match=f"(?s){name}.*{cause}"):
        deployment.render({name: value})
