"""Proves that keys open their clusters. A key is handed to librados in memory, and touches no file."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ._errors import OperatorError

_AT_ONCE = 16


def prove(clusters: Sequence[Mapping[str, Any]], timeout: int) -> list[str]:
    """Log in as each user of each cluster, and return their names. Raises with every failure if there is one."""
    try:
        import rados  # type: ignore[import-not-found]
    except ImportError:
        raise OperatorError("This host's Python cannot import rados. Install python3-rados.") from None
    logins = {
        f"{cluster['name']}.client.{user['name']}": (cluster, user) for cluster in clusters for user in cluster["users"]
    }
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        faults = list(pool.map(lambda login: _fault(rados, login[0], login[1], timeout), logins.values()))
    if failed := [f"{name}: {fault}" for name, fault in zip(logins, faults) if fault]:
        raise OperatorError(f"Not every key opens its cluster. {' '.join(failed)} Nothing was changed.")
    return list(logins)


def _fault(rados: Any, cluster: Mapping[str, Any], user: Mapping[str, str], timeout: int) -> str | None:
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
        return f"the monitors in {cluster['name']}.conf serve the FSID {fsid}, not {cluster['fsid']}."
    return None


def _explain(code: int, cluster: str, timeout: int) -> str:
    if code in (errno.EACCES, errno.EPERM):
        return "the cluster refused the key. Compare the keyring and the user's caps with `ceph auth get`."
    if code == errno.ETIMEDOUT:
        return f"no monitor answered in {timeout} s. Check mon_host and fsid in {cluster}.conf, and the network."
    return f"librados could not connect ({os.strerror(code)}). Check {cluster}.conf."
