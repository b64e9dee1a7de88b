"""The four ways of installing, spread over the oldest and the newest Ansible that the project admits."""

import json
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import yaml

from tests.lab.playbooks import Outcome
from tests.support import ceph, sanity
from tests.support.installation import COLLECTION, Installer, bound, series
from tests.support.runner import inventory_of

PIP_WAYS = ("pip wheel oldest", "pip git newest")
GALAXY_WAYS = ("galaxy tarball oldest", "galaxy git newest")
BETWEEN = [pytest.param(f"pip wheel {release}", marks=pytest.mark.full) for release in series()[1:-1]]
CONTENT = ("meta/", "playbooks/", "plugins/", "roles/")
PRIMARY, USERS = "edpm_ceph_client_primary_user", ("cinder", "openstack")


@pytest.fixture(scope="session", autouse=True)
def installer(tmp_path_factory):
    made = Installer(tmp_path_factory.mktemp("installed"))
    yield made
    made.close()


def keys_on(box):
    return {usage.split()[0]: value for usage, value in ceph.secrets(box).values()}


def keys_of(*users):
    return {f"ceph.client.{user}": ceph.key(user) for user in users}


def site_for(lab, box, product):
    """Writes an inventory into the installation's home, and returns the folder of its group's variables."""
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
    with zipfile.ZipFile(installer.outside(source.wheel)) as wheel:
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


@pytest.mark.parametrize(
    ("way", "left_out"),
    [
        pytest.param("the tests' own", (), id="own"),
        # The newest pylint test installs a library from a Git host, and the tests need only the package index.
        pytest.param("pip git newest", ("pylint",), id="newest", marks=pytest.mark.full),
    ],
)
def test_the_collection_passes_the_sanity_tests(installer, way, left_out, tmp_path):
    with tarfile.open(installer.source.tarball()) as tarball:
        tarball.extractall(tmp_path / COLLECTION, filter="data")
    environment = installer[way].venv if way in PIP_WAYS else Path(sys.prefix)
    done = installer.outside(sanity.check, environment, tmp_path / COLLECTION, *(f"--skip-test={t}" for t in left_out))
    assert done.returncode == 0, "\n".join(line for line in done.stdout.splitlines() if not line.startswith("WARNING"))
    for test in {"validate-modules", "pylint"} - {*left_out}:
        assert f'Running sanity test "{test}"' in done.stdout
    assert 'Running sanity test "import" on Python 3.9' in done.stdout


@pytest.mark.parametrize("way", [*PIP_WAYS, *BETWEEN])
def test_what_pip_installs_deploys_skips_and_sees_a_change(lab, installer, way):
    product, box = installer[way], lab.box()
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
    lab.release(box)


@pytest.mark.parametrize("way", GALAXY_WAYS)
def test_what_galaxy_installs_deploys(lab, installer, way):
    product, box = installer[way], lab.box()
    installed = {path for path in product.by_galaxy.rglob("*") if path.is_file() and path.suffix != ".pyc"}
    assert {str(path.relative_to(product.by_galaxy)) for path in installed} == collection_files(installer.source)
    assert not product.by_pip.exists()

    site_for(lab, box, product)
    assert playbook(product, "ceph_client", "-i", "inventory").changed[box.name] > 0
    assert keys_on(box) == keys_of(*USERS)
    assert f"fsid = {ceph.FSID}" in box.sh("cat /etc/ceph/ceph.conf")
    lab.release(box)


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
def test_each_way_runs_the_whole_deployment(lab, installer):
    """The first deploys the machine, and each brings a setting of its own to it."""
    machine, control = lab.vm(), lab.control()
    for number, way in enumerate((*PIP_WAYS, *GALAXY_WAYS)):
        product = installer[way]
        setting = {"edpm_libvirt_default_log_filters": f"3:way{number}"}
        inventory = lab.inventory([machine], control=control, variables=setting)
        if way in PIP_WAYS:
            assert product.call("edpm-runner", "run", "--json", "-i", inventory).results[machine.name] == "changed"
            assert product.call("edpm-runner", "run", "--json", "-i", inventory).results[machine.name] == "skipped"
        else:
            assert playbook(product, "deploy", "-i", inventory).changed[machine.name] > 0
        assert set(machine.sh("grep -ho '3:way[0-9]' /etc/libvirt/*.conf").split()) == {f"3:way{number}"}
    assert control.boot("installed", host=machine).status == "ACTIVE"
