"""The one command that the migration key can run. Installed by edpm.compute; the next run undoes any edit.

It lets through what Nova sends for a cold migration, and only for paths inside the instances folder.
"""

from __future__ import annotations

import os
import re
import sys
import syslog

ALLOWED = re.compile(r"(touch|rm|rm -rf|mkdir -p|scp(?: -[rdpv])* -[tf])(?: --)? (/[\w./-]+)", re.ASCII)


def permitted(request: str, instances: str) -> list[str] | None:
    match = ALLOWED.fullmatch(request)
    if match and os.path.realpath(match[2]).startswith(os.path.realpath(instances) + "/"):
        return [*match[1].split(), "--", match[2]]
    return None


def main() -> None:
    request = os.environ.get("SSH_ORIGINAL_COMMAND", "")
    command = permitted(request, sys.argv[1])
    if command is None:
        syslog.syslog(syslog.LOG_AUTH | syslog.LOG_WARNING, f"Refused for Nova's migration key: {request!r}")
        sys.exit(f"This key only copies instances' files under {sys.argv[1]}.")
    os.execvpe(command[0], command, {"PATH": "/usr/bin:/bin"})


if __name__ == "__main__":
    main()
