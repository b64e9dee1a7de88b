"""Brings nova-compute to the wanted release: check, wait, install, start, confirm, and else go back."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError, following
from .._openstack import ini as _nova_ini
from .._openstack.client import Cloud
from .._openstack.states import Service
from .._system import files as _files
from .._system import systemd as _systemd
from . import account as _nova_account
from . import adoption as _nova_carryover
from . import container as _nova_container
from . import existing as _nova_former
from . import ownership as _nova_ownership
from . import registration as standing
from . import release as _nova_release
from . import schema as _nova_schema
from . import unit as _nova_unit
from . import waits as _nova_watch
from .identity import Identity
from .release import OWED, Release
from .waits import NotUpError
from .wanted import Request, claim


def deploy(module: Any, request: Request, *, watch: bool = True) -> dict[str, Any]:
    """Without watch, the control plane is never asked about a service that is left running."""
    # A lock of its own, since each batch of files takes the default one.
    with _state.host_lock("nova.lock", needed=not module.check_mode):
        deployment = _Deployment(module, request, watch)
        with following(lambda: deployment.changed):
            return deployment.run()


class _Deployment:
    def __init__(self, module: Any, request: Request, watch: bool) -> None:
        self.module, self.request, self.watch = module, request, watch
        self.cloud = Cloud(self.request.login)
        self.identity = Identity(self.request.host, Path(self.request.state_path), self.request.compute_id)
        self.units = [self.request.package_unit, _nova_container.UNIT]
        self.changed = False
        self.diff = ""
        self.schema: _nova_schema.Schema = {}

    def run(self) -> dict[str, Any]:
        self.identity.check()
        release, python = _nova_release.prepare(self.module, self.request)
        self._check_options(release, python)
        self._check_takeover(release)
        statuses = _nova_unit.observe(self.module, self.units)
        good, invocation = _nova_release.last_good()
        planned = release.sync(check_mode=True)
        reasons = self._reasons(release, good, statuses, OWED in planned["owed"] or planned["changed"])
        if reasons and not self.module.check_mode:
            self._check_control_plane(statuses)
            _nova_watch.stop_if_cancelled()
        self._install_ssh(release)
        if (
            self.request.container
            and release.uid >= 0
            and _nova_account.make_known(self.module, release.uid, release.gid)
        ):
            self._note(f"the image's user {release.uid} gets a name on the host")
        unconfirmed = False
        if reasons:
            self._note(f"nova-compute {'starts anew' if self.request.enabled else 'is off'}: {', '.join(reasons)}")
            for unit in (unit for unit in self.units if unit != release.unit and not statuses[unit].at_rest):
                self._note(f"{unit} stops, and stays off")
            self.diff += planned["diff"]["prepared"] + self._option_changes()
            if not self.module.check_mode:
                self._replace(release, good or self._predecessor(release, statuses))
        elif self.request.enabled:
            unconfirmed = self._keep(release, statuses[release.unit], invocation)
        return {
            "changed": self.changed,
            "diff": {"prepared": self.diff},
            "restart_reasons": reasons,
            **({"claim": claim(self.request, self.identity.compute_id())} if unconfirmed else {}),
        }

    def _note(self, change: str) -> None:
        self.changed = True
        self.diff += f"{change}\n"

    def _option_changes(self) -> str:
        if former := _nova_former.find():
            return _nova_carryover.describe(former, self.request.config, self._is_public)
        path = Path(self.request.config_path)
        return _nova_ini.describe(path.read_text("utf-8", "replace") if path.exists() else "", self.request.config)

    def _is_public(self, section: str, option: str) -> bool:
        """An option that Nova does not know may be anything."""
        return not self.schema.get(section, {}).get(option, {"secret": True}).get("secret")

    def _check_takeover(self, release: Release) -> None:
        self.identity.check_can_pass_to(release.uid)
        _nova_ownership.check_hand_over(Path(release.state_path), Path(self.request.instances_path), release.uid)
        if self.module.check_mode and _nova_former.find():  # A real run asks just before it stops the service.
            self.identity.check_newcomer(self.cloud, standing.service_of(self.cloud, self.identity.host))

    def _check_options(self, release: Release, python: list[str] | None) -> None:
        if python is None:
            self.module.warn("Nova is not on this host yet, so its options were not checked.")
            return
        self.schema = _nova_schema.load(self.module, python, release.version)
        for warning in _nova_schema.check(
            self.schema, self.request.config, self.request.origins, self.request.allowed_options
        ):
            self.module.warn(warning)

    def _reasons(
        self, release: Release, good: Release | None, statuses: dict[str, _nova_unit.Status], owed: bool
    ) -> list[str]:
        enabled, status = self.request.enabled, statuses[release.unit]
        others = [other for unit, other in statuses.items() if unit != release.unit]
        tests = {
            "its configuration changed": owed or self.identity.is_owed_file(),
            "its package or image changed": enabled and good is not None and good.version != release.version,
            "it is not running": enabled and not status.running,
            "it has never been seen up": enabled and status.running and good is None,
            "edpm_nova_enabled is false": not enabled and not status.at_rest,
            "it was deployed the other way": not all(other.at_rest for other in others),
            "its state folder is not its own": not _nova_ownership.owns(Path(release.state_path), release.uid),
        }
        return [reason for reason, holds in tests.items() if holds]

    def _check_control_plane(self, statuses: dict[str, _nova_unit.Status]) -> None:
        """A service is never stopped while the control plane could not tell whether it came back."""
        running = any(status.running for status in statuses.values())
        if not running and not self.request.enabled:
            return
        try:
            service = standing.service_of(self.cloud, self.identity.host)
            self.cloud.get("placement", "/")
        except OperatorError as error:
            raise OperatorError(f"{error} Nothing was changed.") from None
        self.identity.check_newcomer(self.cloud, service)
        if running and service and self.request.migration_wait >= 0:
            _nova_watch.await_migrations(self.cloud, self.identity.host, self.request.migration_wait)

    def _install_ssh(self, release: Release) -> None:
        """These files are read at each migration, so they need no restart, and are no part of a release."""
        ssh = {
            "files": _nova_release.owned_by(self.request.ssh_files, release.uid, release.gid),
            "folders": _nova_release.owned_by(self.request.ssh_folders, release.uid, release.gid),
        }
        if ssh["files"] and release.uid >= 0 and _nova_account.allow_login(self.module, release.uid, release.gid):
            self._note("the user nova can log in for migrations")
        result = _files.sync("nova_ssh", ssh, check_mode=self.module.check_mode)
        self.changed |= result["changed"]
        self.diff += result["diff"]["prepared"]

    def _predecessor(self, release: Release, statuses: dict[str, _nova_unit.Status]) -> Release | None:
        """A service that someone else set up comes back when our files go."""
        unit = next((unit for unit in self.units if statuses[unit].running), None)
        if not (unit and self.identity.compute_id() and Path(release.state_path).is_dir()) or OWED in _state.owed():
            return None
        found = _nova_release.predecessor(unit, release.state_path)
        _nova_release.remember(found, "")
        return found

    def _keep(self, release: Release, status: _nova_unit.Status, confirmed_invocation: str) -> bool:
        """Leave the service running. Returns whether the control plane has yet to be asked about it."""
        if not status.enabled:
            self._note("nova-compute starts at boot")
            if not self.module.check_mode:
                _systemd.systemctl(self.module, "enable", release.unit)
        fresh = status.invocation != confirmed_invocation
        if not self.watch or (not (fresh or self.request.confirm) and standing.zone_is_settled(self.request.zone)):
            return True
        log = _nova_unit.Log(self.module, release.unit, release.log_file)
        try:
            self._arrange(self._confirm(release, log, fresh=fresh))
        except NotUpError as error:
            raise OperatorError(_failure("nova-compute is not working", error, log)) from None
        return False

    def _replace(self, release: Release, good: Release | None) -> None:
        _nova_release.install(self.module, release, self.units)
        if not (good and good.version) and (rivals := _nova_former.running()):
            raise OperatorError(
                f"nova-compute's units are stopped, but another nova-compute (process {rivals[0].pid}) still runs, so "
                "ours was not started. Stop it, see that it stays off after a boot, and run again."
            )
        self.identity.write_pinned()
        if not self.request.enabled:
            _systemd.systemctl(self.module, "disable", release.unit)
            _state.settle(OWED)
            return
        log = _nova_unit.Log(self.module, release.unit, release.log_file)
        try:
            service = self._start(release, log)
        except NotUpError as error:
            failure = _failure("nova-compute did not come up", error, log)
            raise OperatorError(f"{failure}\n{self._go_back(release, good)}") from None
        self._arrange(service)

    def _go_back(self, failed: Release, good: Release | None) -> str:
        if good is None or good.files == failed.files:
            return "There is no other good configuration to go back to. Mend the cause and run again."
        try:
            _nova_release.install(self.module, good, self.units)
            self._start(good, _nova_unit.Log(self.module, good.unit, good.log_file))
        except OperatorError as error:
            return f"The last good configuration did not come up either: {error}. This host needs attention."
        return "The last good configuration is back, and nova-compute is up with it."

    def _start(self, release: Release, log: _nova_unit.Log) -> Service:
        try:
            status = _nova_unit.observe(self.module, [release.unit])[release.unit]
            if not (status.enabled or status.generated):
                _systemd.systemctl(self.module, "enable", release.unit)
            _systemd.systemctl(self.module, "start", release.unit)
        except OperatorError as error:
            raise NotUpError(str(error).splitlines()[0].rstrip(".")) from None
        service = self._confirm(release, log, fresh=True)
        _state.settle(OWED)
        return service

    def _confirm(self, release: Release, log: _nova_unit.Log, *, fresh: bool) -> Service:
        service, invocation = _nova_watch.await_up(
            self.module, self.cloud, self.identity, release.unit, log, self.request.start_timeout, fresh=fresh
        )
        if not self.module.check_mode:
            self.identity.remember()
            _nova_release.remember(release, invocation)
        return service

    def _arrange(self, service: Service) -> None:
        if ailment := standing.ailment(service):
            raise OperatorError(f"nova-compute runs and reports, but {ailment}.")
        zone, schedulable = self.request.zone, self.request.schedulable
        for change in standing.arrange(self.cloud, service, zone, schedulable, check_mode=self.module.check_mode):
            self._note(change)


def _failure(what: str, cause: NotUpError, log: _nova_unit.Log) -> str:
    lines = log.excerpt()
    return f"{what}: {cause}." + (f" From its log:\n{lines}" if lines else "")
