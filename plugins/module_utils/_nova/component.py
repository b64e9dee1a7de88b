"""edpm_nova on a host."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal

from .._core import UNCHANGED, Change, Component, Finding, Host, OperatorError, UnhealthyError, bookkeeping
from .._libvirt.interface import refuse_contained_libvirt
from .._openstack import ini
from .._openstack.api import Api
from .._openstack.client import Client
from .._openstack.models import ComputeService
from .._openstack.transport import ApiError
from .._system import accounts, files, routes, selinux
from .._system.facts import is_bootc
from .._system.service import reload_units
from .._system.systemd import Systemd, Unit
from . import (
    account,
    adoption,
    container,
    events,
    identity,
    obstacles,
    ownership,
    registration,
    schema,
    traits,
    units,
    upgrade,
    validation,
)
from .existing import existing_nova
from .log import Log
from .release import RECORD, Release, last_good, owned_by
from .restart import Restarter
from .waits import NotUpError
from .wanted import (
    CONFIG,
    HOME,
    LIBEXEC,
    LIBEXEC_IN_ETC,
    SERVICE,
    SYSTEM_KNOWN_HOSTS,
    UNIT_FILES,
    USER,
    Facts,
    NovaWanted,
)

_SSH_BATCH = "nova_ssh"
# edpm-ansible's reboot-os takes a host without this directory for one that has no guests.
_COMPUTE_MARK = "/var/lib/openstack/nova"
_RECONFIGURED = "its configuration changed"
_REPLACED = "its package or image changed"
_NO_EVENTS = "it gets no events from libvirt"
_OUR_BARBICAN = re.compile(r"\n\[barbican\]\n((barbican_(endpoint_type|region_name)|verify_ssl_path) = .*\n)+(?=\n)")
_READ_THE_LOG = "Read nova-compute's log on the host."


class Nova(Component[NovaWanted]):
    def __init__(self, host: Host, wanted: NovaWanted) -> None:
        super().__init__(host, wanted)
        host.secrets.update(wanted.secrets)
        self.extra_seconds = wanted.start_timeout
        self._client = Client(wanted.login)
        self._api = Api(self._client)
        self._identity = identity.Identity(host, wanted.service, wanted.state_path)
        self._restarter = Restarter(host, wanted, self._api, self._identity)

    @staticmethod
    def survey(host: Host) -> Facts:
        user, ceph = accounts.user(USER), host.path("/etc/ceph")
        # edpm-ansible leaves it to root alone, since its container has a copy of the files.
        found = ceph.stat() if ceph.is_dir() else None
        closed = bool(found and found.st_uid == found.st_gid == 0 and not found.st_mode & stat.S_IXOTH)
        known_hosts = host.path(SYSTEM_KNOWN_HOSTS).resolve()
        peers = host.name_of(known_hosts) if known_hosts.is_file() else None
        libexec = LIBEXEC_IN_ETC if is_bootc(host) and not os.access(host.path("/usr/local"), os.W_OK) else LIBEXEC
        home = user.pw_dir if user else HOME
        return Facts(host.path("/dev/kvm").exists(), home, closed, peers, libexec, selinux.is_on(host))

    def obstacles(self) -> Iterable[str]:
        refuse_contained_libvirt(self.host)
        self._identity.check()
        upgrade.refuse_old_package(self.host, self.wanted)
        existing = existing_nova(self.host)
        if existing and (found := obstacles.find(self.host, self.wanted, existing, self._identity, self._api)):
            return found
        validation.check_secret(self.host, self.wanted)
        return ()

    def plan(self) -> Iterator[Change]:
        if self.wanted.container:
            yield from container.pull(self.host, self.wanted.container.image)
        yield from self._prepare()
        if reasons := self._reasons():
            yield self._restart(reasons)
        else:
            yield from self._maintain()
        yield from self._selinux()
        if self.wanted.enabled and not (reasons and self.host.check_mode):
            self._confirmed()
            # If one restart does not help, more will not, and `verify` goes on finding it.
            if (missed := self._missed_events()) and not events.is_checked(self.host, self._unit()):
                yield self._restart(missed)
                missed = self._missed_events()
            events.note_checked(self.host, self._unit(), missed=bool(missed))
            yield from registration.plan(self.host, self._api, self.wanted.service, self._confirmed())

    def confirm(self) -> None:
        if self.wanted.enabled:
            self._confirmed()
            validation.warn_of_closed_ovsdb(self.host, self.wanted)

    def before_upgrade(self, versions: Mapping[str, str]) -> Iterator[Change]:
        if self.wanted.container:
            yield from container.pull(self.host, self.wanted.container.image)
        if not self.wanted.enabled:
            return
        upgrade.check(self.host, self._api, self.wanted, versions)
        good = last_good(self.host)[0]
        if self.host.check_mode and versions and good and good.version != self._release.version:
            yield Change(f"nova-compute: {_REPLACED}", restarts=(self._release.unit,))

    def drift(self, *, alone: bool) -> Iterator[Change]:
        yield from self._prepare()
        yield from self._reasons() or (*self._maintain(), *self._missed_events())
        yield from self._selinux()
        if installed := self.host.read(CONFIG):
            yield from (Change(f"the option {name}") for name in ini.differing(installed, self._release.config))
        with contextlib.suppress(ApiError):  # health() reports it.
            if alone and self.wanted.enabled and (service := self._api.service(self.wanted.service.name)):
                yield from registration.plan(self.host, self._api, self.wanted.service, service)

    def health(self, *, alone: bool) -> Iterable[Finding]:
        if self.wanted.enabled and not self._unit().running:
            advice = "Read its log for the cause, then run deploy on this host, which starts it."
            raise UnhealthyError("nova-compute is not running.", "daemon", advice)
        return super().health(alone=alone) if alone else ()

    def traits(self, key: str) -> traits.Traits:
        migration = traits.migration(self.wanted, routes.default_address(self.host))
        return traits.Traits(traits.installed_cpu(self.host), migration)

    def libvirt_drivers(self) -> tuple[str, ...]:
        return ("qemu",)

    @staticmethod
    def retire(host: Host) -> Iterator[Change]:
        """The drop-in stays, since it keeps nova-compute from starting with the package's own files."""
        for path in files.manifest(host, _SSH_BATCH):
            if path.endswith("/authorized_keys") and host.path(path).exists():
                yield Change(f"remove {path}", host.path(path).unlink, paths=(path,))
        for record in (RECORD, registration.RECORD, identity.RECORD, events.RECORD):
            yield bookkeeping(f"forget {record}", functools.partial(host.records.remove, record))

    @functools.cached_property
    def _release(self) -> Release:
        """In a cloud without Barbican, a host is not restarted only to get the role's [barbican]."""
        wanted, installed = self.wanted, self.host.read(CONFIG)
        if (
            installed != wanted.config
            and installed == _OUR_BARBICAN.sub("", wanted.config)
            and not self._has_barbican()
        ):
            kept = (replace(file, content=installed) if file.path == CONFIG else file for file in wanted.files)
            wanted = replace(wanted, files=tuple(kept))
        return Release.of(self.host, wanted)

    def _has_barbican(self) -> bool:
        try:
            return self.wanted.enabled and self._client.offers("key-manager")
        except ApiError:  # confirm() reports it.
            return False

    def _prepare(self) -> Iterator[Change]:
        """Check the release, and plan all that needs no restart."""
        host, wanted, uid, gid = self.host, self.wanted, self._release.uid, self._release.gid
        self._identity.check()
        validation.check_secret(host, wanted)
        if wanted.container:
            container.check_mounts(host, wanted.container)
        if not self._schema:
            host.warn("Nova is not on this host yet, so its options were not checked.")
        if wanted.trusts_no_peer:
            host.warn(
                f"Migration over SSH trusts no peer, since this host has no {SYSTEM_KNOWN_HOSTS}. "
                "Set edpm_nova_ssh_host_ca or edpm_nova_ssh_known_hosts."
            )
        if uid >= 0:
            if conflicts := validation.user_conflicts(host, wanted, uid):
                raise OperatorError(f"{conflicts[0]}{UNCHANGED}")
            yield from account.allow_login(host, uid, gid) if wanted.ssh else ()
            yield from account.join(host, "libvirt") if wanted.ssh_to_libvirt else ()
            yield from account.give_name(host, uid, gid) if wanted.container else ()
        yield from files.plan(host, _SSH_BATCH, owned_by(wanted.ssh, uid, gid))
        if not (mark := host.path(_COMPUTE_MARK)).exists():
            create = functools.partial(mark.mkdir, parents=True)
            yield Change(f"create {_COMPUTE_MARK}, or edpm-ansible would reboot the host", create, tolerated=True)

    def _selinux(self) -> Iterator[Change]:
        """libvirt can start guests only from directories whose type it knows, and a container's have none at first."""
        if self.wanted.vtpm:
            yield from selinux.plan_boolean(self.host, "os_enable_vtpm")
        for path in (self.wanted.state_path, self.wanted.instances_path) if self.wanted.container else ():
            yield from selinux.plan_type(self.host, path, "container_file_t")

    @functools.cached_property
    def _schema(self) -> schema.Schema:
        return validation.check_options(self.host, self.wanted, self._release)

    def _reasons(self) -> list[Change]:
        """Why nova-compute must be stopped or started. The restart applies them all."""
        host, release, enabled = self.host, self._release, self.wanted.enabled
        good, others = last_good(host)[0], self._restarter.units()
        unit = others.pop(release.unit)
        changes = (change for change in release.plan_files(host) if release.needs_restart(host, change))
        reasons = [change.replace(summary=_RECONFIGURED) for change in changes]

        def add(holds: object, text: str, finding: Literal["drift", "owed"] | None, diff: str = "") -> None:
            details = (f"restart nova-compute, as {text}",) if finding == "owed" else (text,)
            reasons.extend([Change(text, details=details, diff=diff, finding=finding)] if holds else [])

        add(SERVICE in host.records.pending() or self._identity.lacks_file(), _RECONFIGURED, "owed")
        add(enabled and good and good.version != release.version, _REPLACED, "owed")
        add(enabled and not unit.running, "it is not running", None)
        add(enabled and unit.running and not good, "it has never been seen up", "owed")
        add(not enabled and units.is_on(unit), "edpm_nova_enabled is false", "drift")
        for name, other in others.items():
            add(units.is_on(other), "it was deployed the other way", "drift", f"{name} stops, and stays off\n")
        is_own = ownership.owns(host.path(release.state_path), release.uid)
        add(not is_own, "its state directory is not its own", "drift")
        return reasons

    def _missed_events(self) -> list[Change]:
        reason = Change(_NO_EVENTS, details=(f"restart nova-compute, as {_NO_EVENTS}",), finding="owed", tolerated=True)
        return [reason] * events.are_missed(self.host, self._unit(), self._release.log_file)

    def _restart(self, reasons: list[Change]) -> Change:
        causes = ", ".join(dict.fromkeys(reason.summary for reason in reasons))
        summary = f"nova-compute {'restarts' if self.wanted.enabled else 'stops'}: {causes}"
        installed = self.host.read(CONFIG)
        if existing := existing_nova(self.host):
            options = adoption.describe(existing, self._release.config, self._schema)
        else:
            options = ini.describe(installed, self._release.config)
        diff = "".join([f"{summary}\n", *(reason.diff for reason in reasons), options])
        paths = tuple(path for reason in reasons for path in reason.paths)
        named = ini.named_changes(installed, self._release.config) if installed else []
        details = (*paths, *named, *[summary] * (causes != _RECONFIGURED or not paths))
        return self._restarter.plan(self._release).replace(summary=summary, details=details, diff=diff, paths=paths)

    def _maintain(self) -> Iterator[Change]:
        """What is left to do for a service that stays as it is."""
        yield from (change.replace(tolerated=True) for change in self._release.plan_files(self.host))
        yield from reload_units(self.host, UNIT_FILES)
        if self.wanted.enabled and not (unit := self._unit()).enabled:
            yield Change("start nova-compute at boot", lambda: units.enable(Systemd(self.host), unit.name))

    def _unit(self) -> Unit:
        return self._restarter.units()[self._release.unit]

    def _confirmed(self) -> ComputeService:
        """The control plane's record of a service that works. It is asked once."""
        release = self._release
        if not (service := self._restarter.service):
            log = Log(self.host, release.unit, release.log_file)
            fresh = self._unit().invocation != last_good(self.host)[1]
            try:
                service = self._restarter.confirm(release, log, fresh=fresh)
            except NotUpError as error:
                failure = log.explain(f"nova-compute is not working: {error}")
                raise UnhealthyError(failure, "service", _READ_THE_LOG) from None
        if service.problem:
            raise UnhealthyError(f"nova-compute runs and reports, but {service.problem}.", "service", _READ_THE_LOG)
        return service
