import errno
import os

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs

SOURCE = "edpm_ceph_client_files_source"


def read_from(directory, *subdirectories):
    inputs = Inputs("a", {SOURCE: str(directory)}.get)
    for below in subdirectories:
        inputs.directory(SOURCE, "*", below=below)
    return inputs.read


def test_files_of_one_name_in_two_directories_both_enter_the_hash(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/ca.crt").write_text("own")
    (tmp_path / "ca.crt").write_text("shared")
    assert {"own", "shared"} <= set(read_from(tmp_path, "", "a").values())


def test_an_empty_directory_differs_from_none(tmp_path):
    assert read_from(tmp_path, "") != read_from("", "")


def test_a_bom_and_crlf_do_not_enter_the_hash(tmp_path):
    (tmp_path / "file").write_bytes(b"a\nb\n")
    clean = read_from(tmp_path, "")
    (tmp_path / "file").write_bytes(b"\xef\xbb\xbfa\r\nb\r\n")
    assert read_from(tmp_path, "") == clean


def test_a_vaulted_file_with_no_password_is_named(tmp_path):
    (tmp_path / "ceph.conf").write_text("$ANSIBLE_VAULT;1.1;AES256\n3030\n")
    with pytest.raises(OperatorError, match=r"ceph\.conf cannot be decrypted"):
        read_from(tmp_path, "")


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "ceph.conf")
    with pytest.raises(OperatorError, match="not a regular file"):
        read_from(tmp_path, "")


def test_a_directory_that_may_be_listed_but_not_entered_is_named(tmp_path, monkeypatch):
    def refuse(*_args, **_kwargs):
        raise PermissionError(errno.EACCES, "Permission denied")

    (tmp_path / "ceph.conf").touch()
    inputs = Inputs("a", {SOURCE: str(tmp_path)}.get)
    inputs.get(SOURCE)
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", refuse)  # No mode keeps root out.
        with pytest.raises(OperatorError, match=r"ceph\.conf: Permission denied"):
            inputs.directory(SOURCE, "*")
