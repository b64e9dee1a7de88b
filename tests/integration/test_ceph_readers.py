"""Our readers of Ceph's files against Ceph's own, on seeded random files."""

import json
import random
import string
import uuid
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs, SourceFile
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client import files, ini

from tests.support import ceph

SEED = 20260101
CASES = 60
RUN_ALL = """
import json, subprocess, sys
answers = []
for text, command in json.load(sys.stdin):
    open("/tmp/case", "w", encoding="utf-8", newline="").write(text)
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    answers.append(None if done.returncode else done.stdout)
print(json.dumps(answers))
"""


@pytest.fixture(scope="module")
def ask_ceph(lab):
    """Runs each command on its text. The answer is None where Ceph refuses."""
    box = lab.box()
    box.sh("cat > /tmp/run_all.py", input=RUN_ALL)
    return lambda cases: json.loads(box.sh("python3 /tmp/run_all.py", input=json.dumps(cases)))


def look_up(name, section):
    return ["ceph-conf", "-c", "/tmp/case", "-s", section, "--lookup", name]


def as_read(tmp_path, text):
    (tmp_path / "case").write_bytes(text.encode())
    return Inputs("host", {"edpm_ceph_client_files_source": str(tmp_path)}.get).directory(
        "edpm_ceph_client_files_source", "case"
    )["case"]


class Writer:
    """Writes a file in any of the ways that Ceph accepts."""

    def __init__(self, seed):
        self.random = random.Random(f"{SEED} {seed}")
        self.newline = self.random.choice(["\n", "\r\n"])

    def pick(self, *choices):
        return self.random.choice(choices)

    def blanks(self):
        return self.pick("", " ", "\t", "  \t")

    def end(self):
        comment = self.pick("", "", "# key = other", "; [client.ghost]", '#"é')
        extra = self.pick("", "", self.newline, f"\t# fsid = 0{self.newline}", f";{self.newline}")
        return self.blanks() + comment + self.newline + extra

    def header(self, name):
        return f"[{name}]{self.end()}"

    def option(self, name, value):
        quote = self.pick("", "", '"', "'")
        special = "\\#;" + (quote or "\"'")
        pieces = ["\\" * (char in special or self.random.random() < 0.02) + char for char in value]
        if not quote and len(pieces) > 1 and self.random.random() < 0.2:
            pieces.insert(self.random.randrange(1, len(pieces)), f"\\{self.newline}")
        name = name.replace("_", self.pick("_", " ", "  "))
        return f"{self.blanks()}{name}{self.blanks()}={self.blanks()}{quote}{''.join(pieces)}{quote}{self.end()}"

    def text(self):
        return "x" + "".join(self.random.choices(string.ascii_letters[:6] + " \t#;\\\"'=[]:,é", k=12))

    def fsid(self):
        return self.pick(str.lower, str.upper)(str(uuid.UUID(int=self.random.getrandbits(128))))


def test_values_agree_with_ceph_conf_as_read_and_as_rewritten(ask_ceph, tmp_path):
    cases, ours = [], []
    for seed in range(CASES):
        writer = Writer(seed)
        text = writer.pick("", writer.newline, f"# top{writer.newline}")
        for section in ("global", "client.a.b", writer.pick("global", "mon")):
            text += writer.header(section)
            for name in ("some_option", *writer.random.choices(["some_option", "other", "some"], k=2)):
                text += writer.option(name, writer.text())
        sections, asked = ini.parse(as_read(tmp_path, text)), writer.pick("global", "client.a.b")
        values = {(section.name, option.name): option.value for section in sections for option in section.options}
        cases += [(form, look_up("some_option", asked)) for form in (text, ini.write(sections))]
        ours += [values[asked, "some_option"] + "\n"] * 2
    assert list(zip(cases, ask_ceph(cases), strict=True)) == list(zip(cases, ours, strict=True))


def test_the_fsid_agrees_with_ceph_conf(ask_ceph, tmp_path):
    cases, ours = [], []
    for seed in range(CASES // 2):
        writer = Writer(seed)
        headers = ["global", *writer.random.choices(["global", "client", "mon", "client.other"], k=2)]
        writer.random.shuffle(headers)
        text = "".join(writer.header(name) + writer.option("fsid", writer.fsid()) for name in headers)
        cases.append((text, ["ceph-conf", "-c", "/tmp/case", "-n", "client.nova", "--show-config-value", "fsid"]))
        ours.append(files.clusters((SourceFile(Path("ceph.conf"), as_read(tmp_path, text).text),))[0].fsid + "\n")
    assert list(zip(cases, ask_ceph(cases), strict=True)) == list(zip(cases, ours, strict=True))


def test_keys_agree_with_ceph_authtool(ask_ceph, tmp_path):
    cases, ours = [], []
    for seed in range(CASES):
        writer, text = Writer(seed), ""
        entities = ["client.nova", "client.rgw.a.b", "client.Nova", "client.a-b_c", "mon.", "osd.0"]
        for entity in writer.random.sample(entities, writer.random.randint(1, 5)):
            options = [("key", ceph.key(f"{seed} {entity}")), ("caps_mon", "allow r; allow *"), ("caps_osd", "x")]
            writer.random.shuffle(options)
            text += writer.header(entity) + "".join(writer.option(*option) for option in options)
        cases.append((text, ["ceph-authtool", "/tmp/case", "--list"]))
        ours.append({user: key.text for user, key in files.read_keyring(as_read(tmp_path, text))})
    for case, answer, keys in zip(cases, ask_ceph(cases), ours, strict=True):
        assert answer is not None, case
        lines = answer.splitlines()
        listed = {line[8:-1]: lines[n + 1].split()[2] for n, line in enumerate(lines) if line.startswith("[client.")}
        assert keys == listed, case


def test_no_keyring_that_ceph_authtool_refuses_for_its_key_is_accepted(ask_ceph):
    chance, keys = random.Random(SEED), []
    for seed in range(CASES):
        key = ceph.key(str(seed))
        at = chance.randrange(len(key))
        keys.append(key[:at] + chance.choice(["", "A", "z", "!", "AA"]) + chance.choice([key[at + 1 :]] * 3 + [""]))
    texts = [f"[client.nova]\nkey = {key}\n" for key in keys]
    answers = ask_ceph([(text, ["ceph-authtool", "/tmp/case", "-n", "client.nova", "--print-key"]) for text in texts])
    accepted = 0
    for text, answer in zip(texts, answers, strict=True):
        try:
            ((_, key),) = files.read_keyring(SourceFile(Path("case"), text))
        except OperatorError:
            continue
        accepted += 1
        assert answer == f"{key.text}\n", text
    assert accepted > 5
    assert answers.count(None) > 5
