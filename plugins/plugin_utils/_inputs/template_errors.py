"""Says why a variable has no value. Ansible's own message may quote a secret, so only names are taken from it."""

import contextlib
import re

from ...module_utils._core import secrecy
from . import spec
from .ansible_private import Variables, location
from .references import names_in, reached_from

_UNSAFE = "If the braces are meant as text, mark the value !unsafe"
_UNDEFINED = r"(?:'(?=\w+' is undefined)|has no attribute ')(\w+)'"
_PLUGIN = r"The (filter|test) plugin '([\w.]+)' (?:failed|was not found)"
_CAUSES = {
    _UNDEFINED: "it uses {0}, which is undefined",
    r"(?i)undecryptable|decryption failed|no vault secrets": "it cannot be decrypted. Give the right vault password",
    r"(?i)recursive loop": "it refers to itself",
    r"Unable to access the file '([^']+)'": "it looks up the file {0}, which cannot be read",
    r"The lookup plugin '([\w.]+)' (?:failed|was not found)": "its lookup {0} failed",
    _PLUGIN: "its {0} {1} failed",
    r"Syntax error": f"it is not a valid template. {_UNSAFE}",
}


def undefined_name(error: Exception) -> str:
    return found[1] if (found := re.search(_UNDEFINED, str(error))) else ""


def explain(name: str, variables: Variables, error: Exception) -> str:
    cause = f"its template failed. `ansible HOST -m debug -a var={name}` shows why, and may show a secret"
    for pattern, text in _CAUSES.items():
        if found := re.search(pattern, str(error)):
            cause = text.format(*found.groups())
            if pattern in (_UNDEFINED, _PLUGIN) and (secret := _secret_with(found.groups()[-1], name, variables)):
                subject = "it" if secret == name else _named(secret, variables)
                cause = f"{subject} uses an undefined variable or filter. {_UNSAFE}"
            break
    return f"{_named(name, variables)} cannot be resolved: {cause}."


def _secret_with(word: str, name: str, variables: Variables) -> str | None:
    """The variable that the word may be a secret piece of, as cd is of the password ab{{cd}}."""
    reached = [used for used in reached_from(name, variables) if used in variables]
    secret = any(spec.is_secret(used) or secrecy.is_secret(used) for used in reached)
    # No password has braces, a space and lower_case_words by chance.
    usual = re.fullmatch(r"[a-z][a-z0-9]*([_.][a-z0-9]+)+", word)
    for used in reversed(reached):
        value = variables[used]
        if word in names_in(value) and (_is_vaulted(value) or (secret and not (usual and "{{ " in str(value)))):
            return used
    return name if secret and not usual else None


def _is_vaulted(value: object) -> bool:
    if found := location(value):
        with contextlib.suppress(OSError), open(found.path, "rb") as file:
            return file.readline().startswith(b"$ANSIBLE_VAULT;")
    return False


def _named(name: str, variables: Variables) -> str:
    if not (found := location(variables[name])):
        return name
    return f"{name} ({found.path}, line {found.line})" if found.line else f"{name} ({found.path})"
