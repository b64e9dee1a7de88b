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


@pytest.fixture(scope="module")
def packages():
    return interpreters.host_packages("cryptography", "hypothesis", "pytest", "PyYAML")


@pytest.fixture
def oldest_python(packages, tmp_path):
    # Of Ansible, host code imports only module_utils, which is made to run on hosts.
    (tmp_path / "ansible").symlink_to(Path(importlib.util.find_spec("ansible").origin).parent)
    search = f"PYTHONPATH={packages}:{tmp_path}:{sys.prefix}/collections"
    return lambda *words: run("env", search, interpreters.python(VERSION), *words, cwd=tmp_path)


def test_all_host_code_imports(oldest_python):
    """internal_host sends all of module_utils, whether a module imports it or not."""
    files = [*CHECKOUT.glob("plugins/module_utils/**/[!_]*.py"), *CHECKOUT.glob("plugins/modules/*.py")]
    names = [".".join(path.relative_to(CHECKOUT).with_suffix("").parts) for path in files]
    assert "plugins.module_utils._run.entry" in names
    oldest_python("-c", "".join(f"import ansible_collections.edpm.compute.{name}\n" for name in names))


def test_the_unit_tests_of_host_code_alone_pass(oldest_python, tmp_path):
    def needs_the_controller(path):
        """Its code and the tests' shared helpers need a newer Python."""
        texts = (file.read_text() for file in (path, path.with_name("conftest.py")) if file.exists())
        return re.search(r"plugin_utils|tests\.support", "".join(texts))

    files = [path for path in CHECKOUT.glob("tests/unit/module_utils/**/test_*.py") if not needs_the_controller(path)]
    assert len(files) > 10
    flags = ("-q", "-p", "no:cacheprovider", f"--confcutdir={CHECKOUT}/tests/unit", f"--basetemp={tmp_path}/temp")
    oldest_python("-m", "pytest", *flags, *sorted(files))


@pytest.fixture
def box(fresh_box, packages):
    """Debian's own Python cannot be run, so that no module can fall back on it."""
    box = fresh_box
    root = interpreters.python(VERSION).parents[1]
    site = f"{PLACE}/lib/python{VERSION}/site-packages"
    for source, names, target in ((root, "bin lib", PLACE), (packages, "*libvirt*", site)):
        with subprocess.Popen(f"tar -c {names}", shell=True, cwd=source, stdout=subprocess.PIPE) as tar:
            unpack = [*box.ssh_command(), f"mkdir -p {target} && tar -xC {target}"]
            subprocess.run(unpack, stdin=tar.stdout, check=True)
    box.sh(f"ln -sf {PLACE}/bin/python{VERSION} /usr/bin/python3 && chmod a-x /usr/bin/python3.*")
    assert box.sh("python3 -V").startswith(f"Python {VERSION}.")
    return box


def test_the_roles_and_the_modules_work_on_a_host(lab, box, tmp_path):
    files = {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
    variables = {
        "edpm_ceph_client_files_source": str(ceph.write(tmp_path, files)),
        "edpm_libvirt_manage_services": False,
        "edpm_libvirt_config": {"libvirtd": {"max_workers": 31}},
    }
    inventory = lab.inventory([box], variables=variables)
    assert lab.playbook("edpm.compute.ceph_client", inventory, "--diff").changed[box.name] > 0
    assert [value for _, value in ceph.secrets(box).values()] == [ceph.key("openstack")]
    assert lab.playbook("edpm.compute.ceph_client", inventory).changed[box.name] == 0
    (secret,) = lab.module(box, "edpm.compute.libvirt_secret_info", {})["secrets"]
    assert secret["uuid"] == ceph.FSID

    guests.start(box, "old")
    assert lab.module(box, "edpm.compute.libvirt_domain_destroy", {"name": "old"})["changed"]
    assert guests.states(box) == {"old": "shut off"}

    assert lab.playbook("edpm.compute.libvirt", inventory).changed[box.name] > 0
    assert box.sh("grep -h ^max_workers /etc/libvirt/virtqemud.conf") == "max_workers = 31"
