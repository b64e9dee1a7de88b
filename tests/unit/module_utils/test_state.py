import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import records as _state
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "state")


@pytest.mark.parametrize("text", [b'{"format": 2, "record": {}}', b'{"format": 2, "record": [1]}', b'{"format": 2}'])
@pytest.mark.parametrize("use", [_state.owed, lambda: _state.read_record("owed/a"), lambda: _state.owe(["a"])])
def test_a_newer_format_is_refused_and_kept_whatever_its_shape(text, use):
    path = _state.write_private("owed/a.json", text)
    with pytest.raises(OperatorError, match=r"has format 2, from a newer edpm\.compute"):
        use()
    assert path.read_bytes() == text


@pytest.mark.parametrize("text", [b"", b"\xff", b"[]", b'{"format": 1}', b'{"format": "x", "record": {}}'])
def test_a_damaged_note_is_named_and_still_owed(text):
    _state.write_private("owed/a.json", text)
    assert _state.owed() == {"a"}
    with pytest.raises(OperatorError, match="is damaged"):
        _state.read_record("owed/a")


@pytest.mark.parametrize("needed", [True, False])
def test_only_a_lock_that_is_needed_touches_the_host(needed):
    with _state.host_lock(needed=needed):
        assert _state.STATE_DIR.exists() == needed
