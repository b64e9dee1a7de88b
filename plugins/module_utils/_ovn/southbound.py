"""Asks the southbound database, as the chassis would."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .._core import UNCHANGED, Host, OperatorError
from .switch import Switch
from .wanted import TLS_FILES, OvnWanted

_SECONDS = 30


def ask(host: Host, wanted: OvnWanted, chassis: str, tls: Sequence[str] = TLS_FILES) -> tuple[set[str], str | None]:
    """The chassis that have the host's tunnel address, and this one's host name. The first server to answer counts."""
    address = wanted.external_ids["ovn-encap-ip"]
    query = [
        "OVN_Southbound",
        {"op": "select", "table": "Encap", "where": [["ip", "==", address]], "columns": ["chassis_name"]},
        {"op": "select", "table": "Chassis", "where": [["name", "==", chassis]], "columns": ["hostname"]},
    ]
    options = [f"--{name}={path}" for name, path in zip(("private-key", "certificate", "ca-cert"), tls) if wanted.tls]
    causes = []
    for remote in wanted.external_ids["ovn-remote"].split(","):
        words = f"--timeout={_SECONDS}", "--no-leader-only", *options, "query", remote, json.dumps(query)
        if not (done := host.run("ovsdb-client", *words)).returncode:
            owners, named = (result["rows"] for result in json.loads(done.stdout))
            return {row["chassis_name"] for row in owners}, named[0]["hostname"] if named else None
        lines = dict.fromkeys(line.rpartition("|")[2] for line in done.stderr.splitlines())
        cause = f"no answer came in {_SECONDS} s" if done.returncode < 0 else "; ".join(lines)[-400:]
        causes.append(f"{remote}: {cause}")
    raise OperatorError(f"The southbound database does not answer ({'. '.join(causes)})")


def check(host: Host, wanted: OvnWanted, chassis: str, switch: Switch) -> None:
    """Try new settings before the chassis gets them."""
    with tempfile.TemporaryDirectory(prefix="edpm-trial-", dir=host.path("/run")) as directory:
        copies = [f"{directory}/{Path(file.path).name}" for file in wanted.tls]
        for copy, file in zip(copies, wanted.tls):
            Path(copy).write_text(file.content)
        try:
            owners, hostname = ask(host, wanted, chassis, copies)
        except OperatorError as error:
            variables = wanted.origins["ovn-remote"] + " or edpm_ovn_tls_cert_source" * bool(wanted.tls)
            raise OperatorError(f"{error}. Correct {variables}.{UNCHANGED}") from None
    if others := owners - {chassis}:
        raise OperatorError(
            f"{wanted.origins['ovn-encap-ip']}: the chassis {min(others)} has this address. If that was this host, set "
            f"edpm_ovn_chassis_name to it. If it is gone, run `ovn-sbctl chassis-del {min(others)}`.{UNCHANGED}"
        )
    if not owners and hostname not in (None, wanted.external_ids["hostname"]):
        raise OperatorError(
            f"edpm_ovn_chassis_name: {hostname} is the chassis {chassis} already, and each host needs a name of its "
            f"own. If that host is gone, run `ovn-sbctl chassis-del {chassis}`.{UNCHANGED}"
        )
    moves = switch.external_ids.get("ovn-remote") not in (None, wanted.external_ids["ovn-remote"])
    if moves and hostname is None and switch.has_guests and "ovn-remote" not in wanted.adoption_accept:
        raise OperatorError(
            f"{wanted.origins['ovn-remote']}: that database does not know this chassis, so it may be another cloud's, "
            f"and cut the guests off. If it is right, list ovn-remote in edpm_ovn_adoption_accept.{UNCHANGED}"
        )
