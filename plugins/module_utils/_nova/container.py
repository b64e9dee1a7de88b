"""nova-compute under podman: its image, and the unit that runs it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core import records as _state
from .._core.errors import OperatorError
from . import account as _nova_account

UNIT = "edpm_nova_compute.service"
_NAME = "nova_compute"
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
ExecStop={podman} rm --force --ignore --time 75 {name}
ExecStopPost=-{podman} rm --force --ignore {name}
Restart=on-failure
RestartSec=10
TimeoutStartSec=300
TimeoutStopSec=120

[Install]
WantedBy=multi-user.target
"""


@dataclass(frozen=True)
class Image:
    """uid and gid are those of the image's user nova."""

    id: str
    uid: int
    gid: int

    def command(self, program: str) -> list[str]:
        return _once(self.id, program)


def obtain(module: Any, name: str) -> Image | None:
    """Pull the image unless it cannot have changed. None in check mode, if the host lacks it."""
    image_id = _image_id(module, name)
    if not module.check_mode and not (image_id and ("@sha256:" in name or name.startswith("localhost/"))):
        status, _stdout, errors = module.run_command(["podman", "pull", "--quiet", name])
        cause = (errors.strip().splitlines() or [""])[-1]
        if status and not image_id:
            raise OperatorError(f"Cannot pull edpm_nova_compute_image: {cause}. Nothing was changed.")
        if status:
            module.warn(f"Cannot pull {name}, so the host's copy of it is used: {cause}")
        image_id = _image_id(module, name)
    if not image_id:
        return None
    record = _state.read_record("nova/image")
    if record.get("id") != image_id:
        status, output, errors = module.run_command([*_once(image_id, "id"), _nova_account.USER])
        if not (found := re.match(r"uid=([1-9]\d*)\S* gid=(\d+)", output)):
            raise OperatorError(
                f"{name} has no unprivileged user nova: {errors.strip() or output} Nothing was changed."
            )
        record = {"id": image_id, "uid": int(found[1]), "gid": int(found[2])}
        if not module.check_mode:
            _state.write_record("nova/image", record)
    return Image(**record)


def unit_text(module: Any, image: str, container: Mapping[str, Any]) -> str:
    """The unit names the image by its ID, so a tag that moves changes nothing until a run has checked the new one."""
    podman = module.get_bin_path("podman") or "/usr/bin/podman"
    mounts = [*container["mounts"], *filter(_has_source, container["optional_mounts"]), *container["extra_mounts"]]
    groups = [gid for gid in map(_nova_account.group_id, container["groups"]) if gid is not None]
    lines: list[Sequence[str]] = [
        [podman, "run", f"--name={_NAME}", "--replace", "--rm", "--detach", "--pull=never"],
        ["--cgroups=split", "--sdnotify=conmon", "--log-driver=journald", "--ulimit=host", "--pids-limit=-1"],
        ["--privileged", "--network=host", "--pid=host", "--ipc=host", "--uts=host", f"--user={_nova_account.USER}"],
        *([f"--group-add={gid}"] for gid in groups),
        *([f"--volume={mount}"] for mount in mounts),
        ["--entrypoint=nova-compute", image, *container["arguments"]],
    ]
    start = " \\\n    ".join(" ".join(map(_word, line)) for line in lines)
    return _UNIT_TEXT.format(start=start, podman=podman, name=_NAME)


def check_sources(mounts: Sequence[str]) -> None:
    for mount in mounts:
        if not _has_source(mount):
            raise OperatorError(
                f"edpm_nova_extra_bind_mounts: this host has no {mount.partition(':')[0]}. Nothing was changed."
            )


def _has_source(mount: str) -> bool:
    return os.path.exists(mount.partition(":")[0])


def _word(text: str) -> str:
    """One argument of a systemd command line."""
    if re.fullmatch(r"[\w/=:,.@-]+", text):
        return text
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%").replace("$", "$$") + '"'


def _once(image: str, program: str) -> list[str]:
    return ["podman", "run", "--rm", "--network=none", "--pull=never", f"--entrypoint={program}", image]


def _image_id(module: Any, name: str) -> str | None:
    if not module.get_bin_path("podman"):
        return None
    status, output, _stderr = module.run_command(["podman", "image", "inspect", "--format={{.Id}}", name])
    return None if status else str(output).strip()
