"""Stops the first run on a host that someone else set up, before any role changes it, if it would do harm."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ._core.errors import OperatorError
from ._host.kernel import at
from ._libvirt import adoption as _libvirt_former
from ._libvirt import facts as _libvirt_facts
from ._nova import adoption as _nova_carryover
from ._nova import existing as _nova_former
from ._system import processes as _processes
from ._system import routes as _routes

_PUPPET_STATES = ("/opt/puppetlabs/puppet/cache/state", "/var/cache/puppet/state", "/var/lib/puppet/state")
_PUPPET_CLASS = re.compile(r"^nova::(?:compute|migration)\b\S*", re.MULTILINE)


def check(module: Any, questions: Mapping[str, Any]) -> None:
    """Name every obstacle at once, so that one look at a host is enough to mend the inventory."""
    if not questions.keys() & {"edpm_libvirt", "edpm_ceph_client", "edpm_nova"}:
        return
    _refuse_contained_libvirt()
    former, obstacles = _nova_former.find(), []
    asked = questions.get("edpm_libvirt", {}).get("adoption")
    if asked and _libvirt_former.is_foreign(has_nova=former is not None):
        packaged = former is not None and former.program is not None
        obstacles += _libvirt_former.obstacles(asked, _libvirt_facts.security_driver(), packaged_nova=packaged)
    if former and (asked := questions.get("edpm_nova", {}).get("adoption")):
        obstacles += _nova_carryover.obstacles(former, asked, _routes.default_address(module))
    if former and questions.keys() & {"edpm_libvirt", "edpm_nova"}:
        obstacles += _puppet()
    if obstacles:
        listed = "".join(f"\n- {obstacle}" for obstacle in obstacles)
        raise OperatorError(
            f"This host was set up by other means, and cannot be adopted yet:{listed}\nNothing was changed."
        )


def _refuse_contained_libvirt() -> None:
    """Guests outlive a stopped container, and a libvirt on the host could not take them back."""
    found = [
        process
        for process in _processes.named("libvirtd", "virtqemud", "qemu-")
        if process.contained
        and (not process.name.startswith("qemu-") or any(word.startswith("guest=") for word in process.arguments))
    ]
    if found:
        raise OperatorError(
            f"This host's libvirt runs in a container ({found[0].name}, process {found[0].pid}), as under Kolla, and a "
            "second one would fight it for the guests. Migrate the guests to other hosts, remove the libvirt and "
            "nova-compute containers, and run again. Nothing was changed."
        )


def _puppet() -> list[str]:
    for folder in _PUPPET_STATES:
        classes = at(f"{folder}/classes.txt")
        if not classes.is_file() or at(f"{folder}/agent_disabled.lock").exists():
            continue
        if found := _PUPPET_CLASS.search(classes.read_text(errors="replace")):
            return [
                f"Puppet last applied {found[0]} here ({folder}/classes.txt), and would put its files back. "
                "Run `puppet agent --disable` until the host has lost Nova's classes. "
                "If Puppet is gone, delete that file."
            ]
    return []
