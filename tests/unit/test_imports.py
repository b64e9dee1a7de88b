"""Imports point one way, as the picture in docs/architecture.md shows."""

import ast
import importlib.util
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog

CHECKOUT = Path(__file__).parents[2]
ROLES = [name.removeprefix("edpm_") for name in catalog.roles()]
# From the lowest layer up. A package imports those in lower layers.
LAYERS = [
    ["module_utils._core"],
    ["module_utils._system"],
    ["module_utils._virt", "module_utils._openstack"],
    ["module_utils._sockets"],
    [f"module_utils._{role}" for role in ROLES],
    ["module_utils._run"],
    ["module_utils._verify"],
    ["module_utils._maintenance"],
    ["plugin_utils._inputs"],
    ["plugin_utils._roles.catalog", "plugin_utils._openstack"],
    [f"plugin_utils._roles.{role}" for role in ROLES],
    ["plugin_utils._run"],
    ["plugin_utils._verify"],
    ["plugin_utils._maintenance"],
    ["modules", "action", "lookup", "doc_fragments"],
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}
ROLE_OF = {f"{side}{role}": role for role in ROLES for side in ("module_utils._", "plugin_utils._roles.")}
PLUGINS = [path for path in sorted((CHECKOUT / "plugins").rglob("*.py")) if path.stem != "__init__"]


def imported(source, package):
    """With full names. The name in `from a import b` may be a module too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def package_of(name):
    (package,) = (package for package in HEIGHT if f"{name}.".startswith(f"{package}."))
    return package


def allowed(importer, name):
    if not name.startswith("plugins."):
        # The code that internal_host carries to a host comes without Ansible.
        carried = importer.startswith("module_utils.") and importer != "module_utils._core.module"
        return not (name.startswith("edpm_runner") or (carried and name.startswith("ansible")))
    name = name.removeprefix("plugins.")
    own, other = package_of(importer), package_of(name)
    if own == other:
        return True
    if own == "modules" and not other.startswith("module_utils."):
        return False
    if other in ROLE_OF and ROLE_OF[other] != ROLE_OF.get(own) and HEIGHT[own] < len(LAYERS) - 1:
        return HEIGHT[other] <= HEIGHT[own] and f"{name}.".startswith(f"{other}.interface.")
    return HEIGHT[other] < HEIGHT[own]


def test_the_collection_imports_downwards_and_no_roles_insides():
    wrong = []
    for path in PLUGINS:
        parts = path.relative_to(CHECKOUT).with_suffix("").parts
        names = imported(path.read_text(), ".".join(parts[:-1]))
        wrong += [f"{'/'.join(parts)}.py: {name}" for name in names if not allowed(".".join(parts[1:]), name)]
    assert wrong == []


@pytest.mark.parametrize(
    ("importer", "name"),
    [
        ("module_utils._core.host", "plugins.module_utils._system.files"),
        ("module_utils._system.files", "plugins.module_utils._nova.interface.USER"),
        ("module_utils._nova.component", "plugins.module_utils._libvirt.component"),
        ("module_utils._nova.component", "plugins.plugin_utils._inputs.reader"),
        ("module_utils._nova.component", "ansible.module_utils.basic"),
        ("module_utils._verify.inspection", "plugins.module_utils._nova.component"),
        ("modules.libvirt_secret", "plugins.plugin_utils._inputs.reader"),
    ],
)
def test_an_import_the_wrong_way_is_caught(importer, name):
    assert not allowed(importer, name)


def test_the_unit_tests_mirror_the_packages():
    for side in ("module_utils", "plugin_utils"):
        packages = {path.parent.name.lstrip("_") for path in (CHECKOUT / "plugins" / side).glob("*/__init__.py")}
        tested = {path.parts[-2] for path in (CHECKOUT / "tests/unit" / side).glob("*/*") if "test_" in path.name}
        assert tested | {"roles"} == packages | {"roles"}
        assert not list((CHECKOUT / "tests/unit" / side).glob("test_*.py"))
