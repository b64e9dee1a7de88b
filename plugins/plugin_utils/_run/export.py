"""What one execution node needs: the values and files that the roles read for its hosts, and nothing else.

The node gets plain values, so it needs no vault password, and no lookup or template is evaluated there.
"""

import datetime
import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._core import OperatorError
from .._inputs import spec as _spec
from .._inputs.fingerprint import fingerprint
from .._inputs.reader import Inputs, SourceFile
from .._inputs.variables import plain
from .._roles import catalog
from .machine import place
from .rollout import rollout

_LOGIN = re.compile(
    r"ansible_(host|port|user|password|connection|timeout|pipelining|host_key_checking|python_interpreter"
    r"|async_dir|admin_users|system_tmpdirs|common_remote_group|remote_tmp"
    r"|(ssh(?!_host_key_\w+_public)|scp|sftp|paramiko|libssh|control|private_key|become|sudo|su|shell)(_\w+)?)"
)
# The playbook's tasks read these roles' variables, whichever roles it applies.
_SHARED_ROLES = ("edpm_common", "edpm_verify")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NOT_SENT = frozenset(("inventory_hostname", "edpm_override_hosts", "edpm_execution_node", "edpm_cloud"))
# The variable that tells a node why the controller could not resolve some of a host's roles.
BAD_INPUTS = "edpm_common_bad_inputs"


@dataclass(frozen=True)
class Needs:
    """What a playbook reads of a host: roles' inputs, and more variables. A tolerant one goes on after a bad input."""

    roles: Sequence[str]
    variables: Collection[str] = ()
    tolerant: bool = False


class _Noting(Inputs):
    """Notes the files too, by the names that they have among the inputs."""

    def __init__(self, host: str, look_up: Callable[[str], Any]) -> None:
        super().__init__(host, look_up)
        self.files: dict[str, SourceFile] = {}
        self.directories: set[Path] = set()

    def file(self, name: str) -> SourceFile | None:
        if found := super().file(name):
            self.files[f"the file of {name}"] = found
        return found

    def directory(self, name: str, *patterns: str, below: str = "") -> dict[str, SourceFile] | None:
        found = super().directory(name, *patterns, below=below)
        if found is not None and (path := self._path(name)):
            self.directories.add(path / below)
            self.files |= {f"{os.path.join(below, entry)} in {name}": file for entry, file in found.items()}
        return found


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Text that looks like a template has been resolved already, and must stay as it is."""
        looks_like = "{{" in text or "{%" in text or "{#" in text or text.startswith("#jinja2")
        return self.represent_scalar("!unsafe" if looks_like else "tag:yaml.org,2002:str", text, style='"')


_Dumper.add_representer(str, _Dumper.represent_text)
# Ansible's own are subclasses of these.
for _kind in (datetime.datetime, datetime.date, bytes, set):
    _Dumper.add_multi_representer(_kind, yaml.SafeDumper.yaml_representers[_kind])


class Export:
    """state_key is that of the runner's records, and stays here. The node keys its digests with job_key."""

    def __init__(self, roles: Sequence[str], state_key: bytes, job_key: bytes) -> None:
        self._roles, self._state_key, self._job_key = roles, state_key, job_key
        self._variables: dict[str, dict[str, Any]] = {}
        self._read: dict[str, tuple[Callable[[str], Any], dict[str, _Noting]]] = {}
        self._used: set[Path] = set()
        self.canary = False

    def add(self, host: str, names: Iterable[str], look_up: Callable[[str], Any], needs: Needs | None = None) -> None:
        """names are those of the host's variables. needs is for day two. Raises OperatorError or NeedsHost."""
        values: dict[str, Any] = {}

        def noting(name: str) -> Any:
            values[name] = look_up(name)
            return values[name]

        address = look_up("ansible_ssh_host") or look_up("ansible_host") or host
        if str(look_up("ansible_connection")).rpartition(".")[2] == "local" or address in _LOOPBACK:
            raise OperatorError("Its connection is local, which would deploy its execution node. Give its address.")
        needs, read = needs or Needs(catalog.of_host(self._roles, Inputs(host, look_up))), {}
        for name in needs.roles:
            try:
                settings = (role := catalog.roles()[name]).resolver.resolve(inputs := _Noting(host, noting))
            except OperatorError as error:
                if not needs.tolerant:
                    raise
                values.setdefault(BAD_INPUTS, {})[name] = str(error)
            else:
                read[name] = inputs
                self._used |= {file.path for file in inputs.files.values() if role.uses(settings, file)}
        if not self._variables:
            self.canary = rollout(Inputs(host, look_up)).serial[0] not in ("0", "100%")
        shared = {name for role in _SHARED_ROLES for name in _spec.options_of(role)}
        kept = _NOT_SENT.difference(needs.variables)
        for name in map(plain, names):
            if name not in kept and (name in shared or name in needs.variables or _LOGIN.fullmatch(name)):
                noting(name)
        sent = {name: value for name, value in values.items() if value is not None and name not in kept}
        self._variables[plain(host)] = {name: _located(name, value) for name, value in sent.items()}
        self._read[host] = look_up, read

    def result(self) -> dict[str, Any]:
        files: dict[str, str] = {}
        directories: set[str] = set()
        expected: dict[str, dict[str, Any]] = {host: {} for host in self._read}
        for host, (look_up, by_role) in self._read.items():
            for role, inputs in by_role.items():
                withheld = {name for name, file in inputs.files.items() if file.path not in self._used}
                files |= {
                    os.path.abspath(file.path): file.text for n, file in inputs.files.items() if n not in withheld
                }
                directories |= set(map(os.path.abspath, inputs.directories))
                sent = {name: value for name, value in inputs.read.items() if name not in withheld}
                expected[host][role] = {
                    "place": place(self._state_key, look_up),
                    "recorded": fingerprint(self._state_key, role, inputs.read, look_up),
                    "sent": fingerprint(self._job_key, role, sent, look_up),
                }
        inventory = yaml.dump({"compute": {"hosts": self._variables}}, Dumper=_Dumper, sort_keys=False)
        return {"inventory": inventory, "files": files, "folders": sorted(directories), "expected": expected}


def _located(name: str, value: Any) -> Any:
    """A node has another working directory and another home."""
    if value and _spec.options().get(name, {}).get("type") == "path":
        return os.path.abspath(Path(_spec.convert(name, value)).expanduser())
    return value
