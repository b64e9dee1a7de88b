"""Every kind of file that a resolver reads, as people save it."""

import re

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client import interface
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.nova import sources
from cryptography.hazmat.primitives import serialization

from tests.support import ceph, certificates, nova, untidy

TLS = f"tls/{nova.HOST}"
NOVA = "nova/01-nova.conf"
FILES = ["ca.crt", "key", "ca.pub", "peers", f"{TLS}/tls.crt", f"{TLS}/tls.key", f"{TLS}/ca.crt", "ceph.conf"]
FILES += ["ceph.keyring", "password", NOVA, "nova/provider.yaml"]
FORMS = untidy.ENCODINGS | untidy.COMMENTS
FORMS["mixed-line-ends"] = lambda text: text.replace("\n", "\r\n", 1).encode()
FORMS["line-of-spaces"] = lambda text: text.replace("\n", "\n   \n", 1).encode()
REFUSED = {
    ("password", "comments"): "edpm_libvirt_password_path must give one line",
    (NOVA, "pasted-indented"): "01-nova.conf, line 3: an indented line",
    ("nova/provider.yaml", "trailing-spaces"): "provider.yaml, line 1 is not valid YAML",
}


def test_the_list_of_files_is_whole(deployment):
    assert sorted(FILES) == sorted(deployment.files)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", FILES)
def test_an_untidy_file_gives_the_same_result_or_names_the_cause(deployment, clean, name, form):
    content = FORMS[form](deployment.files[name])
    if cause := REFUSED.get((name, form)):
        with pytest.raises(OperatorError, match=cause):
            deployment.render_with(name, content)
    else:
        assert untidy.texts(deployment.render_with(name, content)) == untidy.texts(clean)


@pytest.mark.parametrize("form", untidy.NOT_UTF8)
@pytest.mark.parametrize("name", FILES)
def test_another_encoding_is_named(deployment, name, form):
    with pytest.raises(OperatorError, match=f"{name} is not UTF-8 text"):
        deployment.render_with(name, untidy.NOT_UTF8[form](deployment.files[name]))


@pytest.mark.parametrize("name", ["ceph.conf", "ceph.keyring", NOVA])
@pytest.mark.parametrize("spelling", ["=", "\t=\t", "   =   ", "\xa0=\xa0"])
def test_any_spacing_around_an_equals_sign(deployment, clean, name, spelling):
    assert deployment.render_with(name, deployment.files[name].replace(" = ", spelling).encode()) == clean


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        (NOVA, "[libvirt]", "  [libvirt]", "line 3: an indented line"),
        (NOVA, "[libvirt]\n", "\tdebug: true\n", "line 3: an indented line"),
        (NOVA, "[libvirt]", "\ufeff[libvirt]", "line 3: expected"),
        (NOVA, "[libvirt]", "[libvirt] # disks", "line 3: expected"),
        ("nova/provider.yaml", "version: ", "version:\xa0", "line 2 has a no-break space"),
        ("nova/provider.yaml", "\n  ", "\n\xa0\xa0", "line 2 has a no-break space"),
        ("ceph.conf", "[global]", "[GLOBAL]", "no FSID.*in lower case"),
        ("ceph.conf", "fsid", "FSID", "no FSID.*in lower case"),
        ("ceph.keyring", "[client.backup]", "[Client.backup]", "line 7: the header must be an entity"),
        ("ceph.keyring", "[client.backup]", "\ufeff[client.backup]", "line 7: expected"),
        ("ca.pub", "ssh-ed25519 ", "---- BEGIN SSH2 PUBLIC KEY ----\n", "line 1: expected an authority's public key"),
        ("key", "\n-----END", " # ours\n-----END", "is not an SSH private key"),
        ("key", "-----BEGIN", "PuTTY-User-Key-File-3:", "is not an SSH private key"),
        (f"{TLS}/tls.crt", "-----", "\u2014", "holds no certificate in PEM form"),
    ],
)
def test_what_cannot_be_read_for_sure_is_named(deployment, name, old, new, cause):
    with pytest.raises(OperatorError, match=cause):
        deployment.render_with(name, deployment.files[name].replace(old, new).encode())


