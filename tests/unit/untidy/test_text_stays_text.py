"""No value adds a line to a file, an element to XML or a word to a command.

The variables come from the argument specs, so a new one is tried without a change here. A file that READERS does not
know may hold no part of a payload at all.
"""

import configparser
import contextlib
import re
import shlex

import pytest
import yaml
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._system.files import File
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec

from tests.support import nova, untidy

MARK = "zzadded"
IN_A_LINE = [f'" {MARK}="', f"' {MARK}='", f"\"' {MARK}=", f"{{{{ {MARK} }}}}", f"</name><{MARK}/>", f"\u2028{MARK}=1"]
IN_A_LINE += [f" {MARK}\\", f'%" {MARK}']
PAYLOADS = [*IN_A_LINE, f"\n{MARK}=1\n#", f"\r{MARK}=1", f"\n[{MARK}]\na=", f"%\n{MARK}=1", f"\\\n{MARK}=1"]
# What must be unset before a variable counts.
INSTEAD = {
    "edpm_nova_transport_url": {"edpm_nova_rabbit_hosts": []},
    "edpm_libvirt_tls_cert_src_dir": {"edpm_libvirt_tls_cert_source": ""},
}


def read_ini(text):
    parser = configparser.RawConfigParser(strict=False, delimiters="=", default_section="")
    parser.read_string(re.sub(r"(?m)^\t", "", text.replace("\r", "\n")))
    assert not any("\n" in value for section in parser.values() for value in section.values())
    return [name for section in parser.sections() for name in (section, *parser[section])]


def read_ceph(text):
    assert not re.search(r"(?<!\\)(\\\\)*\\\n", text), "a backslash joins two lines"
    return read_ini(text)


def read_libvirt(text):
    value = r"""(?:-?\d+|"[^"\r\n]*"|'[^'\r\n]*')"""
    lines = text.split("\n")[1:-1]
    return [re.fullmatch(rf"(\w+) = (?:{value}|\[(?:{value}(?:, {value})*)?\])", line)[1] for line in lines]


def read_unit(text):
    lines = [line.partition("=") for line in re.split(r"[\r\n]", text.replace(" \\\n", " ")) if line[:1] != "#"]
    words = [word for _, _, value in lines for word in shlex.split(value)]
    return [*(name for name, _, _ in lines), *(word for word in words if not word.startswith("--volume="))]


def read_providers(text):
    return list(yaml.safe_load(text))


# Each returns the names that make up a file's structure.
READERS = {
    r".*/(nova-edpm|metadata-edpm|auth)\.conf": read_ini,
    r"/etc/ceph/.*\.conf": read_ceph,
    r"/etc/libvirt/\w+\.conf": read_libvirt,
    r".*/providers/.*": read_providers,
    r"edpm_nova_compute\.service": read_unit,
    r"cell": lambda text: read_ini(f"[cell]\n{text}"),
    r".*/edpm_known_hosts": lambda text: [word for line in text.splitlines()[1:] for word in line.split()[3:]],
}


def added_to(rendered):
    """The files in which the mark has become structure."""
    found = []
    for path, text in untidy.texts(rendered).items():
        reader = next((reader for pattern, reader in READERS.items() if re.fullmatch(pattern, path)), str.split)
        if MARK in path or (MARK in text and MARK in str(reader(text))):
            found.append((path, text))
    return found


def sample(option):
    if option.get("type") == "list":
        return [sample({**option, "type": option.get("elements", "str")})]
    if option.get("type") == "dict":
        return {key: sample(inner) for key, inner in option["options"].items()} if "options" in option else {"a": "a"}
    return {"int": 1, "bool": True, "float": 1.0}.get(option.get("type"), option.get("choices", "a")[0])


def spoiled(value, payload):
    """The value with the payload in each of its texts and keys in turn: in its place, after it, and before a /."""
    if isinstance(value, str):
        yield from {payload, value + payload, value.replace("/", f"{payload}/", 1), value.replace("@", f"{payload}@")}
    elif isinstance(value, list):
        yield from ([new, *value[1:]] for item in value[:1] for new in spoiled(item, payload))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield {**value, key + payload: item}
            yield from ({**value, key: new} for new in spoiled(item, payload))


def holds_text(option):
    return option.get("type") not in ("bool", "int", "float")


@pytest.mark.parametrize(
    "name", [name for role in untidy.ROLES for name, option in spec.options_of(role).items() if holds_text(option)]
)
def test_no_variable_of_a_role_adds_anything(deployment, name):
    roles = deployment.readers(name, base(name))
    assert roles, "no resolver reads it here: give it what it needs in Deployment or INSTEAD"
    try_payloads(deployment, name, roles)


def test_no_shared_variable_adds_anything(deployment):
    own = {name for role in untidy.ROLES for name in spec.options_of(role)}
    shared = [name for name, option in spec.options().items() if name not in own and holds_text(option)]
    read = {name: roles for name in shared if (roles := deployment.readers(name))}
    assert {"ctlplane_ip", "canonical_hostname"} <= set(read)
    for name, roles in read.items():
        try_payloads(deployment, name, roles)


def base(name):
    url = {name: nova.LEAST[name]} if name == "edpm_nova_transport_url" else {}
    return {**INSTEAD.get(name, {}), **url}


def try_payloads(deployment, name, roles):
    option = spec.options()[name]
    valid = {**deployment.variables, **base(name)}.get(name) or option.get("default") or sample(option)
    for value in (value for payload in PAYLOADS for value in spoiled(valid, payload)):
        with contextlib.suppress(OperatorError):
            assert added_to(deployment.render({**base(name), name: value}, roles)) == [], value


def test_the_name_in_the_inventory_adds_nothing(deployment):
    for payload in PAYLOADS:
        with pytest.raises(OperatorError, match="the name in the inventory cannot serve"):
            deployment.render({"canonical_hostname": None, "inventory_hostname": f"a{payload}"}, ["edpm_nova"])


def test_no_value_in_a_file_adds_anything(deployment):
    reached = set()
    for name, text in deployment.files.items():
        roles = ["edpm_libvirt"] if name.startswith(("tls", "password")) else ["edpm_ceph_client", "edpm_nova"]
        lines = text.rstrip().split("\n")
        for payload in IN_A_LINE:
            for at in {1 % len(lines), len(lines) - 1}:
                content = "\n".join([*lines[:at], lines[at] + payload, *lines[at + 1 :]])
                with contextlib.suppress(OperatorError):
                    rendered = deployment.render_with(name, content.encode(), roles)
                    assert added_to(rendered) == [], (name, payload)
                    reached |= {name} if MARK in str(untidy.texts(rendered)) else set()
    assert reached >= {"ceph.conf", "password", "nova/01-nova.conf"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (nova.CONFIG, f"[a]\nb = c\r{MARK}=1\n"),
        ("/etc/libvirt/qemu.conf", f'#\na = "b"\n{MARK} = 1\n'),
        ("edpm_nova_compute.service", f'ExecStart=a "--volume=b" {MARK}=""\n'),
        ("/etc/something/new", f"a {MARK}\n"),
    ],
)
def test_the_readers_see_what_was_added(path, text):
    assert added_to(File(path, text)) == [(path, text)]
