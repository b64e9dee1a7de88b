"""Has libvirt itself read staged configuration files, without touching the daemons that run."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core.errors import OperatorError

_NO_PID_FILE = "/dev/null/edpm-trial"
_ENVIRONMENT = {"LC_ALL": "C", "LIBVIRT_LOG_OUTPUTS": "4:stderr"}


def try_out(module: Any, staged: Mapping[str, Path]) -> None:
    for path, copy in staged.items():
        if path == "/etc/libvirt/qemu.conf":
            complaint = _qemu_complaint(module, copy)
        elif match := re.fullmatch(r"/etc/libvirt/((?:lib)?virt\w*d)\.conf", path):
            complaint = _daemon_complaint(module, match[1], copy)
        else:
            continue
        if complaint:
            raise OperatorError(
                f"libvirt refuses the new {path}: {complaint.replace(str(copy), path)} "
                "Correct the edpm_libvirt variable that sets it. Nothing was changed."
            )


def _daemon_complaint(module: Any, daemon: str, copy: Path) -> str:
    """The daemons have no option that checks a file. But they read it first, and claim their pid file next.

    So a daemon that gets as far as a pid file that cannot exist has accepted the file, and has done nothing else.
    """
    if not (program := module.get_bin_path(daemon)):
        return ""
    _status, _output, error = module.run_command(
        [program, "--config", str(copy), "--pid-file", _NO_PID_FILE], environ_update=_ENVIRONMENT
    )
    return "" if _NO_PID_FILE in error else _errors(error)


def _qemu_complaint(module: Any, copy: Path) -> str:
    """The embedded QEMU driver reads qemu.conf from a folder of its own, and sees none of the host's guests."""
    if not (virsh := module.get_bin_path("virsh")):
        return ""
    with tempfile.TemporaryDirectory(prefix="edpm-trial-", dir="/run") as root:
        os.mkdir(f"{root}/etc")
        shutil.copy(copy, f"{root}/etc/qemu.conf")
        status, _output, error = module.run_command(
            [virsh, "--connect", f"qemu:///embed?root={root}", "uri"], environ_update=_ENVIRONMENT
        )
    return _errors(error).replace(f"{root}/etc/qemu.conf", str(copy)) if status else ""


def _errors(output: str) -> str:
    lines = (re.sub(r"^.*?error ?: (\w+:\d+ : )?", "", line) for line in output.splitlines() if ": info :" not in line)
    return "; ".join(dict.fromkeys(filter(None, lines))).rstrip(".") + "."
