"""Proves that keys open their clusters. A key is handed to librados in memory, and touches no file."""

from __future__ import annotations

import errno
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from .._core import Host, OperatorError
from .._system import files
from .._virt import secret_files
from .wanted import BATCH, CEPH_DIR, Cluster, User

_AT_ONCE = 16
_KEY = re.compile(r"""^[ \t]*key[ \t]*=[ \t]*["']?([A-Za-z0-9+/=]+)""", re.MULTILINE)


@dataclass(frozen=True)
class Failure:
    """Why a user could not log in, and whether a monitor answered at all."""

    cause: str
    advice: str
    answered: bool

    def __str__(self) -> str:
        return f"{self.cause}. {self.advice}".strip()


def prove(host: Host, clusters: Sequence[Cluster], timeout: int, *, need_answer: bool = False) -> None:
    """Log in as each user. Raises if a cluster refuses a key, or with need_answer if one cannot be asked."""
    for cluster in clusters:
        _refuse_cutting_off(host, cluster, timeout)
    found = failures(clusters, timeout)
    texts = [f"{name}: {failure}" for name, failure in found.items()]
    if any(need_answer or failure.answered for failure in found.values()):
        raise OperatorError(f"Not every key opens its cluster. {' '.join(texts)} Nothing was changed.")
    for text in texts:
        host.warn(f"A key is replaced without proof that it works. {text}")


def require_monitors(host: Host, clusters: Iterable[Cluster], timeout: int) -> None:
    """For the clusters that are new to the host, where no working configuration tells a wrong one from an outage."""
    known = files.manifest(host, BATCH)
    new = (replace(cluster, users=cluster.users[:_AT_ONCE]) for cluster in clusters if cluster.conf_path not in known)
    for name, failure in failures(new, timeout).items():
        advice = (
            "" if failure.answered else " If the cluster is not up yet, set edpm_ceph_client_require_monitors: false."
        )
        raise OperatorError(f"This host cannot log in to Ceph as {name}: {failure}{advice} Nothing was changed.")


def with_replacing_keys(host: Host, cluster: Cluster) -> Cluster:
    """With only the users whose key would replace another, in a keyring or perhaps in a secret."""
    stored = secret_files.definitions(host)

    def replaces(user: User) -> bool:
        path = host.path(user.keyring_path)
        return path.read_bytes() != user.keyring.encode() if path.is_file() else user.uuid in stored

    return replace(cluster, users=tuple(filter(replaces, cluster.users)))


def installed(host: Host, cluster: Cluster, names: Iterable[str]) -> Cluster:
    """With the host's own configuration, and those of the named users that have a key on the host."""
    conf = host.read(cluster.conf_path)
    keys = {name: _KEY.search(host.read(User(cluster.name, name, "").keyring_path)) for name in names if conf}
    return replace(
        cluster, conf=conf, users=tuple(User(cluster.name, name, key[1]) for name, key in keys.items() if key)
    )


def _refuse_cutting_off(host: Host, cluster: Cluster, timeout: int) -> None:
    """A silent cluster may be down. If it answers under the installed configuration, the new one is at fault."""
    prefix = f"{CEPH_DIR}/{cluster.name}.client."
    ours = [path for path in files.manifest(host, BATCH) if path.startswith(prefix)]
    old = installed(host, cluster, (path.removeprefix(prefix).removesuffix(".keyring") for path in ours[:1]))
    if old.conf == cluster.conf:
        return
    for failure in failures([replace(old, conf=cluster.conf)], timeout).values():
        if not failure.answered and all(before.answered for before in failures([old], timeout).values()):
            raise OperatorError(
                f"The new {cluster.name}.conf would cut this host off from a cluster that it reaches now: {failure} "
                "Nothing was changed."
            )


def failures(clusters: Iterable[Cluster], timeout: int) -> dict[str, Failure]:
    """By the full name of each user that cannot log in."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        logins = {
            user.full_name: pool.submit(_log_in, cluster, user, timeout)
            for cluster in clusters
            for user in cluster.users
        }
    return {name: failure for name, login in logins.items() if (failure := login.result())}


def _log_in(cluster: Cluster, user: User, timeout: int) -> Failure | None:
    try:
        import rados  # type: ignore[import-not-found]
    except ImportError:
        raise OperatorError("This host's Python cannot import rados. Install python3-rados.") from None
    settings = {
        "key": user.key,
        "keyring": os.devnull,  # The key that is already installed must not stand in for this one.
        "auth_client_required": "cephx",
        "admin_socket": "",
        "log_file": "",
        "log_to_stderr": "false",
        "err_to_stderr": "false",
        "client_mount_timeout": str(timeout),
        "rados_mon_op_timeout": str(timeout),
    }
    try:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conf") as conf:
            conf.write(cluster.conf)
            conf.flush()
            client = rados.Rados(rados_id=user.name, conffile=conf.name, conf=settings)
        with client:
            fsid = client.get_fsid()
    except rados.Error as error:
        return _explain(abs(getattr(error, "errno", None) or errno.EIO), cluster.name, timeout)
    if fsid != cluster.fsid:
        return Failure(f"the monitors in {cluster.name}.conf serve the FSID {fsid}, not {cluster.fsid}", "", True)
    return None


def _explain(code: int, cluster: str, timeout: int) -> Failure:
    if code in (errno.EACCES, errno.EPERM):
        return Failure(
            "the cluster refused the key", "Compare the keyring and the user's caps with `ceph auth get`.", True
        )
    if code == errno.ETIMEDOUT:
        return Failure(
            f"no monitor answered in {timeout} s", f"Check mon_host in {cluster}.conf, and the network.", False
        )
    return Failure(f"librados could not connect ({os.strerror(code)})", f"Check {cluster}.conf.", False)
