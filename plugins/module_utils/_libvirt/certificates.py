"""Validates a host's certificate, and lays it out for libvirt and QEMU. Runs on the controller or on the host."""

import contextlib
import ssl
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .._core import Certificate, Host, OperatorError, pem
from .._system.files import File
from .interface import MAX_AUTHORITIES
from .wanted import TLS_REFRESH, VNC_REFRESH, HostCertificates

NAMES = ("tls.crt", "tls.key", "ca.crt")
QEMU_DIR = "/etc/pki/qemu"
CA_FILE, CLIENT_CERTIFICATE = "/etc/pki/CA/cacert.pem", "/etc/pki/libvirt/clientcert.pem"
_QEMU_CA = f"{QEMU_DIR}/ca-cert.pem"
# libvirt ignores crl_file unless all its other paths are set too, and then could not renew a certificate.
CRL = "/etc/pki/CA/cacrl.pem"
_ADVICE = {
    9: "is not valid yet. Check the clocks",
    10: "or its CA has expired. Renew it",
    26: "is not for both servers and clients. Issue it with the extended key usages serverAuth and clientAuth",
    62: "does not cover the name {name}. Issue it for that name, or correct canonical_hostname",
    64: "does not cover the address {name}. Issue it for that address, or set canonical_hostname",
}


@dataclass(frozen=True)
class Bundle:
    certificate: str
    authorities: str
    key: str = field(repr=False)


def checked(texts: Mapping[str, str], name: str, source: str, *, only_read: bool = False) -> Bundle:
    """texts maps each of NAMES to its content, and source says where they came from. only_read takes little time."""
    try:
        chain = _blocks(texts, "tls.crt", "CERTIFICATE")
        roots = _blocks(texts, "ca.crt", "CERTIFICATE")
        key = _blocks(texts, "tls.key", "PRIVATE KEY")[0]
        # libvirt looks for intermediate CAs in the CA file only.
        authorities = list(dict.fromkeys([*roots, *chain[1:]]))
        if not only_read:
            _check_as_libvirt(chain[0], _shake_hands("".join(chain), key, "".join(roots), name), authorities)
    except ValueError as error:
        raise OperatorError(f"{source}: {error}. Nothing was changed.") from None
    return Bundle(chain[0], "".join(authorities), key)


def _blocks(texts: Mapping[str, str], file: str, kind: str) -> list[str]:
    if file not in texts:
        raise ValueError(f"{file} is missing. The directory must hold {', '.join(NAMES)}")
    try:
        blocks = pem.blocks(texts[file], kind)
    except ValueError as error:
        raise ValueError(f"{file} {error}") from None
    if any("ENCRYPTED" in block for block in blocks):
        raise ValueError(f"{file} has a passphrase, which libvirt cannot use. Remove it with `openssl pkey`")
    return list(map(pem.rewrapped, blocks))


def _check_as_libvirt(certificate: str, issuer: object, authorities: list[str]) -> None:
    """What every release demands beyond OpenSSL. Key usage, on which they differ, is left to the host's own libvirt."""
    if len("".join(authorities)) > 1 << 16:
        raise ValueError("ca.crt is larger than the 64 KiB that libvirt reads. Keep only the cloud's own CAs in it")
    if _as_authority(certificate):
        raise ValueError("tls.crt is itself a CA, which libvirt refuses. Issue it with basicConstraints CA:FALSE")
    decoded = list(map(_as_authority, authorities[:MAX_AUTHORITIES]))
    for number, fields in enumerate(decoded, 1):
        dates = [ssl.cert_time_to_seconds(str(fields[name])) for name in ("notBefore", "notAfter") if fields]
        if not (dates and dates[0] <= time.time() <= dates[1]):
            fault = "has expired or is not valid yet" if dates else "is not a CA"
            raise ValueError(f"certificate {number} of ca.crt {fault}, so libvirt refuses the whole file. Take it out")
    if issuer not in (fields["subject"] for fields in decoded) and len(authorities) > MAX_AUTHORITIES:
        raise ValueError(f"libvirt looks for tls.crt's CA among the first {MAX_AUTHORITIES} of ca.crt only. Move it up")


