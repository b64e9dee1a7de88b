"""A role runs again after a change to the code that it uses, and after no other."""

import ast
import importlib.util
import sys

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import role_code

from tests.lab.shell import run
from tests.support.runner import CHECKOUT, ROLES, copy_collection

FILES = role_code.read(CHECKOUT)
DIGESTS = {role: role_code.digest_in(FILES, role) for role in ROLES}
CEPH, NOVA = "edpm_ceph_client", "edpm_nova"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return copy_collection(tmp_path_factory.mktemp("collections"))


def changed_in(collection):
    files = role_code.read(collection)
    return {role for role in ROLES if role_code.digest_in(files, role) != DIGESTS[role]}


@pytest.mark.parametrize(
    ("path", "old", "roles"),
    [
        ("roles/edpm_nova/README.md", "", ()),
        ("roles/edpm_nova/meta/argument_specs.yml", "description: ", ()),
        ("plugins/modules/libvirt_secret.py", "short_description: ", ()),
        ("roles/edpm_reboot/tasks/main.yml", "", ()),
        ("plugins/module_utils/_added/component.py", "", ()),
        ("plugins/plugin_utils/_verify/report.py", "", ()),
        ("roles/edpm_nova/tasks/main.yml", "", [NOVA]),
        ("roles/edpm_nova/files/added.md", "", [NOVA]),
        ("plugins/module_utils/_nova/component.py", "", [NOVA]),
        ("plugins/plugin_utils/_roles/nova/resolver.py", "", [NOVA]),
        ("plugins/modules/libvirt_secret.py", "def main", [CEPH]),
        ("plugins/plugin_utils/_roles/ceph_client/users.py", "", [CEPH, NOVA]),
        ("plugins/module_utils/_core/change.py", "", ROLES),
        ("plugins/modules/internal_host.py", "def main", ROLES),
        ("roles/edpm_common/tasks/install.yml", "", ROLES),
        ("playbooks/internal_rollout.yml", "", ROLES),
    ],
)
def test_an_edit_changes_the_roles_that_it_can_reach(collection, request, path, old, roles):
    (file := collection / path).parent.mkdir(exist_ok=True)
    text = file.read_text() if file.exists() else ""
    assert old in text
    request.addfinalizer(lambda: file.write_text(text) if text else file.unlink())
    file.write_text(text.replace(old, f"{old}edited", 1))
    assert changed_in(collection) == set(roles)


@pytest.mark.parametrize("role", ROLES)
def test_no_import_leaves_the_files_that_count(role):
    """By Python's own parser."""
    used = role_code.used_by(role, FILES)
    for path in (path for path in used if path.startswith("plugins/") and path.endswith(".py")):
        for node in ast.walk(ast.parse(FILES[path])):
            if isinstance(node, ast.ImportFrom) and node.level:
                package = path.rpartition("/")[0].replace("/", ".")
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package).replace(".", "/")
                assert {f"{module}.py", *(f"{module}/{alias.name}.py" for alias in node.names)} & FILES.keys() <= used
            elif isinstance(node, ast.Import):
                assert not any(alias.name.startswith("ansible_collections") for alias in node.names), path


def test_an_edit_during_a_run_matches_neither_the_old_code_nor_the_new(monkeypatch):
    edited = {**FILES, "roles/edpm_nova/tasks/main.yml": ""}
    monkeypatch.setattr(role_code, "_now", lambda: edited)
    assert role_code.digest.__wrapped__(NOVA) not in {role_code.digest_in(files, NOVA) for files in (FILES, edited)}
    assert role_code.digest.__wrapped__(CEPH) == role_code.digest_in(FILES, CEPH)


@pytest.mark.parametrize("name", ["main.yml", "new.yml"])
def test_a_worker_notices_a_file_that_was_edited_or_added_after_loading(tmp_path, name):
    tasks = copy_collection(tmp_path) / "roles/edpm_nova/tasks"
    script = f"""
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import role_code
open("{tasks / name}", "a").write("# Edited.")
print([role_code.digest(role) == role_code.when_loaded(role) for role in ("{NOVA}", "{CEPH}")])
"""
    assert run(sys.executable, "-c", script, cwd=tmp_path).strip() == "[False, True]"
