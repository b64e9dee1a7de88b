"""What goes into a run, and what comes out."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

# Those whose versions a HostStatus has.
PROGRAMS = ("nova", "libvirt", "qemu", "kernel")


@dataclass(frozen=True, kw_only=True)
class AnsibleOptions:
    """How Ansible is started. Its own configuration applies to all that is not said here."""

    inventory: Sequence[str | Path] = ()
    # Each as for -e: "name=value", "@file" or JSON.
    extra_vars: Sequence[str] = field(default=(), repr=False)
    # Options for connecting, becoming and the vault, as ansible-playbook takes them.
    arguments: Sequence[str] = field(default=(), repr=False)
    # Answers to Ansible's prompts, by the start of the prompt, such as "Vault password:".
    passwords: Mapping[str, str] = field(default_factory=dict, repr=False)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    directory: Path | None = None
    # In seconds: without output, and in all.
    idle_timeout: float | None = None
    timeout: float | None = None


@dataclass(frozen=True, kw_only=True)
class Request:
    playbook: str = "deploy"
    ansible: AnsibleOptions = field(default_factory=AnsibleOptions)
    limit: str | None = None
    tags: Sequence[str] = ()
    skip_tags: Sequence[str] = ()
    check: bool = False
    diff: bool = False
    force: bool = False
    # In seconds.
    max_age: float | None = None
    lock_timeout: float | None = None
    run_id: str | None = None
    preserve: bool = False


class Result(enum.StrEnum):
    SKIPPED = "skipped"
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    PENDING = "pending"
    RUNNING = "running"
    NOT_REACHED = "not_reached"
    UNREACHABLE = "unreachable"
    FAILED = "failed"

    @property
    def good(self) -> bool:
        return self in (Result.SKIPPED, Result.UNCHANGED, Result.CHANGED)


@dataclass(frozen=True)
class Finding:
    """Something wrong on a host. role is the one whose rerun would fix it, if there is one."""

    kind: str
    role: str
    problem: str
    advice: str


@dataclass(frozen=True)
class HostReport:
    result: Result
    reasons: Sequence[str] = ()
    roles: Sequence[str] = ()
    # The task that failed, and its message.
    task: str = ""
    message: str = ""
    findings: Sequence[Finding] = ()
    # The host was scaled in, and its records are gone.
    removed: bool = False
    # The units that the run restarted and reloaded, or in a dry run would.
    restarts: Sequence[str] = ()
    reloads: Sequence[str] = ()
    # In a dry run, each file that differs and each step that would be taken.
    changes: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    """ok says that every host asked for is current. A plan has no run_id."""

    run_id: str | None
    playbook: str
    ok: bool
    hosts: Mapping[str, HostReport]
    warnings: Sequence[str] = ()
    # What ended the run early, if no host's task did.
    error: str = ""
    # What the roles have to tell the operator, such as a table of values for another service.
    summary: Sequence[str] = ()
    # It was a dry run.
    check: bool = False


@dataclass(frozen=True)
class Run:
    """outcome is running, killed, skipped (no host had to run), ok or failed."""

    run_id: str
    playbook: str
    check: bool
    started: float
    ended: float | None
    outcome: str
    error: str
    preserved: bool
    counts: Mapping[str, int]
    # Each is None where it is not known.
    user: str | None = None
    limit: str | None = None
    revision: str | None = None


@dataclass(frozen=True)
class HostStatus:
    """What is on record, whatever the inputs are now. roles maps each to when it last completed."""

    roles: Mapping[str, float]
    withdrawn: Mapping[str, str]
    last_run: str | None
    last: HostReport | None
    # The rest is as the last run that looked found it.
    versions: Mapping[str, str] = field(default_factory=dict)
    # Why the host needs a reboot, and the guests whose QEMU has been replaced since they started.
    reboot: Sequence[str] = ()
    old_qemu: Sequence[str] = ()
    # The roles from whose inputs it differs, or whose restart is pending.
    drift: Sequence[str] = ()
    drained: bool = False
    certificate_expires: float | None = None
    # When the playbook verify last checked it, and the kinds of its findings then.
    verified: float | None = None
    findings: Sequence[str] = ()


@dataclass(frozen=True)
class RunDetails:
    run: Run
    hosts: dict[str, HostReport]
    output: str


@dataclass(frozen=True)
class Progress:
    """output is Ansible's own, and due gives the number of hosts that will run. The rest concern one host.

    task names one that starts, and may yet be skipped. It ends with changed if it changed the host, else with ended.
    diff repeats the part of the output that --diff adds.
    """

    kind: Literal["notice", "output", "due", "task", "changed", "ended", "diff", "result"]
    text: str
    host: str = ""


Listener = Callable[[Progress], None]
