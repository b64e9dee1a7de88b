"""Which machine a host is. Two sites may use one address, so the way there counts too."""

import functools
import glob
import os
import re
import secrets
import shlex
import subprocess
from pathlib import Path

from ansible import constants as C
from ansible.plugins.loader import connection_loader

from ...module_utils._core import OperatorError
from .._inputs.fingerprint import address, keyed
from .._inputs.variables import LookUp, NeedsHost

_SSH_OPTIONS = ("ssh_args", "ssh_common_args", "ssh_extra_args")
_ANY_HOST = "any-host.invalid"


def execution_node(look_up: LookUp) -> str:
    """Empty for the controller, which `false` also means."""
    node = look_up("edpm_execution_node")
    return "" if node is None or node is False else str(node).strip()


def place(key: bytes, look_up: LookUp) -> str:
    """The digest under which edpm-runner's records name a machine."""
    return keyed(key, "machine", identify(look_up))


def identify(look_up: LookUp) -> str:
    """Equal for two names of one machine. It may hold a proxy's password, and is never shown."""
    (connection, host, port), node = address(look_up), execution_node(look_up)
    if connection != "ssh":
        return f"{node} {connection} {host} {port}"
    try:
        options = " ".join(str(look_up(f"ansible_{name}") or _configured(name)) for name in _SSH_OPTIONS)
    except (NeedsHost, OperatorError):
        # The way is not known yet, so it equals no other.
        return secrets.token_hex()
    # SSH takes the first value of an option, and the last -F. A node's own configuration is not on this machine.
    options = f"-o Port={port} " * bool(port) + options + f" -F {os.devnull}" * bool(node)
    if not node and (re.search(r"(^|\s)-\w*F", options) or _default_files_route()):
        return _resolved(host, options)
    # One call then serves a whole fleet.
    return node + " " * bool(node) + _resolved(_ANY_HOST, options).replace(_ANY_HOST, host.lower())


@functools.cache
def _configured(name: str) -> str:
    connection_loader.get("ssh", class_only=True)
    return str(C.config.get_config_value(name, plugin_type="connection", plugin_name="ssh") or "")


@functools.cache
def _default_files_route() -> bool:
    """Whether SSH's own files may send one host another way than the next."""
    paths = [os.path.expanduser("~/.ssh/config"), "/etc/ssh/ssh_config", *glob.glob("/etc/ssh/ssh_config.d/*")]
    text = "\n".join(Path(path).read_text(errors="replace") for path in paths if os.access(path, os.R_OK))
    return bool(re.search(r"(?im)^\s*(hostname|port|proxy\w+|include(?! /etc/ssh/ssh_config\.d/))\b", text))


@functools.lru_cache(maxsize=1024)
def _resolved(host: str, options: str, *, with_jumps: bool = True) -> str:
    """Where SSH would connect. `ssh -G` only prints its settings."""
    try:
        command = ["ssh", "-G", *shlex.split(options), "--", host]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return f"{host} {options}"
    found = dict(re.findall(r"(?m)^(hostname|port|proxycommand|proxyjump) (.*)", done.stdout))
    if with_jumps and "proxyjump" in found:
        # A jump host gets the file of -F and no other option. Two such files may each have a "bastion".
        file = "".join(re.findall(r"""(?:^|\s)(-F\s*(?:"[^"]*"|'[^']*'|\S+))""", options)[-1:])
        jumps = [f"ssh://{jump.rpartition('@')[2]}" for jump in found["proxyjump"].split(",")]
        found["proxyjump"] = ",".join(_resolved(jump, file, with_jumps=False) for jump in jumps)
    return " ".join(f"{name}={value}" for name, value in found.items())
