import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.secrecy import is_secret, masked


@pytest.mark.parametrize(
    "name", ["password", "ansible_become_pass", "Metadata-Proxy-Shared-Secret", "key", "transport_url", "vault_token"]
)
def test_a_secret_is_known_by_its_name(name):
    assert is_secret(name)


@pytest.mark.parametrize("name", ["rbd_secret_uuid", "edpm_libvirt_password_path", "inject_key", "keymap", "cpu_mode"])
def test_a_name_that_only_speaks_of_a_secret_is_none(name):
    assert not is_secret(name)


def test_a_secret_that_holds_another_is_masked_whole():
    assert masked("abc abcdef rabbit://me:p@ss@mq/", ["abc", "abcdef", ""]) == "******** ******** rabbit://***@mq/"
