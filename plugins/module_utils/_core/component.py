"""What a role does on a host. Deploy, check mode, `verify`, adoption and `scale_in` are each one loop over these."""

from __future__ import annotations

import abc
import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from . import pem
from .change import Change
from .finding import Finding
from .host import Host


@dataclass(frozen=True)
class Wanted:
    """All that a host should have of one role. The role's resolver renders it, and the host gets it as it is."""


@dataclass(frozen=True)
class Certificate:
    """One that a host has installed. The controller reads its dates, since a host's Python may not be able to."""

    path: str
    pem: str
    authorities: tuple[str, ...]

    @classmethod
    def installed(cls, host: Host, path: str, ca_path: str) -> Iterator[Certificate]:
        """Nothing if a file is missing or damaged, which is drift."""
        with contextlib.suppress(ValueError):
            own, authorities = (pem.blocks(host.read(each), "CERTIFICATE") for each in (path, ca_path))
            yield cls(path, own[0], tuple(authorities))


@dataclass(frozen=True)
class Identifier:
    """A value that no two hosts may share. what names it, and the variable sets it."""

    what: str
    value: str
    variable: str


W = TypeVar("W", bound=Wanted)


class Component(abc.ABC, Generic[W]):
    """The role edpm_<name> has its one subclass in _<name>/component.py."""

    # How many seconds longer than edpm_verify_timeout its checks may take.
    extra_seconds = 0

    def __init__(self, host: Host, wanted: W) -> None:
        self.host, self.wanted = host, wanted
        # Joins the result of the task that applies it. Where only the plan runs, it is the fact <role>_result.
        self.result: dict[str, object] = {}

    @staticmethod
    def survey(host: Host) -> object:
        """A dataclass with what the role's resolver must know of the host. It holds no secret."""
        return None

    def obstacles(self) -> Iterable[str]:
        """Why a host that someone else set up cannot be adopted yet. Any other refusal is an OperatorError.

        Every role is asked before any changes anything, so its packages may still be missing.
        """
        return ()

    @abc.abstractmethod
    def plan(self) -> Iterable[Change]:
        """What differs. It only reads: a change acts in its `apply`, before the next one is asked for.

        In check mode none is applied, and the packages and the changes of earlier roles may be missing too.
        """

    def confirm(self) -> None:
        """Raise unless the role's services answer. Every deploy ends with this, so it must be cheap."""

    def before_upgrade(self, versions: Mapping[str, str]) -> Iterable[Change]:
        """For `update`, which will install these versions of packages and then deploy. An OperatorError refuses that.

        In check mode it yields the restarts that the packages would cause, since the plan cannot see them yet.
        """
        return ()

    def drift(self, *, alone: bool) -> Iterable[Change]:
        """The plan, for `verify`. Unless the host is checked alone, the controller asks the control plane for it."""
        return self.plan()

    def health(self, *, alone: bool) -> Iterable[Finding]:
        """For `verify`: whether what is installed works. An UnhealthyError is a finding too."""
        self.confirm()
        return ()

    def libvirt_drivers(self) -> Collection[str]:
        """Which of "qemu" and "secret" the role needs. `verify` then checks that they answer, once for all roles."""
        return ()

    def certificates(self) -> Iterable[Certificate]:
        return ()

    def identifiers(self) -> Iterable[Identifier]:
        return ()

    def traits(self, key: str) -> object:
        """A dataclass with what `verify` compares between hosts. A secret goes in as a digest under the key."""
        return None

    @staticmethod
    def retire(host: Host) -> Iterable[Change]:
        """For `scale_in`: take the role's credentials and identity off the host.

        Files that it installed as secret are removed for it.
        """
        return ()
