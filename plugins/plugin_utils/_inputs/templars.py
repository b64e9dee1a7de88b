"""Templars that compile each template once, however many hosts use it. Each still renders it for itself.

Ansible compiles a template anew at each use, and has no public way to keep the result. So this reaches into its engine,
but only if that looks and acts as expected. Otherwise every templar is Ansible's own, which is only slower.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from ansible import template
from jinja2 import nodes

_Maker = Callable[[Mapping[str, Any]], Any]
_MAX_COMPILED = 4096
_PROBE = ("{{ [inner, own] }}", "{{ own | upper }}\\{{ 'a\\b' }}\n", "#jinja2:variable_start_string:'[['\n[[ own }}")
_SIMPLE = (
    *(nodes.Output, nodes.Name, nodes.Literal, nodes.Pair, nodes.Keyword, nodes.Getattr, nodes.Getitem, nodes.Slice),
    *(nodes.BinExpr, nodes.UnaryExpr, nodes.Concat, nodes.Compare, nodes.Operand, nodes.CondExpr, nodes.If),
)
_PASSES_CONTEXT = getattr(jinja2.pass_context(lambda context: None), "jinja_pass_arg", None)


def maker(templar: Any) -> _Maker:
    """A function from a host's variables to a templar like the given one."""

    def ordinary(variables: Mapping[str, Any]) -> Any:
        return templar.copy_with_new_env(available_variables=variables)

    try:
        quick = _sharing(ordinary)
        return quick if _rendered(quick) == _rendered(ordinary) else ordinary
    except Exception:  # Whatever a newer Ansible raises, its own way is still right.
        return ordinary


def _sharing(ordinary: _Maker) -> _Maker:
    first = ordinary({})._engine
    kind, environment = _remembering(first.__class__), first.environment
    # Jinja would keep the values that an imported file has set, and those may be one host's.
    environment.cache = None
    environment.edpm_compiled = {}

    def quick(variables: Mapping[str, Any]) -> Any:
        templar = ordinary(variables)
        templar._engine.__class__, templar._engine._environment = kind, environment
        return templar

    return quick


@functools.cache
def _remembering(engine: Any) -> type:
    compile_template = engine._compile_template
    if list(inspect.signature(compile_template).parameters) != ["self", "template", "options"]:
        raise TypeError("a compiled template may depend on more than its text and options")

    def compile_once(self: Any, template: str, options: Any) -> Any:
        # A lookup may have given its copy of the engine another environment.
        if (known := getattr(self.environment, "edpm_compiled", None)) is None:
            return compile_template(self, template, options)
        if (found := known.get(key := (str(template), options))) is None:
            found = compile_template(self, template, options)
            # Anything else stands for an error, and names the place of one value.
            if isinstance(found, jinja2.Template) and len(known) < _MAX_COMPILED:
                known[key] = found = _narrowed(found, template, options)
        return found

    return type(engine.__name__, (engine,), {"_compile_template": compile_once})


def _narrowed(compiled: Any, text: str, options: Any) -> Any:
    """Ansible wraps every variable anew for each template. One that can reach only those that it names gets those."""
    defaults = type(options.overrides)()
    if text.startswith("#jinja2") or options.overrides != defaults:
        return compiled
    try:
        parts = list(compiled.environment.parse(text).find_all(nodes.Node))
    except jinja2.TemplateError:
        return compiled
    if not all(_sees_no_context(part, compiled.environment) for part in parts):
        return compiled
    names = {part.name for part in parts if isinstance(part, nodes.Name)}

    def render(variables: Mapping[str, Any]) -> Any:
        # A lookup may pass a mapping that resolves each value as it is read.
        plain = type(variables) is dict  # pylint: disable=unidiomatic-typecheck
        return compiled({name: variables[name] for name in names if name in variables} if plain else variables)

    return render


def _sees_no_context(part: nodes.Node, environment: jinja2.Environment) -> bool:
    if isinstance(part, (nodes.Filter, nodes.Test)):
        plugins: Any = environment.filters if isinstance(part, nodes.Filter) else environment.tests
        plugin = plugins.get(part.name)
        return plugin is not None and getattr(plugin, "jinja_pass_arg", None) is not _PASSES_CONTEXT
    return isinstance(part, _SIMPLE)


def _rendered(make: _Maker) -> list[Any]:
    """The same templates for two hosts, so that a result that stuck to a template would show."""
    trusted = template.trust_as_template
    templars = [make({"own": own, "inner": trusted("{{ own }}!")}) for own in ("first", "second")]
    return [templar.template(trusted(text)) for text in _PROBE for templar in templars]
