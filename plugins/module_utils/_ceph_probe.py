"""Proves that keys open their clusters. A key is handed to librados in memory, and touches no file."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ._errors import OperatorError

_AT_ONCE = 16


class Fault(NamedTuple):
    text: str
    answered: bool


def prove(clusters: Sequence[Mapping[str, Any]], timeout: int, *, need_answer: bool) -> dict[str, list[str]]:
    """Log in as each user of each cluster. Returns who was proven, and why others could not be.

    Raises if a cluster refuses a key, or with need_answer if one cannot be asked.
    """
    found = faults(clusters, timeout)
    failed = [f"{name}: {fault.text}" for name, fault in found.items() if fault]
    if any(fault and (need_answer or fault.answered) for fault in found.values()):
        raise OperatorError(f"Not every key opens its cluster. {' '.join(failed)} Nothing was changed.")
    return {"proven": [name for name, fault in found.items() if not fault], "unproven": failed}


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
