"""The collection's side of the directory through which it talks to edpm-runner (edpm_runner.execution.exchange).

The directory holds names and keyed digests, and never a value.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._core import OperatorError
from .._inputs.cache import Cache

FORMAT = 1
VARIABLE = "EDPM_RUNNER_EXCHANGE"


def key_from(content: bytes) -> bytes:
    return hashlib.blake2b(content.strip()).digest()


class Exchange:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.request = json.loads((directory / "request.json").read_bytes())
        if self.request["format"] != FORMAT:
            raise OperatorError("edpm-runner and this copy of edpm.compute do not match. See `edpm-runner --version`.")
        self.key = key_from(Path(self.request["key_file"]).read_bytes())

    @classmethod
    def find(cls) -> Exchange | None:
        """None under plain Ansible."""
        directory = os.environ.get(VARIABLE)
        return cls(Path(directory)) if directory else None

    def roles_due(self, host: str) -> list[str]:
        path = self._directory / "hosts" / hashlib.sha256(host.encode()).hexdigest()
        if not path.exists():
            raise OperatorError(
                f"edpm-runner has not locked {host}, since `ansible-playbook --list-hosts` does not show it for this "
                "playbook. Put it in the inventory, and name it or its group in a play."
            )
        return list(json.loads(path.read_bytes()))

    def cache(self) -> Cache:
        path = self._directory / "cache.json"
        return Cache(self.key, json.loads(path.read_bytes()) if path.exists() else {})

    def question(self) -> Any:
        """What edpm-runner wants to know of the inventory. The answer is a note."""
        return json.loads((self._directory / "question.json").read_bytes())

    def note(self, entry: Mapping[str, Any]) -> None:
        """Append to the journal. Many workers do so at once, and one write keeps a line whole."""
        line = json.dumps(entry).encode() + b"\n"
        try:
            with (self._directory / "journal").open("ab", buffering=0) as journal:
                complete = journal.write(line) == len(line)
        except OSError as error:
            raise OperatorError(f"Cannot write to {self._directory}: {error.strerror}.") from None
        if not complete:
            raise OperatorError(f"Cannot write to {self._directory}: the disk is full.")
