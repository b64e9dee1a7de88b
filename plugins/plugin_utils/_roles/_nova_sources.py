"""The files that count in edpm_nova_config_src."""

from __future__ import annotations

import fnmatch
import functools
import re

from .._inputs import Inputs, SourceFile

_VARIABLE = "edpm_nova_config_src"
_PATTERNS = ("*nova*.conf", "provider*.yaml", "ssh-privatekey")
# The same in another letter case, or with the ending that an editor gave them.
_NEAR_MISSES = (
    "*[Nn][Oo][Vv][Aa]*.[Cc][Oo][Nn][Ff]",
    "*nova*.conf.txt",
    "[Pp]rovider*.y*ml",
    "provider*.yaml.txt",
    "ssh-privatekey.txt",
)
_QUOTED = re.compile(r"""[^=:]*[=:]\s*(["']).*\1""")


def read(inputs: Inputs) -> dict[str, SourceFile]:
    files = inputs.folder(_VARIABLE, *_PATTERNS, *_NEAR_MISSES) or {}
    found = {name: file for name, file in files.items() if any(fnmatch.fnmatchcase(name, each) for each in _PATTERNS)}
    for name in sorted(files.keys() - found.keys()):
        inputs.warn(f"{_VARIABLE}: {name} has no effect. Only {', '.join(_PATTERNS)} count, in lower case.")
    for file in (file for name, file in found.items() if name.endswith(".conf")):
        for number in _commented_values(file):
            inputs.warn(
                f"{_VARIABLE}: {file.path}, line {number}: Nova takes a comment after a value for part of it. "
                "Move the comment to a line of its own, or put the whole value in quotes."
            )
    return found


@functools.lru_cache(maxsize=256)
def _commented_values(file: SourceFile) -> list[int]:
    return [
        number
        for number, line in enumerate(map(str.strip, file.text.split("\n")), 1)
        if line[:1] not in "#;" and re.search(r"\s[#;]", line) and not _QUOTED.fullmatch(line)
    ]
