"""The one reader of PEM files."""

import re

_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----([^-]*(?:-(?!----)[^-]*)*)-----END \1-----")


def blocks(text: str, kind: str) -> list[str]:
    """The blocks whose label ends in kind, free of whatever an editor or an export put around their lines.

    A ValueError's message completes "<the file> ...".
    """
    found = [block[0] for block in _BLOCK.finditer(text) if block[1].endswith(kind)]
    if not found:
        raise ValueError(f"holds no {kind.lower()} in PEM form")
    if len(found) < len(re.findall(rf"BEGIN [A-Z0-9 ]*{kind}-", text)):
        raise ValueError(f"holds a {kind.lower()} that is cut off. Copy it again")
    return ["".join(f"{line.strip()}\n" for line in block.splitlines() if line.strip()) for block in found]


def rewrapped(block: str) -> str:
    """With lines of 64 characters, even if its own line breaks were lost."""
    ((label, body),) = _BLOCK.findall(block)
    lines = re.findall(".{1,64}", "".join(body.split()))
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""])
