"""Each use of Ansible's private names. test_install.py runs this on the oldest and the newest ansible-core too."""

import ast
from pathlib import Path

import jinja2
import pytest
from ansible._internal._task import TaskContext
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible.playbook.play import Play
from ansible.template import Templar, trust_as_template
from ansible.vars.manager import VariableManager
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import ansible_private

TEMPLATES = [
    "{{ own }}",
    "{{ nested }}-{{ number + 1 }}\n",
    "{{ {'a': [own, nested]} }}",
    "{{ own | upper if number is odd else own[1:] }}",
    "{{ absent | default(own) }}",
    "{% if number %}{{ own }}{% else %}none{% endif %}",
    "{% for n in range(number + 1) %}{{ own }}{% endfor %}",
    "{{ [own, nested] | map('upper') | select('match', 'H') | list }}",
    "{{ lookup('vars', 'ow' ~ 'n') }}",
    "{{ lookup('template', directory ~ '/part.j2') }}",
    "{% include 'part.j2' %}",
    "{% from 'macros.j2' import kept %}{{ kept }}",
    "{{ 'a\\b' ~ own }}",
    "#jinja2:variable_start_string:'[['\n[[ own }} {{ own }}",
    "{{ 1000 | random(seed=own) }}",
    "{{ unsafe }}",
    "{{ vars.own }}",
    "{{ absent }}",
    "{{ own | no_such_filter }}",
    "{{ own",
]


@pytest.fixture
def ordinary(loader, tmp_path):
    (tmp_path / "part.j2").write_text("part of {{ own }}")
    (tmp_path / "macros.j2").write_text("{% set kept = lookup('vars', 'own') %}")
    return Templar(loader)


@pytest.fixture
def caching(ordinary):
    peek = jinja2.pass_context(lambda context, name: context[name])
    return ansible_private.caching_templar(ordinary, {"peek": peek, "ansible.builtin.union": lambda a, b: "ours"})


def render(templar, text, number):
    own = {"own": f"h{number}", "number": number, "nested": trust_as_template("{{ own }}.example.com")}
    templar.available_variables = {
        **own,
        "vars": own,
        "unsafe": "{{ own }}",
        "directory": templar.basedir,
        "name": "own",
    }
    try:
        return templar.template(trust_as_template(text))
    except AnsibleError as error:
        return type(error), str(error)


@pytest.mark.parametrize("text", TEMPLATES)
def test_each_host_gets_what_ansible_gives_it(ordinary, caching, text):
    wanted = [render(ordinary.copy_with_new_env(), text, number) for number in range(3)]
    assert [render(caching, text, number) for number in range(3)] == wanted


def test_a_filter_that_reads_the_context_sees_every_variable(caching):
    assert [render(caching, "{{ name | peek }}", number) for number in range(2)] == ["h0", "h1"]


def test_a_given_filter_replaces_ansibles_in_the_copy_alone(ordinary, caching):
    text = "{{ [1] | ansible.builtin.union([1]) }}"
    assert (render(caching, text, 0), render(ordinary, text, 0)) == ("ours", [1])


def test_a_result_is_never_shared(caching):
    assert len({render(caching, "{{ (2 ** 60) | random }}", 0) for _ in range(5)}) == 5


def test_a_template_is_compiled_once_for_all_hosts(caching, monkeypatch):
    compiled, real = [], jinja2.Environment.compile
    monkeypatch.setattr(
        jinja2.Environment, "compile", lambda self, text, *a, **k: compiled.append(text) or real(self, text, *a, **k)
    )
    assert [render(caching, "{{ nested }}", number) for number in range(9)][-1] == "h8.example.com"
    assert compiled == ["{{ nested }}", "{{ own }}.example.com"]


def test_a_value_has_the_file_and_line_that_it_was_written_in(loader, tmp_path):
    (path := tmp_path / "all.yml").write_text('text: ""\nnumber: 0\nlist: []\nmap: {}\nboolean: true\n')
    found = [ansible_private.location(value) for value in loader.load_from_file(str(path)).values()]
    assert found == [*((str(path), line) for line in (1, 2, 3, 4)), None]


def test_a_text_is_decrypted_with_the_password_of_the_run(vault_secret):
    assert ansible_private.decrypt(VaultLib().encrypt("hush", vault_secret).decode()) == b"hush"
    with pytest.raises(AnsibleError):
        ansible_private.decrypt(VaultLib().encrypt("hush", VaultSecret(b"other")).decode())


def test_a_host_gets_its_variables_as_a_task_would_and_no_list_of_the_fleet(loader, tmp_path):
    (path := tmp_path / "hosts.ini").write_text("a own=1\nb own=2 ansible_host=192.0.2.2\n")
    manager = VariableManager(loader, InventoryManager(loader, [str(path)]))
    play = {"hosts": "all", "vars": {"of_play": 3}, "tasks": [{"ansible.builtin.debug": {}, "vars": {"of_task": 4}}]}
    task = Play.load(play, manager, loader).tasks[0].block[0]
    names = ("own", "ansible_host", "of_play", "of_task", "ansible_play_hosts_all", "ansible_play_batch")
    found = [[ansible_private.host_variables(task, host)[name] for name in names] for host in "ab"]
    assert found == [[1, "a", 3, 4, ["a"], ["a"]], [2, "192.0.2.2", 3, 4, ["b"], ["b"]]]


def test_a_task_sees_the_defaults_of_the_plays_roles(loader, tmp_path):
    (tmp_path / "site/defaults").mkdir(parents=True)
    (tmp_path / "site/defaults/main.yml").write_text("own: 1")
    play = {"hosts": "all", "roles": [str(tmp_path / "site")], "tasks": [{"ansible.builtin.debug": {}}]}
    task = Play.load(play, VariableManager(loader, InventoryManager(loader)), loader).tasks[0].block[0]
    with TaskContext.create(task, {}, "compute-1") if hasattr(TaskContext, "create") else TaskContext(task):
        assert ansible_private.role_defaults() == [{"own": 1}]
    assert ansible_private.role_defaults() == []


def test_no_other_file_reaches_into_ansible():
    """But for the attributes that a plugin inherits, and the shell of its connection."""
    own, found = Path(ansible_private.__file__), []
    for path in (path for path in own.parents[2].rglob("*.py") if "module_utils" not in path.parts):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and not node.level and node.module.startswith("ansible."):
                found += [path] * ("._" in node.module)
            elif isinstance(node, ast.Attribute) and node.attr[0] == "_" != node.attr[1] and node.attr != "_shell":
                found += [path] * (ast.unparse(node.value) not in ("self", "action"))
    assert set(found) == {own}
