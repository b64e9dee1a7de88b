"""What the project says that it needs stands in several files, which must agree with each other and with the code."""

import ast
import importlib.metadata
import sys

import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.lab.settings import CHECKOUT
from tests.support.installation import PROJECT, REQUIREMENTS

# What the code imports of its requirements' own requirements.
BROUGHT_BY = {"Jinja2": "ansible-core", "PyYAML": "ansible-core", "keystoneauth1": "openstacksdk"}


def load(name):
    return yaml.safe_load((CHECKOUT / name).read_text())


def distributions_imported(paths):
    modules = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    owners = importlib.metadata.packages_distributions()
    foreign = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    names = {owners.get(module, [module])[0] for module in foreign}
    return {BROUGHT_BY.get(name, name) for name in names}


def test_every_file_admits_the_same_releases_of_ansible():
    wanted = REQUIREMENTS["ansible-core"]
    assert SpecifierSet(load("meta/runtime.yml")["requires_ansible"]) == wanted.specifier
    assert Requirement(load("execution-environment.yml")["dependencies"]["ansible_core"]["package_pip"]) == wanted


def test_the_image_and_pip_admit_the_same_releases_of_ansible_runner():
    in_image = load("execution-environment.yml")["dependencies"]["ansible_runner"]["package_pip"]
    assert Requirement(in_image) == REQUIREMENTS["ansible-runner"]


def test_pip_installs_all_that_the_command_imports():
    for_a_mesh = {Requirement(line).name for line in PROJECT["optional-dependencies"]["mesh"]}
    assert distributions_imported(CHECKOUT.glob("src/**/*.py")) - REQUIREMENTS.keys() == for_a_mesh


def test_a_user_of_galaxy_is_told_all_that_the_controllers_plugins_import():
    on_hosts = {"modules", "module_utils"}
    plugins = [path for path in CHECKOUT.glob("plugins/**/*.py") if on_hosts.isdisjoint(path.parts)]
    lines = (CHECKOUT / load("meta/execution-environment.yml")["dependencies"]["python"]).read_text().splitlines()
    told = {Requirement(line) for line in lines if not line.startswith("#")}
    assert told == {REQUIREMENTS.get(name, name) for name in distributions_imported(plugins) - {"ansible-core"}}
