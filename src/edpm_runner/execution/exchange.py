"""The runner's side of the directory through which it talks to the collection (plugin_utils/_run/exchange.py)."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

FORMAT = 1
# A line of the journal. Its "event" says which other keys it has.
Entry = Mapping[str, Any]


class Exchange:
    def __init__(
        self, directory: Path, key_file: Path, roles: Sequence[str], state: Mapping[str, str] | None = None
    ) -> None:
        """state has the id and the name of the state directory, which the hosts remember."""
        self.state = state or {}
        self.directory = directory
        self._journal = directory / "journal"
        self._offset = 0
        self.assigned: Mapping[str, Sequence[str]] = {}
        (directory / "hosts").mkdir(parents=True)
        self._journal.touch()
        (directory / "request.json").write_text(
            json.dumps({"format": FORMAT, "key_file": str(key_file), "roles": roles, "state": self.state})
        )

    def assign(self, roles_by_host: Mapping[str, Sequence[str]]) -> None:
        """One file a host, since each of Ansible's workers reads only its own."""
        self.assigned = roles_by_host
        for host, roles in roles_by_host.items():
            (self.directory / "hosts" / hashlib.sha256(host.encode()).hexdigest()).write_text(json.dumps(roles))

    def add(self, entry: Entry) -> None:
        """Take over an entry from another journal."""
        with self._journal.open("a") as journal:
            journal.write(json.dumps(entry) + "\n")

    def read(self) -> Iterator[Entry]:
        """The whole lines added since the last call. One torn by a full disk gives the event "torn"."""
        with self._journal.open("rb") as journal:
            journal.seek(self._offset)
            for line in journal:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                try:
                    yield json.loads(line)
                except ValueError:
                    yield {"event": "torn"}
