import sys

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultSecret, VaultSecretsContext
from ansible.plugins.loader import init_plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig


@pytest.fixture(scope="module")
def plugins():
    """Filters and lookups need Ansible's importer, which must not meet the collection as Python has imported it."""

    def take_out():
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("ansible_collections")}

    ours = take_out()
    init_plugin_loader()
    yield
    AnsibleCollectionConfig.collection_finder._remove()
    take_out()
    sys.modules.update(ours)


@pytest.fixture
def vault_secret(monkeypatch):
    """That of the run."""
    secret = VaultSecret(b"sesame")
    monkeypatch.setattr(VaultSecretsContext, "_current", None)
    VaultSecretsContext.initialize(VaultSecretsContext([("default", secret)]))
    return secret


@pytest.fixture
def loader(plugins, vault_secret, tmp_path):
    loader = DataLoader()
    loader.set_basedir(str(tmp_path))
    loader.set_vault_secrets([("default", vault_secret)])
    return loader
