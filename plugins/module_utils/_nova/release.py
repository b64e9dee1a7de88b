"""A release is all that one start of nova-compute depends on. The last one that came up is kept, to go back to."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import TypeVar

from .._core import Change, Host
from .._system import accounts, files
from .._system.files import Directory, File
from . import container
from .existing import foreign_unit_files
from .options import parse, value
from .units import CONTAINER_UNIT, start_alike
from .wanted import CONFIG, CONFIG_DIR, PROVIDERS_DIR, UNIT_FILES, USER, NovaWanted

RECORD = "nova/release"
Item = TypeVar("Item", bound="File | Directory")


@dataclass(frozen=True)
class Release:
    """version stands for the packages or the image. uid is -1 where the account does not exist yet."""

    unit: str
    version: str
    uid: int
    gid: int
    state_path: str
    log_file: str | None = None
    files: tuple[File, ...] = field(default=(), repr=False)
    directories: tuple[Directory, ...] = ()

    @classmethod
    def of(cls, host: Host, wanted: NovaWanted) -> Release:
        if wanted.container:
            image = container.inspect(host, wanted.container.image) or container.Image(wanted.container.image, -1, -1)
            unit, version, uid, gid = CONTAINER_UNIT, image.id, image.uid, image.gid
            own = (*wanted.files, container.unit_file(host, image.id, wanted.container, wanted.stop_timeout))
        else:
            unit, version, own = wanted.package_unit, wanted.package_version, wanted.files
            uid, gid = (account.pw_uid, account.pw_gid) if (account := accounts.user(USER)) else (-1, -1)
        own, directories = owned_by(own, uid, gid), owned_by(wanted.directories, uid, gid)
        return cls(unit, version, uid, gid, wanted.state_path, _log_file(wanted), own, directories)

    @classmethod
    def of_existing(cls, host: Host, unit: str, state_path: str) -> Release:
        """The service that someone else set up. Its configuration stays where it is."""
        owner = host.path(state_path).stat()
        account = accounts.user(USER) if unit != CONTAINER_UNIT else None
        uid, gid = (account.pw_uid, account.pw_gid) if account else (owner.st_uid, owner.st_gid)
        theirs = tuple(files.as_it_is(host, path) for path in foreign_unit_files(host))
        return cls(unit, "", uid, gid, state_path, files=theirs)

    @property
    def python(self) -> list[str] | None:
        """The command of a Python that has this Nova, if that is on the host."""
        if self.unit == CONTAINER_UNIT:
            return container.command(self.version, "python3") if self.uid >= 0 else None
        return ["/usr/bin/python3"] if self.version else None

    @property
    def config(self) -> str:
        return next(file.content for file in self.files if file.path == CONFIG)

    def plan_files(self, host: Host) -> Iterator[Change]:
        retire = (*foreign_unit_files(host), *_strays(host))
        return files.plan(host, "nova", (*self.directories, *self.files), retire=retire)

    def needs_restart(self, host: Host, change: Change) -> bool:
        """Whether a reload of systemd's units would not do for this change of the files."""
        units = (file for file in self.files if UNIT_FILES in file.notify)
        return not {file.path for file in units if start_alike(host.read(file.path), file.content)} >= {*change.paths}

    def with_strays(self, host: Host) -> Release:
        """As it has run, with the files that someone dropped beside ours."""
        theirs = (replace(files.as_it_is(host, path), secret=True) for path in _strays(host))
        return replace(self, files=(*self.files, *theirs))

    def remember(self, host: Host, invocation: str) -> None:
        """invocation is the start of the unit that the control plane saw."""
        stored = asdict(self)
        stored["folders"] = stored.pop("directories")
        host.records.write(RECORD, {"release": stored, "invocation": invocation})


def last_good(host: Host) -> tuple[Release | None, str]:
    """The last release that the control plane saw come up, and which start of the unit that was."""
    if not (record := host.records.read(RECORD)):
        return None, ""
    stored = dict(record["release"])
    stored["files"] = tuple(File(**{**item, "notify": tuple(item.get("notify", ()))}) for item in stored["files"])
    stored["directories"] = tuple(Directory(**item) for item in stored.pop("folders"))
    return Release(**stored), record["invocation"]


def _log_file(wanted: NovaWanted) -> str | None:
    """None where Nova logs to its standard streams, and so to the journal."""
    directory, name = (value(parse([(CONFIG, wanted.config)]), f"DEFAULT.log_{kind}") for kind in ("dir", "file"))
    return posixpath.join(directory, name or "nova-compute.log") if directory or name else None


def _strays(host: Host) -> list[str]:
    """Files that nova-compute would read, and that we did not write."""
    found = (path for pattern in (f"{CONFIG_DIR}/*.conf", f"{PROVIDERS_DIR}/*.yaml") for path in host.glob(pattern))
    return sorted({host.name_of(path) for path in found if path.is_file()} - {*files.manifest(host, "nova")})


def owned_by(items: Iterable[Item], uid: int, gid: int) -> tuple[Item, ...]:
    """In container mode "nova" means the image's user, whom the host may not know."""

    def number(name: str, of_nova: int) -> str:
        return str(of_nova) if name == USER and of_nova >= 0 else name

    return tuple(replace(item, owner=number(item.owner, uid), group=number(item.group, gid)) for item in items)
