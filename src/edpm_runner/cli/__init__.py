# PYTHON_ARGCOMPLETE_OK
"""The command edpm-runner."""

from .commands import main

__all__ = ["main"]
