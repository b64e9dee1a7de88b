"""A release is all that one start of nova-compute depends on. The last one that came up is kept, to go back to."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .._core import records as _state
from .._system import files as _files
from .._system import systemd as _systemd
from . import account as _nova_account
from . import container as _nova_container
from . import existing as _nova_former
from . import ownership as _nova_ownership
from . import unit as _nova_unit
from .wanted import Request

OWED = "nova-compute"
_RECORD = "nova/release"


@dataclass(frozen=True)
class Release:
    """version stands for the packages or the image. uid is -1 where the account does not exist yet."""

    unit: str
    version: str
    uid: int
    gid: int
    state_path: str
    log_file: str | None = None
    files: list[dict[str, Any]] = field(default_factory=list)
    folders: list[dict[str, Any]] = field(default_factory=list)

    def sync(self, *, check_mode: bool) -> dict[str, Any]:
        batch = {"files": self.files, "folders": self.folders}
        return _files.sync(
            "nova", batch, check_mode=check_mode, retire=[str(path) for path in _nova_former.unit_files()]
        )


def prepare(module: Any, request: Request) -> tuple[Release, list[str] | None]:
    """Return the wanted release, and the command of a Python that has its Nova, if that is on the host."""
    files, python = list(request.files), None
    if container := request.container:
        _nova_container.check_sources(container["extra_mounts"])
        image = _nova_container.obtain(module, container["image"])
        unit, version = _nova_container.UNIT, image.id if image else container["image"]
        uid, gid = (image.uid, image.gid) if image else (-1, -1)
        python = image.command("python3") if image else None
        text = _nova_container.unit_text(module, version, container)
        place = {"path": f"/etc/systemd/system/{unit}", "owner": "root", "group": "root", "mode": "0644"}
        files.append({**place, "content": text, "notify": [OWED]})
    else:
        account, unit, version = _nova_account.on_host(), request.package_unit, request.package_version
        uid, gid = (account.pw_uid, account.pw_gid) if account else (-1, -1)
        python = ["/usr/bin/python3"] if version else None
    files, folders = owned_by(files, uid, gid), owned_by(request.folders, uid, gid)
    return Release(unit, version, uid, gid, request.state_path, request.log_file, files, folders), python


def predecessor(unit: str, state_path: str) -> Release:
    """The service that someone else set up, as a release to go back to. Its configuration stays where it is."""
    files = list(map(_files.as_it_is, _nova_former.unit_files()))
    owner = Path(state_path).stat()
    account = _nova_account.on_host() if unit != _nova_container.UNIT else None
    uid, gid = (account.pw_uid, account.pw_gid) if account else (owner.st_uid, owner.st_gid)
    return Release(unit, "", uid, gid, state_path, files=files)


def owned_by(entries: list[dict[str, Any]], uid: int, gid: int) -> list[dict[str, Any]]:
    """In container mode "nova" means the image's user, whom the host may not know."""
    numbers = {"owner": uid, "group": gid} if uid >= 0 else {}
    return [
        {**entry, **{key: str(number) for key, number in numbers.items() if entry[key] == _nova_account.USER}}
        for entry in entries
    ]


def last_good() -> tuple[Release | None, str]:
    """The last release that the control plane saw come up, and which start of the unit that was."""
    record = _state.read_record(_RECORD)
    return (Release(**record["release"]), record["invocation"]) if record else (None, "")


def remember(release: Release, invocation: str) -> None:
    _state.write_record(_RECORD, {"release": asdict(release), "invocation": invocation})


def install(module: Any, release: Release, units: list[str]) -> None:
    """Leave the release in place, with every unit stopped and the restart noted as owed."""
    _state.owe([OWED])
    for unit, status in _nova_unit.observe(module, units).items():
        if unit != release.unit and not status.at_rest:
            _systemd.systemctl(module, *(["stop"] if status.generated else ["disable", "--now"]), unit)
    paths = release.sync(check_mode=False)["paths"]
    # A killed run may have left a unit's file written and not loaded.
    stale = "yes" in _systemd.systemctl(module, "show", "--property=NeedDaemonReload", "--value", release.unit)
    if stale or any("/systemd/" in path for path in paths):
        _systemd.systemctl(module, "daemon-reload")
    if _nova_unit.observe(module, [release.unit])[release.unit].active not in ("inactive", "failed"):
        _systemd.systemctl(module, "stop", release.unit)
    _nova_ownership.hand_over(Path(release.state_path), release.uid, release.gid)
