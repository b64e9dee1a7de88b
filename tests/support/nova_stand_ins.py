"""Puts a simulated host in place of systemd, Nova and the control plane, for unit tests of a deployment."""

import os
from types import SimpleNamespace

from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._host import kernel as _host_kernel
from ansible_collections.edpm.compute.plugins.module_utils._nova import account as _nova_account
from ansible_collections.edpm.compute.plugins.module_utils._nova import component as _nova_deploy
from ansible_collections.edpm.compute.plugins.module_utils._nova import identity as _nova_identity
from ansible_collections.edpm.compute.plugins.module_utils._nova import registration as _nova_standing
from ansible_collections.edpm.compute.plugins.module_utils._nova import schema as _nova_schema
from ansible_collections.edpm.compute.plugins.module_utils._nova import unit as _nova_unit
from ansible_collections.edpm.compute.plugins.module_utils._nova import waits as _nova_watch
from ansible_collections.edpm.compute.plugins.module_utils._system import systemd as _systemd


def install(monkeypatch, host, folder, *, root, schema, log):
    stand_ins = [
        (_state, "STATE_DIR", folder / "records"),
        (_host_kernel, "ROOT", root),
        (_nova_identity, "BESIDE_CONFIG", folder / "compute_id"),
        (_nova_account, "on_host", lambda: SimpleNamespace(pw_uid=os.getuid(), pw_gid=os.getgid())),
        (_nova_schema, "load", lambda *_: schema),
        (_nova_schema, "check", lambda *_: []),
        (_systemd, "systemctl", host.systemctl),
        (_nova_unit, "observe", host.observe),
        (_nova_unit, "Log", lambda *_: SimpleNamespace(excerpt=lambda: log)),
        (_nova_watch, "await_up", host.await_up),
        (_nova_standing, "service_of", lambda *_: None),
        (_nova_identity, "_owner", lambda *_: None),
        (_nova_deploy, "Cloud", lambda _: SimpleNamespace(get=lambda *_: None)),
    ]
    for stand_in in stand_ins:
        monkeypatch.setattr(*stand_in)
