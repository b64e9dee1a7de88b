"""The inputs of openstack-operator's jobs."""

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova import adoption
from ansible_collections.edpm.compute.plugins.module_utils._nova.options import parse
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.nova import resolver

from tests.support import ceph, nova, operator

APPLICATION = operator.application_login("an-id", "a-secret")
TLS = {"edpm_tls_certs_enabled": True}
URI, KEYS = "libvirt.live_migration_uri", "/var/lib/nova/.ssh/authorized_keys"
PLACEMENT = (
    "[DEFAULT]\ntransport_url = rabbit://mq.example.com/\n[placement]\nauth_url = https://identity.example.com\n"
)


@pytest.fixture
def source(tmp_path):
    def write(text=None):
        files = {"01-nova.conf": text or operator.nova_conf(APPLICATION), "ssh-privatekey": nova.ssh_key()[0]}
        return {"config_src": str(ceph.write(tmp_path, files))}

    return write


def lines(options):
    return "".join(f"{name} = {value}\n" for name, value in options.items())


def test_with_tls_the_files_ssh_uri_gives_way_and_the_key_does_not_reach_libvirt(source):
    options, wanted = nova.options(source() | TLS, {}), nova.wanted(source() | TLS, {})
    assert (options.get(URI), options["libvirt.live_migration_scheme"]) == (None, "tls")
    assert not wanted.ssh_to_libvirt
    assert "-live" not in nova.files(wanted)[KEYS]
    assert nova.options(source() | TLS | {"edpm_libvirt_tls_port": 1}, {})[URI] == "qemu+tls://%s:1/system"


@pytest.mark.parametrize("variables", [{}, TLS | {"config": {"libvirt": {"live_migration_uri": operator.SSH_URI}}}])
def test_without_tls_or_by_name_it_stays_and_the_key_reaches_libvirt(source, variables):
    assert nova.options(source() | variables, {})[URI] == operator.SSH_URI
    assert "-live" in nova.files(nova.wanted(source() | variables, {}))[KEYS]


def test_a_uri_for_another_user_is_left_to_whoever_keeps_that_users_keys(source):
    variables = source(f"[libvirt]\nlive_migration_uri = {(uri := 'qemu+ssh://root@%s/system')}") | TLS
    assert (nova.options(variables)[URI], nova.wanted(variables).ssh_to_libvirt) == (uri, False)


def test_a_host_that_edpm_ansible_set_up_with_tls_keeps_its_way_of_migrating(source):
    own = f"[DEFAULT]\nhost = {nova.HOST}\n[libvirt]\nlive_migration_uri = qemu+tls://%s/system\n"
    old = parse([("01", operator.nova_conf(APPLICATION)), ("02", own)])
    assert adoption.differences(old, parse([("ours", nova.wanted(source() | TLS, {}).config)]), ()) == []


def test_an_application_credential_serves_every_client_and_comes_with_no_project(source):
    variables = source(PLACEMENT + lines(APPLICATION))
    options, wanted = nova.options(variables, {}), nova.wanted(variables, {})
    for section in ("placement", "neutron", "cinder", "service_user"):
        assert {name: options[f"{section}.{name}"] for name in APPLICATION} == APPLICATION
    assert [name for name in options if ".project_" in name] == []
    assert (wanted.login.secret, "a-secret" in wanted.secrets) == ("a-secret", True)
    assert "a-secret" not in repr(wanted)


def test_one_section_can_have_a_credential_beside_the_others_password(source):
    options = nova.options(source(f"[neutron]\n{lines(APPLICATION)}"))
    assert (options["placement.project_name"], options["placement.auth_type"]) == ("service", "password")
    assert not {"neutron.project_name", "neutron.password", "placement.application_credential_id"} & {*options}


@pytest.mark.parametrize("lost", ["application_credential_id", "application_credential_secret"])
def test_half_a_credential_is_refused(source, lost):
    with pytest.raises(OperatorError, match=f"but no {lost}"):
        nova.wanted(source(PLACEMENT + lines({name: text for name, text in APPLICATION.items() if name != lost})), {})


@pytest.mark.parametrize(("deployment", "count"), [({}, 1), ({"deployment": "package"}, 0)])
def test_an_image_that_nothing_uses_gets_a_warning_and_is_no_input(deployment, count):
    resolver.resolve(inputs := nova.inputs({"compute_image": "registry.example.com/nova:1", **deployment}))
    assert ["edpm_nova_deployment" in warning for warning in inputs.warnings] == [True] * count
    assert "edpm_nova_compute_image" not in inputs.read


@pytest.mark.parametrize("known_hosts", [None, "/etc/ssh/ssh_known_hosts"])
def test_the_hosts_own_known_hosts_are_enough(source, known_hosts):
    assert nova.wanted(source(), {}, known_hosts=known_hosts).trusts_no_peer == (known_hosts is None)
