"""Whether what is installed on a host works: libvirt's daemons, and Ceph's keys."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ._ceph_client import probe as _ceph_probe
from ._core.errors import OperatorError
from ._core.finding import Finding
from ._core.timeouts import within
from ._text_files import text_of
from ._virt.connection import connect

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")
# Each certificate in use, and the file of its authorities.
_CERTIFICATES = {
    "/etc/pki/libvirt/servercert.pem": "/etc/pki/CA/cacert.pem",
    "/etc/pki/libvirt/clientcert.pem": "/etc/pki/CA/cacert.pem",
    "/etc/pki/qemu/server-cert.pem": "/etc/pki/qemu/ca-cert.pem",
    "/etc/pki/qemu/client-cert.pem": "/etc/pki/qemu/ca-cert.pem",
}


def silence(uri: str, timeout: int, question: str = "numOfDomains") -> str:
    """Why libvirt does not answer a call at the URI, or nothing if it does."""

    def ask() -> None:
        with connect(uri) as connection:
            getattr(connection, question)()

    try:
        within(timeout, ask)
    except OperatorError as error:
        # libvirt's own words, without the advice for someone who writes a task.
        return " ".join(str(error.__context__ or error).split()).rstrip(".")
    return ""


def ceph_keys(wanted: Mapping[str, Any]) -> list[Finding]:
    """Only installed keys are tried. One from the inputs may be pending, and a login would revoke its predecessor."""
    clusters = [_ceph_probe.installed(each, [user["name"] for user in each["users"]]) for each in wanted["clusters"]]
    faults = _ceph_probe.faults(clusters, wanted["probe_timeout"]) if clusters else {}
    return [_key_finding(name, fault) for name, fault in faults.items() if fault]


def _key_finding(name: str, fault: _ceph_probe.Fault) -> Finding:
    cause, _stop, advice = fault.text.partition(". ")
    problem = f"The installed key of {name} does not open its cluster: {cause.rstrip('.')}."
    advice = f"{advice} If the files in edpm_ceph_client_files_source are wrong, correct them and run deploy."
    return Finding("ceph_key", "", problem, advice.strip(), tolerated=not fault.answered)


def certificates() -> list[dict[str, Any]]:
    """The controller reads their dates, since a host's Python may have nothing that can."""
    return [
        {"path": path, "pem": found[0], "authorities": _CERTIFICATE.findall(text_of(authorities))}
        for path, authorities in _CERTIFICATES.items()
        if (found := _CERTIFICATE.findall(text_of(path)))
    ]
