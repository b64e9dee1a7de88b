import grp
import os
import pwd

import pytest
from ansible_collections.edpm.compute.plugins.module_utils import _files_standing
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._system import files as _files

ME = {"owner": pwd.getpwuid(os.getuid()).pw_name, "group": grp.getgrgid(os.getgid()).gr_name}

CHANGES = {
    "edited": lambda path, files: path.write_text("other\n"),
    "removed": lambda path, files: path.unlink(),
    "opened up": lambda path, files: path.chmod(0o644),
    "left staged by a killed run": lambda path, files: _state.staged_name(path).write_text("half"),
    "wanted with other content": lambda path, files: files[0].update(content="other\n"),
    "wanted with another owner": lambda path, files: files[0].update(owner="nobody"),
    "wanted with another group": lambda path, files: files[0].update(group="daemon"),
    "no longer secret": lambda path, files: files[0].update(secret=False),
    "no longer wanted": lambda path, files: files.pop(),
    "joined by another": lambda path, files: files.append({**files[0], "path": f"{path}.new"}),
    "not in the manifest": lambda path, files: _state.write_record("manifests/test", {}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_files_stand_after_a_sync_and_after_no_change(tmp_path, monkeypatch, change):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "state")
    path = tmp_path / "keyring"
    files = [{"path": str(path), "content": "key\n", "mode": "0640", "secret": True, **ME}]
    assert _files_standing.on_host("test") != _files_standing.once_synced(files)
    _files.sync("test", {"files": files, "folders": []}, check_mode=False)
    assert _files_standing.on_host("test") == _files_standing.once_synced(files)
    CHANGES[change](path, files)
    assert _files_standing.on_host("test") != _files_standing.once_synced(files)
