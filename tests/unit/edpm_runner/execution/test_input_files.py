import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edpm_runner.core.errors import RunnerError
from edpm_runner.core.model import AnsibleOptions, Request
from edpm_runner.execution import input_files
from edpm_runner.execution.configuration import Configuration
from tests.support import untidy

BOM = b"\xef\xbb\xbf"


def refusal(directory, content, *, name="file", limit=None, environment=None, **options):
    (directory / name).parent.mkdir(parents=True, exist_ok=True)
    if content is not None:
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    request = Request(playbook="deploy", ansible=AnsibleOptions(**options), limit=limit)
    try:
        input_files.check(request, Configuration({"ANSIBLE_CONFIG": os.devnull, **(environment or {})}, directory))
    except RunnerError as error:
        assert "hush" not in str(error)  # noqa: PT017
        return str(error)
    return None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BOM + b"[compute]\na\n", "file starts with a byte order mark"),
        (BOM + b"# Hosts\na ctlplane_ip=192.0.2.1\n", "file starts with a byte order mark"),
        ("compute:\n".encode("utf-16"), "file is saved as UTF-16"),
        ("[compute]\r\na edpm_nova_password=hush#hush\r\n", "line 2 has a # in a value"),
        ("[compute]\na\xa0b=hush\n", "line 2 has a no-break space"),
        ("[compute]\n[compute:vars]\n\nedpm_nova_password = hush # old\n", "line 4 has a comment after"),
        ("[all:vars]\nedpm_nova_password='hush' ; old\n", "line 2 has a comment after edpm_nova_password"),
        ("[all:vars]\nedpm_nova_password={{ hush }} # old\n", "line 2 has a comment after"),
    ],
)
def test_an_inventory_that_would_be_misread_is_refused(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content, inventory=["file"])
    assert cause in refusal(tmp_path, content, environment={"ANSIBLE_INVENTORY": "other, file"})
    assert cause in refusal(tmp_path, content, name="my hosts/more/file", inventory=["my hosts"])


def test_an_inventory_in_a_directory_may_have_any_ending_that_ansible_does_not_ignore(tmp_path):
    way = {"name": "hosts/compute.prod", "inventory": ["hosts"]}
    assert "byte order mark" in refusal(tmp_path, BOM + b"a\n", **way)
    assert refusal(tmp_path, BOM + b"a\n", environment={"ANSIBLE_INVENTORY_IGNORE": ".prod"}, **way) is None


@pytest.mark.parametrize(
    "content",
    [
        BOM + b"# a#b=c\ncompute:\n  hosts:\n    a: {b: c=d#e}\n",
        BOM + b'{"compute": {}}',
        "[compute] # a#b\na b='c#d' e=\"f\xa0g\" h=i\\#j # k=l#m\xa0\nb# c\n",
        "[all:vars]\nedpm_a=b#c\nedpm_b='c ; d' # e\nedpm_c=5 # e\ntheirs=a ; b\n",
        "; généré\n[compute]\n".encode("latin-1"),
        b"",
    ],
)
def test_an_inventory_that_is_read_right_passes(tmp_path, content):
    assert refusal(tmp_path, content, inventory=["file"]) is None


def test_what_ansible_does_not_read_as_an_inventory_passes(tmp_path):
    for name in ("hosts/notes.txt", "hosts/.hidden", "hosts/a~", "hosts/old.bak/a", "hosts/group_vars/all"):
        assert refusal(tmp_path, BOM + b"a b=c#d", name=name, inventory=["hosts", "a.example.com,"]) is None
    os.mkfifo(tmp_path / "pipe")
    assert refusal(tmp_path, None, inventory=["pipe"], arguments=["--become-password-file=pipe"]) is None


@pytest.mark.parametrize("kind", ["become", "connection"])
def test_a_password_that_would_be_sent_wrong_is_refused(tmp_path, kind):
    ways = (
        {"arguments": [f"--{kind}-password-file=file"]},
        {"environment": {f"ANSIBLE_{kind.upper()}_PASSWORD_FILE": "file"}},
    )
    for way in ways:
        assert "BOM" in refusal(tmp_path, BOM + b"hush", **way)
        assert "UTF-16" in refusal(tmp_path, "hush\r\n".encode("utf-16"), **way)
        assert "several lines" in refusal(tmp_path, "# sudo\nhush\n", **way)
        assert refusal(tmp_path, "\r\n hush é\r\n\r\n", **way) is None
    (tmp_path / "file").chmod(0o700)
    assert refusal(tmp_path, "#!/bin/sh\necho hush\n", **ways[0]) is None


def test_a_limit_file_whose_first_host_would_be_left_out_is_refused(tmp_path):
    assert "first host's name" in refusal(tmp_path, BOM + b"a\nb\n", limit="c,@file")
    assert refusal(tmp_path, b"a\r\nb", limit="@file") is None


@untidy.fuzzing(150)
@given(st.lists(st.sampled_from([*"#;='\"\\[]({ \n\0\xa0\ufeffa", "[a:vars]\n", "edpm_a=", "hush"]), max_size=12))
def test_no_file_crashes_the_check(tmp_path_factory, pieces):
    directory = tmp_path_factory.getbasetemp() / "saved"
    refused = refusal(directory, "".join(pieces), inventory=["file"])
    assert refused is None or refused.startswith(f"{directory}/file")
