"""Whatever spares Ansible a rendering must give each host the value that Ansible would."""

import random

import pytest
from ansible.errors import AnsibleError
from ansible.parsing.vault import EncryptedString, VaultLib
from ansible.template import Templar, trust_as_template
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import sharing
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.templates import interpolated
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.variables import look_up_in, plain

NAMES = "abcd"
PIECES = (
    *("", "x", " ", "\n", "\\n", "é", "}", "{", "{# #}", "0", "[1]"),
    *("{{ N }}", "{{N}}", "{{ N }}", "{{ N }}", "{{ N -}}", "{{ true }}", "{{ N | string | upper }}", "{{ [N] }}"),
    *("{{ N | default('d') }}", "{% if N %}y{% endif %}", "{{ N is defined }}", "{{ lookup('vars', 'N') }}"),
)
LITERALS = (0, 1, -1, 1.0, True, False, None, "", "1", "t", "t\n", [1], [True], {"k": 1}, "{{ not trusted }}")


def template(rng, others):
    text = "".join(rng.choice(PIECES).replace("N", rng.choice(others)) for _ in range(rng.randint(1, 3)))
    return rng.choice([lambda it: it] * 3 + [lambda it: [it], lambda it: {"k": it}])(trust_as_template(text))


def outcome(work, *arguments):
    try:
        return repr(plain(work(*arguments)))
    except (AnsibleError, OperatorError):
        return "an error"


@pytest.mark.parametrize("seed", range(60))
def test_each_host_of_a_group_gets_ansibles_value(loader, seed):
    rng = random.Random(seed)
    group = {name: template(rng, [*NAMES[:n], "own", "other"]) for n, name in enumerate(NAMES)}
    hosts = [{**group, "own": rng.choice(LITERALS), **rng.choice([{}, {"other": "o"}, {"a": "a"}])} for _ in range(8)]
    with sharing.across_hosts():
        for host in hosts:
            ours, ansibles = look_up_in(Templar(loader), host, with_facts=True), Templar(loader, host)
            for name in NAMES:
                assert outcome(ours, name) == outcome(ansibles.template, host[name]), (name, host)


def values(loader, text, hosts):
    raw = trust_as_template(text)
    with sharing.across_hosts():
        return [look_up_in(Templar(loader), {"v": raw, **own}, with_facts=False)("v") for own in hosts]


def test_hosts_with_the_same_sources_share_one_rendering(loader):
    first, other, third = values(loader, "{{ [size * 2] | sort }}", [{"size": 1}, {"size": 2}, {"size": 1}])
    assert (first, other) == ([2], [4])
    assert third is first


@pytest.mark.parametrize("text", ["{{ 2147483647 | random }}", "{{ [2147483647] | map('random') | first }}"])
def test_a_random_value_is_each_hosts_own(loader, text):
    assert len(set(values(loader, text, [{}] * 3))) == 3


def test_each_host_gets_its_own_vaulted_value(loader, vault_secret):
    secrets = (EncryptedString(ciphertext=VaultLib().encrypt(text, vault_secret).decode()) for text in "ab")
    assert values(loader, "{{ secret }}!", [{"secret": secret} for secret in secrets]) == ["a!", "b!"]


def test_a_plain_interpolation_needs_no_ansible():
    variables = {"name": trust_as_template("{{ short }}-{{ number }}"), "short": "c", "number": 7}
    assert interpolated(trust_as_template("{{ name }}.example.com"), variables) == "c-7.example.com"
    assert interpolated("{{ name }}", variables) is None
