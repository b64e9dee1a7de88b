"""A batch of files: what differs between a host and what it should have. Does no I/O."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass

# A file that we replace may hold a credential that we know nothing of.
_CREDENTIAL = re.compile(r"passw|secret(?!_uuid)|token|key\s*=|://[^/\s]*@", re.IGNORECASE)
# Long base64, as in Ceph's keys and in PEM, which a comment may hold with no name before it.
_ENCODED = re.compile(r"(?=[\w+/]*[A-Z])[A-Za-z0-9+/]{32,}")
_SETTING = re.compile(r"[-+ ][\w\s.-]+=")


@dataclass(frozen=True)
class Entry:
    """A file, or a folder when content is None."""

    path: str
    content: bytes | None
    mode: int
    uid: int
    gid: int
    secret: bool = False
    notify: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    before: Entry | None
    after: Entry | None

    @property
    def entry(self) -> Entry:
        entry = self.after or self.before
        if entry is None:
            raise AssertionError("A step has neither side.")
        return entry


def plan(found: Mapping[str, Entry], wanted: Mapping[str, Entry], ours: set[str]) -> list[Step]:
    """Steps in order of path, so that a folder comes before what it holds."""
    steps = []
    for path in sorted({*wanted, *ours}):
        before, after = found.get(path), wanted.get(path)
        if _facets(before) != _facets(after):
            steps.append(Step(before, after))
    return steps


def _facets(entry: Entry | None) -> tuple[bytes | None, int, int, int] | None:
    return (entry.content, entry.mode, entry.uid, entry.gid) if entry else None


def notified(steps: list[Step]) -> list[str]:
    return sorted({service for step in steps for service in step.entry.notify})


def describe(step: Step, backup: str | None = None) -> str:
    """A unified diff with no credential in it. backup is given for a file that someone else wrote."""
    old, new = (entry.content or b"" if entry else b"" for entry in (step.before, step.after))
    lines = [f"--- {_heading(step.before)}", f"+++ {_heading(step.after)}"]
    lines += [f"(the old file is kept as {backup})"] * bool(backup)
    if any(entry and entry.secret for entry in (step.before, step.after)):
        lines += ["(the content differs, and is secret)"] * (old != new)
    else:
        was, now = (content.decode(errors="replace").splitlines() for content in (old, new))
        if backup:  # A packaged file's thousand lines of comment would bury the few settings that it loses.
            was = [line for line in was if line in now or line.strip()[:1] not in ("", "#", ";")]
        lines += map(_redact, list(difflib.unified_diff(was, now, lineterm=""))[2:])
    return "\n".join(lines) + "\n"


def _heading(entry: Entry | None) -> str:
    return f"{entry.path} ({entry.mode:04o} {entry.uid}:{entry.gid})" if entry else "(absent)"


def _redact(line: str) -> str:
    """Keep the mark of the diff and a setting's name, and nothing else of a line that may hold a credential."""
    if not (_CREDENTIAL.search(line) or _ENCODED.search(line)):
        return line
    setting = _SETTING.match(line)
    return f"{setting[0]} (hidden)" if setting and not _ENCODED.search(setting[0]) else f"{line[0]}(hidden)"
