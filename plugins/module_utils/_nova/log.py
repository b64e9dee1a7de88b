"""nova-compute's log."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Collection

from .._core import Host
from .._core.secrecy import masked

# After these nova-compute goes on running, and may even report as up, but is of no use.
_FATAL = re.compile(r"ACCESS_REFUSED|NOT_ALLOWED|CERTIFICATE_VERIFY_FAILED")
# So it is after this one, unless an outage of an API was the cause.
_NO_RESOURCES = re.compile(r"(?<=Error updating resources for node).*")
_OUTAGE = re.compile(r"\b(Got|HTTP) 50[0234]\b|ConnectFailure|Placement API service is not responding", re.IGNORECASE)
_ERROR = re.compile(r"\b(ERROR|CRITICAL)\b|^[\w.]*(Error|Exception)\b|^Error: |Failed |Timed out waiting|exited, ")
_PREFIX = re.compile(r"^\d{4}-\S+ \S+ \d+ |\[(None )?(req-[^\]]*|-)\] ")
_TRACEBACK = re.compile(r"ERROR \S+( {3}| ?$| Traceback | During handling| The above exception)")
_MOST_LINES = 12
_MOST_BYTES = 8 << 20


class Log:
    """What the unit logs from now on. A crash before Nova has read its configuration shows only in the journal."""

    def __init__(self, host: Host, unit: str, file: str | None) -> None:
        self._host = host
        self._journal = ["journalctl", "--quiet", "--output=cat", f"--unit={unit}", f"--since=@{time.time():.6f}"]
        self._file = host.path(file) if file else None
        self._offset = self._file.stat().st_size if self._file and self._file.exists() else 0

    def has_fatal_error(self) -> bool:
        text = self._from_file() if self._file else self._from_journal()
        ends = [0, *(error.end() for error in _NO_RESOURCES.finditer(text))]
        return bool(_FATAL.search(text)) or not all(_OUTAGE.search(text, *span) for span in zip(ends, ends[1:]))

    def shows_outage(self) -> bool:
        return bool(_OUTAGE.search(self._from_file() + self._from_journal()))

    def explain(self, failure: str) -> str:
        lines = excerpt(f"{self._from_file()}\n{self._from_journal()}", self._host.secrets)
        return f"{failure}." + (f" From its log:\n{lines}" if lines else "")

    def _from_journal(self) -> str:
        return self._host.run(*self._journal).stdout

    def _from_file(self) -> str:
        if self._file:
            with contextlib.suppress(FileNotFoundError), self._file.open("rb") as handle:
                handle.seek(self._offset if self._offset <= self._file.stat().st_size else 0)
                return handle.read(_MOST_BYTES).decode(errors="replace")
        return ""


def excerpt(log: str, secrets: Collection[str] = ()) -> str:
    """The errors, each once and without their tracebacks; or else the last lines."""
    lines = [_PREFIX.sub("", line) for line in log.splitlines() if line.strip() and " DEBUG " not in line]
    errors = [line for line in lines if _ERROR.search(line) and not _TRACEBACK.search(line)]
    distinct = list({re.sub(r"\d+", "", line): line for line in errors}.values())
    return "\n".join(f"  {masked(line, secrets)[:400]}" for line in distinct[:_MOST_LINES] or lines[-_MOST_LINES:])
