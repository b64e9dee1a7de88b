"""The dates of the certificates that a host has installed, and of the authorities above them."""

from __future__ import annotations

import contextlib
import datetime
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ...module_utils._core import Certificate, Finding, listed
from ...module_utils._libvirt.interface import MAX_AUTHORITIES

if TYPE_CHECKING:
    from cryptography import x509

_ADVICE = (
    "Put a new one in the host's certificate directory, or take an authority that is no longer used out of ca.crt. "
    "Then run deploy. No guest is restarted."
)


def first_expiry(installed: Sequence[Certificate]) -> float | None:
    return min((certificate.not_valid_after_utc.timestamp() for certificate, _ in _in_use(installed)), default=None)


def _in_use(installed: Sequence[Certificate]) -> dict[tuple[x509.Certificate, bool], list[str]]:
    """The paths that depend on each certificate, by that and by whether it is a host's own."""
    paths: dict[tuple[x509.Certificate, bool], list[str]] = {}
    for item in installed:
        for leaf in _parsed([item.pem]):
            authorities = _parsed(item.authorities)
            # libvirt does not start if one of these has expired, whether or not it signed anything.
            for certificate in dict.fromkeys([*_chain(leaf, authorities), *authorities[:MAX_AUTHORITIES]]):
                paths.setdefault((certificate, certificate is leaf), []).append(item.path)
    return paths


def expiring(installed: Sequence[Certificate], days: int, now: datetime.datetime) -> list[Finding]:
    findings = []
    for (certificate, is_leaf), places in _in_use(installed).items():
        end = certificate.not_valid_after_utc
        if end <= now + datetime.timedelta(days=days):
            what = "certificate in" if is_leaf else f"authority {certificate.subject.rfc4514_string()} trusted with"
            problem = f"The {what} {listed(places, 1)} {'expires' if end > now else 'expired'} on {end:%Y-%m-%d}."
            findings.append(Finding("certificate", "", problem, _ADVICE, tolerated=end > now))
    return findings


def _parsed(texts: Iterable[str]) -> list[x509.Certificate]:
    from cryptography import x509

    found = []
    for text in texts:
        with contextlib.suppress(ValueError):  # A damaged file is drift.
            found.append(x509.load_pem_x509_certificate(text.encode()))
    return found


def _chain(certificate: x509.Certificate, authorities: Sequence[x509.Certificate]) -> Iterator[x509.Certificate]:
    """Of two authorities with one name, the renewed one is in use."""
    yield certificate
    issuers = [each for each in authorities if each.subject == certificate.issuer != certificate.subject]
    if issuers:
        others = [each for each in authorities if each not in issuers]
        yield from _chain(max(issuers, key=lambda each: each.not_valid_after_utc), others)
