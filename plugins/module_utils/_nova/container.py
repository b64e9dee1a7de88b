"""nova-compute under podman: its image, and the unit that runs it."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._core import UNCHANGED, Change, Host, OperatorError, bookkeeping
from .._system import accounts, mounts
from .._system.files import File
from .units import CONTAINER_UNIT_FILE
from .wanted import ARGUMENTS, UNIT_FILES, USER, Container

_NAME = "nova_compute"
_RECORD = "nova/image"
_PULL_SECONDS = 3600
_UNIT_TEXT = """\
# Written by edpm.compute. The next run undoes any edit.
[Unit]
Description=OpenStack Nova Compute, in a container
Wants=network-online.target
After=network-online.target remote-fs.target libvirtd.socket virtqemud.socket

[Service]
Type=notify
NotifyAccess=all
Delegate=yes
KillMode=mixed
Environment=PODMAN_SYSTEMD_UNIT=%n
ExecStart={start}
ExecStop={podman} rm --force --ignore --time {stop} {name}
ExecStopPost=-{podman} rm --force --ignore {name}
Restart=always
RestartSec=10
TimeoutStartSec=300
TimeoutStopSec={kill}

[Install]
WantedBy=multi-user.target
"""


@dataclass(frozen=True)
class Image:
    """uid and gid are those of the image's user nova. The fields are those of the record."""

    id: str
    uid: int
    gid: int


def pull(host: Host, name: str) -> Iterator[Change]:
    """Unless the image cannot have changed. If it has, the restart is the change that counts."""

    def apply() -> None:
        done = host.run("podman", "pull", "--quiet", name, timeout=_PULL_SECONDS)
        cause = done.stderr.strip().rpartition("\n")[2]
        if done.returncode and not present:
            raise OperatorError(f"Cannot pull edpm_nova_compute_image: {cause}.{UNCHANGED}")
        if done.returncode:
            host.warn(f"Cannot pull {name}, so the host's copy of it is used: {cause}")

    present = _image_id(host, name)
    if not (present and ("@sha256:" in name or name.startswith("localhost/"))):
        yield bookkeeping(f"pull {name}", apply)


def inspect(host: Host, name: str) -> Image | None:
    """None if the host lacks it."""
    if not (image_id := _image_id(host, name)):
        return None
    if (record := host.records.read(_RECORD)).get("id") == image_id:
        return Image(**record)
    done = host.run(*command(image_id, "id"), USER)
    if not (found := re.match(r"uid=([1-9]\d*)\S* gid=(\d+)", done.stdout)):
        raise OperatorError(f"{name} has no unprivileged user nova: {done.stderr.strip() or done.stdout}{UNCHANGED}")
    image = Image(image_id, int(found[1]), int(found[2]))
    host.records.write(_RECORD, dataclasses.asdict(image))
    return image


def command(image: str, program: str) -> list[str]:
    return ["podman", "run", "--rm", "-i", "--network=none", "--pull=never", f"--entrypoint={program}", image]


def unit_file(host: Host, image: str, container: Container, stop: int) -> File:
    """The unit names the image by its ID, so a tag that moves changes nothing until a run has checked the new one."""
    podman = host.which("podman") or "/usr/bin/podman"
    optional = (mount for mount in container.optional_mounts if _has_source(host, mount))
    # podman refuses two mounts in one place, so the operator's replaces ours.
    taken = set(map(_target, container.extra_mounts))
    ours = (mount for mount in (*container.mounts, *optional, *mounts.offered(host)) if _target(mount) not in taken)
    lines: list[Sequence[str]] = [
        [podman, "run", f"--name={_NAME}", "--replace", "--rm", "--detach", "--pull=never"],
        ["--cgroups=split", "--sdnotify=conmon", "--log-driver=journald", "--ulimit=host", "--pids-limit=-1"],
        ["--privileged", "--network=host", "--pid=host", "--ipc=host", "--uts=host", f"--user={USER}"],
        *([f"--group-add={gid}"] for gid in map(accounts.group_id, container.groups) if gid is not None),
        *([f"--volume={mount}"] for mount in (*ours, *container.extra_mounts)),
        ["--entrypoint=nova-compute", image, *ARGUMENTS],
    ]
    start = " \\\n    ".join(" ".join(map(_word, line)) for line in lines)
    text = _UNIT_TEXT.format(start=start, podman=podman, name=_NAME, stop=stop, kill=stop + 45)
    return File(CONTAINER_UNIT_FILE, text, notify=(UNIT_FILES,))


def check_mounts(host: Host, container: Container) -> None:
    for mount in container.extra_mounts:
        if not _has_source(host, mount):
            raise OperatorError(f"edpm_nova_extra_bind_mounts: this host has no {mount.partition(':')[0]}.{UNCHANGED}")


def _target(mount: str) -> str:
    return mount.split(":")[1].rstrip("/")


def _has_source(host: Host, mount: str) -> bool:
    return host.path(mount.partition(":")[0]).exists()


def _word(text: str) -> str:
    """One argument of a systemd command line."""
    if re.fullmatch(r"[\w/=:,.@-]+", text):
        return text
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%").replace("$", "$$") + '"'


def _image_id(host: Host, name: str) -> str | None:
    if not host.which("podman"):
        return None
    done = host.run("podman", "image", "inspect", "--format={{.Id}}", name)
    return None if done.returncode else done.stdout.strip()
