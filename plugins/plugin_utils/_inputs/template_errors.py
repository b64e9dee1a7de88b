"""Says why a variable has no value. Ansible's own message may quote a secret, so only names are taken from it."""

from __future__ import annotations

import re
from typing import Any

from . import spec as _spec

_CAUSES = (
    (r"(?i)undecryptable|decryption failed|no vault secrets", "it cannot be decrypted. Give the right vault password"),
    (r"(?i)recursive loop", "it refers to itself"),
    (r"Unable to access the file '([^']+)'", "it looks up the file {0}, which cannot be read"),
    (r"The (lookup|filter|test) plugin '([\w.]+)' (?:failed|was not found)", "its {0} {1} failed"),
    (r"Syntax error", "it is not a valid template. If the braces are meant as text, mark the value !unsafe"),
)


def explain(name: str, raw: Any, error: Exception) -> str:
    return f"{name}{_origin(raw)} cannot be resolved: {_cause(name, raw, error)}."


def undefined_name(error: Exception) -> str | None:
    found = re.search(r"'(\w+)' is undefined|has no attribute '(\w+)'", str(error))
    return (found[1] or found[2]) if found else None


def _cause(name: str, raw: Any, error: Exception) -> str:
    if missing := undefined_name(error):
        # In a password such as ab{{cd}}, the undefined name is a piece of the secret.
        if _spec.is_secret(name) and isinstance(raw, str) and re.search(r"\{\{" + missing, raw):
            return "it uses an undefined variable. If the braces are meant as text, mark the value !unsafe"
        return f"it uses {missing}, which is undefined"
    for pattern, cause in _CAUSES:
        if found := re.search(pattern, str(error)):
            return cause.format(*found.groups())
    return f"its template failed. `ansible HOST -m debug -a var={name}` shows why, and may show a secret"


def _origin(raw: Any) -> str:
    origin = getattr(raw, "_ansible_tags_mapping", {})
    for tag in origin.values():
        if getattr(tag, "path", None):
            return f" ({tag.path}, line {tag.line_num})" if tag.line_num else f" ({tag.path})"
    return ""
