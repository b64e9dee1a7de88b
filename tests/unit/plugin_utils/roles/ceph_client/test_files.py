import base64
import contextlib

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs, SourceFile
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client import ini, interface
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client.files import read_keyring
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ceph, untidy

KEY = ceph.key("nova")
RING = "ceph.client.nova.keyring"
CLEAN = {"ceph.conf": ceph.conf(), RING: ceph.keyring("nova")}
EXPECTED = [("ceph", ceph.FSID, "nova", KEY)]


def read(directory, files):
    variables = {"edpm_ceph_client_files_source": str(ceph.write(directory, files))}
    users = interface.users(Inputs("host", variables.get))
    return [(user.cluster, user.fsid, user.name, user.key) for user in users]


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"\ufeff{text}",
        lambda text: text.rstrip(),
        lambda text: text.replace(" = ", "\t=\t"),
        lambda text: text.replace(" = ", "="),
        lambda text: text.replace("\n", " ; é\n# key = x\n\n   "),
        lambda text: text.replace("[", "  [ ").replace("]", " ]"),
        lambda text: text.replace(KEY, f'"{KEY}"').replace(ceph.FSID, f"'{ceph.FSID.upper()}'"),
        lambda text: text.replace(KEY, f"{KEY[:9]}\\\n{KEY[9:]}"),
        lambda text: text + text,
    ],
)
def test_untidy_files_read_like_clean_ones(tmp_path, untidy):
    assert read(tmp_path, {name: untidy(text) for name, text in CLEAN.items()}) == EXPECTED


def test_a_kubernetes_secret_and_other_files(tmp_path):
    others = {"nova.conf": "[DEFAULT\nodd", "README": b"\xff", "ceph.conf.bak": "x", f".{RING}": "x"}
    ceph.write(tmp_path / "..2026_01_01", CLEAN | others)
    (tmp_path / "..data").symlink_to("..2026_01_01")
    for name in CLEAN | others:
        (tmp_path / name).symlink_to(f"..data/{name}")
    assert read(tmp_path, {}) == EXPECTED


def test_the_entity_comes_from_the_header_and_the_cluster_from_the_file_name(tmp_path):
    files = {
        "ceph.conf": ceph.conf(),
        "ceph.az2.conf": ceph.conf(ceph.OTHER_FSID),
        "ceph.client.misnamed.keyring": ceph.keyring("admin", "rgw.client.b", "cinder"),
        "ceph.mon.keyring": f"[mon.]\nkey = {KEY}",
        "ceph.az2.keyring": ceph.keyring("nova"),
        "ceph.az2.client.nova.keyring": ceph.keyring("nova"),
    }
    assert [(cluster, name) for cluster, _, name, _ in read(tmp_path, files)] == [
        ("ceph", "cinder"),
        ("ceph", "rgw.client.b"),
        ("ceph.az2", "nova"),
    ]


def test_a_key_for_aes256k(tmp_path):
    key = ceph.key("nova", kind=2, length=32)
    assert (key[:2], len(key)) == ("Ag", 60)
    assert read(tmp_path, CLEAN | {RING: f"[client.nova]\nkey = {key}"})[0][3] == key


def with_key(key):
    return {RING: f"# note\n[client.nova]\nkey = {key}\n"}


@pytest.mark.parametrize(
    ("files", "place", "cause"),
    [
        (with_key(KEY[:-3]), f"{RING}, line 3", "not whole base64"),
        (with_key(KEY + "é"), f"{RING}, line 3", "not whole base64"),
        (with_key(KEY[:36]), f"{RING}, line 3", "length"),
        (with_key(base64.b64encode(base64.b64decode(KEY) + b"x").decode()), f"{RING}, line 3", "length"),
        (with_key(ceph.key("nova", length=8)), f"{RING}, line 3", "length"),
        (with_key(ceph.key("nova", kind=7)), f"{RING}, line 3", "no cipher"),
        (with_key(""), f"{RING}, line 3", "too short"),
        (with_key(f'"{KEY}'), f"{RING}, line 3", "quote"),
        (with_key(f"\n{KEY}"), f"{RING}, line 3", "too short"),
        ({RING: f"[client.nova]\n{KEY}"}, f"{RING}, line 2", "no such option"),
        ({RING: KEY}, f"{RING}, line 1", "before the first"),
        ({RING: f"[{KEY}]\n"}, f"{RING}, line 1", "must be an entity"),
        ({RING: ""}, f"{RING}, line 1", "empty"),
        ({RING: "\n[client.nova]\ncaps mon = a\\\n b"}, f"{RING}, line 2", "has no key"),
        ({RING: f"[client.nova]\ncaps mon = a\\\n b\nkey {KEY[:-2]}"}, f"{RING}, line 4", "expected"),
        ({RING: f"[client.../x]\nkey = {KEY}"}, f"{RING}, line 2", "file name"),
        ({RING: f"{ceph.keyring('nova')}key = {ceph.key('b')}"}, f"{RING}, line 4", "two different keys"),
        ({"ceph.keyring": f"[client.nova]\nkey = {ceph.key('b')}"}, "ceph.keyring, line 2", f"{RING}, line 2"),
        ({"az2.client.nova.keyring": f"\n{CLEAN[RING]}"}, "az2.client.nova.keyring, line 2", "no az2.conf"),
        ({"ceph.az2.client.a.keyring": CLEAN[RING]}, "ceph.az2.client.a.keyring, line 1", "no ceph.az2.conf"),
        ({"client.nova.keyring": CLEAN[RING]}, "client.nova.keyring, line 1", "has no cluster"),
        ({"keyring": CLEAN[RING]}, "keyring, line 1", "has no cluster"),
        ({"ceph.conf": "#\n[global]\n"}, "ceph.conf, line 2", "no FSID"),
        ({"ceph.conf": f"[mon]\nfsid = {ceph.FSID}"}, "ceph.conf, line 1", "no FSID"),
        ({"az2.conf": "[global]\nmon host = a"}, "az2.conf, line 1", "no FSID"),
        ({"ceph.conf": ceph.conf(KEY)}, "ceph.conf, line 2", "not a UUID"),
        ({"ceph.conf": ceph.conf("0" * 32)}, "ceph.conf, line 2", "not a UUID"),
    ],
)
def test_bad_files_are_refused_by_file_and_line_and_show_no_key(tmp_path, files, place, cause):
    with pytest.raises(OperatorError) as caught:
        read(tmp_path, CLEAN | files)
    assert f"{tmp_path}/{place}" in str(caught.value)
    assert cause in str(caught.value)
    assert not any(ceph.shows(str(caught.value), key) for key in (KEY, ceph.key("b")))


PIECES = ["[", "]", "[global]\n", "[client.a]\n", "key", "fsid", "=", " ", "\t", "\n", "\\", "#", ";", '"', "'", "é"]


@untidy.fuzzing(400)
@given(st.lists(st.sampled_from([*PIECES, "\na = ", KEY, ceph.FSID]), max_size=14).map("".join))
def test_any_text_is_refused_cleanly_or_survives_being_rewritten(text):
    def meaning(sections):
        return [(section.name, [(option.name, option.value) for option in section.options]) for section in sections]

    with contextlib.suppress(OperatorError):
        list(read_keyring(SourceFile("file", f"[client.a]\n{text}")))
    try:
        sections = ini.parse(SourceFile("file", f"[global]\n{text}"))
    except OperatorError as error:
        assert not ceph.shows(str(error), KEY)  # noqa: PT017
    else:
        assert meaning(ini.parse(SourceFile("file", ini.write(sections)))) == meaning(sections)
