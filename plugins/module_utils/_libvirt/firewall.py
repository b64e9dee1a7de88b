"""Keeps the collection's own nftables table loaded. The host's tables are read, and never changed."""

import json
from collections.abc import Iterator

from .._core import Change, Host, OperatorError
from .._system.service import Service, refresh
from .._system.systemd import Systemd, Unit, links_to

TABLE = "edpm_libvirt"
RULES = "/etc/libvirt/edpm-libvirt.nft"
UNIT = "edpm-libvirt-firewall.service"
REFRESH = "libvirt-firewall"
MARK = "0x00200000"


def plan(host: Host, unit: Unit, *, wanted: bool) -> Iterator[Change]:
    pending = REFRESH in host.records.pending()
    if not (wanted or pending):
        return
    chains = _input_chains(host)
    loaded = any(table == TABLE for _family, table, _name in chains)

    def remove() -> None:
        Systemd(host).do("stop", [UNIT] if unit.active else [])
        for link in links_to(host, UNIT):
            link.unlink()
        if loaded:
            _nft(host, "delete", "table", "inet", TABLE)

    # In nftables one table's accept does not overrule another's drop.
    for chain, policy in chains.items():
        if wanted and policy == "drop" and MARK not in _nft(host, "list", "chain", *chain):
            host.warn(
                f"The host's nftables chain `{' '.join(chain)}` drops what it does not accept. Unless it opens "
                f"libvirt's ports already, add this rule to it: meta mark & {MARK} == {MARK} accept"
            )
    if pending or not (loaded and unit.active):
        load = Service(REFRESH, UNIT, "restart", summary=f"load the nftables table {TABLE}")
        service = load if wanted else Service(REFRESH, act=remove, summary=f"remove the nftables table {TABLE}")
        yield refresh(host, [service]).replace(finding="drift")


def _input_chains(host: Host) -> dict[tuple[str, str, str], str]:
    """Each chain's family, table and name, with its policy."""
    if host.check_mode and not host.which("nft"):
        return {}
    chains = (item.get("chain", {}) for item in json.loads(_nft(host, "--json", "list", "chains"))["nftables"])
    inputs = (chain for chain in chains if chain.get("hook") == "input")
    return {(chain["family"], chain["table"], chain["name"]): chain.get("policy") for chain in inputs}


def _nft(host: Host, *arguments: str) -> str:
    try:
        return host.output("nft", *arguments)
    except OperatorError as error:
        raise OperatorError(f"{str(error).rstrip('.')}. Or set edpm_libvirt_firewall: false.") from None
