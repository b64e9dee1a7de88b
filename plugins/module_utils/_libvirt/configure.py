"""Installs libvirt's files and its migration account. It starts and stops nothing."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError, following
from .._system import files as _files
from .._system.systemd import UNIT_DIR, Systemd
from . import certificates as _libvirt_certificates
from .access import set_access
from .validation import try_out

UNITS_REFRESH = "libvirt-units"
LOGIN_REFRESH = "libvirt-login"


def configure(module: Any) -> dict[str, Any]:
    params = module.params
    restricted: list[str] = []

    def validate(staged: Mapping[str, Path]) -> None:
        try_out(module, staged)
        # The new files leave access control to the sockets' permissions, so those must be in force first.
        restricted.extend(set_access(params["sockets"], widen=False, check_mode=False))

    batch = {"folders": params["folders"], "files": [*params["files"], *_certificates(params["host_certificates"])]}
    batch["files"] += [] if params["daemons"] else _units_as_they_are()
    result = _files.sync("libvirt", batch, check_mode=module.check_mode, validate=validate)
    with following(lambda: result["changed"]), _state.host_lock(needed=not module.check_mode):
        notes = _set_login(module, params["login"]) if params["login"] else []
        if params["daemons"]:
            notes += _unmask(module, params["daemons"])
        if params["daemons"] and not module.check_mode:
            notes += _load_units(module, params["daemons"], result)
        restricted += set_access(params["sockets"], widen=False, check_mode=module.check_mode)
    notes += restricted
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


def _units_as_they_are() -> list[dict[str, Any]]:
    """Keeps the unit files of an earlier run in the batch, which would otherwise prune them."""
    paths = [Path(path) for path in _state.read_record("manifests/libvirt") if Path(path).is_relative_to(UNIT_DIR)]
    return [{**_files.as_it_is(path), "notify": [UNITS_REFRESH]} for path in paths if path.exists()]


def _set_login(module: Any, login: Mapping[str, str]) -> list[str]:
    """SASL has no way to test a password, so a root-only record tells whether the database is as we left it."""
    database = Path(login["database"])

    def fingerprint() -> dict[str, Any]:
        content = database.read_bytes() if database.exists() else b""
        mode = stat.S_IMODE(database.stat().st_mode) if content else 0
        return {"sha256": hashlib.sha256(content + login["password"].encode()).hexdigest(), "mode": mode}

    if (record := _state.read_record("libvirt/login")) == fingerprint():
        return []
    if not module.check_mode:
        if not (program := module.get_bin_path("saslpasswd2")):
            raise OperatorError("This host has no saslpasswd2. Add SASL's tools to edpm_libvirt_packages.")
        if not record and database.exists():
            _files.back_up(str(database), database.read_bytes())
        _state.owe([LOGIN_REFRESH])
        status, _stdout, error = module.run_command(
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
