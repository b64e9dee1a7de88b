"""How a file on a host differs from the wanted one, in words and as a diff with no secret in it. Does no I/O."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._core.secrecy import holds_secret

_SETTING = re.compile(r"[-+ ][\w\s.-]+=")


@dataclass(frozen=True)
class Entry:
    """A file, or a directory when content is None."""

    content: bytes | None
    mode: int
    uid: int
    gid: int
    secret: bool = field(default=False, compare=False)
    notify: Sequence[str] = field(default=(), compare=False)

    @property
    def access(self) -> str:
        return f"{self.mode:04o} {self.uid}:{self.gid}"

    def noted(self) -> dict[str, object]:
        """What the manifest stores, for the day that the file is no longer wanted."""
        return {"secret": self.secret, "notify": list(self.notify)}


@dataclass(frozen=True)
class Step:
    path: str
    before: Entry | None
    after: Entry | None

    def fault(self) -> str:
        if not (self.before and self.after):
            return f"{self.path} {'should not be there' if self.before else 'is missing'}"
        was, wanted = self.before.access, self.after.access
        return self.path if was == wanted else f"{self.path} ({was}, and should be {wanted})"

    def diff(self, backups: str | None = None) -> str:
        """backups is where the old file is kept, if someone else wrote it."""
        sides = self.before, self.after
        old, new = (entry.content or b"" if entry else b"" for entry in sides)
        headings = (f"{self.path} ({entry.access})" if entry else "(absent)" for entry in sides)
        lines = [f"{mark} {heading}" for mark, heading in zip(("---", "+++"), headings)]
        foreign = bool(backups and self.before and self.before.content is not None)
        lines += [f"(the old file is kept as {backups}{self.path})"] * foreign
        if any(entry and entry.secret for entry in sides):
            lines += ["(the file holds secrets, so its lines are not shown)"] * (old != new)
        else:
            was, now = (content.decode(errors="replace").splitlines() for content in (old, new))
            if foreign:  # A packaged file's thousand lines of comment would bury the few settings that it loses.
                was = [line for line in was if line in now or line.strip()[:1] not in ("", "#", ";")]
            lines += map(_redacted, list(difflib.unified_diff(was, now, lineterm=""))[2:])
        return "\n".join(lines) + "\n"


def _redacted(line: str) -> str:
    """Keep the mark of the diff and a setting's name, and nothing else of a line that may hold a secret."""
    if not holds_secret(line):
        return line
    setting = _SETTING.match(line)
    return f"{setting[0]} (hidden)" if setting and not holds_secret(setting[0]) else f"{line[0]}(hidden)"
