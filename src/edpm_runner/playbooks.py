"""What the runner knows of a playbook before it runs: its roles, and whether it may be skipped."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from .errors import RunnerError

COLLECTION = "edpm.compute"
CELLS = "edpm_nova_cells"
# In the order in which they run. A role reruns after any role that it depends on.
DEPENDS_ON: dict[str, tuple[str, ...]] = {
    "edpm_host": (),
    "edpm_libvirt": (),
    "edpm_ceph_client": ("edpm_libvirt",),
    "edpm_nova": ("edpm_host", "edpm_libvirt", "edpm_ceph_client"),
    CELLS: (),
}
ROLES = tuple(DEPENDS_ON)
DEPLOYING: dict[str, tuple[str, ...]] = {
    "deploy": ROLES,
    "host": ("edpm_host",),
    "libvirt": ("edpm_libvirt",),
    "ceph_client": ("edpm_ceph_client",),
    "nova": ("edpm_nova",),
    "cells": (CELLS,),
}
# A playbook of the collection that is in neither table outdates every role.
OUTDATES: dict[str, tuple[str, ...]] = {
    "rotate_ceph_key": ("edpm_ceph_client", "edpm_nova"),
    "verify": (),
    "reboot": (),
    "scale_in": (),  # It has a host forgotten before it changes that host.
}


@dataclass(frozen=True)
class Playbook:
    # A full name or an absolute path.
    name: str
    # Only a deploying playbook has roles whose inputs can be planned.
    roles: tuple[str, ...] = ()
    outdates: tuple[str, ...] = ()
    day_two: bool = False

    @property
    def keeps_records(self) -> bool:
        """It applies no role, so only a finding costs a host a record, even if the run is killed."""
        return self.day_two and not self.outdates

    @property
    def why_never_skipped(self) -> str:
        if self.day_two:
            return f"{self.name} is a day-two playbook, which is never skipped"
        return f"the inputs of {Path(self.name).name} cannot be known, since it is not a playbook of {COLLECTION}"


def names_in(collection: Path) -> list[str]:
    return sorted(path.stem for path in collection.glob("playbooks/*.yml") if not path.stem.startswith("internal_"))


def find(name: str, directory: Path, collection: Path) -> Playbook:
    ours, path = names_in(collection), directory / name
    try:
        is_file = name not in ours and path.is_file()
    except OSError as error:
        raise RunnerError(f"Cannot read the playbook {name}: {error.strerror}.") from None
    if is_file:
        inside = path.resolve().parent == (collection / "playbooks").resolve()
        name = path.stem if inside else _sole_import(path) or ""
        if name.removeprefix(f"{COLLECTION}.") not in ours:
            return Playbook(str(path.absolute()))
    short = name.removeprefix(f"{COLLECTION}.")
    if short in DEPLOYING:
        return Playbook(f"{COLLECTION}.{short}", roles=DEPLOYING[short])
    if short in ours:
        return Playbook(f"{COLLECTION}.{short}", outdates=OUTDATES.get(short, ROLES), day_two=True)
    if short == name and re.fullmatch(r"\w+\.\w+(\.\w+)+", name) and not name.endswith((".yml", ".yaml")):
        return Playbook(name)
    guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(short, ours, n=1))
    raise RunnerError(f"There is no playbook {name}.{guess} Give a path, a full name, or one of {', '.join(ours)}.")


def _sole_import(path: Path) -> str | None:
    """A file that only imports a playbook of ours is that playbook."""
    try:
        (play,) = yaml.safe_load(path.read_bytes())
        ((keyword, target),) = (item for item in play.items() if item[0] != "name")
    except (OSError, yaml.YAMLError, TypeError, ValueError, AttributeError):
        return None
    imports = keyword in ("import_playbook", "ansible.builtin.import_playbook")
    return str(target) if imports and str(target).startswith(f"{COLLECTION}.") else None
