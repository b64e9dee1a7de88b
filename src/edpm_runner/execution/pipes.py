"""Lets an option name a pipe, such as the shell's <(command). Ansible starts more than once, and inherits no pipe."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import stat
from collections.abc import Iterator

from ..core.errors import RunnerError
from ..core.model import Request
from .configuration import Configuration

_VAULT = r"^(--vault-pass(?:word)?-file=|--vault-id=(?:[^@]*@)?|)(?!-)(.+)"


@contextlib.contextmanager
def buffered(request: Request, configuration: Configuration) -> Iterator[Request]:
    """The request with each pipe replaced by a file in memory, so that no secret reaches a disk."""
    with contextlib.ExitStack() as files:

        def replace(found: re.Match[str]) -> str:
            path = configuration.located(found[2])
            if not hasattr(os, "memfd_create") or not os.path.exists(path):
                return found[0]
            if not (stat.S_ISFIFO(path.stat().st_mode) or path.is_relative_to("/dev/fd")):
                return found[0]
            memory = files.enter_context(open(os.memfd_create("pipe"), "wb", buffering=0))
            # Ansible would run an executable one.
            os.fchmod(memory.fileno(), 0o600)
            try:
                memory.write(path.read_bytes())
            except OSError as error:
                raise RunnerError(f"Cannot read {path}: {error.strerror}.") from None
            return f"{found[1]}/proc/{os.getpid()}/fd/{memory.fileno()}"

        options = dataclasses.replace(
            request.ansible,
            inventory=[re.sub(r"^()(.+)", replace, str(source)) for source in request.ansible.inventory],
            extra_vars=[re.sub(r"^(@)(.+)", replace, text) for text in request.ansible.extra_vars],
            arguments=[re.sub(_VAULT, replace, word) for word in request.ansible.arguments],
        )
        limit = request.limit and re.sub(r"(@)([^,]+)", replace, request.limit)
        yield dataclasses.replace(request, ansible=options, limit=limit)
