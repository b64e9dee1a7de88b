"""Installs libvirt's files and its migration account. It starts and stops nothing."""

from __future__ import annotations

import contextlib
import grp
import hashlib
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _files, _libvirt_certificates, _libvirt_guests, _state
from ._errors import OperatorError
from ._libvirt_trial import try_out
from ._systemd import UNIT_DIR, Systemd

UNITS_REFRESH = "libvirt-units"
LOGIN_REFRESH = "libvirt-login"
PROVEN = "libvirt/proven"  # The record of the arrangement of sockets that last answered.


def configure(module: Any) -> dict[str, Any]:
    params = module.params
    restricted: list[str] = []
    rearranged = params["daemons"] and _state.read_record(PROVEN).get("arrangement") != params["arrangement"]
    if rearranged and not module.check_mode:  # The sockets change next, and their daemons restart for it.
        _libvirt_guests.await_jobs(params["job_timeout"])

    def validate(staged: Mapping[str, Path]) -> None:
        try_out(module, staged)
        # The new files leave access control to the sockets' permissions, so those must be in force first.
        restricted.extend(_restrict(params["sockets"], check_mode=False))

    batch = {"folders": params["folders"], "files": [*params["files"], *_certificates(params["host_certificates"])]}
    result = _files.sync("libvirt", batch, check_mode=module.check_mode, validate=validate)
    with contextlib.nullcontext() if module.check_mode else _state.host_lock():
        notes = _set_login(module, params["login"]) if params["login"] else []
        if params["daemons"]:
            notes += _unmask(module, params["daemons"])
        if params["daemons"] and not module.check_mode:
            notes += _load_units(module, params["daemons"], result)
        restricted += _restrict(params["sockets"], check_mode=module.check_mode)
    notes += [f"set the group and mode of {path}" for path in dict.fromkeys(restricted)]
    result["diff"]["prepared"] += "".join(f"{note}\n" for note in notes)
    return {"outdated": {}, **result, "changed": result["changed"] or bool(notes)}


def _certificates(source: Mapping[str, str] | None) -> list[dict[str, Any]]:
    if not source:
        return []
    variable = "edpm_libvirt_tls_cert_src_dir"
    texts = _libvirt_certificates.read_folder(source["folder"], variable)
    bundle = _libvirt_certificates.checked(texts, source["name"], f"{source['folder']} on the host ({variable})")
    return _libvirt_certificates.files(bundle, source["group"])


def _unmask(module: Any, daemons: Sequence[str]) -> list[str]:
    """systemd opens no socket for a masked service, and a change of mode finds its services masked."""
    services = (f"{name}.service" for name in (*daemons, "libvirt-guests"))
    masked = [name for name in services if os.path.realpath(UNIT_DIR / name) == os.devnull]
    if masked and not module.check_mode:
        _state.owe([UNITS_REFRESH])
        Systemd(module).edit("unmask", masked)
    return [f"unmask {name}" for name in masked]


def _load_units(module: Any, daemons: Sequence[str], result: dict[str, Any]) -> list[str]:
    """Have systemd read the new drop-ins, and tell in result which processes are older than the new files."""
    if not (owed := _state.owed()):
        return []
    systemd = Systemd(module)
    units = systemd.show(f"{daemon}.service" for daemon in daemons)
    result["outdated"] = {daemon: units[f"{daemon}.service"].pid for daemon in daemons}
    if UNITS_REFRESH not in owed:
        return []
    systemd.reload_units()
    _state.settle(UNITS_REFRESH)
    return ["reload systemd's units"]


def _restrict(sockets: Sequence[Mapping[str, str]], *, check_mode: bool) -> list[str]:
    """Give open sockets the permissions of their drop-ins, which spares their daemons a restart."""
    changed = []
    for socket in sockets:
        path, group, mode = socket["path"], socket["group"], int(socket["mode"], 8)
        try:
            gid = grp.getgrnam(group).gr_gid
        except KeyError:
            if check_mode:
                continue
            raise OperatorError(f"unix_sock_group is {group}, and this host has no such group. Create it.") from None
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(path)
            if (status.st_gid, stat.S_IMODE(status.st_mode)) != (gid, mode):
                changed.append(path)
                if not check_mode:
                    os.chown(path, -1, gid)
                    os.chmod(path, mode)
    return changed


def _set_login(module: Any, login: Mapping[str, str]) -> list[str]:
    """SASL has no way to test a password, so a root-only record tells whether the database is as we left it."""
    database = Path(login["database"])

    def fingerprint() -> dict[str, Any]:
        content = database.read_bytes() if database.exists() else b""
        mode = stat.S_IMODE(database.stat().st_mode) if content else 0
        return {"sha256": hashlib.sha256(content + login["password"].encode()).hexdigest(), "mode": mode}

    if _state.read_record("libvirt/login") == fingerprint():
        return []
    if not module.check_mode:
        if not (program := module.get_bin_path("saslpasswd2")):
            raise OperatorError("This host has no saslpasswd2. Add SASL's tools to edpm_libvirt_packages.")
        _state.owe([LOGIN_REFRESH])
        status, _, error = module.run_command(
            [program, "-p", "-c", "-f", str(database), "-a", "libvirt", "-u", login["realm"], login["user"]],
            data=login["password"],
            binary_data=True,
            umask=0o077,
        )
        if status:
            raise OperatorError(f"Cannot store the migration password in {database}: {error.strip()}", changed=True)
        database.chmod(0o600)
        _state.write_record("libvirt/login", fingerprint())
    return [f"set the password of {login['user']}@{login['realm']}"]
