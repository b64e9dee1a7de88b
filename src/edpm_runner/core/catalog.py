"""The roles and playbooks of the collection that is run, read from its meta/edpm.yml files."""

from __future__ import annotations

import difflib
import re
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .errors import RunnerError

COLLECTION = "edpm.compute"
NEVER_SKIPPED = "is a day-two playbook, which is never skipped"


@dataclass(frozen=True)
class Role:
    name: str
    order: int
    playbook: str
    # It reruns after any of these.
    depends_on: Sequence[str]
    # But not after the first run of one of these, for which it has left all that is needed.
    prepares_for: Sequence[str]
    # It works on the control plane in a host's name, once before the host's other roles and once after them.
    control_plane: bool


@dataclass(frozen=True)
class Playbook:
    catalog: Catalog
    # A full name or an absolute path.
    name: str
    # Only a deploying playbook has roles whose inputs can be planned. A host gets the optional ones only if it asks.
    roles: Sequence[str] = ()
    outdates: Sequence[str] = ()
    day_two: bool = False
    read_only: bool = False
    # It removes hosts.
    forgets: bool = False

    def only_reads(self, *, check: bool) -> bool:
        """An operator's own playbook may have tasks that ignore check mode."""
        return self.read_only or (check and (self.day_two or bool(self.roles)))

    @property
    def keeps_records(self) -> bool:
        """It applies no role, so only a finding costs a host a record, even if the run is killed."""
        return self.day_two and not self.outdates

    @property
    def day_two_name(self) -> str:
        """The short name, if it is a day-two playbook."""
        return self.name.removeprefix(f"{COLLECTION}.") if self.day_two else ""

    @property
    def why_never_skipped(self) -> str:
        if self.day_two:
            return f"{self.name} {NEVER_SKIPPED}"
        return f"the inputs of {Path(self.name).name} cannot be known, since it is not a playbook of {COLLECTION}"


class Catalog:
    def __init__(self, collection: Path) -> None:
        self.path = collection
        try:
            paths = sorted(collection.glob("roles/*/meta/edpm.yml"))
            metas = {path.parents[1].name: yaml.safe_load(path.read_bytes()) for path in paths}
            found = [_role(name, metas) for name in metas]
            meta = yaml.safe_load((collection / "meta/edpm.yml").read_bytes())
            self._outdates, self._read_only = meta["outdates"], meta.get("read_only", ())
            self._forgets = meta.get("forgets", ())
            secrecy = runpy.run_path(str(collection / "plugins/module_utils/_core/secrecy.py"))
        except (OSError, yaml.YAMLError, KeyError, TypeError) as error:
            raise RunnerError(
                f"edpm-runner and the collection in {collection} do not match ({error}). See `edpm-runner --version`."
            ) from None
        self.is_secret: Callable[[str], bool] = secrecy["is_secret"]
        # In the order in which they run.
        self.roles = {role.name: role for role in sorted(found, key=lambda role: (role.order, role.name))}
        self.control_plane = {role.name for role in found if role.control_plane}
        names = (path.stem for path in collection.glob("playbooks/*.yml"))
        self.playbooks = sorted(name for name in names if not name.startswith("internal_"))

    def find(self, name: str, directory: Path) -> Playbook:
        """name is a path from the directory, a full name, or the short name of one of ours."""
        ours, path = self.playbooks, directory / name
        try:
            is_file = name not in ours and path.is_file()
        except OSError as error:
            raise RunnerError(f"Cannot read the playbook {name}: {error.strerror}.") from None
        if is_file:
            inside = path.resolve().parent == (self.path / "playbooks").resolve()
            name = path.stem if inside else _sole_import(path)
        if (short := name.removeprefix(f"{COLLECTION}.")) in ours:
            return self._playbook(short)
        if is_file:
            return Playbook(self, str(path.absolute()))
        if short == name and re.fullmatch(r"\w+\.\w+(\.\w+)+", name) and not name.endswith((".yml", ".yaml")):
            return Playbook(self, name)
        guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(short, ours, n=1))
        raise RunnerError(f"There is no playbook {name}.{guess} Give a path, a full name, or one of {', '.join(ours)}.")

    def _playbook(self, short: str) -> Playbook:
        name = f"{COLLECTION}.{short}"
        if roles := [role.name for role in self.roles.values() if short in ("deploy", role.playbook)]:
            return Playbook(self, name, roles)
        outdates = self._outdates.get(short, list(self.roles))
        read_only, forgets = short in self._read_only, short in self._forgets
        return Playbook(self, name, outdates=outdates, day_two=True, read_only=read_only, forgets=forgets)


def _role(name: str, metas: Mapping[str, Any]) -> Role:
    meta, needs = metas[name], [other for other in metas if name in metas[other].get("needed_by", ())]
    others = [*meta.get("depends_on", ()), *needs], meta.get("prepares_for", ())
    return Role(name, meta["order"], meta["playbook"], *others, meta.get("control_plane", False))


def _sole_import(path: Path) -> str:
    """A file that only imports a playbook of ours is that playbook."""
    try:
        (play,) = yaml.safe_load(path.read_bytes())
        ((keyword, target),) = (item for item in play.items() if item[0] != "name")
    except (OSError, yaml.YAMLError, TypeError, ValueError, AttributeError):
        return ""
    imports = keyword in ("import_playbook", "ansible.builtin.import_playbook")
    return str(target) if imports and str(target).startswith(f"{COLLECTION}.") else ""
