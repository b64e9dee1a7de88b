import pytest
import yaml
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog

from edpm_runner import RunnerError
from edpm_runner.core.catalog import Catalog
from tests.support.runner import CATALOG, CHECKOUT, copy_collection
from tests.support.simulated_fleet import Fleet


@pytest.mark.parametrize("name", CATALOG.playbooks)
def test_the_runner_and_the_playbook_agree_on_the_roles(name):
    play = yaml.safe_load((CHECKOUT / f"playbooks/{name}.yml").read_text())[0]
    named = play.get("vars", {}).get("edpm_common_playbook_roles") if "hosts" not in play else None
    assert list(CATALOG.find(name, CHECKOUT).roles) == ([] if named is None else catalog.of_playbook(named))


def test_a_role_that_only_its_directory_names_is_run_and_recorded_on_the_hosts_that_get_it(tmp_path):
    meta = copy_collection(tmp_path) / "roles/edpm_small/meta"
    meta.mkdir(parents=True)
    (meta / "edpm.yml").write_text("{order: 25, playbook: small, optional: true, depends_on: [edpm_host]}")
    fleet = Fleet(tmp_path, Catalog(meta.parents[2]))
    fleet.add("on")
    fleet.add("off", without=["edpm_small"])
    hosts = fleet.run().hosts
    assert hosts["on"].roles[1:3] == ["edpm_libvirt", "edpm_small"]
    assert "edpm_small" not in hosts["off"].roles
    assert fleet.plan().ok
    fleet.variables["on"]["edpm_host"] = 1
    fleet.variables["off"]["edpm_small"] = 0
    hosts = fleet.run().hosts
    assert "edpm_small depends on edpm_host, which runs" in hosts["on"].reasons
    assert hosts["off"].reasons == ["edpm_small has no complete run on record"]


def test_a_day_two_playbook_outdates_every_role_unless_the_collection_says_otherwise(tmp_path):
    collection = copy_collection(tmp_path)
    (collection / "playbooks/new.yml").touch()
    assert Catalog(collection).find("new", tmp_path).outdates == list(CATALOG.roles)
    (collection / "meta/edpm.yml").unlink()
    with pytest.raises(RunnerError, match="do not match"):
        Catalog(collection)


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("- {name: Mine, import_playbook: edpm.compute.libvirt}", ["edpm_libvirt"]),
        ("- {import_playbook: edpm.compute.libvirt, vars: {a: 1}}", ()),
        ("- import_playbook: edpm.compute.libvirt\n- hosts: all", ()),
        ("- import_playbook: libvirt", ()),
        ("not: [yaml", ()),
    ],
)
def test_only_a_bare_import_counts_as_ours(tmp_path, text, roles):
    (tmp_path / "libvirt.yml").write_text(text)
    assert CATALOG.find("libvirt.yml", tmp_path).roles == roles


def test_a_path_to_ours_is_ours(tmp_path):
    assert CATALOG.find(str(CHECKOUT / "playbooks/nova.yml"), tmp_path).name == "edpm.compute.nova"
