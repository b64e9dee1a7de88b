"""The part of the collection that decides what a role does to a host. A change to any other part leaves it skipped."""

import functools
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from .spec import ROLES_DIR

_SHARED = ("meta/runtime.yml", "playbooks/internal_", "playbooks/tasks/", "roles/edpm_common/")
# An argument spec counts through the values that it gives, which are inputs of their own. _verify only reads.
_NO_EFFECT = re.compile(
    r"(.*/)?(\.[^/]*|(__pycache__|_verify)(/.*)?)|roles/\w+/(README\.md|meta/(argument_specs|typos)\.yml)"
)
_MODULE_DOCS = re.compile(r'^(DOCUMENTATION|EXAMPLES|RETURN) = r?""".*?"""', re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(r"from (\.+|ansible_collections\.edpm\.compute\.)([\w.]*) import (\([^)]*\)|.*)")
_FULL_NAME = re.compile(r"edpm\.compute\.(\w+)")


@functools.cache
def digest(role: str) -> str:
    """A worker runs code that Ansible loaded earlier, so after an edit in between, neither content was applied."""
    now = when_loaded(role) if _now() is _WHEN_LOADED else digest_in(_now(), role)
    return "".join(dict.fromkeys((when_loaded(role), now)))


@functools.cache
def when_loaded(role: str) -> str:
    return digest_in(_WHEN_LOADED, role)


def digest_in(files: Mapping[str, str], role: str) -> str:
    content = "".join(f"{path}\0{len(files[path])}\0{files[path]}" for path in sorted(used_by(role, files)))
    return hashlib.sha256(content.encode(errors="surrogateescape")).hexdigest()


def used_by(role: str, files: Mapping[str, str]) -> set[str]:
    """Its own directories and the shared ones, with the plugins and roles that they name and all that they import."""
    found: set[str] = set()
    new = {path for path in files if path.startswith((*_SHARED, *_directories(role)))}
    while new:
        found |= new
        # A playbook names the roles that run beside this one.
        sources = [path for path in new if not path.startswith("playbooks/")]
        new = {module for path in sources for module in _imports(path, files[path]) if module in files}
        for name in {name for path in sources for name in _FULL_NAME.findall(files[path])}:
            own, plugin = _directories(name) if name.startswith("edpm_") else (), f"/{name}.py"
            new |= {path for path in files if path.startswith(own) or (path.endswith(plugin) and path.count("/") == 2)}
        new -= found
    return found


def read(collection: Path) -> dict[str, str]:
    """The text of each file that may have an effect, by its path in the collection."""
    files = {}
    for name in (name for name in _entries(collection) if (collection / name).is_file()):
        text = (collection / name).read_bytes().decode(errors="surrogateescape")
        files[name] = _MODULE_DOCS.sub("", text) if name.startswith("plugins/modules/") else text
    return files


def _entries(collection: Path) -> list[str]:
    tops = ("meta", "playbooks", "plugins", "roles")
    below = (str(path).removeprefix(f"{collection}/") for top in tops for path in (collection / top).rglob("*"))
    return [*tops, *(name for name in below if not _NO_EFFECT.fullmatch(name))]


def _directories(role: str) -> tuple[str, ...]:
    name = role.removeprefix("edpm_")
    return f"roles/{role}/", f"plugins/module_utils/_{name}/", f"plugins/plugin_utils/_roles/{name}/"


def _imports(path: str, text: str) -> Iterator[str]:
    """The files that an import may stand for, since an imported name may be a module or an attribute."""
    yield path.rpartition("/")[0] + "/__init__.py"
    for start, package, names in _IMPORT.findall(text):
        base = path.split("/")[: -len(start)] if start.startswith(".") else []
        module = "/".join(filter(None, (*base, *package.split("."))))
        yield from (f"{module}.py", f"{module}/__init__.py")
        yield from (f"{module}/{name}.py" for name in re.findall(r"\w+", names))


def _stamps() -> list[tuple[int, int]]:
    """A worker that read it all again would take longer than for its task. A directory's time shows a new file."""
    try:
        found = [os.stat(f"{ROLES_DIR.parent}/{name}") for name in _WATCHED]
    except OSError:
        return []
    return [(each.st_ctime_ns, each.st_size) for each in found]


_WATCHED = _entries(ROLES_DIR.parent)
_STAMPS = _stamps()  # Before the reading, so that no edit falls between the two.
_WHEN_LOADED = read(ROLES_DIR.parent)
_now = functools.cache(lambda: _WHEN_LOADED if _STAMPS and _stamps() == _STAMPS else read(ROLES_DIR.parent))
