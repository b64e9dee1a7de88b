"""What the controller asks of internal_nova, and the claim that it gets back."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

_ENTRY = {"owner": "root", "group": "root", "mode": "0644"}


@dataclass(frozen=True)
class Request:
    """Files and folders are as internal_files takes them. origins says where each option was given."""

    host: str
    compute_id: str | None
    state_path: str
    instances_path: str
    enabled: bool
    schedulable: bool
    zone: str | None
    login: dict[str, Any]
    start_timeout: int
    migration_wait: int
    files: list[dict[str, Any]]
    folders: list[dict[str, Any]]
    ssh_files: list[dict[str, Any]]
    ssh_folders: list[dict[str, Any]]
    config_path: str
    origins: dict[str, str]
    allowed_options: list[str]
    log_file: str | None
    package_unit: str
    package_version: str
    container: dict[str, Any] | None
    confirm: bool

    @property
    def config(self) -> str:
        return str(next(file["content"] for file in self.files if file["path"] == self.config_path))


def read(module: Any) -> Request:
    """Take the request out of the module's arguments, which Ansible would otherwise return with the result."""
    service = dict(module.params.pop("service"))
    module.no_log_values.update(service.pop("secrets"))
    for key in ("files", "folders", "ssh_files", "ssh_folders"):
        service[key] = [{**_ENTRY, **entry} for entry in service[key]]
    return Request(**service, confirm=module.params["confirm"])


def claim(request: Request, compute_id: str | None) -> dict[str, Any]:
    """Ansible masks a password wherever it shows in a result, so names that might hold it travel as digests."""
    return {
        "compute_id": compute_id,
        "host": digest(request.host),
        "zone": request.zone and digest(request.zone),
        "schedulable": request.schedulable,
    }


def digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
