"""Talks to a node's control service, through the controller's Receptor and with TLS from end to end.

Handing work to the controller's Receptor would leave a copy of it there, to be started whenever a lost node returns.
"""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from receptorctl.socket_interface import ReceptorControl

from ..core.errors import RunnerError
from ..execution.configuration import Configuration

WORK_TYPE = "edpm-runner"
# Receptor gives a cancelled job ten seconds before it answers.
_MIN_TIMEOUT = 15


class NodeError(Exception):
    """The node did not do what it was asked."""


class _Control(ReceptorControl):
    on_unit: Callable[[str], None]

    def __init__(self, socket: str, timeout: int) -> None:
        super().__init__(socket)
        self._timeout = timeout

    def handshake(self) -> None:
        """The first read of a connection."""
        self._socket.settimeout(self._timeout)
        super().handshake()

    def readstr(self) -> str:
        """A unit's id comes before its input goes, so it can be put on record before it can start."""
        line: str = super().readstr()
        if created := re.match(r"Work unit created with ID (\w+)\.", line):
            self.on_unit(created[1])
        return line


@dataclass(frozen=True)
class Mesh:
    socket: str
    tls: str
    # After so many seconds of silence a node is lost.
    timeout: int

    @classmethod
    def of(cls, configuration: Configuration) -> Mesh:
        environment = configuration.environment
        socket = environment.get("EDPM_RUNNER_MESH_SOCKET", "").strip() or "/run/receptor/receptor.sock"
        tls = environment.get("EDPM_RUNNER_MESH_TLS", "edpm").strip()
        timeout = environment.get("EDPM_RUNNER_MESH_TIMEOUT", "").strip() or "60"
        if ":" in socket:
            raise RunnerError(f"EDPM_RUNNER_MESH_SOCKET is {socket!r}, and must be the path of a Unix socket.")
        if not re.fullmatch(r"\S+", tls):
            raise RunnerError(
                "Work carries secrets, so the mesh must use TLS. "
                "Set EDPM_RUNNER_MESH_TLS to the name of a tls-client in the controller's receptor.conf."
            )
        if not timeout.isdecimal() or int(timeout) < _MIN_TIMEOUT:
            raise RunnerError(f"EDPM_RUNNER_MESH_TIMEOUT is {timeout!r}, and must be {_MIN_TIMEOUT} or more seconds.")
        return cls(str(configuration.located(socket)), tls, int(timeout))

    def check(self) -> None:
        with contextlib.closing(_Control(self.socket, self.timeout)) as control:
            try:
                control.connect()
            except (OSError, RuntimeError, ValueError) as error:
                raise RunnerError(
                    f"Cannot reach the controller's Receptor at {self.socket}: {error}. "
                    "Start it, or set EDPM_RUNNER_MESH_SOCKET."
                ) from None

    def probe(self, node: str) -> str:
        """Why the node cannot be used now, if that is so. Raises RunnerError if it must never be."""
        with contextlib.suppress(NodeError), self._control(node, tls=""):
            raise RunnerError(
                f"The execution node {node} takes work without TLS, and work carries secrets. "
                "Give its control-service a tls-server that requires the controller's certificate."
            )
        try:
            with self._control(node, self.tls):
                return ""
        except NodeError as error:
            if "unknown TLS config" in str(error):
                raise RunnerError(
                    f"The controller's Receptor has no tls-client named {self.tls}, and the mesh must use TLS. "
                    "Add one, or set EDPM_RUNNER_MESH_TLS."
                ) from None
            return str(error)

    def submit(self, node: str, job: bytes, on_unit: Callable[[str], None]) -> None:
        with self._control(node, self.tls) as control:
            control.on_unit = on_unit
            control.submit_work(WORK_TYPE, io.BytesIO(job))

    @contextlib.contextmanager
    def results(self, node: str, unit: str) -> Iterator[IO[bytes]]:
        with self._control(node, self.tls) as control, control.get_work_results(unit) as stream:
            yield stream

    def cancel(self, node: str, unit: str) -> None:
        with self._control(node, self.tls) as control:
            control.simple_command(f"work cancel {unit}")

    def release(self, node: str, unit: str) -> None:
        """Returns when the unit has ended, and its directory is gone."""
        with self._control(node, self.tls) as control:
            try:
                control.simple_command(f"work release {unit}")
            except RuntimeError as error:
                if "unknown work unit" not in str(error):
                    raise

    @contextlib.contextmanager
    def _control(self, node: str, tls: str) -> Iterator[_Control]:
        control = _Control(self.socket, self.timeout)
        try:
            control.connect()
            control.connect_to_service(node, "control", tls)
            try:
                control.handshake()
            except RuntimeError:
                raise NodeError("it closed the connection; see that it trusts the controller's certificate") from None
            yield control
        except (OSError, RuntimeError, ValueError) as error:
            raise NodeError(str(error).removeprefix("ERROR: ") or "the connection closed") from None
        finally:
            with contextlib.suppress(OSError):
                control.close()
