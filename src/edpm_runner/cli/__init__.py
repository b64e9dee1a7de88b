# PYTHON_ARGCOMPLETE_OK
"""The command edpm-runner."""

from collections.abc import Sequence


def main(words: Sequence[str] | None = None) -> int:
    try:
        # Loading the rest takes long enough for Ctrl-C to come first.
        from . import commands

        return commands.main(words)
    except KeyboardInterrupt:
        return 1
