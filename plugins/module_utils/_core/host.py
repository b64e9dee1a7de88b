"""The seam between the logic and the machine: its commands, its files, and what we remember on it."""

from __future__ import annotations

import copy
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from .errors import OperatorError
from .records import STATE_DIR, Records

_ADMIN_PATH = "/usr/local/sbin:/usr/sbin:/sbin"


class Host:
    """A test gives it a directory for a root, and overrides `run` and `which`."""

    def __init__(
        self, root: Path = Path("/"), *, check_mode: bool = False, warn: Callable[[str], None] | None = None
    ) -> None:
        self.root, self.check_mode = root, check_mode
        self.records = Records(self.path(STATE_DIR), check_mode=check_mode)
        self.warnings: list[str] = []
        self.warn = warn or self.warnings.append
        # Masked in every message that leaves the host, should a log or a program quote one.
        self.secrets: set[str] = set()

    def read_only(self) -> Host:
        """The same host in check mode, and without the warnings that a deploy gives."""
        view = copy.copy(self)
        view.check_mode, view.records = True, Records(self.records.directory, check_mode=True)
        view.warn = lambda _warning: None
        return view

    def path(self, name: str) -> Path:
        return self.root / name.lstrip("/")

    def name_of(self, path: Path) -> str:
        return f"/{path.relative_to(self.root)}"

    def glob(self, pattern: str) -> list[Path]:
        return sorted(self.root.glob(pattern.lstrip("/")))

    def read(self, path: str | Path) -> str:
        """A text file, however someone saved it. Empty if there is none."""
        try:
            return (self.path(path) if isinstance(path, str) else path).read_text("utf-8-sig", "replace")
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return ""

    def boot_id(self) -> str:
        return self.read("/proc/sys/kernel/random/boot_id").strip()

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=f"{os.environ.get('PATH', os.defpath)}:{_ADMIN_PATH}")

    def run(
        self, *command: str, stdin: str = "", env: Mapping[str, str] | None = None, timeout: int = 600, umask: int = -1
    ) -> subprocess.CompletedProcess[str]:
        if not (program := self.which(command[0])):
            raise OperatorError(f"This host has no {command[0]}. Install the package that brings it.")
        try:
            return subprocess.run(
                [program, *command[1:]],
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env={**os.environ, **(env or {})},
                cwd="/",
                umask=umask,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise OperatorError(
                f"`{' '.join(command)[:200]}` did not finish in {timeout} seconds. See what it waits for."
            ) from None

    def output(self, *command: str, timeout: int = 600) -> str:
        """What a command prints, which must succeed."""
        done = self.run(*command, timeout=timeout)
        if done.returncode:
            raise OperatorError(f"`{' '.join(command)[:200]}` failed: {done.stderr.strip()}")
        return done.stdout
