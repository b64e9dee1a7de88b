import errno
import os

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec as _spec
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import typos as _typos
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs

FOLDER = "edpm_ceph_client_files_source"


def read_from(folder, *subfolders):
    inputs = Inputs("a", {FOLDER: str(folder)}.get)
    for below in subfolders:
        inputs.folder(FOLDER, "*", below=below)
    return inputs.read


def test_files_of_one_name_in_two_folders_both_enter_the_hash(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/ca.crt").write_text("own")
    (tmp_path / "ca.crt").write_text("shared")
    assert {"own", "shared"} <= set(read_from(tmp_path, "", "a").values())


def test_an_empty_folder_differs_from_none(tmp_path):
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


def test_a_folder_that_may_be_listed_but_not_entered_is_named(tmp_path, monkeypatch):
    def refuse(*_args, **_kwargs):
        raise PermissionError(errno.EACCES, "Permission denied")

    (tmp_path / "ceph.conf").touch()
    inputs = Inputs("a", {FOLDER: str(tmp_path)}.get)
    inputs.get(FOLDER)
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", refuse)  # No mode keeps root out.
        with pytest.raises(OperatorError, match=r"ceph\.conf: Permission denied"):
            inputs.folder(FOLDER, "*")


def test_converted_values_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(_spec, "_MAX_CONVERTED", 5)
    assert [_spec.convert("edpm_nova_ssh_port", f" {n}") for n in range(7000, 7020)] == [*range(7000, 7020)]
    assert len(_spec._converted) <= 5


@pytest.mark.parametrize("name", _spec.options())
def test_no_type_error_quotes_a_value_that_may_be_secret(name):
    option = _spec.options()[name]
    values = ["sekrit", ["sekrit"], [["sekrit"]], *([{key: ["sekrit"]}] for key in option.get("options", ()))]
    for value in values if "choices" not in str(option) or _spec.is_secret(name) else ():
        try:
            _spec.convert(name, value)
        except OperatorError as error:
            message = str(error)
        else:
            continue
        assert name in message
        assert "sekrit" not in message


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("edpm_serail", "edpm_serial"),
        ("edpm_nova_conifg", "edpm_nova_config"),
        ("edpm_nova_passwd", "edpm_nova_password"),
        ("EDPM_NOVA_PASSWORD", "edpm_nova_password"),
        ("edpm_ceph_client_file_source", FOLDER),
        ("edmp_libvirt_daemon_mode", "edpm_libvirt_daemon_mode"),
    ],
)
def test_a_slip_gets_the_nearest_name(slip, meant):
    (warning,) = _typos.warnings([slip])
    assert warning.endswith(f"Did you mean {meant}?")


def test_ours_and_edpm_ansibles_other_variables_pass_in_silence():
    theirs = [
        "edpm_nova_service_name",
        "edpm_nova_image_download_delay",
        "edpm_nova_image_download_retries",
        "edpm_nova_config_dest",
        "edpm_nova_compute_image",
        "edpm_nova_live_migration_tls",
        "edpm_nova_live_migration_native_tls",
        "edpm_nova_tls_ca_src_dir",
        "edpm_nova_extra_bind_mounts",
        "edpm_libvirt_service_name",
        "edpm_libvirt_download_delay",
        "edpm_libvirt_range",
        "edpm_libvirt_ceph_path",
        "edpm_libvirt_services",
        "edpm_libvirt_tls_cert_src_dir",
        "edpm_ceph_client_files_debug",
        "edpm_ceph_client_files_config_home",
        "edpm_ceph_client_config_home",
        "edpm_network_config_template",
        "edpm_sshd_allowed_ranges",
        "edpm_kernel_hugepages",
        "edpm_kernel_args",
        "edpm_services",
        "edpm_service_name",
        "edpm_service_type",
        "edpm_service_types",
        "edpm_tuned_profile",
    ]
    assert _typos.warnings([*theirs, *_spec.options()]) == []
