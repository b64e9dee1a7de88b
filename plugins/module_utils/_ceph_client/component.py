"""edpm_ceph_client on a host: Ceph's client files, and one libvirt secret for each cluster and user."""

from __future__ import annotations

import base64
import dataclasses
import hmac
from collections.abc import Iterable, Iterator

from .._core import Change, Component, Finding, Host, OperatorError, bookkeeping
from .._libvirt.interface import refuse_contained_libvirt
from .._nova import interface as nova
from .._system import accounts, files
from .._virt import secret_files, secrets
from .._virt.connection import DEFAULT_URI
from .._virt.secret_model import parse_requests
from .._virt.secret_records import SecretRecords
from . import holders, probe
from .interface import ROLE, Traits
from .wanted import BATCH, SOURCE, CephClientWanted, Facts


class CephClient(Component[CephClientWanted]):
    def __init__(self, host: Host, wanted: CephClientWanted) -> None:
        super().__init__(host, wanted)
        self.extra_seconds = wanted.probe_timeout
        host.secrets.update(user.key for user in wanted.users)

    @staticmethod
    def survey(host: Host) -> Facts:
        stored = secret_files.definitions(host)
        made = tuple(SecretRecords(host, DEFAULT_URI, stored).owned_by(ROLE))
        return Facts(
            secrets={uuid: secret.usage.name for uuid, secret in stored.items() if secret.usage.type == "ceph"},
            made=made,
            deployed=bool(made or files.manifest(host, BATCH)),
            libvirt_listens=secret_files.libvirt_listens(host),
            keyring_owner=_keyring_owner(host),
        )

    def obstacles(self) -> Iterable[str]:
        refuse_contained_libvirt(self.host)
        return ()

    def plan(self) -> Iterator[Change]:
        """The secrets go first: a conflict, or a removal that guests forbid, then comes before any file changes."""
        if self.wanted.needed:
            yield from self._secrets(force=self.wanted.force)
            yield from files.plan(self.host, BATCH, self.wanted.files)

    def _secrets(self, *, force: bool) -> Iterator[Change]:
        if self.host.check_mode and not (self.wanted.libvirt_ready or secret_files.usable(self.host)):
            yield Change("define the libvirt secrets, once libvirt is set up on this host")
            return
        with secrets.open_system_store(self.host) as store:
            yield from store.plan(store.steps(parse_requests(self.wanted.secrets), ROLE, purge=True, force=force), ROLE)

    # A login with a pending key makes Ceph drop the user's old key. As a change, it is left out in check mode.

    def try_new_keys(self) -> Iterator[Change]:
        """A step of a deploy, for a new cluster and for what would replace something that may work."""
        host, clusters, timeout = self.host, self.wanted.clusters, self.wanted.probe_timeout
        if self.wanted.require_monitors:
            yield bookkeeping("try the new clusters", lambda: probe.require_monitors(host, clusters, timeout))
        replacing = [probe.with_replacing_keys(host, cluster) for cluster in clusters]
        yield bookkeeping("try the new keys", lambda: probe.prove(host, replacing, timeout))

    def prove_all_keys(self) -> Iterator[Change]:
        """The first step of rotate_ceph_key."""
        if not self.wanted.users:
            raise OperatorError(f"There is no Ceph key to rotate. Set {SOURCE} to the directory with the new keyrings.")
        clusters, timeout = self.wanted.clusters, self.wanted.probe_timeout
        yield bookkeeping("prove the keys", lambda: probe.prove(self.host, clusters, timeout, need_answer=True))

    def find_holders(self) -> Iterable[Change]:
        """The last step of rotate_ceph_key."""
        if self.wanted.libvirt_ready or not self.host.check_mode:
            self.result["holders"] = list(map(dataclasses.asdict, holders.find(self.host, self.wanted.users)))
        return ()

    def libvirt_drivers(self) -> tuple[str, ...]:
        return ("qemu", "secret") if self.wanted.needed else ()

    def drift(self, *, alone: bool) -> Iterator[Change]:
        """The files go first, since libvirt may not answer."""
        if self.wanted.needed:
            yield from files.plan(self.host, BATCH, self.wanted.files)
            yield from self._secrets(force=True) if self.wanted.libvirt_ready else ()

    def health(self, *, alone: bool) -> Iterator[Finding]:
        """Only installed keys are tried, since one from the inputs may be pending."""
        clusters = [
            probe.installed(self.host, cluster, (user.name for user in cluster.users))
            for cluster in self.wanted.clusters
        ]
        for name, failure in probe.failures(clusters, self.wanted.probe_timeout).items():
            problem = f"The installed key of {name} does not open its cluster: {failure.cause}."
            advice = f"{failure.advice} If the files in {SOURCE} are wrong, correct them and run deploy."
            yield Finding("ceph_key", "", problem, advice.strip(), tolerated=not failure.answered)

    def traits(self, key: str) -> Traits | None:
        if not self.wanted.libvirt_ready:
            return None
        expected = {user.uuid: base64.b64decode(user.key) for user in self.wanted.users}
        digests: dict[str, str | None] = {}
        with secrets.open_store(self.host) as store:
            for uuid, secret in store.found.items():
                if secret.usage.type == "ceph":
                    value = expected.get(uuid, b"") if secret.private else store.value(secret) or b""
                    known = not secret.private or store.holds(secret, value)
                    digests[uuid] = hmac.new(key.encode(), value, "sha256").hexdigest()[:32] if known else None
        return Traits(digests, tuple(sorted(expected)))

    @staticmethod
    def retire(host: Host) -> Iterator[Change]:
        """All of Ceph's secrets, since one that was adopted holds a key too. No guest is left that could need one."""
        if secret_files.definitions(host):
            with secrets.open_system_store(host) as store:
                for secret in store.found.values():
                    if secret.usage.type == "ceph":
                        yield store.removal(secret)


def _keyring_owner(host: Host) -> str:
    """An adopted nova-compute is not in the group ceph. It runs on until its own role, and again after a rollback."""
    if not (account := accounts.user(nova.USER)):
        return "root"
    ours = (host.path(name) for name in files.manifest(host, BATCH) if name.endswith(".keyring"))
    owns_them = any(path.exists() and path.stat().st_uid == account.pw_uid for path in ours)
    return nova.USER if owns_them or nova.runs_from_package(host) else "root"
