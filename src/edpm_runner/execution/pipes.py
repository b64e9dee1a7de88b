"""Lets a vault password come from a pipe, such as <(command), though Ansible starts more than once."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Iterator

from ..core.errors import RunnerError
from ..core.model import Request
from .configuration import Configuration

# A word that is no option is the value of the one before it.
_FILE = re.compile(r"^(--vault-pass(?:word)?-file=|--vault-id=(?:[^@]*@)?|)(?!-)(.+)")


@contextlib.contextmanager
def buffered(request: Request, configuration: Configuration) -> Iterator[Request]:
    """The request with each pipe replaced by a file in memory, so that no password reaches a disk."""
    with contextlib.ExitStack() as files:

        def replace(found: re.Match[str]) -> str:
            path = configuration.located(found[2])
            if not (hasattr(os, "memfd_create") and (path.is_relative_to("/dev/fd") or path.is_fifo())):
                return found[0]
            memory = files.enter_context(open(os.memfd_create("pipe"), "wb", buffering=0))
            # Ansible would run an executable one.
            os.fchmod(memory.fileno(), 0o600)
            memory.write(path.read_bytes())
            return f"{found[1]}/proc/{os.getpid()}/fd/{memory.fileno()}"

        try:
            arguments = [_FILE.sub(replace, word) for word in request.ansible.arguments]
        except OSError as error:
            raise RunnerError(f"Cannot read {error.filename}: {error.strerror}.") from None
        yield dataclasses.replace(request, ansible=dataclasses.replace(request.ansible, arguments=arguments))
