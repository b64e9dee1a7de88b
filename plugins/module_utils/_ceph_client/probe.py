"""Proves that keys open their clusters. A key is handed to librados in memory, and touches no file."""

from __future__ import annotations

import errno
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from .._core import records as _state
from .._core.errors import OperatorError
from .._text_files import text_of

_AT_ONCE = 16
_FOLDER = Path("/etc/ceph")
_KEY = re.compile(r"""^[ \t]*key[ \t]*=[ \t]*["']?([A-Za-z0-9+/=]+)""", re.MULTILINE)


class Fault(NamedTuple):
    text: str
    answered: bool


def prove(clusters: Sequence[Mapping[str, Any]], timeout: int, *, need_answer: bool) -> dict[str, list[str]]:
    """Log in as each user of each cluster. Returns who was proven, and why others could not be.

    Raises if a cluster refuses a key, or with need_answer if one cannot be asked.
    """
    for cluster in clusters:
        _refuse_cutting_off(cluster, timeout)
    found = faults(clusters, timeout)
    failed = [f"{name}: {fault.text}" for name, fault in found.items() if fault]
    if any(fault and (need_answer or fault.answered) for fault in found.values()):
        raise OperatorError(f"Not every key opens its cluster. {' '.join(failed)} Nothing was changed.")
    return {"proven": [name for name, fault in found.items() if not fault], "unproven": failed}


def installed(cluster: Mapping[str, Any], users: Sequence[str]) -> dict[str, Any]:
    """The cluster with the host's own configuration, and those of the users that have a key on the host."""
    stem = _FOLDER / cluster["name"]
    conf = text_of(f"{stem}.conf")
    keys = {name: _KEY.search(text_of(f"{stem}.client.{name}.keyring")) for name in users if conf}
    return {**cluster, "conf": conf, "users": [{"name": name, "key": key[1]} for name, key in keys.items() if key]}


def _refuse_cutting_off(cluster: Mapping[str, Any], timeout: int) -> None:
    """A silent cluster may be down. If it answers under the installed configuration, the new one is at fault."""
    prefix = f"{_FOLDER}/{cluster['name']}.client."
    ours = [path for path in _state.read_record("manifests/ceph") if path.startswith(prefix)]
    old = installed(cluster, [path.removeprefix(prefix).removesuffix(".keyring") for path in ours[:1]])
    if old["conf"] == cluster["conf"] or not old["users"]:
        return
    (now,) = faults([{**old, "conf": cluster["conf"]}], timeout).values()
    if now and not now.answered and all(not fault or fault.answered for fault in faults([old], timeout).values()):
        raise OperatorError(
            f"The new {cluster['name']}.conf would cut this host off from a cluster that it reaches now: {now.text} "
            "Nothing was changed."
        )


def faults(clusters: Sequence[Mapping[str, Any]], timeout: int) -> dict[str, Fault | None]:
    """For each user's full name, why it could not log in, if so."""
    try:
        import rados  # type: ignore[import-not-found]
    except ImportError:
        raise OperatorError("This host's Python cannot import rados. Install python3-rados.") from None
    logins = {
        f"{cluster['name']}.client.{user['name']}": (cluster, user) for cluster in clusters for user in cluster["users"]
    }
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return dict(zip(logins, pool.map(lambda login: _fault(rados, login[0], login[1], timeout), logins.values())))


def _fault(rados: Any, cluster: Mapping[str, Any], user: Mapping[str, str], timeout: int) -> Fault | None:
    settings = {
        "key": user["key"],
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
            conf.write(cluster["conf"])
            conf.flush()
            client = rados.Rados(rados_id=user["name"], conffile=conf.name, conf=settings)
        with client:
            fsid = client.get_fsid()
    except rados.Error as error:
        return _explain(abs(getattr(error, "errno", None) or errno.EIO), cluster["name"], timeout)
    if fsid != cluster["fsid"]:
        return Fault(f"the monitors in {cluster['name']}.conf serve the FSID {fsid}, not {cluster['fsid']}.", True)
    return None


def _explain(code: int, cluster: str, timeout: int) -> Fault:
    if code in (errno.EACCES, errno.EPERM):
        return Fault("the cluster refused the key. Compare the keyring and the user's caps with `ceph auth get`.", True)
    if code == errno.ETIMEDOUT:
        return Fault(f"no monitor answered in {timeout} s. Check mon_host in {cluster}.conf, and the network.", False)
    return Fault(f"librados could not connect ({os.strerror(code)}). Check {cluster}.conf.", False)
