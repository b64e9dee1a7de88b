"""The AnsibleEE job contract: a /runner directory and RUNNER_* variables in, a termination log out."""

import argparse
import dataclasses
import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import yaml

from ..core.catalog import COLLECTION, Catalog
from ..core.errors import RunnerError
from ..core.model import AnsibleOptions, HostReport, Request, Result
from ..execution.configuration import Configuration
from .arguments import add_run_options
from .request import request_from

TERMINATION_LOG = Path("/dev/termination-log")
# Kubernetes keeps only so much of it, and a cut would break the JSON.
_MAX_TERMINATION_BYTES = 4096
_TIMEOUTS = {"idle_timeout": 600, "job_timeout": 3600}


class _CommandLine(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RunnerError(f"The job's command line is not valid: {message}. It takes the options of `edpm-runner run`.")


def request_for(options: argparse.Namespace, scratch: Path) -> Request:
    """Text from the environment goes to files in scratch, so that none of it outlives the job."""
    try:
        return _request(options, scratch)
    except OSError as error:
        raise RunnerError(f"Cannot use {error.filename or scratch}: {error.strerror}.") from None


def _request(options: argparse.Namespace, scratch: Path) -> Request:
    directory = _directory(options.words)
    playbook, role = _playbook_or_role(options, directory)
    request = request_from(_command_line(directory), playbook)
    given = request.ansible
    inventory = _saved_variable("RUNNER_INVENTORY", scratch) or (directory / "inventory")
    extra_vars = _saved_variable("RUNNER_EXTRA_VARS", scratch) or (directory / "env/extravars")
    key = directory / "env/ssh_key"
    ansible = dataclasses.replace(
        given,
        inventory=[*given.inventory, *([inventory] if inventory.exists() else [])],
        extra_vars=[*given.extra_vars, *([f"@{extra_vars}"] if _text(extra_vars) else [])],
        # The operator mounts a directory of keys there, which the inventory names.
        arguments=[*([f"--private-key={key}"] if key.is_file() else []), *given.arguments],
        environment={str(name): str(value) for name, value in _mapping(directory / "env/envvars").items()},
        directory=directory / "project" if (directory / "project").is_dir() else directory,
        idle_timeout=_timeout(directory, "idle_timeout"),
        timeout=_timeout(directory, "job_timeout"),
    )
    playbook = playbook or _playbook_of(role, directory, scratch, ansible)
    return dataclasses.replace(
        request, playbook=playbook, ansible=ansible, run_id=(options.ident or "").strip() or None
    )


def termination_message(hosts: Mapping[str, HostReport]) -> str:
    failed = sorted(name for name, host in hosts.items() if host.result is Result.FAILED)
    unreachable = sorted(name for name, host in hosts.items() if host.result is Result.UNREACHABLE)
    counts = {
        "totalHosts": len(hosts),
        "failedHosts": len(failed),
        "unreachableHosts": len(unreachable),
        # Rounded up, so that one failure among many never reads as 0.
        "failurePercent": -(-100 * (len(failed) + len(unreachable)) // max(len(hosts), 1)),
    }
    shown = len(hosts)
    while True:
        text = json.dumps({**counts, "failedHostList": failed[:shown], "unreachableHostList": unreachable[:shown]})
        if len(text) <= _MAX_TERMINATION_BYTES:
            return text
        shown = shown * 9 // 10


def _directory(words: list[str]) -> Path:
    words = [word.strip() for word in words]
    words = words[2:] if words[:2] == ["ansible-runner", "run"] else words
    directory = Path(words[0] if words else "/runner").absolute()
    if len(words) > 1:
        raise RunnerError(f"A job takes one directory, and was given {' '.join(words)}.")
    if not directory.is_dir():
        raise RunnerError(f"The job's directory {directory} does not exist. Mount the inventory below it.")
    return directory


def _command_line(directory: Path) -> argparse.Namespace:
    parser = _CommandLine(add_help=False)
    add_run_options(parser)
    try:
        return parser.parse_args(shlex.split(_variable("RUNNER_CMDLINE") or _text(directory / "env/cmdline")))
    except ValueError as error:
        parser.error(str(error))


def _playbook_or_role(options: argparse.Namespace, directory: Path) -> tuple[str, str]:
    named, given = (options.playbook or "").strip(), _variable("RUNNER_PLAYBOOK")
    if "\n" in given or given.startswith(("- ", "[")):
        # Beside the project's roles and files, where the playbook expects to be.
        path = directory / "project/playbook.yaml"
        try:
            path.parent.mkdir(exist_ok=True)
            path.touch(mode=0o600)
            path.write_bytes(os.environb[b"RUNNER_PLAYBOOK"])
        except OSError as error:
            raise RunnerError(f"Cannot save RUNNER_PLAYBOOK as {path}: {error.strerror}.") from None
        return str(path) if named in ("", path.name) else named, ""
    role = (options.role or "").strip() or ("" if named or given else _variable("RUNNER_ROLE"))
    return named or ("" if role else given or "deploy"), role


def _playbook_of(role: str, directory: Path, scratch: Path, ansible: AnsibleOptions) -> str:
    catalog = Catalog(Configuration.of(ansible).collections()[0])
    if (ours := catalog.roles.get(role.removeprefix(f"{COLLECTION}."))) and ours.playbook in catalog.playbooks:
        return ours.playbook
    local = [path for path in (directory / "project/roles" / role, directory / "roles" / role) if path.is_dir()]
    play = {"hosts": "{{ edpm_override_hosts | default('compute') }}", "roles": [str(local[0]) if local else role]}
    path = scratch / "role.yml"
    path.write_text(json.dumps([play]))
    return str(path)


def _timeout(directory: Path, setting: str) -> float:
    name = f"RUNNER_{setting.upper()}"
    value = _variable(name) or _mapping(directory / "env/settings").get(setting, _TIMEOUTS[setting])
    if not str(value).isdecimal():
        raise RunnerError(f"{name}, or {setting} in env/settings, is {value!r}, and must be a number of seconds.")
    return float(str(value))


def _variable(name: str) -> str:
    """The operator wraps each value in newlines."""
    return os.environ.get(name, "").strip()


def _saved_variable(name: str, scratch: Path) -> Path | None:
    if not _variable(name):
        return None
    # Not stripped: the first line's indentation belongs to the YAML.
    (scratch / name).write_bytes(os.environb[name.encode()])
    return scratch / name


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip() if path.exists() else ""
    except (OSError, UnicodeDecodeError):
        raise RunnerError(f"{path} cannot be read as UTF-8 text.") from None


def _mapping(path: Path) -> dict[str, object]:
    try:
        return dict(yaml.load(_text(path), yaml.BaseLoader) or {})
    except (yaml.YAMLError, ValueError, TypeError):
        raise RunnerError(f"{path} must hold a YAML or JSON map.") from None
