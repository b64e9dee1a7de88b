"""What we parse and write, against the programs that read it on a host. And braces, from end to end."""

import contextlib
import json
import re
from pathlib import Path

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._openstack import ini
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import SourceFile
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.ceph_client.ini import parse, write
from ansible_collections.edpm.compute.plugins.plugin_utils._roles.libvirt import conf, tls
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ceph, nova, untidy

PIECES = [*"\"'\\#;=:,[]${} \taé\x0b\x0c\xa0\x85\u2028", "$$", "\\n", "{{ a }}"]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
LINES = st.lists(st.sampled_from([*PIECES, "\n", "\n ", "\na = ", "\nb: ", "\n[B]\n"]), max_size=10).map("".join)

OSLO = """
from oslo_config import cfg, iniparser
def answer(text):
    open("/tmp/case", "w", encoding="utf-8").write(text)
    sections = {}
    try:
        cfg.ConfigParser("/tmp/case", sections).parse()
    except iniparser.ParseError:
        return None
    return {f"{name.lower()}.{option}": values for name in sections for option, values in sections[name].items()}
"""
LIBVIRT = """
from ctypes import CDLL, byref, c_char_p, c_void_p
lib = CDLL("libvirt.so.0")
lib.virConfReadString.restype = lib.virAuthConfigNewData.restype = c_void_p
def answer(case):
    conf, auth = (text.encode() for text in case)
    setting, password = c_char_p(), c_char_p()
    lib.virConfGetValueString(c_void_p(lib.virConfReadString(conf, 0)), b"user", byref(setting))
    logins = c_void_p(lib.virAuthConfigNewData(b"auth.conf", auth, len(auth)))
    lib.virAuthConfigLookup(logins, b"libvirt", b"peer", b"password", byref(password))
    return [found.value and found.value.decode() for found in (setting, password)]
"""
CEPH = """
import rados
def answer(text):
    open("/tmp/case", "w", encoding="utf-8").write(text)
    try:
        return rados.Rados(conffile="/tmp/case").conf_get("rgw_zone")
    except rados.Error:
        return None
"""
NOVA = """
import nova.conf
from nova.virt.libvirt.driver import LibvirtDriver
from oslo_messaging import TransportURL
def answer(path):
    conf = nova.conf.CONF
    conf(["--config-file", path])
    brokers = [[host.hostname, host.port] for host in TransportURL.parse(conf).hosts]
    peer = conf.libvirt.live_migration_inbound_addr
    return [conf.my_ip, conf.vnc.server_listen, LibvirtDriver._live_migration_uri(peer), brokers[-1]]
"""


@pytest.fixture(scope="module")
def box(lab):
    return lab.box()


def ask(box, script, cases):
    box.sh(
        "cat > /tmp/ask.py",
        input=f"{script}\nimport json, sys\nprint(json.dumps([*map(answer, json.load(sys.stdin))]))",
    )
    return json.loads(box.sh("python3 /tmp/ask.py", input=json.dumps(cases)).splitlines()[-1])


def accepted(strategy, count, ours):
    """What ours() makes of each example that it does not refuse. They go to the host in one batch."""
    found = {}

    @untidy.fuzzing(count)
    @given(strategy)
    def collect(example):
        with contextlib.suppress(OperatorError):
            found[example] = ours(example)

    collect()
    assert len(found) > count // 10
    return found


def test_oslo_config_reads_a_nova_file_and_our_copy_of_it_as_we_do(box):
    found = accepted(LINES.map("[a]\nx = {}".format), 600, lambda text: ini.parse(text, "test"))
    copies = [ini.render(each[:3] for each in read) for read in found.values()]
    answers = ask(box, OSLO, [*found, *copies])
    for (text, read), original, copy in zip(found.items(), answers, answers[len(found) :], strict=False):
        ours = {}
        for section, option, written, _ in read:
            ours.setdefault(f"{section}.{option}", []).append(written)
        assert copy == ours, text
        # We take some lines that oslo.config refuses, and join a value's lines with a space.
        # It adds an indented comment to the value above, which nobody means.
        if original is not None and not re.search(r"\n[ \t]\s*[#;]", text):
            assert words(original) == words(ours), text