def _as_authority(certificate: str) -> Mapping[str, object]:
    """Its fields, or none unless it is a CA."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=certificate)
    return next(iter(context.get_ca_certs()), {})


def _shake_hands(chain: str, key: str, roots: str, name: str) -> object:
    """In memory, with the certificate on both sides as in a migration. Returns the name of its issuer."""
    contexts = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as both:  # ssl loads keys from files only.
        both.write(chain + key)
        both.flush()
        for context in contexts:
            _load(context, both.name, roots)
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    sides = contexts[0].wrap_bio(down, up, server_hostname=name), contexts[1].wrap_bio(up, down, server_side=True)
    try:
        for side in sides * 3:
            with contextlib.suppress(ssl.SSLWantReadError):
                side.do_handshake()
    except ssl.SSLCertVerificationError as error:
        general = f"does not verify against ca.crt ({error.verify_message}). Give the CA that signed it"
        raise ValueError(f"tls.crt {_ADVICE.get(error.verify_code, general).format(name=name)}") from None
    except ssl.SSLError as error:
        raise ValueError(f"tls.crt cannot be used for TLS ({error.reason}). Issue it anew") from None
    return (sides[0].getpeercert() or {}).get("issuer")


def _load(context: ssl.SSLContext, path: str, roots: str) -> None:
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        context.load_verify_locations(cadata=roots)
    except (ssl.SSLError, TypeError):
        raise ValueError("ca.crt is damaged. Copy it again") from None
    try:
        context.load_cert_chain(path)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise ValueError("tls.key is not the key of tls.crt. Copy the two from the same issue") from None
        raise ValueError(f"tls.crt or tls.key is damaged or too weak ({error.reason or 'not PEM'})") from None


def files(bundle: Bundle, qemu_group: str) -> list[File]:
    """libvirt reloads certificates from its default paths only. Its keys are root's, and QEMU's are its group's."""
    daemon, guests = (TLS_REFRESH,), (VNC_REFRESH,)
    return [
        File(CA_FILE, bundle.authorities, notify=daemon),
        File("/etc/pki/libvirt/servercert.pem", bundle.certificate, notify=daemon),
        File("/etc/pki/libvirt/private/serverkey.pem", bundle.key, mode="0600", secret=True, notify=daemon),
        File(CLIENT_CERTIFICATE, bundle.certificate),
        File("/etc/pki/libvirt/private/clientkey.pem", bundle.key, mode="0600", secret=True),
        File(_QEMU_CA, bundle.authorities, notify=guests),
        File(f"{QEMU_DIR}/server-cert.pem", bundle.certificate, notify=guests),
        File(f"{QEMU_DIR}/server-key.pem", bundle.key, group=qemu_group, mode="0640", secret=True, notify=guests),
        File(f"{QEMU_DIR}/client-cert.pem", bundle.certificate),
        File(f"{QEMU_DIR}/client-key.pem", bundle.key, group=qemu_group, mode="0640", secret=True),
    ]


def from_host(host: Host, source: HostCertificates) -> list[File]:
    variable = "edpm_libvirt_tls_cert_src_dir"
    try:
        texts = {name: host.path(f"{source.directory}/{name}").read_text("utf-8-sig", "replace") for name in NAMES}
    except OSError as error:
        raise OperatorError(
            f"{variable}: cannot read {error.filename} on the host: {error.strerror}. Put {', '.join(NAMES)} there, "
            "or name a directory on the controller in edpm_libvirt_tls_cert_source. Nothing was changed."
        ) from None
    return files(checked(texts, source.name, f"{source.directory} on the host ({variable})"), source.qemu_group)


def revocation_list(host: Host, path: str) -> File:
    try:
        content = "".join(pem.blocks(host.read(path), "X509 CRL"))
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_verify_locations(host.path(path))
    except (ValueError, OSError):
        raise OperatorError(
            f"edpm_libvirt_config: crl_file is {path}, where the host has no intact revocation list in PEM form. "
            "Put it there, or remove crl_file. Nothing was changed."
        ) from None
    return File(CRL, content, notify=(TLS_REFRESH,))


def installed(host: Host) -> Iterator[Certificate]:
    for pattern, authorities in (("/etc/pki/libvirt/{}cert.pem", CA_FILE), (QEMU_DIR + "/{}-cert.pem", _QEMU_CA)):
        for path in map(pattern.format, ("server", "client")):
            yield from Certificate.installed(host, path, authorities)
