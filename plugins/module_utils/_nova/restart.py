"""Brings nova-compute to a release: wait, install, start, confirm, and else go back to the last good one."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator

from .._core import UNCHANGED, Change, Host, OperatorError, carry_out, following
from .._core.change import nothing
from .._openstack.api import Api
from .._openstack.models import ComputeService
from .._openstack.transport import ApiError
from .._system.service import Service, refresh, reload_units
from .._system.systemd import Systemd, Unit
from . import existing, ownership, registration, units, waits
from .identity import Identity
from .log import Log
from .release import Release, last_good
from .waits import NotUpError
from .wanted import SERVICE, UNIT_FILES, NovaWanted

Step = Callable[[], None]


class Restarter:
    def __init__(self, host: Host, wanted: NovaWanted, api: Api, identity: Identity) -> None:
        self._host, self._wanted, self._api, self._identity = host, wanted, api, identity
        self._began = self._touched = False
        # The control plane's record of the service, once it has been seen up.
        self.service: ComputeService | None = None

    def units(self) -> dict[str, Unit]:
        return Systemd(self._host).show([self._wanted.package_unit, units.CONTAINER_UNIT])

    def plan(self, release: Release) -> Change:
        """With edpm_nova_enabled false, the release is installed and left stopped."""
        last, invocation = last_good(self._host)
        good = last.with_strays(self._host) if last else self._predecessor()

        def prepare() -> None:
            self._check_control_plane()
            self._began = True
            if self._wanted.enabled and self._is_running():
                registration.disable_for_restart(self._host, self._api, self._wanted.service.name)
            self._wait_until_idle()
            waits.stop_if_cancelled()
            if good:  # Before anything that it needs is replaced.
                good.remember(self._host, invocation)

        def apply() -> None:
            with following(lambda: self._touched), self._enabling_on_failure():
                try:
                    switch.apply()
                except NotUpError as error:
                    failure = self._log.explain(f"nova-compute did not come up: {error}")
                    raise OperatorError(f"{failure}\n{self._go_back(release, good)}") from None

        switch = self._switch(release, prepare, self._wait_until_idle)
        return switch.replace(apply=apply)

    def confirm(self, release: Release, log: Log, *, fresh: bool) -> ComputeService:
        """Raises NotUpError."""
        self.service, invocation = waits.until_up(
            self._api, self._identity, release.unit, log, self._wanted.start_timeout, fresh=fresh
        )
        self._identity.remember()
        release.remember(self._host, invocation)
        return self.service

    @contextlib.contextmanager
    def _enabling_on_failure(self) -> Iterator[None]:
        """A service that was left as it was, or that was rolled back, takes instances again."""
        try:
            yield
        except (OperatorError, OSError):
            if self._began and self._is_running():
                registration.enable_after_failure(self._host, self._api, self._wanted.service.name)
            raise

    def _predecessor(self) -> Release | None:
        """A service that someone else set up comes back when our files go."""
        host, state_path = self._host, self._wanted.state_path
        if SERVICE in host.records.pending() or not (host.path(state_path).is_dir() and self._identity.compute_id()):
            return None
        running = (name for name, unit in self.units().items() if unit.running)
        return next((Release.of_existing(host, name, state_path) for name in running), None)

    def _is_running(self) -> bool:
        return any(unit.running for unit in self.units().values())

    def _check_control_plane(self) -> None:
        """A service is never stopped while the control plane could not tell whether it came back."""
        if self._wanted.enabled or self._is_running():
            try:
                self._api.service(self._wanted.service.name)
                self._api.check_placement()
            except ApiError as error:
                raise OperatorError(f"{error}{UNCHANGED}") from None
            if conflict := next(self._identity.conflicts(self._api), None):
                raise OperatorError(f"{conflict}{UNCHANGED}")

    def _wait_until_idle(self) -> None:
        if self._wanted.migration_wait >= 0 and self._is_running():
            waits.until_idle(self._api, self._identity, self._wanted.migration_wait)

    def _switch(self, release: Release, wait_until_safe: Step = nothing, before_stop: Step = nothing) -> Change:
        act = functools.partial(self._install, release, before_stop)
        if not self._wanted.enabled:
            stop = Service(SERVICE, act=act, summary="stop nova-compute")
            return refresh(self._host, [stop], wait_until_safe=wait_until_safe)
        return refresh(
            self._host,
            [Service(SERVICE, release.unit, "restart", act=act)],
            wait_until_safe=wait_until_safe,
            wait_until_ready=lambda: self.confirm(release, self._log, fresh=True),
        )

    def _install(self, release: Release, before_stop: Step) -> None:
        """The service runs on until its files are in place, and an operation may begin meanwhile."""
        host, systemd, self._touched = self._host, Systemd(self._host), True
        stays_on = release.unit if self._wanted.enabled else None
        units.turn_off(systemd, (unit for name, unit in self.units().items() if name != stays_on))
        written = [path for change in carry_out(host, release.plan_files(host)) for path in change.paths]
        # Someone else's unit files notify nothing, and a killed run may have left one written and not loaded.
        if any("/systemd/" in path for path in written) or self.units()[release.unit].stale:
            host.records.mark_pending(UNIT_FILES)
        carry_out(host, reload_units(host, UNIT_FILES))
        if (unit := self.units()[release.unit]).active:
            before_stop()
            systemd.do("stop", [unit.name])
        ownership.hand_over(host, release.state_path, release.uid, release.gid)
        good = last_good(host)[0]
        if release.version and not (good and good.version) and (rivals := existing.running(host)):
            raise OperatorError(
                f"nova-compute's units are stopped, but another nova-compute (process {rivals[0].pid}) still runs, so "
                "ours was not started. Stop it, see that it stays off after a boot, and run again."
            )
        self._identity.write_file()
        if self._wanted.enabled:
            self._start(systemd, unit, release)

    def _start(self, systemd: Systemd, unit: Unit, release: Release) -> None:
        self._log = Log(self._host, unit.name, release.log_file)
        try:
            if not (unit.enabled or unit.generated):
                units.enable(systemd, unit.name)
            systemd.forget_failures([unit.name])
            systemd.do("start", [unit.name])
        except OperatorError as error:
            raise NotUpError(str(error).splitlines()[0].rstrip(".")) from None

    def _go_back(self, failed: Release, good: Release | None) -> str:
        if good is None or good.files == failed.files:
            return "There is no other good configuration to go back to. Fix the cause and run again."
        try:
            self._switch(good).apply()
        except OperatorError as error:
            return f"The last good configuration did not come up either: {error}. This host needs attention."
        return "The last good configuration is back, and nova-compute is up with it."
