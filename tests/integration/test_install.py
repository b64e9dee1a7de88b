"""The four ways of installing, spread over the oldest and the newest Ansible that the project admits."""

import json
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.lab import network
from tests.lab.playbooks import Outcome
from tests.lab.settings import CHECKOUT
from tests.support import ceph, sanity
from tests.support.installation import COLLECTION, Installer, bound, series
from tests.support.runner import inventory_of

PIP_WAYS = ("pip wheel oldest", "pip git newest")
GALAXY_WAYS = ("galaxy tarball oldest", "galaxy git newest")
BETWEEN = [f"galaxy tarball {release}" for release in series()[1:-1]]
CONTENT = ("meta/", "playbooks/", "plugins/", "roles/")
PRIMARY, USERS = "edpm_ceph_client_primary_user", ("cinder", "openstack")


def first_by_default(first, *others):
    """Each further way costs an environment of its own."""
    return pytest.mark.parametrize("way", [first, *(pytest.param(way, marks=pytest.mark.full) for way in others)])


@pytest.fixture(scope="module")
def installer(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    yield Installer(directory)
    shutil.rmtree(directory)


def keys_on(box):
    return {usage.split()[0]: value for usage, value in ceph.secrets(box).values()}


def keys_of(*users):
    return {f"ceph.client.{user}": ceph.key(user) for user in users}


def site_for(lab, box, product):
    """Writes an inventory into the installation's home, and returns the directory of its group's variables."""
    files = {"ceph.conf": ceph.conf(), **{f"ceph.client.{user}.keyring": ceph.keyring(user) for user in USERS}}
    source = {"edpm_ceph_client_files_source": str(ceph.write(product.home / "ceph", files))}
    (variables := product.home / "inventory/group_vars/compute").mkdir(parents=True)
    (product.home / "inventory/hosts.yml").write_text(yaml.safe_dump(inventory_of(lab, [box], variables=source)))
    return variables


def playbook(product, name, *flags):
    done = product.call("ansible-playbook", f"edpm.compute.{name}", *flags)
    assert "DEPRECATION" not in done.stderr, done.stderr
    assert "does not support Ansible" not in done.stderr
    return Outcome(done.status, done.stdout)


def test_the_wheel_holds_the_command_and_the_collection_and_nothing_else(installer):
    source = installer.source
    with zipfile.ZipFile(source.wheel()) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == {
        *(name.removeprefix("src/") for name in source.files if name.startswith("src/")),
        *(f"{COLLECTION}/{name}" for name in source.files if name.startswith((*CONTENT, "galaxy.yml"))),
    }


def collection_files(source):
    shipped = (*CONTENT, "changelogs/", "docs/", "examples/", "CHANGELOG.", "LICENSE", "README.md")
    return {"FILES.json", "MANIFEST.json", *(name for name in source.files if name.startswith(shipped))}


def test_the_tarball_holds_the_collection_and_its_manual_and_nothing_else(installer):
    with tarfile.open(installer.source.tarball()) as tarball:
        assert {member.name for member in tarball if not member.isdir()} == collection_files(installer.source)


@pytest.mark.full
@pytest.mark.parametrize(
    ("way", "left_out"),
    [
        pytest.param("the tests' own", (), id="own"),
        # The newest pylint test installs a library from a Git host, and the tests need only the package index.
        pytest.param("pip git newest", ("pylint",), id="newest"),
    ],
)
def test_the_collection_passes_the_sanity_tests(installer, way, left_out, tmp_path):
    with tarfile.open(installer.source.tarball()) as tarball:
        tarball.extractall(tmp_path / COLLECTION, filter="data")
    environment = installer[way].venv if way in PIP_WAYS else Path(sys.prefix)
    with network.left():
        done = sanity.check(environment, tmp_path / COLLECTION, *(f"--skip-test={test}" for test in left_out))
    assert done.returncode == 0, "\n".join(line for line in done.stdout.splitlines() if not line.startswith("WARNING"))
    for test in {"validate-modules", "pylint"} - {*left_out}:
        assert f'Running sanity test "{test}"' in done.stdout
    assert 'Running sanity test "import" on Python 3.9' in done.stdout


@pytest.mark.parametrize("way", [*PIP_WAYS, *(pytest.param(way, marks=pytest.mark.full) for way in BETWEEN)])
def test_ansibles_private_names_work_as_the_collection_expects(installer, way):
    product, tests = installer[way], CHECKOUT / "tests/unit/plugin_utils/inputs"
    product.pip("pytest")
    search = f"-opythonpath={product.by_galaxy.parents[2]}"
    files = (tests / "test_ansible_private.py", tests / "test_variables.py")
    product.call("python", "-B", "-m", "pytest", "-q", "-pno:cacheprovider", f"--confcutdir={tests}", search, *files)


@first_by_default(*reversed(PIP_WAYS))
def test_what_pip_installs_deploys_skips_and_sees_a_change(lab, fresh_box, installer, way):
    product, box = installer[way], fresh_box
    variables = site_for(lab, box, product)
    (product.home / "password").write_text("vault-password")
    flags = ("-i", "inventory", "--vault-password-file", "password")

    def runner(command="run", name="ceph_client", status=0):
        return product.call("edpm-runner", command, name, "--json", *flags, status=status)

    def exclude(user):
        """Through a template and a vault, which the preflight resolves with private parts of Ansible."""
        hidden = product.call("ansible-vault", "encrypt_string", user, "--name", "left_out", *flags[2:]).stdout
        (variables / "users.yml").write_text(f'{hidden}\nedpm_ceph_client_exclude_users: ["{{{{ left_out }}}}"]')

    exclude("cinder")
    assert runner().results == {box.name: "changed"}
    assert keys_on(box) == keys_of("openstack")

    exclude("cinder")  # The same value under another salt.
    assert runner().results == {box.name: "skipped"}

    exclude("admin")
    changed = runner()
    assert changed.results == {box.name: "changed"}
    assert changed.reasons(box.name) == ["edpm_ceph_client_exclude_users changed"]
    assert keys_on(box) == keys_of(*USERS)

    (variables / "primary.yml").write_text(f"{PRIMARY}: nobody")
    assert "nobody" in runner(status=2).json["error"]

    (variables / "primary.yml").write_text(f"{PRIMARY}: \"{{{{ 'openstack' if ansible_facts.hostname else '' }}}}\"")
    assert "fact" in " ".join(runner("plan", status=1).reasons(box.name))

    exclude("cinder")
    assert playbook(product, "ceph_client", *flags).changed[box.name] > 0
    assert keys_on(box) == keys_of("openstack")


@first_by_default(*GALAXY_WAYS)
def test_what_galaxy_installs_deploys(lab, fresh_box, installer, way):
    product, box = installer[way], fresh_box
    installed = {path for path in product.by_galaxy.rglob("*") if path.is_file() and path.suffix != ".pyc"}
    assert {str(path.relative_to(product.by_galaxy)) for path in installed} == collection_files(installer.source)
    assert not product.by_pip.exists()

    site_for(lab, box, product)
    assert playbook(product, "ceph_client", "-i", "inventory").changed[box.name] > 0
    assert keys_on(box) == keys_of(*USERS)
    assert f"fsid = {ceph.FSID}" in box.sh("cat /etc/ceph/ceph.conf")


def test_another_ansible_and_python_leave_a_host_skipped(lab, fresh_box, installer, tmp_path):
    oldest, newest = (installer[way] for way in PIP_WAYS)
    files = {"ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring("openstack")}
    inventory = lab.inventory(
        [fresh_box], variables={"edpm_ceph_client_files_source": str(ceph.write(tmp_path, files))}
    )
    command = ("edpm-runner", "run", "ceph_client", "--json", "-i", inventory, "--state-dir", tmp_path / "state")
    assert oldest.call(*command).results == {fresh_box.name: "changed"}
    assert newest.call(*command).results == {fresh_box.name: "skipped"}


@pytest.mark.parametrize("way", PIP_WAYS)
def test_version_names_the_releases_and_the_copy_in_use(installer, way):
    product = installer[way]
    done = product.call("edpm-runner", "--version")
    shown = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    assert done.stderr == ""
    assert shown["collection"] == str(product.by_pip)
    assert shown["edpm-runner"] == yaml.safe_load((installer.source.clone / "galaxy.yml").read_text())["version"]
    if way.endswith("oldest"):
        assert shown["ansible-core"] == bound("ansible-core", ">=")
    else:
        assert shown["ansible-core"].startswith(f"{series()[-1]}.")


def test_a_copy_from_galaxy_shadows_that_from_pip_and_the_runner_says_so(installer, request):
    product = installer["pip git newest"]
    request.addfinalizer(lambda: shutil.rmtree(product.home / ".ansible/collections"))
    product.call("ansible-galaxy", "collection", "install", "--force", installer.source.tarball())
    warning = f"{product.by_galaxy} is used, and shadows {product.by_pip}"

    done = product.call("edpm-runner", "--version", "--json")
    assert done.json["collection"] == str(product.by_galaxy)
    assert warning in done.stderr
    documented = json.loads(product.call("ansible-doc", "--json", "edpm.compute.libvirt_secret").stdout)
    assert documented["edpm.compute.libvirt_secret"]["doc"]["filename"].startswith(f"{product.by_galaxy}/")

    (product.home / "one.ini").write_text("[compute]\none.example.com edpm_ceph_client_files_source=''\n")
    assert warning in product.call("edpm-runner", "plan", "ceph_client", "-i", "one.ini", status=1).stderr


@pytest.mark.full
def test_the_newest_ansible_runs_the_whole_deployment(lab, fresh_vm, installer):
    """All other tests use the Ansible of the oldest Python. The files that each way installs are compared above."""
    product, inventory = installer["pip git newest"], lab.inventory([fresh_vm], control=lab.control())
    for result in ("changed", "skipped"):
        assert product.call("edpm-runner", "run", "--json", "-i", inventory).results[fresh_vm.name] == result
    assert playbook(product, "deploy", "-i", inventory).changed[fresh_vm.name] == 0