def test_an_indented_comment_in_a_nova_file_is_a_comment(deployment, clean):
    content = deployment.files[NOVA].replace("\n", "\n  ; note\n").encode()
    assert untidy.texts(deployment.render_with(NOVA, content)) == untidy.texts(clean)


def test_a_value_in_a_nova_file_may_go_on_as_a_map(deployment):
    text = b"[libvirt]\nsmbfs_mount_options = a: 1,\n  b: 2\n"
    assert "= a: 1, b: 2\n" in untidy.texts(deployment.render_with(NOVA, text))[nova.CONFIG]


def test_a_comment_after_a_value_in_a_nova_file_gets_a_warning(tmp_path):
    text = '[libvirt]\nimages_rbd_pool = vms # fast\nrbd_user = "a # b"\n[neutron]\npassword = se#cret ; old\n'
    sources.read(inputs := nova.inputs({"config_src": str(ceph.write(tmp_path, {"nova.conf": text}))}))
    assert [re.search(r"line \d+", warning)[0] for warning in inputs.warnings] == ["line 2", "line 5"]
    assert "cret" not in str(inputs.warnings)


@pytest.mark.parametrize("name", ["01-Nova.conf", "NOVA.CONF", "nova.conf.txt", "provider.yml", "ssh-privatekey.txt"])
def test_a_nova_file_whose_name_is_nearly_right_gets_a_warning(tmp_path, name):
    inputs = nova.inputs({"config_src": str(ceph.write(tmp_path, {name: "[", "nova.conf.bak": "["}))})
    assert sources.read(inputs) == {}
    (warning,) = inputs.warnings
    assert f"{name} has no effect" in warning


@pytest.mark.parametrize("name", ["ceph.client.openstack.keyring.txt", "ceph.client.openstack.KEYRING", "az2.conf.txt"])
def test_a_ceph_file_whose_name_is_nearly_right_gets_a_warning_and_is_not_read(tmp_path, name):
    files = {"ceph.conf": ceph.conf(), "ceph.keyring": ceph.keyring("cinder"), name: b"\xff"}
    inputs = nova.inputs({"edpm_ceph_client_files_source": str(ceph.write(tmp_path, files))})
    assert [user.name for user in interface.users(inputs)] == ["cinder"]
    (warning,) = inputs.warnings
    assert f"{name} has no effect" in warning


@pytest.mark.parametrize("name", ["ca.pub", "peers"])
def test_two_keys_that_cat_put_on_one_line_are_refused(deployment, name):
    line = f"{deployment.files[name].strip()} a@example.com"
    with pytest.raises(OperatorError, match="line 1 has two keys"):
        deployment.render_with(name, (line * 2).encode())


def test_no_certificate_of_a_bundle_is_dropped(deployment):
    one, other = deployment.files["ca.crt"], certificates.Authority().pem
    joined = deployment.render_with("ca.crt", (one.strip() + other).encode())
    assert untidy.texts(joined)["/etc/nova/edpm/ca-bundle.crt"] == one + other
    with pytest.raises(OperatorError, match="holds a certificate that is cut off"):
        deployment.render_with("ca.crt", (one + other[:-40]).encode())


@pytest.mark.parametrize("name", ["ca.crt", "key", f"{TLS}/tls.crt", f"{TLS}/tls.key", f"{TLS}/ca.crt"])
def test_the_text_that_an_export_puts_around_pem_is_dropped(deployment, clean, name):
    text = f"Bag Attributes\n    friendlyName: Zürich\nsubject=CN = a\n{deployment.files[name]}\nlocalKeyID: 01\n"
    assert deployment.render_with(name, text.encode()) == clean


def test_an_ssh_key_in_the_old_pem_form_is_kept_as_it_is(deployment):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    key = certificates.new_key().private_bytes(*form).decode()
    found = untidy.texts(deployment.render_with("key", untidy.ENCODINGS["notepad"](key)))
    assert found["/var/lib/nova/.ssh/edpm_migration"] == key
