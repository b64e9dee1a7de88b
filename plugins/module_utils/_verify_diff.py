"""Reduces a role's diff to the names of what differs, so that no line of a file reaches a report. Does no I/O."""

from __future__ import annotations

import re

_HEADING = re.compile(r"(?:---|\+\+\+) (?:\(absent\)|(/.*) \((\d+ -?\d+:-?\d+)\))")
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_OPTION = re.compile(r"[-+](\[[\w.-]+\]).*? ([\w.-]+) = ")


def differences(prepared: str) -> list[str]:
    """Files and Nova's options by name, and the role's other steps in its own words."""
    found: list[str] = []
    lines = iter(prepared.split("\n"))
    for line in lines:
        if hunk := _HUNK.fullmatch(line):
            left = int(hunk[1] or 1) + int(hunk[2] or 1)
            while left > 0:
                left -= 2 if next(lines, "").startswith(" ") else 1
        elif before := _HEADING.fullmatch(line):
            found.append(_file(before, _HEADING.fullmatch(next(lines, "")) or before))
        elif line.startswith(("-[", "+[")):
            option = _OPTION.match(line)
            found.append(f"the option {option[1]} {option[2]}" if option else "an option")
        elif line.startswith(("-", "+")):
            found.append(f"{'it has' if line[0] == '-' else 'it should have'} {line[1:]}")
        elif line and not line.startswith("("):
            found.append(line)
    return list(dict.fromkeys(found))


def _file(before: re.Match[str], after: re.Match[str]) -> str:
    if not (before[1] and after[1]):
        return f"{before[1]} should not be there" if before[1] else f"{after[1]} is missing"
    return after[1] if before[2] == after[2] else f"{after[1]} ({before[2]}, and should be {after[2]})"
