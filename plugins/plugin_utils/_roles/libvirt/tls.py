"""TLS and the SCRAM login between hosts: where they come from, and the files and settings that they need."""

import contextlib
import functools
from dataclasses import dataclass, field

from ....module_utils._core import OperatorError
from ....module_utils._libvirt import certificates
from ....module_utils._libvirt.login import DATABASE, REALM, USER
from ....module_utils._libvirt.wanted import LISTENERS, LOGIN_REFRESH
from ....module_utils._system.files import Directory, File
from ..._inputs.reader import Inputs, SourceFile
from ..catalog import Trust
from .conf import Value
from .interface import tls_enabled

DAEMON_SETTINGS: dict[str, Value] = {"auth_tls": "sasl", "sasl_allowed_username_list": [f"{USER}@{REALM}"]}
QEMU_SETTINGS: dict[str, Value] = {
    "default_tls_x509_cert_dir": certificates.QEMU_DIR,
    "default_tls_x509_verify": 1,
    "vnc_tls": 1,
    "vnc_tls_x509_cert_dir": certificates.QEMU_DIR,  # Or else a leftover /etc/pki/libvirt-vnc would win.
    "vnc_tls_x509_verify": 1,
}
_SOURCE = "edpm_libvirt_tls_cert_source"


@dataclass(frozen=True)
class Tls:
    source: certificates.Bundle | str  # Or the directory on the host that holds the certificates.
    password: str = field(repr=False)


def read_tls(inputs: Inputs, name: str) -> Tls | None:
    if not tls_enabled(inputs):
        return None
    password = _password(inputs)
    if (found := _host_directory(inputs, name)) is not None:
        place, files = found
        return Tls(_checked(tuple(files.items()), name, f"{place} in {_SOURCE}"), password)
    directory = inputs.require("edpm_libvirt_tls_cert_src_dir", f"Set it, or {_SOURCE}.")
    inputs.cannot_know(f"its certificates are in {directory} on the host")
    return Tls(directory, password)


def _host_directory(inputs: Inputs, name: str) -> tuple[str, dict[str, SourceFile]] | None:
    """The directory under the host's inventory name, or its full name. Or else the files that begin with the latter."""
    problems = []
    for below in dict.fromkeys((inputs.other("inventory_hostname"), name)):
        try:
            files = inputs.directory(_SOURCE, *certificates.NAMES, below=below)
        except OperatorError as error:
            problems.append(str(error))
        else:
            return None if files is None else (f"the directory {below}", files)
    with contextlib.suppress(OperatorError):
        if files := inputs.directory(_SOURCE, *(f"{name}-{file}" for file in certificates.NAMES)):
            return f"the files {name}-*", {entry.removeprefix(f"{name}-"): file for entry, file in files.items()}
    raise OperatorError(f"{' '.join(problems)} Each host needs a directory with {', '.join(certificates.NAMES)}.")


@functools.lru_cache(maxsize=16)
def _checked(files: tuple[tuple[str, SourceFile], ...], name: str, source: str) -> certificates.Bundle:
    return certificates.checked({file: found.text for file, found in files}, name, source)


def trust(bundle: certificates.Bundle) -> Trust | None:
    """A host sends no intermediate CA, so its peers need the very one that signed. A renewed CA keeps its key."""
    from cryptography import exceptions, x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    with contextlib.suppress(ValueError, TypeError, exceptions.UnsupportedAlgorithm):  # OpenSSL reads more kinds.
        leaf = x509.load_pem_x509_certificate(bundle.certificate.encode())
        authorities = x509.load_pem_x509_certificates(bundle.authorities.encode())
        form = Encoding.DER, PublicFormat.SubjectPublicKeyInfo
        known = {each: (each.subject, each.public_key().public_bytes(*form)) for each in authorities}
        for authority in (each for each in authorities if each.subject == leaf.issuer):
            with contextlib.suppress(exceptions.InvalidSignature):
                leaf.verify_directly_issued_by(authority)
                return Trust(known[authority], frozenset(known.values()))
    return None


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


def files(tls: Tls, qemu_group: str) -> list[File | Directory]:
    header = "# Written by edpm.compute.\n"
    server = f"{header}mech_list: scram-sha-256\nsasldb_path: {DATABASE}\n"
    escaped = tls.password.replace("\\", "\\\\")  # GLib reads this file, and takes a backslash for an escape.
    client = (
        f"{header}[credentials-migration]\nauthname={USER}@{REALM}\npassword={escaped}\n\n"
        "[auth-libvirt-default]\ncredentials=migration\n"
    )
    return [
        Directory("/etc/pki/libvirt/private", mode="0700"),
        Directory(certificates.QEMU_DIR),
        File("/etc/sasl2/libvirt.conf", server, notify=LISTENERS),
        # A daemon logs in to its peer with this, and reads it anew for each migration.
        File("/etc/libvirt/auth.conf", client, mode="0600", secret=True, notify=(LOGIN_REFRESH,)),
        *(certificates.files(tls.source, qemu_group) if isinstance(tls.source, certificates.Bundle) else ()),
    ]
