"""The operator's Ansible configuration, and the defaults that the runner adds where it is silent."""

from __future__ import annotations

import codecs
import configparser
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ..core.errors import RunnerError
from ..core.model import AnsibleOptions

_COLLECTION = "ansible_collections/edpm/compute"
# An SSH socket's whole path must fit in 104 bytes, and SSH and Ansible add 28.
_MAX_SOCKET_DIRECTORY = 75
_FORKS_PER_CORE, _MAX_FORKS = 8, 64


class Configuration:
    """Reads ansible.cfg only to learn what is set. Ansible itself finds and applies the same file."""

    def __init__(self, environment: Mapping[str, str], directory: Path) -> None:
        self.environment, self.directory = environment, directory
        self._file = self._find_file()
        self._ini = configparser.ConfigParser(inline_comment_prefixes=(";",), interpolation=None, strict=False)
        if self._file:
            self._read(self._file)

    @classmethod
    def of(cls, options: AnsibleOptions) -> Configuration:
        try:
            return cls({**os.environ, **options.environment}, (options.directory or Path.cwd()).absolute())
        except OSError as error:
            where = options.directory or "the working directory"
            raise RunnerError(f"Cannot work in {where}: {error.strerror}.") from None

    def located(self, name: str | Path) -> Path:
        return self.directory / os.path.expanduser(name)

    def get(self, variables: str, key: str, sections: str = "defaults") -> str | None:
        """variables and sections are lists of names, with spaces between."""
        values = [self.environment.get(name) for name in variables.split()]
        values += [self._ini.get(section, key, fallback=None) for section in sections.split()]
        return next((value for value in values if value is not None), None)

    def is_on(self, variable: str, key: str, section: str = "defaults") -> bool:
        return (self.get(variable, key, section) or "").lower() in ("1", "true", "t", "yes", "y", "on")

    def paths(self, variable: str, key: str, default: str = "", separator: str = os.pathsep) -> list[Path]:
        base = self._file.parent if self._file and variable not in self.environment else self.directory
        home = self.get("ANSIBLE_HOME", "home") or "~/.ansible"
        entries = (self.get(variable, key) or default.format(home=home)).split(separator)
        return [base / os.path.expandvars(os.path.expanduser(entry.strip())) for entry in entries if entry]

    def inventories(self, options: AnsibleOptions) -> list[Path]:
        return list(map(self.located, options.inventory)) or self.paths("ANSIBLE_INVENTORY", "inventory", "", ",")

    def collections(self) -> list[Path]:
        """Every copy of the collection, in the order of Ansible's search. The first is used."""
        roots = self.paths(
            "ANSIBLE_COLLECTIONS_PATH", "collections_path", "{home}/collections:/usr/share/ansible/collections"
        )
        roots = [root.parent if root.name == "ansible_collections" else root for root in roots]
        copies: dict[Path, Path] = {}
        for path in (root / _COLLECTION for root in (*roots, *(Path(entry) for entry in sys.path if entry))):
            # Unlike Path.is_dir, this passes over a directory that only another user may enter.
            if os.path.isdir(path):
                copies.setdefault((path / "plugins").resolve(), path)
        if not copies:
            raise RunnerError("The collection edpm.compute is not installed. Reinstall edpm-compute with pip.")
        return list(copies.values())

    def shadow_warning(self) -> list[str]:
        used, *hidden = self.collections()
        if not hidden:
            return []
        return [f"The collection in {used} is used, and shadows {', '.join(map(str, hidden))}. Remove the older copy."]

    def for_ansible(self, scratch: Path) -> dict[str, str]:
        """What to add to the environment."""
        ssh = "defaults connection ssh_connection"
        # In a container, a process may use far fewer cores than the machine has.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        forks = min(_MAX_FORKS, _FORKS_PER_CORE * cores)
        defaults = [
            ("ANSIBLE_PIPELINING ANSIBLE_SSH_PIPELINING", "pipelining", ssh, "True"),
            ("ANSIBLE_FORKS", "forks", "defaults", str(forks)),
            ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "any_unparsed_is_failed", "inventory", "True"),
            ("ANSIBLE_DISPLAY_SKIPPED_HOSTS", "display_skipped_hosts", "defaults", "False"),
            ("ANSIBLE_PYTHON_INTERPRETER", "interpreter_python", "defaults", "auto_silent"),
        ]
        if len(bytes(scratch / "ssh")) <= _MAX_SOCKET_DIRECTORY:
            # Ansible shares connections by default. A directory for each run lets it close its own and no other's.
            defaults.append(("ANSIBLE_SSH_CONTROL_PATH_DIR", "control_path_dir", ssh, str(scratch / "ssh")))
        added = {names.split()[0]: value for names, key, at, value in defaults if self.get(names, key, at) is None}
        # Or a silent host would hold its batch for ever. SSH takes an option's first value, and these come last.
        extra = self.get("ANSIBLE_SSH_EXTRA_ARGS", "ssh_extra_args", "ssh_connection") or ""
        added["ANSIBLE_SSH_EXTRA_ARGS"] = f"{extra} -o ServerAliveInterval=15 -o ServerAliveCountMax=3".strip()
        # Or a filter such as union would order its result anew in each run.
        added["PYTHONHASHSEED"] = "0"
        # ansible-core 2.19 imports DSA, of which a newer cryptography warns.
        added["PYTHONWARNINGS"] = self.environment.get("PYTHONWARNINGS", "ignore:DSA is deprecated")
        # ansible-runner extends only the variable, which would hide the directories that ansible.cfg names.
        callbacks = self.paths(
            "ANSIBLE_CALLBACK_PLUGINS",
            "callback_plugins",
            "{home}/plugins/callback:/usr/share/ansible/plugins/callback",
        )
        return {**added, "ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join(map(str, callbacks)), "ANSIBLE_NOCOLOR": "1"}

    def _read(self, path: Path) -> None:
        try:
            self._ini.read(path, encoding="utf-8")
        except UnicodeDecodeError:
            raise RunnerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except configparser.Error:
            if path.read_bytes().startswith(codecs.BOM_UTF8):
                raise RunnerError(
                    f"{path} starts with a byte order mark (BOM), which Ansible cannot read. "
                    "Save it as UTF-8 without one."
                ) from None
            raise RunnerError(f"{path} cannot be parsed. `ansible-config dump` shows where.") from None

    def _find_file(self) -> Path | None:
        candidates = []
        if chosen := self.environment.get("ANSIBLE_CONFIG"):
            path = self.located(chosen)
            candidates.append(path / "ansible.cfg" if os.path.isdir(path) else path)
        # Ansible ignores the file in a directory that anyone can write to.
        if not self.directory.stat().st_mode & 0o002:
            candidates.append(self.directory / "ansible.cfg")
        candidates += [Path(os.path.expanduser("~/.ansible.cfg")), Path("/etc/ansible/ansible.cfg")]
        return next((path for path in candidates if os.access(path, os.R_OK)), None)
