import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.records import Records


@pytest.fixture
def records(tmp_path):
    (tmp_path / "owed").mkdir()
    return Records(tmp_path, check_mode=False)


@pytest.mark.parametrize("text", [b'{"format": 2, "record": {}}', b'{"format": 2, "record": [1]}', b'{"format": 2}'])
@pytest.mark.parametrize("use", [Records.pending, lambda r: r.read("owed/a"), lambda r: r.mark_pending("a")])
def test_a_newer_format_is_refused_and_kept_whatever_its_shape(records, text, use):
    (path := records.directory / "owed/a.json").write_bytes(text)
    with pytest.raises(OperatorError, match=r"has format 2, from a newer edpm\.compute"):
        use(records)
    assert path.read_bytes() == text


@pytest.mark.parametrize("text", [b"", b"\xff", b"[]", b'{"format": 1}', b'{"format": "x", "record": {}}'])
def test_a_damaged_record_is_named_and_its_restart_is_still_pending(records, text):
    (records.directory / "owed/a.json").write_bytes(text)
    assert records.pending() == {"a"}
    with pytest.raises(OperatorError, match="is damaged"):
        records.read("owed/a")


def test_check_mode_reads_back_what_it_wrote_and_leaves_the_disk_alone(records):
    records.mark_pending("a")
    checking = Records(records.directory, check_mode=True)
    with checking.locked():
        checking.mark_pending("b")
        checking.clear_pending("a")
        checking.back_up("/etc/a", b"text")
    assert checking.pending() == {"b"}
    assert [path.name for path in records.directory.rglob("*")] == ["owed", "a.json"]
