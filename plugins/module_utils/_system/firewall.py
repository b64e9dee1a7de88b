"""Opens a role's ports: in an nftables table of its own, and in firewalld. Other tables are read, and never changed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .._core import Change, Host, OperatorError
from . import firewalld
from .files import HEADER, File
from .service import Service, refresh
from .systemd import UNIT_DIR, Systemd, Unit, links_to

MARK = "0x00200000"
ADMIT = f"meta mark set meta mark | {MARK} accept"
_SERVICE = """\
[Unit]
Description=Firewall rules for {name}
After=nftables.service
Before=network.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={load}

[Install]
WantedBy=multi-user.target
"""
# The host's own rules usually begin with `flush ruleset`.
_AFTER_FLUSH = "[Service]\nExecStartPost=-{load}\nExecReload=-{load}\n"


class Firewall:
    """That of the role edpm_<name>, whose switch is edpm_<name>_firewall. address_variable is for messages."""

    def __init__(self, name: str, address_variable: str) -> None:
        self._name, self._address_variable, self._table = name, address_variable, f"edpm_{name}"
        self._refresh, self.unit = f"{name}-firewall", f"edpm-{name}-firewall.service"
        self.units = self.unit, firewalld.UNIT

    def rules_file(self, path: str, lines: Iterable[str]) -> File:
        # Declared before it is deleted, so that one transaction replaces it whether or not it exists.
        table = f"table inet {self._table}"
        whole = [table, f"delete {table}", f"{table} {{", *(f"\t{line}" for line in lines), "}", ""]
        return File(path, HEADER + "\n".join(whole), notify=(self._refresh,))

    def unit_files(self, rules: File, notify: str) -> list[File]:
        texts = {self.unit: _SERVICE, f"nftables.service.d/zz-edpm-{self._name}.conf": _AFTER_FLUSH}
        values = {"name": self._name, "load": f"/usr/sbin/nft -f {rules.path}"}
        return [File(f"{UNIT_DIR}/{name}", HEADER + texts[name].format(**values), notify=(notify,)) for name in texts]

    def plan(
        self, host: Host, units: Mapping[str, Unit], ports: Sequence[str], address: str | None
    ) -> Iterator[Change]:
        """ports are as firewalld writes them, such as 6081/udp. With none, what was opened is closed."""
        yield from self._nftables(host, units[self.unit], wanted=bool(ports))
        opening = firewalld.Opening(self._name, ports, address, self._address_variable)
        yield from firewalld.plan(host, units[firewalld.UNIT], opening)

    def _nftables(self, host: Host, unit: Unit, *, wanted: bool) -> Iterator[Change]:
        pending = self._refresh in host.records.pending()
        if not (wanted or pending):
            return
        chains = self._input_chains(host)
        loaded = any(table == self._table for _family, table, _name in chains)

        def remove() -> None:
            Systemd(host).do("stop", [self.unit] if unit.active else [])
            for link in links_to(host, self.unit):
                link.unlink()
            if loaded:
                self._nft(host, "delete", "table", "inet", self._table)

        # In nftables one table's accept does not overrule another's drop.
        for chain, policy in chains.items():
            if wanted and policy == "drop" and MARK not in self._nft(host, "list", "chain", *chain):
                host.warn(
                    f"The host's nftables chain `{' '.join(chain)}` drops what it does not accept. Unless it opens "
                    f"{self._name}'s ports already, add this rule to it: meta mark & {MARK} == {MARK} accept"
                )
        if pending or not (loaded and unit.active):
            load = Service(self._refresh, self.unit, "restart", summary=f"load the nftables table {self._table}")
            unload = Service(self._refresh, act=remove, summary=f"remove the nftables table {self._table}")
            yield refresh(host, [load if wanted else unload]).replace(finding="drift")

    def _input_chains(self, host: Host) -> dict[tuple[str, str, str], str]:
        """Each chain's family, table and name, with its policy."""
        if host.check_mode and not host.which("nft"):
            return {}
        chains = (item.get("chain", {}) for item in json.loads(self._nft(host, "--json", "list", "chains"))["nftables"])
        inputs = (chain for chain in chains if chain.get("hook") == "input")
        return {(chain["family"], chain["table"], chain["name"]): chain.get("policy") for chain in inputs}

    def _nft(self, host: Host, *arguments: str) -> str:
        try:
            return host.output("nft", *arguments)
        except OperatorError as error:
            raise OperatorError(f"{str(error).rstrip('.')}. Or set edpm_{self._name}_firewall: false.") from None
