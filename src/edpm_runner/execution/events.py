"""What the runner reads of Ansible's events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

STARTED, OK, FAILED, UNREACHABLE = "runner_on_start", "runner_on_ok", "runner_on_failed", "runner_on_unreachable"
SKIPPED, DIFF = "runner_on_skipped", "runner_on_file_diff"


@dataclass(frozen=True)
class Event:
    """Its message, output and warnings are fit to be shown."""

    kind: str
    host: str = ""
    task: str = ""
    role: str = ""
    action: str = ""
    changed: bool = False
    ignore_errors: bool = False
    message: str = ""
    output: Sequence[str] = ()
    warnings: Sequence[str] = ()
    # What one of the collection's tasks did, or would do: in words, and to which units.
    changes: Sequence[str] = ()
    restarts: Sequence[str] = ()
    reloads: Sequence[str] = ()
    # The task was the host's last, since its plan found nothing to do.
    complete: bool = False

    @property
    def diff_lines(self) -> list[str]:
        """Ansible holds a task's heading back until there is something to print below it."""
        return [line for line in self.output if line and not line.startswith("TASK [")]

    @property
    def failed(self) -> bool:
        return self.kind in (FAILED, UNREACHABLE)


Handler = Callable[[Event], None]
