"""edpm_libvirt on a host: its files, then its sockets, then its daemons."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from .._core import Certificate, Change, Component, Finding, Host, carry_out
from .._sockets.apply import Sockets
from .._system import files, service
from .._system.files import File
from .._system.systemd import UNIT_DIR
from .._virt.connection import connect, failure
from . import access, adoption, certificates, facts, login, validation
from .interface import Traits, refuse_contained_libvirt
from .services import Daemons, close_listeners
from .wanted import UNITS_REFRESH, Libvirt


class Hypervisor(Component[Libvirt]):
    survey = staticmethod(facts.gather)

    def obstacles(self) -> Iterable[str]:
        refuse_contained_libvirt(self.host)
        self._files_from_host()
        if self.wanted.installed:  # A package may bring the group.
            access.check_groups(self.wanted.access)
        return adoption.obstacles(self.host, self.wanted)

    def files(self) -> Iterator[Change]:
        """All that must be in place before a socket moves. It starts and stops nothing."""
        host, wanted = self.host, self.wanted
        yield from files.plan(host, "libvirt", [*wanted.files, *self._files_from_host()], validate=self._validate)
        if wanted.password:
            yield from login.plan(host, wanted.password)
        if wanted.manage_services:
            yield from Daemons(host, wanted).before_sockets()
            yield from service.reload_units(host, UNITS_REFRESH)
            yield from access.plan(host, wanted.access, widen=False)

    def plan(self) -> Iterator[Change]:
        yield from self.files()
        if self.wanted.manage_services:
            yield from Sockets(self.host, self.wanted.sockets, self.wanted.job_timeout).plan()
            yield from Daemons(self.host, self.wanted).plan()
            yield from access.plan(self.host, self.wanted.access, widen=True)

    def confirm(self) -> None:
        if self.wanted.manage_services:
            Daemons(self.host, self.wanted).confirm()

    def before_upgrade(self, versions: Mapping[str, str]) -> Iterator[Change]:
        if self.host.check_mode and self.wanted.manage_services and versions.keys() & {"libvirt0", "libvirt-libs"}:
            yield Daemons(self.host, self.wanted).refresh_of_all()

    def libvirt_drivers(self) -> tuple[str]:
        return ("qemu",)

    def health(self, *, alone: bool) -> Iterator[Finding]:
        if self.wanted.manage_services and self.wanted.tls_uri:
            with connect():  # If this fails too, it is no fault of the TLS socket's.
                if cause := failure(self.wanted.tls_uri):
                    advice = "Read `journalctl -u 'virt*' -u libvirtd` for the cause, and run deploy."
                    yield Finding("daemon", "edpm_libvirt", f"libvirt's TLS socket does not answer: {cause}.", advice)

    def certificates(self) -> Iterable[Certificate]:
        return certificates.installed(self.host) if "tls" in self.wanted.ports else ()

    def traits(self, key: str) -> Traits:
        return Traits(self.wanted.ports, self.wanted.last_migration_port)

    @staticmethod
    def retire(host: Host) -> Iterator[Change]:
        yield from close_listeners(host)
        yield from login.retire(host)

    def _files_from_host(self) -> list[File]:
        """Its own certificates and revocation list. If services are not managed, earlier runs' unit files stay too."""
        host, source = self.host, self.wanted.host_certificates
        found = certificates.from_host(host, source) if source else []
        if self.wanted.crl_file:
            found.append(certificates.revocation_list(host, self.wanted.crl_file))
        for path in () if self.wanted.manage_services else files.manifest(host, "libvirt"):
            if path.startswith(UNIT_DIR) and host.path(path).exists():
                found.append(replace(files.as_it_is(host, path), notify=(UNITS_REFRESH,)))
        return found

    def _validate(self, staged: Mapping[str, Path]) -> None:
        validation.validate(self.host, staged)
        # The new files leave access control to the sockets' permissions, so those must be in force first.
        access.check_groups(self.wanted.access)
        carry_out(self.host, access.plan(self.host, self.wanted.access, widen=False))