def words(options):
    return {name: [value.split() for value in values] for name, values in options.items()}


def test_libvirt_reads_back_any_setting_and_password(box):
    def written(text):
        setting = conf.render({"user": conf.typed("test", "user", text)})
        inputs = nova.inputs({"edpm_tls_certs_enabled": True, "edpm_libvirt_password": f"a{text}a"})
        return setting, untidy.texts(tls.files(tls.read_tls(inputs, nova.HOST), "kvm"))["/etc/libvirt/auth.conf"]

    found = accepted(TEXT, 400, written)
    assert ask(box, LIBVIRT, list(found.values())) == [[text, f"a{text}a"] for text in found]


def test_ceph_reads_our_copy_of_a_file_as_we_read_the_file(box):
    texts = LINES.map("[global]\nrgw_zone = {}".format)
    found = accepted(texts, 300, lambda text: parse(SourceFile(Path("test"), text)))
    answers = ask(box, CEPH, [write(sections) for sections in found.values()])
    assert dict(zip(found, answers, strict=True)) == {text: read[0].options[0].value for text, read in found.items()}


def test_ipv6_and_an_untidy_key_suit_the_real_readers(box, tmp_path):
    deployment = untidy.Deployment(tmp_path)
    deployment.save("key", untidy.ENCODINGS["notepad"](f"# Ours\n{deployment.files['key']}".replace("\n", "\n\n")))
    monitors = "[v2:[2001:db8::1]:3300,v1:[2001:db8::1]:6789]"
    deployment.save("ceph.conf", deployment.files["ceph.conf"].replace("mon.example.com", monitors).encode())
    addresses = dict.fromkeys(("ctlplane_ip", "edpm_nova_migration_address"), "[2001:DB8::11]")
    texts = untidy.texts(deployment.render({**addresses, "edpm_nova_vnc_listen": "[::]"}))
    ends = {"nova": nova.CONFIG, "key": "edpm_migration", "ceph": "ceph.conf", "rules": "libvirt.nft"}
    for name, end in ends.items():
        (text,) = (text for path, text in texts.items() if path.endswith(end))
        box.sh(f"umask 077; cat > /tmp/{name}", input=text)
    assert ask(box, NOVA, ["/tmp/nova"]) == [
        ["2001:db8::11", "::", "qemu+tls://[2001:db8::11]/system", ["2001:db8::1", 5671]]
    ]
    assert box.sh("ssh-keygen -y -f /tmp/key") == deployment.files["ca.pub"]
    assert box.sh("ceph-conf -c /tmp/ceph --lookup mon_host") == monitors
    box.sh("nft --check -f /tmp/rules")


def test_braces_in_a_file_and_in_a_hosts_answer_stay_text(lab, fresh_box, tmp_path):
    box = fresh_box
    braces = "{{ 7000 * 191 }} {% if true %}"
    text = f"{ceph.conf()}rgw_zone = {braces}\n".replace("mon.example.com", box.address)  # Nothing answers there.
    source = ceph.write(tmp_path, {"ceph.conf": text, "ceph.keyring": ceph.keyring("openstack")})
    ceph.define_secret(box, ceph.FSID, braces)
    inventory = lab.inventory([box], variables={"edpm_ceph_client_files_source": str(source)})

    refused = lab.playbook("edpm.compute.ceph_client", inventory, check=False)
    assert refused.failed == [box.name]
    assert braces in refused.stdout.partition("belongs to the usage")[2]

    claimed = {"edpm_ceph_client_secret_uuids": {"ceph": {"openstack": ceph.FSID}}, "edpm_ceph_client_probe_timeout": 1}
    done = lab.playbook("edpm.compute.ceph_client", inventory, "--diff", variables=claimed)
    assert box.sh("ceph-conf -c /etc/ceph/ceph.conf --lookup rgw_zone") == braces
    assert ceph.secrets(box) == {ceph.FSID: (braces, ceph.key("openstack"))}
    assert "1337000" not in refused.stdout + done.stdout
