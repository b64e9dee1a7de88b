"""Takes a host out of the cloud for good: stops nova-compute, and removes every role's credentials and identity."""

import functools
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from .._core import Change, Host, atomic, bookkeeping, carry_out
from .._core.records import STATE_DIR
from .._core.secrecy import holds_secret
from .._nova import interface as nova
from .._run import components
from .._system import files

_BACKUPS = f"{STATE_DIR}/backups"
# The job goes last: it tells a later run which providers were this host's.
_RECORDS = ("drain/job", "reboot/job", "reboot/round", "scale_in/job")
_OTHERS = (
    "/etc/nova/**/*.conf",
    "/etc/ceph/*keyring",
    "/var/lib/openstack/**/*nova*.conf",
    "/var/lib/openstack/**/*keyring",
    "/var/lib/openstack/**/tls.key",
)


def stop_nova(host: Host) -> list[Change]:
    # Under the lock, a module that a killed deployment left cannot start the service again.
    with host.records.locked():
        return carry_out(host, nova.stop(host))


def wipe(host: Host, roles: Sequence[str], state_path: str) -> list[Change]:
    """Manifests stay, and so does the drop-in that keeps nova-compute from starting with the package's own files."""
    with host.records.locked():
        secret = _secret_files(host)
        changes = carry_out(host, _plan(host, roles, state_path, secret))
    others = [path for pattern in _OTHERS for path in host.glob(pattern) if host.name_of(path) not in secret]
    if left := [host.name_of(path) for path in others if _holds_credential(host, path)]:
        host.warn(f"The collection did not write these, and left them: {', '.join(left)}.")
    return changes


def _plan(host: Host, roles: Sequence[str], state_path: str, secret: Collection[str]) -> Iterator[Change]:
    yield from _removals(host, nova.compute_id_files(host, state_path))
    # Before the files, since a daemon that still listens for peers would not start without its key.
    for role in reversed(roles):
        yield from components.class_of(role).retire(host)
    yield from _removals(host, secret)
    for backup in host.glob(f"{_BACKUPS}/**/*"):
        if (name := host.name_of(backup)).removeprefix(_BACKUPS) in secret or _holds_credential(host, backup):
            yield from _removals(host, [name])
    yield bookkeeping("forget unfinished jobs", lambda: list(map(host.records.remove, _RECORDS)))


def _secret_files(host: Host) -> list[str]:
    """The files that the roles wrote and marked as secret."""
    return [
        name
        for batch in sorted(host.records.names("manifests"))
        for name, noted in files.manifest(host, batch).items()
        if noted.get("secret")
    ]


def _holds_credential(host: Host, path: Path) -> bool:
    """A package's own file names every password in a comment."""
    return any(holds_secret(line) for line in host.read(path).splitlines() if not line.lstrip().startswith("#"))


def _removals(host: Host, names: Iterable[str]) -> Iterator[Change]:
    """With the copy that a killed run may have staged."""
    for name in names:
        if present := list(filter(os.path.lexists, (atomic.staged_name(host.path(name)), host.path(name)))):
            yield Change(f"remove {name}", functools.partial(_unlink, present), paths=(name,))


def _unlink(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink()
        atomic.sync_directory(path.parent)
