"""Carries the dataclasses of module_utils between the controller and a host, with their types."""

import dataclasses
import importlib
import json
from typing import Any

from .errors import OperatorError

_ROOT = __name__.removesuffix("._core.wire")
_CONTAINERS = {kind.__name__: kind for kind in (tuple, frozenset, dict)}


def name_of(thing: Any) -> str:
    """Of a class or a function. It leaves out the package, which has another name on a host."""
    return f"{thing.__module__.removeprefix(_ROOT)}:{thing.__name__}"


def find(name: str) -> Any:
    module, _colon, attribute = name.partition(":")
    return getattr(importlib.import_module(f"{_ROOT}.{module.lstrip('.')}"), attribute)


def dumps(value: object) -> str:
    return json.dumps(_encoded(value))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_decoded)


def _encoded(value: object) -> object:
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {name_of(type(value)): [[key, _encoded(item)] for key, item in fields.items() if not callable(item)]}
    if isinstance(value, dict):
        return {"dict": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if isinstance(value, (tuple, frozenset)):
        return {"tuple" if isinstance(value, tuple) else "frozenset": list(map(_encoded, value))}
    return list(map(_encoded, value)) if isinstance(value, list) else value


def _decoded(tagged: dict[str, list[Any]]) -> object:
    ((name, items),) = tagged.items()
    if name in _CONTAINERS:
        return _CONTAINERS[name](items)
    kind = find(name)
    # A host's answer must not make the controller call anything else.
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind) and kind.__module__.startswith(f"{_ROOT}.")):
        raise OperatorError(f"{name} is not a dataclass of this collection.")
    return kind(**dict(items))
