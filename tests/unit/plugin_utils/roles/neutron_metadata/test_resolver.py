import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import OperatorError

from tests.support import optional_roles


def resolve(**variables):
    return optional_roles.resolve("neutron_metadata", variables)


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("https://[2001:db8::1]/", "https://[2001:db8::1]:443"),
        ("http://nova.example.com:8775", "http://nova.example.com:8775"),
    ],
)
def test_the_url_is_what_the_agent_will_ask(given, url):
    assert resolve(nova_url=given).api.url == url


def test_a_secret_stays_text():
    wanted = resolve(shared_secret=' $host "a" ')
    assert wanted.api.secret == ' $host "a" '
    assert 'metadata_proxy_shared_secret = " \\$host "a" "\n' in wanted.files[0].content
    assert "host" not in repr(wanted)


def test_files_win_over_variables_and_the_map_over_both(tmp_path):
    text = "\ufeff[DEFAULT]\r\nnova_metadata_host=a.example.com\r\nnova_metadata_port=1\r\nstate_path=/srv/n"
    (tmp_path / "05-nova-metadata.conf").write_bytes(text.encode())
    wanted = resolve(config_src=str(tmp_path), config={"default": {"nova_metadata_port": 2}})
    assert (wanted.api.url, wanted.socket) == ("https://a.example.com:2", "/srv/n/metadata_proxy")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"nova_url": ""}, "edpm_neutron_metadata_nova_url is not set"),
        ({"nova_url": "nova.example.com:8775"}, "edpm_neutron_metadata_nova_url is not a URL"),
        ({"shared_secret": ""}, "edpm_neutron_metadata_shared_secret is not set"),
        ({"config": {"debug": True}}, "'debug' must be a section"),
        ({"config": {"ovn": {"a": "b\n[c]"}}}, "has a value with a line break"),
    ],
)
def test_bad_input_names_its_variable(variables, message):
    with pytest.raises(OperatorError, match=message):
        resolve(**variables)
