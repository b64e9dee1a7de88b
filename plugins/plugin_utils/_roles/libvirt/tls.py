"""TLS and the SCRAM login between hosts: where they come from, and the files and settings that they need."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any

from ....module_utils._core.errors import OperatorError
from ....module_utils._libvirt import certificates
from ....module_utils._libvirt.configure import LOGIN_REFRESH
from ..._inputs.reader import Inputs, SourceFile
from .conf import Value
from .daemons import LISTENERS

USER, REALM, DATABASE = "migration", "openstack", "/etc/libvirt/passwd.db"
DAEMON_SETTINGS: dict[str, Value] = {"auth_tls": "sasl", "sasl_allowed_username_list": [f"{USER}@{REALM}"]}
QEMU_SETTINGS: dict[str, Value] = {
    "default_tls_x509_cert_dir": certificates.QEMU_FOLDER,
    "default_tls_x509_verify": 1,
    "vnc_tls": 1,
    "vnc_tls_x509_cert_dir": certificates.QEMU_FOLDER,  # Or else a leftover /etc/pki/libvirt-vnc would win.
    "vnc_tls_x509_verify": 1,
}
_SOURCE = "edpm_libvirt_tls_cert_source"


@dataclass(frozen=True)
class Tls:
    bundle: certificates.Bundle | None  # None if the certificates are in host_folder.
    host_folder: str | None
    password: str = field(repr=False)


def enabled(inputs: Inputs) -> bool:
    own = inputs.get("edpm_libvirt_tls_certs_enabled")
    return bool(inputs.get("edpm_tls_certs_enabled") if own is None else own)


def read(inputs: Inputs, name: str) -> Tls | None:
    if not enabled(inputs):
        return None
    password = _password(inputs)
    if (found := _host_folder(inputs, name)) is not None:
        below, files = found
        return Tls(_checked(tuple(files.items()), name, f"the folder {below} in {_SOURCE}"), None, password)
    folder = inputs.require("edpm_libvirt_tls_cert_src_dir", f"Set it, or {_SOURCE}.")
    inputs.cannot_know(f"its certificates are in {folder} on the host")
    return Tls(None, folder, password)


def _host_folder(inputs: Inputs, name: str) -> tuple[str, dict[str, SourceFile]] | None:
    """The folder under the host's inventory name, or else under its full name."""
    problems = []
    for below in dict.fromkeys((inputs.other("inventory_hostname"), name)):
        try:
            files = inputs.folder(_SOURCE, *certificates.NAMES, below=below)
        except OperatorError as error:
            problems.append(str(error))
        else:
            return None if files is None else (below, files)
    raise OperatorError(f"{' '.join(problems)} Each host needs a folder with {', '.join(certificates.NAMES)}.")


@functools.lru_cache(maxsize=16)
def _checked(files: tuple[tuple[str, SourceFile], ...], name: str, source: str) -> certificates.Bundle:
    return certificates.checked({file: found.text for file, found in files}, name, source)


def _password(inputs: Inputs) -> str:
    variable = "edpm_libvirt_password"
    if not (password := inputs.get(variable)):
        if (file := inputs.file(variable := "edpm_libvirt_password_path")) is None:
            raise OperatorError(
                "TLS is on, so hosts need a password to migrate with. "
                "Set edpm_libvirt_password, or name a file that holds it in edpm_libvirt_password_path."
            )
        password = file.text
    if not (password := str(password).strip()) or not password.isprintable():
        raise OperatorError(f"{variable} must give one line of text, with no control character. Correct it.")
    return password


def arguments(tls: Tls, name: str, qemu_group: str) -> dict[str, Any]:
    """TLS's share of the arguments of internal_libvirt_files."""
    header = "# Written by edpm.compute.\n"
    server = f"{header}mech_list: scram-sha-256\nsasldb_path: {DATABASE}\n"
    escaped = tls.password.replace("\\", "\\\\")  # GLib reads this file, and takes a backslash for an escape.
    client = (
        f"{header}[credentials-migration]\nauthname={USER}@{REALM}\npassword={escaped}\n\n"
        "[auth-libvirt-default]\ncredentials=migration\n"
    )
    return {
        "files": [
            {"path": "/etc/sasl2/libvirt.conf", "content": server, "notify": list(LISTENERS)},
            # A daemon logs in to its peer with this, and reads it anew for each migration.
            {
                "path": "/etc/libvirt/auth.conf",
                "content": client,
                "mode": "0600",
                "secret": True,
                "notify": [LOGIN_REFRESH],
            },
            *(certificates.files(tls.bundle, qemu_group) if tls.bundle else []),
        ],
        "folders": [{"path": "/etc/pki/libvirt/private", "mode": "0700"}, {"path": certificates.QEMU_FOLDER}],
        "host_certificates": None if tls.bundle else {"folder": tls.host_folder, "name": name, "group": qemu_group},
        "login": {"user": USER, "realm": REALM, "password": tls.password, "database": DATABASE},
    }
