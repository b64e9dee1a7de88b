"""Asks the southbound database, as the chassis would."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .._core import UNCHANGED, Host, OperatorError
from .wanted import TLS_FILES, OvnWanted

_SECONDS = 30


def owners_of_address(host: Host, wanted: OvnWanted, tls: Sequence[str] = TLS_FILES) -> set[str]:
    """The chassis that have the host's tunnel address. The first server that answers counts."""
    where = [["ip", "==", wanted.external_ids["ovn-encap-ip"]]]
    query = ["OVN_Southbound", {"op": "select", "table": "Encap", "where": where, "columns": ["chassis_name"]}]
    options = [f"--{name}={path}" for name, path in zip(("private-key", "certificate", "ca-cert"), tls) if wanted.tls]
    causes = []
    for remote in wanted.external_ids["ovn-remote"].split(","):
        words = f"--timeout={_SECONDS}", "--no-leader-only", *options, "query", remote, json.dumps(query)
        if not (done := host.run("ovsdb-client", *words)).returncode:
            return {row["chassis_name"] for row in json.loads(done.stdout)[0]["rows"]}
        lines = dict.fromkeys(line.rpartition("|")[2] for line in done.stderr.splitlines())
        cause = f"no answer came in {_SECONDS} s" if done.returncode < 0 else "; ".join(lines)[-400:]
        causes.append(f"{remote}: {cause}")
    raise OperatorError(f"The southbound database does not answer ({'. '.join(causes)})")


def check(host: Host, wanted: OvnWanted, chassis: str) -> None:
    """Try new settings before the chassis gets them."""
    with tempfile.TemporaryDirectory(prefix="edpm-trial-", dir=host.path("/run")) as directory:
        copies = [f"{directory}/{Path(file.path).name}" for file in wanted.tls]
        for copy, file in zip(copies, wanted.tls):
            Path(copy).write_text(file.content)
        try:
            others = owners_of_address(host, wanted, copies) - {chassis}
        except OperatorError as error:
            variables = wanted.origins["ovn-remote"] + " or edpm_ovn_tls_cert_source" * bool(wanted.tls)
            raise OperatorError(f"{error}. Correct {variables}.{UNCHANGED}") from None
    if others:
        raise OperatorError(
            f"{wanted.origins['ovn-encap-ip']}: the chassis {min(others)} has this address. If that was this host, set "
            f"edpm_ovn_chassis_name to it. If it is gone, run `ovn-sbctl chassis-del {min(others)}`.{UNCHANGED}"
        )
