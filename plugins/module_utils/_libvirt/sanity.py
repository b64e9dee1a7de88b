"""What every libvirt demands of certificates beyond what OpenSSL does. Its daemons do not start without.

Key usage is left to the host's own libvirt (validation.py), since releases and their backports differ on it.
A host's Python has no X.509 parser. But DER has one encoding for each value, so a pattern finds these few fields.
"""

from __future__ import annotations

import re
import ssl
import time
from collections.abc import Sequence

from .interface import MAX_AUTHORITIES

_MAX_BYTES = 1 << 16

_VALIDITY = re.compile(rb"(?:\x17\x0d|\x18\x0f)(\d{12,14})Z" * 2)
_IS_CA = re.compile(rb"\x06\x03\x55\x1d\x13(?:\x01\x01.)?\x04.\x30.\x01\x01\xff", re.DOTALL)


def check(certificate: str, authorities: Sequence[str]) -> None:
    """Raises ValueError. OpenSSL must have read the certificates already."""
    if len("".join(authorities)) > _MAX_BYTES:
        raise ValueError("ca.crt is larger than the 64 KiB that libvirt reads. Keep only the cloud's own CAs in it")
    if _IS_CA.search(ssl.PEM_cert_to_DER_cert(certificate)):
        raise ValueError("tls.crt is itself a CA, which libvirt refuses. Issue it with basicConstraints CA:FALSE")
    for number, text in enumerate(authorities[:MAX_AUTHORITIES], 1):
        if fault := _fault(ssl.PEM_cert_to_DER_cert(text)):
            raise ValueError(f"certificate {number} of ca.crt {fault}, so libvirt refuses the whole file. Take it out")


def _fault(authority: bytes) -> str | None:
    start, end = map(_with_century, _VALIDITY.findall(authority)[0])
    now = time.strftime("%Y%m%d%H%M%S", time.gmtime())
    if not start <= now <= end:
        return "has expired" if now > end else "is not valid yet"
    return None if _IS_CA.search(authority) else "is not a CA"


def _with_century(digits: bytes) -> str:
    return ("" if len(digits) == 14 else "19" if digits >= b"50" else "20") + digits.decode()
