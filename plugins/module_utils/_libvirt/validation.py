"""Has libvirt itself read staged configuration files and certificates, without touching the daemons that run."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .._core import Host, OperatorError
from .certificates import CA_FILE, CLIENT_CERTIFICATE
from .facts import security_driver

_NO_PID_FILE = "/dev/null/edpm-trial"
_ENVIRONMENT = {"LC_ALL": "C", "LIBVIRT_LOG_OUTPUTS": "4:stderr"}


def validate(host: Host, staged: Mapping[str, Path]) -> None:
    for path, copy in staged.items():
        if path == "/etc/libvirt/qemu.conf":
            complaint = _qemu_complaint(host, copy)
        elif match := re.fullmatch(r"/etc/libvirt/((?:lib)?virt\w*d)\.conf", path):
            complaint = _daemon_complaint(host, match[1], copy)
        else:
            continue
        if complaint:
            raise OperatorError(
                f"libvirt refuses the new {path}: {complaint.replace(str(copy), path)} "
                "Correct the edpm_libvirt variable that sets it. Nothing was changed."
            )
    if staged.keys() & {CA_FILE, CLIENT_CERTIFICATE} and (complaint := _certificate_complaint(host, staged)):
        raise OperatorError(f"This host's libvirt refuses the new certificate: {complaint} Nothing was changed.")


def _daemon_complaint(host: Host, daemon: str, copy: Path) -> str:
    """The daemons have no option that checks a file. But they read it first, and claim their pid file next.

    So a daemon that gets as far as a pid file that cannot exist has accepted the file, and has done nothing else.
    """
    if not host.which(daemon):
        return ""
    done = host.run(daemon, "--config", str(copy), "--pid-file", _NO_PID_FILE, env=_ENVIRONMENT)
    return "" if _NO_PID_FILE in done.stderr else _errors(done.stderr)


def _qemu_complaint(host: Host, copy: Path) -> str:
    """The embedded QEMU driver reads qemu.conf from a directory of its own, and sees none of the host's guests."""
    if not host.which("virsh"):
        return ""
    with tempfile.TemporaryDirectory(prefix="edpm-trial-", dir="/run") as root:
        os.mkdir(f"{root}/etc")
        text = copy.read_text()
        # The AppArmor driver starts only in a program that has a profile, and virsh has none.
        if security_driver(host) == "apparmor":
            text = re.sub(r"(?m)^security_driver .*", lambda line: line[0].replace("apparmor", "none"), text)
            text = re.sub(r"(?m)^security_(require|default)_confined = 1$", "", text)
        Path(root, "etc/qemu.conf").write_text(text)
        done = host.run("virsh", "--connect", f"qemu:///embed?root={root}", "uri", env=_ENVIRONMENT)
    return _errors(done.stderr).replace(f"{root}/etc/qemu.conf", str(copy)) if done.returncode else ""


def _certificate_complaint(host: Host, staged: Mapping[str, Path]) -> str:
    """A client checks its certificates as the daemons do. It then loads its key, and with an empty one gives up."""
    if not host.which("virsh"):
        return ""
    with tempfile.TemporaryDirectory(prefix="edpm-trial-", dir="/run") as root:
        for path in (CA_FILE, CLIENT_CERTIFICATE):
            shutil.copy(staged.get(path, host.path(path)), f"{root}/{Path(path).name}")
        Path(root, "clientkey.pem").touch()
        done = host.run("virsh", "--connect", f"qemu+tls://localhost/system?pkipath={root}", "uri", env=_ENVIRONMENT)
    if root not in done.stderr or "clientkey.pem" in done.stderr:
        return ""
    complaint = _errors("\n".join(line for line in done.stderr.splitlines() if root in line))
    return complaint.replace(f"{root}/clientcert.pem", "tls.crt").replace(f"{root}/cacert.pem", "ca.crt")


def _errors(output: str) -> str:
    lines = (re.sub(r"^.*?error ?: (\w+:\d+ : )?", "", line) for line in output.splitlines() if ": info :" not in line)
    return "; ".join(dict.fromkeys(filter(None, lines))).rstrip(".") + "."
