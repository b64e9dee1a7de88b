"""The SASL account that peers migrate with."""

import hashlib
import stat
from collections.abc import Iterator

from .._core import Change, Host, OperatorError, bookkeeping
from .wanted import LOGIN_REFRESH

USER, REALM, DATABASE = "migration", "openstack", "/etc/libvirt/passwd.db"
# SASL has no way to test a password, so this tells whether the database is as we left it.
_RECORD = "libvirt/login"


def plan(host: Host, password: str) -> Iterator[Change]:
    database, record = host.path(DATABASE), host.records.read(_RECORD)

    def fingerprint() -> dict[str, object]:
        content = database.read_bytes() if database.exists() else b""
        mode = stat.S_IMODE(database.stat().st_mode) if content else 0
        return {"sha256": hashlib.sha256(content + password.encode()).hexdigest(), "mode": mode}

    def store() -> None:
        if not host.which("saslpasswd2"):
            raise OperatorError("This host has no saslpasswd2. Add SASL's tools to edpm_libvirt_packages.")
        if not record and database.exists():
            host.records.back_up(DATABASE, database.read_bytes())
        host.records.mark_pending(LOGIN_REFRESH)
        command = "saslpasswd2", "-p", "-c", "-f", DATABASE, "-a", "libvirt", "-u", REALM, USER
        if (done := host.run(*command, stdin=password, umask=0o077)).returncode:
            cause = done.stderr.strip()
            raise OperatorError(f"Cannot store the migration password in {DATABASE}: {cause}", changed=True)
        database.chmod(0o600)
        host.records.write(_RECORD, fingerprint())

    if record != fingerprint():
        yield Change(f"set the password of {USER}@{REALM}", store, notify=(LOGIN_REFRESH,))


def retire(host: Host) -> Iterator[Change]:
    """A database that we never wrote to is someone else's."""
    if host.records.read(_RECORD):
        if (database := host.path(DATABASE)).exists():
            yield Change(f"remove {DATABASE}", database.unlink, paths=(DATABASE,))
        yield bookkeeping("forget the migration password", lambda: host.records.remove(_RECORD))
