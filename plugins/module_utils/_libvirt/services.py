"""Refreshes the daemons that are owed it, retires those of the other mode, and sees that libvirt answers."""

from __future__ import annotations

import dataclasses
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError, following
from .._system.systemd import Systemd, Unit
from .._virt import guests as _libvirt_guests
from .._virt.connection import DEFAULT_URI, answer_of, connect
from . import firewall as _libvirt_firewall
from .access import set_access
from .certificates import DAEMON_REFRESH, GUEST_REFRESH
from .configure import LOGIN_REFRESH
from .services_plan import GUESTS, Step, Wanted, plan

_REPLACED = re.compile(r"/usr/\S*(?:libvirt|sbin/virt)\S* \(deleted\)$", re.MULTILINE)
_PROVEN = "libvirt/proven"  # The record of the arrangement that last answered.
_TLS_NOTES = {DAEMON_REFRESH, GUEST_REFRESH, LOGIN_REFRESH}


def converge(module: Any) -> dict[str, Any]:
    params, systemd = module.params, Systemd(module)
    wanted = Wanted(**{field.name: params[field.name] for field in dataclasses.fields(Wanted)})
    with _state.host_lock(needed=not module.check_mode):
        owed = {*_state.owed(), *params["owed"]} if module.check_mode else _state.owed()
        mine = owed & {*wanted.daemons, *wanted.retired, *_TLS_NOTES}
        services = [f"{daemon}.service" for daemon in (*wanted.daemons, *wanted.retired)]
        units = systemd.show([*services, GUESTS, _libvirt_firewall.UNIT])
        upgraded = [daemon for daemon in wanted.daemons if _runs_replaced_code(units[f"{daemon}.service"])]
        steps = plan(wanted, units, mine, upgraded, params["outdated"])
        done = list(map(str, steps))
        with following(lambda: done):
            done += _libvirt_firewall.converge(module, systemd, units[_libvirt_firewall.UNIT], owed)
            if not module.check_mode:
                _apply(module, systemd, wanted, steps)
                _check_answers(systemd, wanted, steps, units, mine)
                for name in mine:
                    _state.settle(name)
            done += set_access(params["sockets"], widen=True, check_mode=module.check_mode)
    return {"changed": bool(done), "steps": done, "diff": {"prepared": "".join(f"{step}\n" for step in done)}}


def _runs_replaced_code(unit: Unit) -> bool:
    """Whether a package upgrade replaced the daemon's program or one of libvirt's libraries under it."""
    try:
        return bool(unit.pid and _REPLACED.search(Path(f"/proc/{unit.pid}/maps").read_text(errors="replace")))
    except OSError:
        return False


def _apply(module: Any, systemd: Systemd, wanted: Wanted, steps: Sequence[Step]) -> None:
    def subjects(verb: str) -> list[str]:
        return [step.subject for step in steps if step.verb == verb]

    _libvirt_guests.await_jobs([*subjects("stop"), *subjects("restart")], module.params["job_timeout"])
    systemd.do("stop", subjects("stop"))
    if subjects("mask") or subjects("enable"):
        systemd.edit("mask", subjects("mask"))
        systemd.edit("enable", subjects("enable"))
        systemd.reload_units()
    systemd.forget_failures([*subjects("restart"), *subjects("start")])

    systemd.do("reload", subjects("reload"))
    systemd.do("try-restart", subjects("restart"))  # A daemon that has gone idle meanwhile stays so.
    systemd.do("start", subjects("start"))
    if wanted.listener in subjects("renew the certificate of"):
        _renew_daemon(module, wanted.listener)
    if "guests" in subjects("renew the certificate of"):
        _libvirt_guests.renew_vnc_certificates(module)


def _renew_daemon(module: Any, daemon: str) -> None:
    """No restart, which would cut the migrations under way. virtproxyd answers on libvirtd's admin socket."""
    command = ["virt-admin", "-c", "libvirtd:///system", "server-update-tls", daemon]
    status, _output, error = answer_of(daemon, lambda: module.run_command(command))
    if status:
        raise OperatorError(f"{daemon} did not take the new certificate: {error.strip()}")


def _check_answers(
    systemd: Systemd, wanted: Wanted, steps: Sequence[Step], units: Mapping[str, Unit], owed: set[str]
) -> None:
    """An idle daemon is woken only if this arrangement of daemons and certificates has never been seen to work."""
    arrangement = {"arrangement": wanted.arrangement}
    untried = _state.read_record(_PROVEN) != arrangement
    uris = [DEFAULT_URI] if untried or units[f"{wanted.hypervisor}.service"].active else []
    if wanted.tls_uri and (untried or owed & _TLS_NOTES or Step("restart", f"{wanted.listener}.service") in steps):
        uris.append(wanted.tls_uri)
    began = time.time()
    try:
        for uri in uris:
            with connect(uri) as connection:
                connection.numOfDomains()
        for name, unit in systemd.show(step.subject for step in steps if step.verb == "reload").items():
            if unit.failed:
                raise OperatorError(f"{name} did not survive its reload. See `journalctl -u {name}`.")
    except OperatorError as error:
        journal = systemd.journal({f"{wanted.hypervisor}.service", f"{wanted.listener}.service"}, began)
        raise OperatorError(f"{error} The journal says: {journal}" if journal else str(error)) from None
    _state.write_record(_PROVEN, arrangement)
