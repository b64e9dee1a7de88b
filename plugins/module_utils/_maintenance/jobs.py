"""The host's side of reboot and scale_in: what it has, and what it remembers for a run that may be killed."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from .. import _retire
from .._core import records as _state
from .._core.errors import OperatorError
from .._host import kernel
from .._host.component import REBOOT
from .._nova import existing as _nova_former
from .._nova import unit as _nova_unit
from .._nova.identity import Identity
from .._system import systemd as _systemd
from .._virt import guests as _libvirt_guests
from .._virt.connection import connect
from . import reboot as _reboot_need

_ROUND = "reboot/round"

ARGUMENT_SPEC: dict[str, Any] = {
    "job": {"type": "str", "required": True, "choices": ["reboot", "scale_in"]},
    "step": {"type": "str", "required": True, "choices": ["look", "note", "enlist", "booted", "close", "stop", "wipe"]},
    "state_path": {"type": "str", "required": True},
    "record": {"type": "dict", "default": {}},
}


def run(module: Any) -> dict[str, Any]:
    """`found` is what the step learnt of the host, and `done` what it changed there for an operator to see."""
    step = module.params["step"]
    if step == "look":
        return {"found": _look(module)}
    if module.check_mode and step not in ("stop", "wipe"):
        return {}
    # Deploying Nova takes this lock too, so a module that a killed deployment left cannot start the service again.
    with _state.host_lock("nova.lock", needed=not module.check_mode):
        return _change(module, step)


def _change(module: Any, step: str) -> dict[str, Any]:
    job, record = f"{module.params['job']}/job", module.params["record"]
    if step == "stop":
        return {"done": _retire.stop_nova(module)}
    if step == "wipe":
        return _retire.wipe(module, _identity(module).file)
    if step == "booted":
        return {"notes": _booted(job), "found": {"nova_starts": _nova_starts(module)}}
    if step == "enlist":
        _state.write_record(_ROUND, {**record, "at": time.time()})
        return {}
    if step == "close" and (noted := _state.read_record(_ROUND)):
        _state.write_record(_ROUND, {**noted, "due": False, "at": time.time()})
    _state.write_record(job, record)
    return {"found": {"job": record}}


def _look(module: Any) -> dict[str, Any]:
    found: dict[str, Any] = {
        "job": _state.read_record(f"{module.params['job']}/job"),
        "compute_id": _identity(module).compute_id(),
        "nova_runs": bool(_nova_former.running()),
        "foreign_units": [str(path) for path in _nova_former.unit_files()],
        "domains": _domains(for_good=module.params["job"] == "scale_in"),
    }
    if module.params["job"] == "reboot":
        found.update(
            systemd=_systemd.is_running(),
            boot_id=kernel.boot_id(),
            reasons=_reboot_need.reasons(module),
            round=_state.read_record(_ROUND),
        )
    return found


def _booted(job: str) -> list[str]:
    if _state.read_record(job).get("boot_id") in (None, kernel.boot_id()):
        raise OperatorError("The host has not rebooted. Run again.")
    _state.settle(REBOOT)
    newer = _reboot_need.newer_kernel()
    _state.write_record(_reboot_need.PASSED_OVER, {"release": newer} if newer else {})
    return [f"The reboot did not bring the kernel {newer}. Check the boot loader's default."] if newer else []


def _identity(module: Any) -> Identity:
    deployed = _state.read_record("nova/release").get("release", {}).get("state_path")
    return Identity("", Path(deployed or module.params["state_path"]), None)


def _nova_starts(module: Any) -> bool:
    return any(status.enabled or status.running for status in _nova_unit.observe(module, _retire.NOVA_UNITS).values())


def _domains(*, for_good: bool) -> list[dict[str, Any]]:
    """A host whose libvirt does not answer may still be rebooted or removed, if no guest would be lost."""
    try:
        with connect() as connection:
            # None of these asks the daemon again, so a guest that leaves meanwhile is no error.
            return [
                {"uuid": domain.UUIDString(), "name": domain.name(), "running": domain.ID() >= 0}
                for domain in connection.listAllDomains()
            ]
    except OperatorError as error:
        if _libvirt_guests.any_running():
            raise OperatorError(f"Guests run on this host, and cannot be listed. {error}") from None
        if for_good and any(kernel.at("/etc/libvirt/qemu").glob("*.xml")):
            raise OperatorError(f"Guests are defined on this host, and cannot be listed. {error}") from None
        return []
