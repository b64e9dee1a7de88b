"""Looks at libvirt's secrets, and applies a plan to them."""

from __future__ import annotations

import contextlib
import functools
import hmac
from collections.abc import Iterator, Sequence

from .._core import Change, Host, OperatorError, bookkeeping
from . import secret_files, secret_guests, secret_plan
from .connection import DEFAULT_URI, Connection, binding, connect, ignoring
from .secret_model import Request, Secret, from_xml, to_xml
from .secret_plan import Step
from .secret_records import SecretRecords

_WORDS = {
    "created": ("define", "is missing"),
    "updated": ("update", "differs"),
    "removed": ("remove", "should not be there"),
}


@contextlib.contextmanager
def open_store(host: Host, uri: str = DEFAULT_URI) -> Iterator[Store]:
    with connect(uri, secrets=True) as connection:
        yield Store(host, connection, uri)


def open_system_store(host: Host) -> contextlib.AbstractContextManager[Store]:
    """The host's own secrets, even before its libvirt is set up."""
    if secret_files.usable(host):
        return contextlib.nullcontext(Store(host, secret_files.Directory(host), DEFAULT_URI))
    return open_store(host)


class Store:
    """The secrets behind one connection, as they were when it was first looked at."""

    def __init__(self, host: Host, connection: Connection, uri: str) -> None:
        self._connection, self._handles = connection, {}
        self.found: dict[str, Secret] = {}
        for handle in connection.listAllSecrets():
            with ignoring("NO_SECRET"):
                secret = from_xml(handle.XMLDesc())
                self._handles[secret.uuid], self.found[secret.uuid] = handle, secret
        self.records = SecretRecords(host, uri, self.found)

    def value(self, secret: Secret) -> bytes | None:
        """None if the secret has no value, or is gone. It must not be private."""
        with ignoring("NO_SECRET"):
            return bytes(self._handles[secret.uuid].value())
        return None

    def holds(self, secret: Secret, value: bytes) -> bool:
        if secret.private:
            return self.records.holds(secret, value)
        return hmac.compare_digest(self.value(secret) or b"", value)

    @functools.cached_property
    def guests(self) -> list[secret_guests.Guest]:
        return secret_guests.observe(self._connection)

    def guests_needing(self, secret: Secret) -> list[str]:
        return [guest.name for guest in self.guests if guest.needs(secret)]

    def steps(self, requests: Sequence[Request], owner: str, *, purge: bool, force: bool) -> list[Step]:
        steps = secret_plan.plan(self.found, requests, self.holds, self.records.owned_by(owner) if purge else ())
        leaving = [step.secret for step in steps if step.after is None and not force]
        secret_plan.refuse_removing_used({secret: self.guests_needing(secret) for secret in leaving})
        return steps

    def plan(self, steps: Sequence[Step], owner: str) -> Iterator[Change]:
        """At most one change, to be applied while the store is open."""
        if steps := [step for step in steps if step.action != "unchanged"]:
            named = [(f"the libvirt secret {s.secret.uuid} ({s.secret.usage.name})", *_WORDS[s.action]) for s in steps]
            yield Change(
                "set the libvirt secrets",
                lambda: self._apply(steps, owner),
                details=tuple(f"{name} {fault}" for name, _verb, fault in named),
                diff="".join(f"{verb} {name}\n" for name, verb, _fault in named),
            )
        elif self.records.some_lapsed:
            yield bookkeeping("forget the libvirt secrets that are gone", lambda: self._apply((), owner))

    def removal(self, secret: Secret) -> Change:
        """Whoever made the secret, and whatever refers to it."""
        return Change(f"remove the libvirt secret {secret.uuid}", lambda: self._apply([Step(secret, None)], ""))

    def _apply(self, steps: Sequence[Step], owner: str) -> None:
        records, written = self.records, False
        try:
            # Noted before the first write too, so that a killed run disowns no secret and vouches for no value.
            for step in steps:
                if step.before is None:
                    records.note_made(step.secret, owner)
                elif step.sets_value:
                    records.note_replaced(step.secret)
            records.save()
            for step in steps:
                if step.after is None:
                    self._handles[step.secret.uuid].undefine()
                    records.forget(step.secret)
                elif step.after != step.before:
                    self._handles[step.secret.uuid] = self._connection.secretDefineXML(to_xml(step.after))
                written = written or step.after != step.before
                if step.sets_value:
                    self._handles[step.secret.uuid].setValue(step.value)
                    written = True
                    if step.before:
                        records.note_replaced(step.secret)
                if step.value and step.secret.private:
                    records.note_value(step.secret, step.value)
            records.save()
        except OSError as error:
            raise OperatorError(
                f"Cannot record the secrets: {error}. Fix that and run again.", changed=written
            ) from None
        except binding().libvirtError as error:
            raise OperatorError(
                f"libvirt refused the change to the secret {step.secret}: {error}. Fix that and run again.",
                changed=written,
            ) from None
