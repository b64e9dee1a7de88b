"""Keeps the collection's own nftables table loaded. The host's tables are read, and never changed."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError
from .._system.systemd import Systemd, Unit, links_to

TABLE = "edpm_libvirt"
RULES = "/etc/libvirt/edpm-libvirt.nft"
UNIT = "edpm-libvirt-firewall.service"
REFRESH = "libvirt-firewall"
MARK = "0x00200000"
HOST_RULE = f"meta mark & {MARK} == {MARK} accept"


def converge(module: Any, systemd: Systemd, unit: Unit, owed: Collection[str]) -> list[str]:
    wanted = module.params["firewall"]
    if not wanted and REFRESH not in owed:
        return []
    chains = _input_chains(module)
    loaded = any(chain["table"] == TABLE for chain in chains)
    if wanted:
        _warn_of_closed_chains(module, chains)
        if loaded and unit.active and unit.enabled and REFRESH not in owed:
            return []
    if not module.check_mode:
        if wanted:
            systemd.edit("enable", [] if unit.enabled else [UNIT])
            systemd.do("restart", [UNIT])
        else:
            systemd.do("stop", [UNIT] if unit.active else [])
            for link in links_to(UNIT):
                link.unlink()
            if loaded:
                _nft(module, "delete", "table", "inet", TABLE)
        _state.settle(REFRESH)
    return [f"{'load' if wanted else 'remove'} the nftables table {TABLE}"]


def _input_chains(module: Any) -> list[dict[str, Any]]:
    if module.check_mode and not module.get_bin_path("nft"):
        return []
    listed = json.loads(_nft(module, "--json", "list", "chains"))["nftables"]
    return [item["chain"] for item in listed if item.get("chain", {}).get("hook") == "input"]


def _warn_of_closed_chains(module: Any, chains: list[dict[str, Any]]) -> None:
    """In nftables one table's accept does not overrule another's drop."""
    for chain in chains:
        name = (chain["family"], chain["table"], chain["name"])
        if chain.get("policy") == "drop" and MARK not in _nft(module, "list", "chain", *name):
            module.warn(
                f"The host's nftables chain `{' '.join(name)}` drops what it does not accept. Unless it opens "
                f"libvirt's ports already, add this rule to it: {HOST_RULE}"
            )


def _nft(module: Any, *arguments: str) -> str:
    if not (program := module.get_bin_path("nft")):
        raise OperatorError("This host has no nft. Install nftables, or set edpm_libvirt_firewall: false.")
    status, output, error = module.run_command([program, *arguments], expand_user_and_vars=False)
    if status:
        raise OperatorError(f"nft failed: {error.strip()}. Mend that, or set edpm_libvirt_firewall: false.")
    return str(output)
