"""The files that count in edpm_nova_config_src."""

from __future__ import annotations

import fnmatch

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


def read(inputs: Inputs) -> dict[str, SourceFile]:
    files = inputs.folder(_VARIABLE, *_PATTERNS, *_NEAR_MISSES) or {}
    found = {name: file for name, file in files.items() if any(fnmatch.fnmatchcase(name, each) for each in _PATTERNS)}
    for name in sorted(files.keys() - found.keys()):
        inputs.warn(f"{_VARIABLE}: {name} has no effect. Only {', '.join(_PATTERNS)} count, in lower case.")
    return found
