"""A templar that compiles once must give each host what Ansible's own gives it."""

import sys

import pytest
from ansible._internal._templating._engine import TemplateEngine
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar, trust_as_template
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import templars as _templars
from jinja2 import Environment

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
    "{{ lookup('template', folder ~ '/part.j2') }}",
    "{% include 'part.j2' %}",
    "{% from 'macros.j2' import kept %}{{ kept }}",
    "{{ 'a\\b' ~ own }}",
    "#jinja2:variable_start_string:'[['\n[[ own }} {{ own }}",
    "{{ 1000 | random(seed=own) }}",
    "{{ unsafe }}",
    "{{ absent }}",
    "{{ own | no_such_filter }}",
    "{{ own",
]


@pytest.fixture(scope="module", autouse=True)
def _plugins():
    """Filters and lookups need Ansible's importer, which must not meet the collection as Python has imported it."""

    def take_out():
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("ansible_collections")}

    ours = take_out()
    init_plugin_loader()
    yield
    AnsibleCollectionConfig.collection_finder._remove()
    take_out()
    sys.modules.update(ours)


@pytest.fixture
def templar(tmp_path):
    (tmp_path / "part.j2").write_text("part of {{ own }}")
    (tmp_path / "macros.j2").write_text("{% set kept = lookup('vars', 'own') %}")
    loader = DataLoader()
    loader.set_basedir(str(tmp_path))
    return Templar(loader)


@pytest.fixture
def compilations(monkeypatch):
    sources, real = [], Environment.compile
    monkeypatch.setattr(
        Environment, "compile", lambda self, text, *a, **k: sources.append(text) or real(self, text, *a, **k)
    )
    return sources


def host(number, folder=""):
    nested = trust_as_template("{{ own }}.example.com")
    return {"own": f"h{number}", "number": number, "nested": nested, "unsafe": "{{ own }}", "folder": str(folder)}


def outcome(templar, text):
    try:
        return templar.template(trust_as_template(text))
    except AnsibleError as error:
        return type(error), str(error)


@pytest.mark.parametrize("text", TEMPLATES)
def test_each_host_gets_what_ansible_gives_it(templar, tmp_path, text):
    quick = _templars.maker(templar)
    hosts = [host(number, tmp_path) for number in range(3)]
    wanted = [outcome(templar.copy_with_new_env(available_variables=variables), text) for variables in hosts]
    assert [outcome(quick(variables), text) for variables in hosts] == wanted


def test_a_filter_that_reads_the_context_sees_every_variable(templar):
    quick = _templars.maker(templar)
    environment = quick({})._engine.environment
    environment.filters["peek"] = _templars.jinja2.pass_context(lambda context, name: context[name])
    assert [outcome(quick(host(number)), "{{ 'own' | peek }}") for number in range(2)] == ["h0", "h1"]


def test_a_result_is_never_shared(templar):
    quick = _templars.maker(templar)
    assert len({outcome(quick({}), "{{ (2 ** 60) | random }}") for _ in range(5)}) == 5


def test_a_template_is_compiled_once_for_all_hosts(templar, compilations):
    quick = _templars.maker(templar)
    compilations.clear()
    assert [outcome(quick(host(number)), "{{ nested }}") for number in range(9)][-1] == "h8.example.com"
    assert compilations == ["{{ nested }}", "{{ own }}.example.com"]


def with_a_new_argument(real):
    return lambda self, template, options, mode=None: real(self, template, options)


def with_the_variables_built_in(real):
    def compile_template(self, template, options):
        compiled = real(self, template, options)
        compiled.globals = {"own": self.available_variables["own"]}
        compiled.render = lambda variables: type(compiled).render(compiled, self.available_variables)
        return compiled

    return compile_template


@pytest.mark.parametrize("newer", [with_a_new_argument, with_the_variables_built_in])
def test_an_engine_that_differs_is_used_as_it_is(templar, monkeypatch, newer):
    monkeypatch.setattr(TemplateEngine, "_compile_template", newer(TemplateEngine._compile_template))
    _templars._remembering.cache_clear()
    try:
        make = _templars.maker(templar)
    finally:
        _templars._remembering.cache_clear()
    assert type(make({})._engine) is TemplateEngine
    assert [outcome(make(host(number)), "{{ own }}") for number in range(2)] == ["h0", "h1"]
