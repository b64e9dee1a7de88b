"""Host code on the oldest Python that hosts may have, with libvirt's real binding built for it."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.settings import CHECKOUT
from tests.lab.shell import run
from tests.support import ceph, guests, interpreters

VERSION = interpreters.OLDEST_ON_HOSTS
PLACE = "/opt/oldest-python"


@pytest.fixture(scope="session", autouse=True)
def packages():
    """Of the session, so that it is fetched before the test enters the lab's network, which has no route out."""
    return interpreters.host_packages("cryptography", "hypothesis", "pytest", "PyYAML")


def test_the_unit_tests_of_host_code_alone_pass(packages, tmp_path):
    # Of Ansible, these tests import only module_utils, which is made to run on hosts.
    (tmp_path / "ansible").symlink_to(Path(importlib.util.find_spec("ansible").origin).parent)
    search = f"{packages}:{tmp_path}:{sys.prefix}/collections"
    # The controller's code and the tests' shared helpers need a newer Python.
    tests = sorted(CHECKOUT.glob("tests/unit/module_utils/test_*.py"))
    files = [path for path in tests if not re.search(r"plugin_utils|tests\.support", path.read_text())]
    assert files
    pytest_there = (interpreters.python(VERSION), "-m", "pytest", "--noconftest", "-p", "no:cacheprovider")
    run("env", f"PYTHONPATH={search}", *pytest_there, "-q", "--basetemp", tmp_path / "temp", *files, cwd=tmp_path)


@pytest.fixture(scope="module")
def box(lab, packages):
    """Debian's own Python cannot be run, so that no module can fall back on it."""
    box = lab.box()
    root = interpreters.python(VERSION).parents[1]
    site = f"{PLACE}/lib/python{VERSION}/site-packages"
    for source, names, target in ((root, "bin lib", PLACE), (packages, "*libvirt*", site)):
        with subprocess.Popen(f"tar -c {names}", shell=True, cwd=source, stdout=subprocess.PIPE) as tar:
            unpack = [*box.ssh_command(), f"mkdir -p {target} && tar -xC {target}"]
            subprocess.run(unpack, stdin=tar.stdout, check=True)
    box.sh(f"ln -sf {PLACE}/bin/python{VERSION} /usr/bin/python3 && chmod a-x /usr/bin/python3.*")
    assert box.sh("python3 -V").startswith(f"Python {VERSION}.")
    return box


def test_the_ceph_role_deploys_and_then_changes_nothing(lab, box, tmp_path):
    folder = ceph.write(
        tmp_path, {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
    )
    inventory = lab.inventory([box], variables={"edpm_ceph_client_files_source": str(folder)})
    assert lab.playbook("edpm.compute.ceph_client", inventory, "--diff").changed[box.name] > 0
    assert [value for _, value in ceph.secrets(box).values()] == [ceph.key("openstack")]
    assert lab.playbook("edpm.compute.ceph_client", inventory).changed[box.name] == 0
    assert [secret["uuid"] for secret in lab.module(box, "edpm.compute.libvirt_secret_info", {})["secrets"]] == [
        ceph.FSID
    ]


def test_a_guest_is_powered_off(lab, box):
    guests.start(box, "old")
    assert lab.module(box, "edpm.compute.libvirt_domain_destroy", {"name": "old"})["changed"]
    assert guests.states(box) == {"old": "shut off"}


def test_the_libvirt_role_writes_its_configuration(lab, box):
    variables = {"edpm_libvirt_manage_services": False, "edpm_libvirt_config": {"libvirtd": {"max_workers": 31}}}
    assert lab.playbook("edpm.compute.libvirt", lab.inventory([box], variables=variables)).changed[box.name] > 0
    assert box.sh("grep -h ^max_workers /etc/libvirt/virtqemud.conf") == "max_workers = 31"
