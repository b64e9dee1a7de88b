"""Checks the inputs of a whole fleet in one pass on the controller."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ...module_utils._core import OperatorError, listed
from .._inputs import spec
from .._inputs.reader import Inputs
from .._inputs.variables import LookUp, NeedsHost
from .._roles import catalog
from . import machine

_MAX_SHOWN = 20
_UNIQUE = ("canonical_hostname", "ctlplane_ip")
_GROUP = "edpm_verify_migration_group"
_STRANGER = (
    "it and its peers do not accept each other's certificates, so no guest could migrate. Put the CAs that signed "
    f"them in every host's ca.crt. If guests are not meant to move between them, set {_GROUP}."
)


class Messages:
    """Each is said once, however many hosts it concerns."""

    def __init__(self) -> None:
        self._hosts: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, host: str, messages: Iterable[str]) -> None:
        for message in messages:
            self._hosts[message][host] = None

    def lines(self) -> list[str]:
        lines = [f"{listed(hosts, 3)}: {message}" for message, hosts in self._hosts.items()]
        return lines if len(lines) <= _MAX_SHOWN else [*lines[:_MAX_SHOWN], f"And {len(lines) - _MAX_SHOWN} more."]


class Preflight:
    def __init__(self) -> None:
        self.errors, self.warnings = Messages(), Messages()
        # Each text, with its role.
        self.summaries: dict[str, str] = {}
        # Some variable uses a fact, or a list of the play's hosts.
        self.needs_hosts = False
        self._machines: dict[str, list[str]] = defaultdict(list)
        self._claims: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._trusts: dict[tuple[str, str], dict[str, catalog.Trust]] = defaultdict(dict)

    def check(self, host: str, roles: Sequence[str], look_up: LookUp) -> dict[str, Inputs]:
        """Resolve the roles as far as the controller can. Returns the inputs of those that are valid."""
        valid = {}
        if not all(catalog.roles()[name].control_plane for name in roles):
            self._machines[machine.identify(look_up)].append(host)
        for name in roles:
            try:
                valid[name] = self._resolve(catalog.roles()[name], Inputs(host, look_up))
            except OperatorError as error:
                self.errors.add(host, [str(error)])
        return valid

    def find_duplicates(self) -> None:
        """As after a line of the inventory was copied."""
        for first, *others in self._machines.values():
            for host in others:
                self.errors.add(host, [f"it has the same address and port as {first}. Give each its own ansible_host."])
        for group in self._trusts.values():
            alike = Counter(group.values())
            for host in catalog.strangers(group):
                # Several hosts may be a site with a CA of its own.
                (self.errors if alike[group[host]] == 1 else self.warnings).add(host, [_STRANGER])
        # No error, since two sites may use the same names and addresses.
        for (name, value), hosts in self._claims.items():
            for host in hosts if len(hosts) > 1 else ():
                self.warnings.add(host, [f"{name} is {value} on each of these hosts. Give each its own."])

    def _resolve(self, role: catalog.Role, inputs: Inputs) -> Inputs:
        try:
            if lines := role.summary(settings := role.resolver.resolve(inputs)):
                self.summaries["\n".join(lines)] = role.name
            if trust := role.trust(settings):
                self._trusts[role.name, inputs.aside().get(_GROUP) or "default"][inputs.host] = trust
        except NeedsHost as need:
            self.needs_hosts = True
            inputs.cannot_know(str(need))
            for name in spec.options_of(role.name):
                with contextlib.suppress(NeedsHost):
                    inputs.get(name)
        self.warnings.add(inputs.host, inputs.warnings)
        for name in (*_UNIQUE, *role.unique):
            if value := inputs.read.get(name):
                self._claims[name, value.lower()][inputs.host] = None
        return inputs
