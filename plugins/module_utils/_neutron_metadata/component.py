"""edpm_neutron_metadata on a host."""

import contextlib
import hmac
import http.client
import socket
import uuid
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from .._core import UNCHANGED, Change, Component, Finding, Host, OperatorError, UnhealthyError
from .._openstack.client import tls_context
from .._system import daemons, files, processes
from .._system.service import Service, refresh, reload_units
from .._system.systemd import Systemd
from .wanted import AGENT, UNIT, UNITS_REFRESH, AgentWanted, MetadataApi

_BATCH = "neutron_metadata"
_SECONDS = 60
_CRASH = " Unhandled error: "


class Agent(Component[AgentWanted]):
    def __init__(self, host: Host, wanted: AgentWanted) -> None:
        super().__init__(host, wanted)
        host.secrets.add(wanted.api.secret)
        self.extra_seconds = wanted.timeout

    def obstacles(self) -> Iterator[str]:
        for process in processes.named(self.host, "neutron-ovn-"):
            if process.contained or not any("metadata" in word for word in process.arguments):
                yield f"Another agent serves metadata here ({' '.join(process.units)}). Stop it, and disable its unit."
                return

    def plan(self) -> Iterator[Change]:
        for change in files.plan(self.host, _BATCH, self.wanted.files):
            if change.paths and (fault := _refusal(self.wanted.api)):
                raise OperatorError(f"{fault}{UNCHANGED}")
            yield change
        yield from reload_units(self.host, UNITS_REFRESH)
        unit = Systemd(self.host).show([UNIT])[UNIT]
        yield from daemons.at_boot(self.host, [unit])
        if unit.running and AGENT not in self.host.records.pending() and self._silence() and self._crash():
            change = refresh(self.host, [Service(AGENT, UNIT)], wait_until_ready=self.confirm)
            yield change.replace(details=(f"{UNIT} has crashed",), finding="daemon")
        yield from daemons.keep_current(self.host, AGENT, unit, self.wanted.version, self.confirm)

    def confirm(self) -> None:
        def failure(cause: str) -> UnhealthyError:
            advice = f"Read `journalctl -u {AGENT}` on the host."
            return UnhealthyError(f"The metadata agent does not work: {cause}.", "daemon", advice)

        def fault() -> str:
            if (silence := self._silence()) and (crash := self._crash()):
                raise failure(crash)
            return silence

        if found := daemons.await_answer(self.host, UNIT, fault, self.wanted.timeout):
            raise failure(found)

    def health(self, *, alone: bool) -> Iterator[Finding]:
        self.confirm()
        if fault := _refusal(self.wanted.api):
            yield Finding("cloud", "", fault, "Until then, instances get no metadata.")

    def before_upgrade(self, versions: Mapping[str, str]) -> Iterator[Change]:
        return daemons.before_upgrade(self.host, AGENT, UNIT, self.wanted.version)

    @staticmethod
    def retire(host: Host) -> Iterator[Change]:
        if files.manifest(host, _BATCH):
            yield from daemons.retire(host, UNIT, UNIT)

    def _crash(self) -> str:
        """The error that ended the agent's main thread. Its other threads keep the process alive."""
        start = f"_SYSTEMD_INVOCATION_ID={Systemd(self.host).show([UNIT])[UNIT].invocation}"
        return (
            self.host.run("journalctl", "--quiet", "--output=cat", start).stdout.partition(_CRASH)[2].partition("\n")[0]
        )

    def _silence(self) -> str:
        """The agent answers only once it has registered with its chassis."""
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_SECONDS)
                connection.connect(str(self.host.path(self.wanted.socket)))
                connection.sendall(b"GET / HTTP/1.0\r\nX-Forwarded-For: 192.0.2.1\r\n\r\n")
                connection.recv(1)
        except OSError as error:
            return f"it does not answer at {self.wanted.socket} ({error})"
        return ""


def _refusal(api: MetadataApi) -> str:
    """Asks about an instance that does not exist. Nova checks the signature before it looks."""
    nobody, url = str(uuid.UUID(int=0)), urlsplit(api.url)
    signature = hmac.new(api.secret.encode(), nobody.encode(), "sha256").hexdigest()
    headers = {"X-Instance-ID": nobody, "X-Tenant-ID": nobody, "X-Instance-ID-Signature": signature}
    try:
        if url.scheme == "https":
            context = tls_context(api.ca_file, api.ca_bundle, api.client_files, insecure=api.insecure)
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                url.netloc, timeout=_SECONDS, context=context
            )
        else:
            connection = http.client.HTTPConnection(url.netloc, timeout=_SECONDS)
        with contextlib.closing(connection):
            connection.request("GET", "/openstack", headers={**headers, "X-Forwarded-For": "192.0.2.1"})
            status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        variables = "edpm_neutron_metadata_nova_url" + " or edpm_neutron_metadata_ca_bundle" * (url.scheme == "https")
        return f"Nova's metadata API does not answer at {api.url}: {error}. Correct {variables}."
    if status == http.client.FORBIDDEN:
        return f"Nova's metadata API at {api.url} refuses the secret. Correct edpm_neutron_metadata_shared_secret."
    if status != http.client.NOT_FOUND:
        return f"{api.url} answers {status}, unlike Nova's metadata API. Correct edpm_neutron_metadata_nova_url."
    return ""
