"""docs/first-deployment.md, on a copy of the example, as far as `plan`. Nothing here connects to a host."""

import re
import shutil

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.support import ceph
from tests.support.runner import CHECKOUT, Site

PAGE = (CHECKOUT / "docs/first-deployment.md").read_text()
PASSWORDS, WITHOUT_CEPH = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
PLAN = ("plan", "-i", "inventory", "--vault-password-file", "password")


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.environment |= {"ANSIBLE_SSH_EXECUTABLE": "/bin/false", "COLUMNS": "120"}
    shutil.copytree(CHECKOUT / "examples/inventory", site.directory / "inventory")
    site.write("password", "open sesame\n")
    return site


@pytest.fixture
def vaulted(site):
    text = PASSWORDS.replace("the password", "{{ p@ss }} #1").replace("the database", "a/b")
    site.write("inventory/group_vars/all.yml", VaultLib().encrypt(text, VaultSecret(b"open sesame")).decode())


def test_the_bare_example_says_what_it_lacks(site):
    outcome = site.call(*PLAN)
    assert outcome.status == 2
    assert "it uses vault_rabbit_password, which is undefined" in outcome.stderr
    assert "edpm_ceph_client_files_source: cannot read the directory" in outcome.stderr


def test_with_awkward_passwords_and_cephs_files_the_plan_is_the_manuals(site, vaulted):
    ceph.write(
        site.directory / "ceph", {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
    )
    outcome = site.call(*PLAN)
    assert outcome.status == 1, outcome.stderr
    assert outcome.stdout.split() == re.search(r"\$ edpm-runner plan .*?\n(.*?)```", PAGE, re.DOTALL)[1].split()


def test_without_ceph(site, vaulted):
    outcome = site.call(*PLAN, "-e", f"@{site.write('local.yml', WITHOUT_CEPH)}")
    assert (outcome.status, outcome.stdout.count(" pending ")) == (1, 2), outcome.stderr
