import pytest
import yaml

from edpm_runner import playbooks
from tests.support.runner import CHECKOUT


@pytest.mark.parametrize("name", playbooks.DEPLOYING)
def test_the_runner_and_the_playbook_agree_on_the_roles(name):
    (play,) = yaml.safe_load((CHECKOUT / f"playbooks/{name}.yml").read_text())
    assert tuple(play["vars"]["edpm_common_playbook_roles"]) == playbooks.DEPLOYING[name]


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("- {name: Mine, import_playbook: edpm.compute.libvirt}", ("edpm_libvirt",)),
        ("- {import_playbook: edpm.compute.libvirt, vars: {a: 1}}", ()),
        ("- import_playbook: edpm.compute.libvirt\n- hosts: all", ()),
        ("- import_playbook: libvirt", ()),
        ("not: [yaml", ()),
    ],
)
def test_only_a_bare_import_counts_as_ours(tmp_path, text, roles):
    (tmp_path / "libvirt.yml").write_text(text)
    assert playbooks.find("libvirt.yml", tmp_path, CHECKOUT).roles == roles


def test_a_path_to_ours_is_ours(tmp_path):
    assert playbooks.find(str(CHECKOUT / "playbooks/nova.yml"), tmp_path, CHECKOUT).name == "edpm.compute.nova"
