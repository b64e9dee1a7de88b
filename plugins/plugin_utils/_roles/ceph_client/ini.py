"""The syntax that Ceph's configuration files and keyrings share.

What Ceph accepts is read as Ceph reads it. Some forms that Ceph refuses, such as an indented header, are
accepted too, because hosts get the files written anew. No message quotes a line: any line may hold a key.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ....module_utils._core import OperatorError
from ..._inputs.reader import SourceFile

_BLANKS = " \t\v\f\xa0"
_END = r"[ \t]*(?:[#;][^\n]*)?\n"
_EMPTY = re.compile(_END)
_HEADER = re.compile(r"[ \t]*\[((?:\\.|[^\\\]#;\n])+)\]" + _END)
_OPTION = re.compile(
    r"""(?P<name> [^=\[\#;\\\n]+ ) = [ \t]*+ (?:\\\n)*+
        (?: "(?P<double> (?:\\.|[^\\"\n])*+ )"
          | '(?P<single> (?:\\.|[^\\'\n])*+ )'
          | (?!["']) (?P<bare> (?:\\[\s\S]|[^\\\#;\n])*+ ) )
    """
    + _END.replace("#", r"\#"),
    re.VERBOSE,
)


@dataclass(frozen=True)
class Option:
    name: str
    value: str = field(repr=False)
    line: int


@dataclass(frozen=True)
class Section:
    """One header and what follows it. A name may recur in a file, and then the last value of an option wins."""

    name: str
    line: int
    options: tuple[Option, ...]


def parse(file: SourceFile) -> list[Section]:
    sections: list[tuple[str, int, list[Option]]] = []
    for line, match in _statements(file):
        if match.re is _HEADER:
            sections.append((_unescape(match[1]), line, []))
        elif not sections:
            raise OperatorError(
                f"{file.path}, line {line}: an option comes before the first [section]. Add the header."
            )
        else:
            value = match["double"] or match["single"] or match["bare"] or ""
            sections[-1][2].append(Option("_".join(match["name"].split()), _unescape(value), line))
    return [Section(name, line, tuple(options)) for name, line, options in sections]


def _statements(file: SourceFile) -> Iterator[tuple[int, re.Match[str]]]:
    text, position, line = file.text + "\n\n", 0, 1
    while position < len(text):
        match = _EMPTY.match(text, position) or _HEADER.match(text, position) or _OPTION.match(text, position)
        if match is None or (match.re is _OPTION and not match["name"].strip()):
            raise OperatorError(
                f"{file.path}, line {line}: expected [section] or name = value. "
                "Look for a missing bracket, quote or equals sign."
            )
        if match.re is not _EMPTY:
            yield line, match
        position, line = match.end(), line + match[0].count("\n")


def _unescape(text: str) -> str:
    """A backslash joins two lines, or else stands for the character after it."""
    return re.sub(r"\\(?:\n|(.))", r"\1", text).strip(_BLANKS)


def write(sections: Iterable[Section]) -> str:
    """Text that Ceph reads as these sections."""
    lines = []
    for section in sections:
        lines.append(f"[{_escape(section.name, ']')}]")
        lines += [f"\t{option.name} = {_escape(option.value)}".rstrip(" ") for option in section.options]
    return "".join(f"{line}\n" for line in lines)


def _escape(text: str, also: str = "") -> str:
    return re.sub(rf"""^["']|[\\#;{re.escape(also)}]""", r"\\\g<0>", text)
