"""The text of an oslo.config file. A "written" value is as the file holds it, with $ still a reference."""

import difflib
import re
from collections.abc import Iterable
from typing import NamedTuple

from .._core import OperatorError
from .._core.secrecy import holds_secret, is_secret

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*")
MAX_VALUE = 65536
_HEADING = re.compile(rf"\[\s*({NAME.pattern})\s*\]")
_PAIR = re.compile(rf"({NAME.pattern})\s*[=:]\s*(.*)")
_DOLLAR = re.compile(r"\$(?:\$|([_a-z][._a-z0-9]*)|\{([_a-z][._a-z0-9]*)\})", re.IGNORECASE | re.ASCII)


class Assignment(NamedTuple):
    section: str
    option: str
    written: str
    line: int


def label(section: str, option: str) -> str:
    return f"[{section}] {option}"


def section_name(text: str) -> str:
    return "DEFAULT" if text.upper() == "DEFAULT" else text.lower()


def is_true(text: str) -> bool:
    return text.lower() in ("true", "1", "yes", "on")


def escape(literal: str) -> str:
    """oslo.config also takes $$, but misreads that after a backslash."""
    return literal.replace("$", "\\$")


def unescape(written: str) -> str:
    """References stay as they are."""
    return _DOLLAR.sub(lambda match: "$" if match[0] == "$$" else match[0], written.replace("\\$", "$$"))


def references(written: str) -> list[str]:
    return [bare or braced for bare, braced in _DOLLAR.findall(written.replace("\\$", "$$")) if bare or braced]


def parse(text: str, source: str) -> list[Assignment]:
    """A value that goes on over indented lines becomes one line. Errors quote no line, since it may be a secret."""
    found: list[Assignment] = []
    section, may_continue = None, False
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if not line or line[0] in "#;":
            may_continue = False
        elif may_continue and raw[0].isspace():
            if _is_statement(line, found[-1].written):
                raise OperatorError(
                    f"{source}, line {number}: an indented line goes on with the value above it. Remove the indent."
                )
            found[-1] = found[-1]._replace(written=f"{found[-1].written} {line}".strip())
        elif heading := _HEADING.fullmatch(line):
            section, may_continue = section_name(heading[1]), False
        elif (pair := _PAIR.fullmatch(line)) and section:
            found.append(Assignment(section, pair[1], pair[2][1:-1] if _is_quoted(pair[2]) else pair[2], number))
            may_continue = True
        else:
            expected = "[section] or option = value" if section else "a [section] first"
            raise OperatorError(f"{source}, line {number}: expected {expected}.")
        if may_continue and len(found[-1].written) > MAX_VALUE:
            raise OperatorError(
                f"{source}, line {number}: the value is longer than the limit of {MAX_VALUE} characters."
            )
    return found


def _is_statement(line: str, value_above: str) -> bool:
    """Whether an indented line was meant as a section or an option. After a comma, `name: x` is a map's next item."""
    if re.match(r"\w+\s*=", line) or _HEADING.fullmatch(line):
        return True
    return bool(re.match(r"\w+\s*:\s", line)) and value_above[-1:] not in ("", ",")


def render(assignments: Iterable[tuple[str, str, str]]) -> str:
    """Sorted by name, so that the order of the input restarts nothing. A repeated option keeps its order."""
    lines, current = ["# Written by edpm.compute. The next run undoes any edit."], None
    for section, option, written in sorted(assignments, key=lambda item: item[:2]):
        if section != current:
            lines += ["", f"[{section}]"]
            current = section
        needs_quotes = written != written.strip() or _is_quoted(written)
        lines.append(f'{option} = "{written}"' if needs_quotes else f"{option} = {written}".rstrip())
    return "\n".join(lines) + "\n"


def describe(old: str, new: str) -> str:
    """The lines that differ, each with its section, and with no secret."""
    return "".join(
        f"{name} = {'(hidden)' if is_secret(name.split()[-1]) or holds_secret(value) else value}\n"
        for name, value in _differences(old, new)
    )


def differing(old: str, new: str) -> list[str]:
    """The names alone, as in `[libvirt] cpu_mode`."""
    return list(_signs(old, new))


def named_changes(old: str, new: str) -> list[str]:
    """As in `remove the option [libvirt] cpu_mode`."""
    verbs = {"+": "add", "-": "remove", "+-": "change"}
    return [f"{verbs[''.join(sorted(found))]} the option {name}" for name, found in _signs(old, new).items()]


def _signs(old: str, new: str) -> dict[str, set[str]]:
    """Each option that differs, with a - if it loses a line and a + if it gains one."""
    signs: dict[str, set[str]] = {}
    for name, _value in _differences(old, new):
        signs.setdefault(name[1:], set()).add(name[0])
    return signs


def _differences(old: str, new: str) -> list[list[str]]:
    """Each option's name, after a - or a +, with its value."""

    def lines(text: str) -> list[str]:
        found, section = [], ""
        for line in text.split("\n"):
            if line.startswith("["):
                section = "".join(line.partition("]")[:2])
            elif pair := re.match(rf"({NAME.pattern}) *= *(.*)", line):
                found.append(f"{section} {pair[1]} = {pair[2]}")
        return found

    changes = list(difflib.unified_diff(lines(old), lines(new), n=0, lineterm=""))[2:]
    return [line.split(" = ", 1) for line in changes if not line.startswith("@@")]


def _is_quoted(text: str) -> bool:
    return text.startswith(("'", '"')) and text[0] == text[-1]
