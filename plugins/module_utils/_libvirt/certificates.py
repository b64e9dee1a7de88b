"""Judges a host's certificate, and lays it out for libvirt and QEMU. Runs on the controller or on the host."""

from __future__ import annotations

import contextlib
import re
import ssl
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core.errors import OperatorError

NAMES = ("tls.crt", "tls.key", "ca.crt")
QEMU_FOLDER = "/etc/pki/qemu"
DAEMON_REFRESH = "libvirt-tls"
GUEST_REFRESH = "libvirt-vnc-tls"

_PEM = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----((?:(?!-----).)*)-----END \1-----", re.DOTALL)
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


def checked(texts: Mapping[str, str], name: str, source: str) -> Bundle:
    """texts maps each of NAMES to its content, and source says where they came from."""
    try:
        chain = _blocks(texts, "tls.crt", "CERTIFICATE")
        roots = _blocks(texts, "ca.crt", "CERTIFICATE")
        key = _blocks(texts, "tls.key", "PRIVATE KEY")[0]
        _shake_hands("".join(chain), key, "".join(roots), name)
    except ValueError as error:
        raise OperatorError(f"{source}: {error}. Nothing was changed.") from None
    # libvirt looks for intermediate CAs in the CA file only.
    return Bundle(chain[0], "".join(dict.fromkeys([*roots, *chain[1:]])), key)


def _blocks(texts: Mapping[str, str], file: str, kind: str) -> list[str]:
    """The file's PEM blocks of one kind, free of whatever an editor or an export put around and inside them."""
    if file not in texts:
        raise ValueError(f"{file} is missing. The folder must hold {', '.join(NAMES)}")
    blocks = []
    for label, body in _PEM.findall(texts[file]):
        if label.endswith(kind):
            if "ENCRYPTED" in label or "ENCRYPTED" in body:
                raise ValueError(f"{file} has a passphrase, which libvirt cannot use. Remove it with `openssl pkey`")
            lines = re.findall(".{1,64}", "".join(body.split()))
            blocks.append("\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""]))
    if not blocks:
        raise ValueError(f"{file} holds no {kind.lower()} in PEM form")
    if len(blocks) < len(re.findall(rf"BEGIN [A-Z0-9 ]*{kind}-", texts[file])):
        raise ValueError(f"{file} holds a {kind.lower()} that is cut off. Copy it again")
    return blocks


def _shake_hands(chain: str, key: str, roots: str, name: str) -> None:
    """Let OpenSSL judge, in a handshake in memory where the certificate plays both sides as it does in a migration."""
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


def files(bundle: Bundle, qemu_group: str) -> list[dict[str, Any]]:
    """libvirt reloads certificates from its default paths only. Its keys are root's, and QEMU's are its group's."""

    def entry(path: str, content: str, refresh: str | None, mode: str = "0644", group: str = "root") -> dict[str, Any]:
        place = {"path": path, "owner": "root", "group": group, "mode": mode}
        return {**place, "content": content, "secret": mode != "0644", "notify": [refresh] if refresh else []}

    return [
        entry("/etc/pki/CA/cacert.pem", bundle.authorities, DAEMON_REFRESH),
        entry("/etc/pki/libvirt/servercert.pem", bundle.certificate, DAEMON_REFRESH),
        entry("/etc/pki/libvirt/private/serverkey.pem", bundle.key, DAEMON_REFRESH, "0600"),
        entry("/etc/pki/libvirt/clientcert.pem", bundle.certificate, None),
        entry("/etc/pki/libvirt/private/clientkey.pem", bundle.key, None, "0600"),
        entry(f"{QEMU_FOLDER}/ca-cert.pem", bundle.authorities, GUEST_REFRESH),
        entry(f"{QEMU_FOLDER}/server-cert.pem", bundle.certificate, GUEST_REFRESH),
        entry(f"{QEMU_FOLDER}/server-key.pem", bundle.key, GUEST_REFRESH, "0640", qemu_group),
        entry(f"{QEMU_FOLDER}/client-cert.pem", bundle.certificate, None),
        entry(f"{QEMU_FOLDER}/client-key.pem", bundle.key, None, "0640", qemu_group),
    ]


def read_folder(folder: str, variable: str) -> dict[str, str]:
    try:
        return {name: Path(folder, name).read_text(encoding="utf-8-sig", errors="replace") for name in NAMES}
    except OSError as error:
        raise OperatorError(
            f"{variable}: cannot read {error.filename} on the host: {error.strerror}. Put {', '.join(NAMES)} there, "
            "or name a folder on the controller in edpm_libvirt_tls_cert_source. Nothing was changed."
        ) from None
