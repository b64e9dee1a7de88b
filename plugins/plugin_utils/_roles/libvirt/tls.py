"""TLS and the SCRAM login between hosts: where they come from, and the files and settings that they need."""

import contextlib
import hashlib
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field

from ....module_utils._core import OperatorError
from ....module_utils._libvirt import certificates
from ....module_utils._libvirt.login import DATABASE, REALM, USER
from ....module_utils._libvirt.wanted import LISTENERS, LOGIN_REFRESH
from ....module_utils._system.files import HEADER, Directory, File
from ..._inputs import cache
from ..._inputs.identity import host_files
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
SASL_DIRECTORY = "/etc/sasl2"
_ROLE, _SOURCE = "edpm_libvirt", "edpm_libvirt_tls_cert_source"


@dataclass(frozen=True)
class Tls:
    source: certificates.Bundle | str  # Or the directory on the host that holds the certificates.
    password: str = field(repr=False)


def read_tls(inputs: Inputs, name: str) -> Tls | None:
    if not tls_enabled(inputs):
        return None
    password = _password(inputs)
    if (found := host_files(inputs, _SOURCE, certificates.NAMES)) is not None:
        place, files = found
        return Tls(_checked(files, name, f"{place} in {_SOURCE}"), password)
    directory = inputs.require("edpm_libvirt_tls_cert_src_dir", f"Set it, or {_SOURCE}.")
    inputs.cannot_know(f"its certificates are in {directory} on the host")
    return Tls(directory, password)


def _checked(files: Mapping[str, SourceFile], name: str, source: str) -> certificates.Bundle:
    texts = {file: found.text for file, found in files.items()}
    bundle = certificates.checked(texts, name, source, only_read=True)
    cache.cached(
        _ROLE,
        f"the certificate of {name}",
        [*texts.values(), ssl.OPENSSL_VERSION],
        lambda: bool(certificates.checked(texts, name, source)),
        lambda: _validity(bundle),
    )
    return bundle


def _validity(bundle: certificates.Bundle) -> cache.Period:
    """The time in which the certificate and all the CAs are valid."""
    from cryptography import x509

    try:
        chain = x509.load_pem_x509_certificates((bundle.certificate + bundle.authorities).encode())
    except ValueError:  # OpenSSL reads more kinds.
        return 0, 0
    start, end = max(each.not_valid_before_utc for each in chain), min(each.not_valid_after_utc for each in chain)
    return start.timestamp(), end.timestamp()


def trust(bundle: certificates.Bundle, name: str) -> Trust | None:
    content = bundle.certificate, bundle.authorities
    known = cache.cached(_ROLE, f"the CAs of {name}", content, lambda: _authorities(bundle))
    return Trust(known[0], frozenset(known)) if known else None


def _authorities(bundle: certificates.Bundle) -> list[str]:
    """A digest of the name and the key of each, which a renewed CA keeps. Empty if they cannot be read.

    The first is the one that signed. A host sends no intermediate CA, so its peers need that very one.
    """
    from cryptography import exceptions, x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    def digest(authority: x509.Certificate) -> str:
        key = authority.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return hashlib.sha256(authority.subject.rfc4514_string().encode() + key).hexdigest()[:32]

    with contextlib.suppress(ValueError, TypeError, exceptions.UnsupportedAlgorithm):
        leaf = x509.load_pem_x509_certificate(bundle.certificate.encode())
        authorities = x509.load_pem_x509_certificates(bundle.authorities.encode())
        for authority in (each for each in authorities if each.subject == leaf.issuer):
            with contextlib.suppress(exceptions.InvalidSignature):
                leaf.verify_directly_issued_by(authority)
                return list(dict.fromkeys(map(digest, (authority, *authorities))))
    return []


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


def files(tls: Tls, qemu_group: str, sasl_directory: str = SASL_DIRECTORY) -> list[File | Directory]:
    server = f"{HEADER}mech_list: scram-sha-256\nsasldb_path: {DATABASE}\n"
    escaped = tls.password.replace("\\", "\\\\")  # GLib reads this file, and takes a backslash for an escape.
    client = (
        f"{HEADER}[credentials-migration]\nauthname={USER}@{REALM}\npassword={escaped}\n\n"
        "[auth-libvirt-default]\ncredentials=migration\n"
    )
    return [
        Directory("/etc/pki/libvirt/private", mode="0700"),
        Directory(certificates.QEMU_DIR),
        File(f"{sasl_directory}/libvirt.conf", server, notify=LISTENERS),
        # A daemon logs in to its peer with this, and reads it anew for each migration.
        File("/etc/libvirt/auth.conf", client, mode="0600", secret=True, notify=(LOGIN_REFRESH,)),
        *(certificates.files(tls.source, qemu_group) if isinstance(tls.source, certificates.Bundle) else ()),
    ]
