"""The files that count in edpm_nova_config_src."""

from __future__ import annotations

import functools
import re

from ..._inputs.reader import Inputs, SourceFile

_VARIABLE = "edpm_nova_config_src"
_PATTERNS = ("*nova*.conf", "provider*.yaml", "ssh-privatekey")
_QUOTED = re.compile(r"""[^=:]*[=:]\s*(["']).*\1""")


def read(inputs: Inputs) -> dict[str, SourceFile]:
    found = inputs.directory(_VARIABLE, *_PATTERNS) or {}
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
