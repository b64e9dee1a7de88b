"""Whatever a variable or a file holds, the answer is a result or a message, and never a crash."""

import collections
from xml.dom import minidom

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import wire
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova_cells import urls
from ansible_collections.edpm.compute.plugins.module_utils._sockets import request
from ansible_collections.edpm.compute.plugins.module_utils._virt import secret_model
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ceph, untidy

PIECES = [
    *"[]{}<>&$%#;:=,.@/\\'\"~*!?-_ \t\n\r\0é²٣\xa0\x85\u2028\ufeff\udce9",
    "0",
    "1",
    "::",
    "a",
    "qemu",
    "2M",
    "9" * 5000,
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
SCALARS = TEXT | st.none() | st.booleans() | st.integers() | st.floats() | st.dates()
KEYS = SCALARS | st.sampled_from(["qemu", "libvirtd", "ceph", "pci", "alias", "DEFAULT", "name", "src", "group"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2))
SECRETS = ("hush", "broker-secret", "keystone-secret", "sécret", ":secret@", ceph.key("openstack")[8:30])


def nearly(value):
    """The value with one part of it changed."""
    if isinstance(value, str):
        cuts = st.tuples(st.integers(0, len(value)), st.integers(0, 3), TEXT)
        return cuts.map(lambda cut: value[: cut[0]] + cut[2] + value[cut[0] + cut[1] :]) | VALUES
    if isinstance(value, list) and value:
        return nearly(value[0]).map(lambda item: [item, *value[1:]]) | VALUES
    if isinstance(value, dict) and value:
        changed = [nearly(item).map(lambda new, key=key: {**value, key: new}) for key, item in value.items()]
        return st.one_of(*changed, st.tuples(KEYS, VALUES).map(lambda pair: {**value, pair[0]: pair[1]}))
    return VALUES


def fuzz(examples, strategy, attempt, *, check=lambda example, result: None):
    """An example begins with a name, which any refusal must repeat. Some must be refused, and some accepted."""
    outcomes = collections.Counter()

    @untidy.fuzzing(examples)
    @given(strategy)
    def run(example):
        try:
            result = attempt(*example)
        except OperatorError as error:
            message = str(error)
        else:
            outcomes["accepted"] += 1
            return check(example, result)
        outcomes["refused"] += 1
        assert example[0].rpartition("/")[2] in message, message
        assert not [secret for secret in SECRETS if secret in message], message
        return None

    run()
    assert min(outcomes["accepted"], outcomes["refused"]) >= examples // 20, outcomes


def can_be_sent(_example, rendered):
    sent = {role: wanted for role, wanted in rendered.items() if role != "edpm_nova_cells"}
    assert wire.loads(wire.dumps(sent)) == sent
    assert all(text.encode().endswith((b"\n", b"</secret>")) for text in untidy.texts(rendered).values())


@pytest.mark.parametrize("role", untidy.ROLES)
def test_any_value_of_any_variable(deployment, role):
    options = spec.options_of(role)
    # Maps and lists have the most ways to be wrong.
    names = [name for name, option in options.items() for _ in range({"dict": 8, "list": 2}.get(option["type"], 1))]
    examples = st.sampled_from(names).flatmap(
        lambda name: st.tuples(st.just(name), nearly(deployment.variables.get(name, options[name].get("default"))))
    )
    fuzz(150, examples, lambda name, value: deployment.render({name: value}, [role]), check=can_be_sent)


def test_any_damage_to_any_file(deployment):
    def attempt(name, damages):
        text = deployment.files[name]
        for place, new, removed in damages:
            at = len(text) * place // 200
            text = text[:at] + new + text[at + removed :]
        roles = ["edpm_libvirt"] if name.startswith(("tls", "password")) else ["edpm_ceph_client", "edpm_nova"]
        return deployment.render_with(name, text.encode(errors="surrogateescape"), roles)

    damage = st.tuples(st.integers(0, 200), TEXT, st.sampled_from([0, 1, 4, 64]))
    examples = st.tuples(st.sampled_from(sorted(deployment.files)), st.lists(damage, min_size=1, max_size=3))
    fuzz(300, examples, attempt, check=can_be_sent)


def test_a_secrets_text_comes_back_from_an_xml_parser():
    def attempt(label, name, description):
        return secret_model.parse_request(secret_model.Item(usage_name=name, description=description), label)

    def check(example, parsed):
        secret = secret_model.Secret("1", parsed.usage, description=parsed.description)
        found = minidom.parseString(secret_model.to_xml(secret)).getElementsByTagName("*")
        assert [each.tagName for each in found if each.tagName != "description"] == ["secret", "uuid", "usage", "name"]
        assert found[-1].firstChild.wholeText == example[1]
        assert secret_model.from_xml(secret_model.to_xml(secret)) == secret

    fuzz(150, st.tuples(st.just("secrets[0]"), TEXT, TEXT), attempt, check=check)


def test_a_sockets_drop_in_has_only_the_directives_asked_for():
    def attempt(name, stream, value):
        return request.validated([request.Request(name, listen_stream=[stream], options={"Symlinks": value})])

    def check(_example, validated):
        lines = validated[0].drop_in.splitlines()[2:]
        assert {line.partition("=")[0] for line in lines} <= {"ListenStream", "FreeBind", "Symlinks"}
        assert not any(line.rstrip().endswith("\\") for line in lines)

    streams = st.just("[2001:db8::1]:16514") | nearly("/run/a").filter(lambda value: isinstance(value, str))
    fuzz(150, st.tuples(st.just("mine.socket"), streams, VALUES), attempt, check=check)


def test_a_cells_url_is_one_line_and_shows_no_password():
    def attempt(option, password, tail):
        url = f"rabbit://nova:hush{password}hush@[2001:db8::1]:5672/{tail}"
        assert "hush" not in urls.mask(url)
        urls.check(option, url)
        assert url.splitlines() == [url]

    fuzz(150, st.tuples(st.just("transport_url"), TEXT, TEXT), attempt)
