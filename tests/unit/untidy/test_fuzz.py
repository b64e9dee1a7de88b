"""Whatever a variable or a file holds, the answer is a result or a message, and never a crash."""

import contextlib
import json
from xml.dom import minidom

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova_cells import urls as _nova_cell_urls
from ansible_collections.edpm.compute.plugins.module_utils._sockets import request as _socket_request
from ansible_collections.edpm.compute.plugins.module_utils._virt import secret_model as _secret_model
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec as _spec
from hypothesis import given
from hypothesis import strategies as st

from tests.support import untidy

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


def survives(render):
    with contextlib.suppress(OperatorError):
        # The modules get their arguments as JSON, and write them as UTF-8.
        rendered = render()
        json.dumps(rendered, ensure_ascii=False).encode()
        assert all(text.endswith(("\n", "</secret>")) for text in untidy.texts(rendered).values())


@pytest.mark.parametrize("role", untidy.ROLES)
@untidy.fuzzing(150)
@given(data=st.data())
def test_any_value_of_any_variable(deployment, role, data):
    options = _spec.options_of(role)
    # Maps and lists have the most ways to be wrong.
    names = [name for name, option in options.items() for _ in range({"dict": 8, "list": 2}.get(option["type"], 1))]
    name = data.draw(st.sampled_from(names))
    value = data.draw(nearly(deployment.variables.get(name, options[name].get("default"))))
    survives(lambda: deployment.render({name: value}, [role]))


@untidy.fuzzing(300)
@given(data=st.data())
def test_any_damage_to_any_file(deployment, data):
    name = data.draw(st.sampled_from(sorted(deployment.files)))
    text = deployment.files[name]
    for _ in range(data.draw(st.integers(1, 3))):
        at = len(text) * data.draw(st.integers(0, 200)) // 200
        text = text[:at] + data.draw(TEXT) + text[at + data.draw(st.sampled_from([0, 1, 4, 64])) :]
    roles = ["edpm_libvirt"] if name.startswith(("tls", "password")) else ["edpm_ceph_client", "edpm_nova"]
    survives(lambda: deployment.render_with(name, text.encode(errors="surrogateescape"), roles))


@untidy.fuzzing(150)
@given(TEXT, TEXT)
def test_a_secrets_text_comes_back_from_an_xml_parser(name, description):
    item = {"uuid": None, "usage_type": "ceph", "usage_name": name, "description": description, "value": None}
    try:
        (request,) = _secret_model.parse_requests({**item, "secrets": None, "private": None, "state": "present"})
    except OperatorError:
        return
    secret = _secret_model.Secret("1", request.usage, description=request.description)
    elements = minidom.parseString(_secret_model.to_xml(secret)).getElementsByTagName("*")
    assert [each.tagName for each in elements if each.tagName != "description"] == ["secret", "uuid", "usage", "name"]
    assert elements[-1].firstChild.wholeText == name
    assert _secret_model.from_xml(_secret_model.to_xml(secret)) == secret


@untidy.fuzzing(150)
@given(nearly("[2001:db8::1]:16514").filter(lambda value: isinstance(value, str)), VALUES)
def test_a_sockets_drop_in_has_only_the_directives_asked_for(stream, value):
    try:
        (request,) = _socket_request.parse([{"name": "a", "listen_stream": [stream], "options": {"Symlinks": value}}])
    except OperatorError:
        return
    lines = request.drop_in.splitlines()[2:]
    assert {line.partition("=")[0] for line in lines} <= {"ListenStream", "FreeBind", "Symlinks"}
    assert not any(line.rstrip().endswith("\\") for line in lines)


@untidy.fuzzing(150)
@given(TEXT, TEXT)
def test_a_cells_url_is_one_line_and_shows_no_password(password, tail):
    url = f"rabbit://nova:hush{password}hush@[2001:db8::1]:5672/{tail}"
    assert "hush" not in _nova_cell_urls.mask(url)
    with contextlib.suppress(OperatorError):
        _nova_cell_urls.check("transport_url", url)
        assert url.splitlines() == [url]
