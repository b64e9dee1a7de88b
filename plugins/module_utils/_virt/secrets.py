"""Looks at libvirt's secrets, and applies a plan to them."""

from __future__ import annotations

import functools
import hmac
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError
from . import secret_guests as _secret_guests
from . import secret_plan as _secret_plan
from .connection import binding, connect
from .secret_model import Secret, from_xml, parse_requests, parse_uuid, to_xml
from .secret_plan import Step
from .secret_records import Ledger


class Store:
    """The secrets behind one connection, as they were when it was first looked at."""

    def __init__(self, connection: Any, uri: str) -> None:
        self.connection, self.libvirt = connection, binding()
        self.handles: dict[str, Any] = {}
        self.found: dict[str, Secret] = {}
        for handle in connection.listAllSecrets():
            if (xml := self._ask(handle.XMLDesc)) is not None:
                secret = from_xml(xml)
                self.handles[secret.uuid], self.found[secret.uuid] = handle, secret
        self.ledger = Ledger(uri, self.found)

    def value(self, secret: Secret) -> Any:
        """None if the secret has no value. It must not be private."""
        return self._ask(self.handles[secret.uuid].value)

    def holds(self, secret: Secret, value: bytes) -> bool:
        if secret.private:
            return self.ledger.holds(secret, value)
        return hmac.compare_digest(self.value(secret) or b"", value)

    @functools.cached_property
    def guests(self) -> list[_secret_guests.Guest]:
        return _secret_guests.observe(self.connection)

    def guests_needing(self, secret: Secret) -> list[str]:
        return [guest.name for guest in self.guests if guest.needs(secret)]

    def _ask(self, call: Any) -> Any:
        """libvirt has one code for a secret that is gone and for one with no value."""
        try:
            return call()
        except self.libvirt.libvirtError as error:
            if error.get_error_code() != self.libvirt.VIR_ERR_NO_SECRET:
                raise
            return None


def converge(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, Any]:
    """The whole work of libvirt_secret. Returns its result."""
    requests, owner = parse_requests(params), params["owner"]
    with connect(params["uri"], secrets=True) as connection, _state.host_lock(needed=not check_mode):
        store = Store(connection, params["uri"])
        purgeable = store.ledger.owned_by(owner) if params["purge"] else []
        steps = _secret_plan.plan(store.found, requests, store.holds, purgeable)
        if not params["force"]:
            leaving = [step.secret for step in steps if step.after is None]
            _secret_plan.refuse_removing_used({secret: store.guests_needing(secret) for secret in leaving})
        changes = [step for step in steps if step.action != "unchanged"]
        if not check_mode:
            _apply(store, changes, owner)
    return {
        "changed": bool(changes),
        "secrets": [{**step.secret.public(), "action": step.action} for step in steps],
        "diff": _secret_plan.diff(steps),
    }


def _apply(store: Store, steps: Sequence[Step], owner: str) -> None:
    ledger, written = store.ledger, False
    try:
        # Noted before the first write too, so that a killed run disowns no secret and vouches for no value.
        for step in steps:
            if step.before is None:
                ledger.note_made(step.secret, owner)
            elif step.sets_value:
                ledger.note_replaced(step.secret)
        ledger.save()
        for step in steps:
            handle: Any = store.handles.get(step.secret.uuid)
            if step.after is None:
                handle.undefine()
                ledger.forget(step.secret)
            elif step.after != step.before:
                handle = store.connection.secretDefineXML(to_xml(step.after))
            written = written or step.after != step.before
            if step.sets_value:
                handle.setValue(step.value)
                written = True
                if step.before:
                    ledger.note_replaced(step.secret)
            if step.value and step.secret.private:
                ledger.note_value(step.secret, step.value)
        ledger.save()
    except store.libvirt.libvirtError as error:
        raise OperatorError(
            f"libvirt refused the change to the secret {step.secret}: {error}. Mend that and run again.",
            changed=written,
        ) from None
    except OSError as error:
        raise OperatorError(f"Cannot record the secrets: {error}. Mend that and run again.", changed=written) from None


def describe(params: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The whole work of libvirt_secret_info."""
    wanted = {name: params[name] for name in ("uuid", "usage_type", "usage_name") if params[name] is not None}
    if "uuid" in wanted:
        wanted["uuid"] = parse_uuid(params["uuid"])
        if wanted["uuid"] is None:
            raise OperatorError(f'uuid "{params["uuid"]}" is not a UUID. Leave it out to list every secret.')
    with connect(params["uri"], secrets=True) as connection:
        store = Store(connection, params["uri"])
        return [
            {
                **secret.public(),
                "has_value": None if secret.private else store.value(secret) is not None,
                "owner": store.ledger.owner(uuid),
                "guests": store.guests_needing(secret),
            }
            for uuid, secret in sorted(store.found.items())
            if wanted.items() <= secret.public().items()
        ]
