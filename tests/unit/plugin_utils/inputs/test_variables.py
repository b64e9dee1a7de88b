"""Variables as Ansible loads and resolves them. test_install.py runs this on other releases of ansible-core too."""

import pytest
from ansible.parsing.vault import VaultLib
from ansible.template import Templar
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.variables import NeedsHost, inputs_for, look_up_in


@pytest.fixture
def load(loader, vault_secret, tmp_path):
    def load(text, name="all.yml", *, vaulted=False):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(VaultLib().encrypt(text, vault_secret) if vaulted else text.encode())
        return loader.load_from_file(str(path), trusted_as_template=True)

    return load


@pytest.fixture
def inputs(loader):
    return lambda variables: inputs_for(Templar(loader), {"inventory_hostname": "a", **variables})


@pytest.fixture
def role_defaults(loader):
    """What Ansible lays under a host's variables within the roles."""
    paths = spec.ROLES_DIR.glob("*/defaults/main.yml")
    return {name: value for path in paths for name, value in loader.load_from_file(str(path)).items()}


def test_a_default_can_be_used_outside_its_role_and_a_set_value_wins(load, inputs):
    uses = load("edpm_nova_config: {DEFAULT: {instances_path: '{{ edpm_nova_state_path }}/i'}}")
    assert inputs(uses).get("edpm_nova_config") == {"DEFAULT": {"instances_path": "/var/lib/nova/i"}}
    assert inputs({**uses, "edpm_nova_state_path": "/srv"}).get("edpm_nova_config")["DEFAULT"] == {
        "instances_path": "/srv/i"
    }


def test_the_inputs_are_the_same_within_a_role_as_outside(inputs, role_defaults):
    assert role_defaults["edpm_nova_state_path"] == "/var/lib/nova"
    within, outside = inputs(role_defaults), inputs({})
    assert [name for name in role_defaults if within.given(name) or outside.given(name)] == []
    assert [within.get(name) for name in role_defaults] == [outside.get(name) for name in role_defaults]


@pytest.mark.parametrize("file", ["group_vars/all.yml", "roles/edpm_nova/defaults/main.yml"])
def test_a_value_that_equals_the_default_is_given_all_the_same(load, inputs, role_defaults, file):
    assert inputs({**role_defaults, **load("edpm_nova_username: nova", file)}).given("edpm_nova_username")


@pytest.mark.parametrize(
    ("expression", "items"),
    [
        ("a | union(b)", "qwertyuiopasdf"),
        ("a | ansible.builtin.intersect(b)", "tyuiop"),
        ("a | difference(['e'])", "qwrtyuiop"),
        ("a | symmetric_difference(b)", "qwerasdf"),
        ("[a] | map('union', b) | first", "qwertyuiopasdf"),
        ("a | union(b) | sort(reverse=true)", "ywutsrqpoifeda"),
        ("[3, 1] | union([2])", [1, 2, 3]),
        ("[[2], [1]] | union([[2]])", [[2], [1]]),
    ],
)
def test_a_set_filter_gives_the_same_order_in_each_process(load, inputs, expression, items):
    variables = {"a": list("qwertyuiop"), "b": list("poiuytasdf"), **load(f'made: "{{{{ {expression} }}}}"')}
    assert inputs(variables).other("made") == list(items)


@pytest.mark.parametrize("template", ["{{ ansible_fqdn | default('x') }}", "{{ between }}", "{{ play_hosts[0] }}"])
def test_a_variable_that_uses_a_fact_waits_for_the_host(load, loader, template):
    variables = load(f'name: "{template}"\nbetween: ["{{{{ ansible_facts.fqdn }}}}"]')
    with pytest.raises(NeedsHost, match=r"name uses \w+, which is known only during a run"):
        look_up_in(Templar(loader), variables, with_facts=False)("name")


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ vault_nova_password }}", "it uses vault_nova_password, which is undefined"),
        ("{{ edpm_nova_password }}", "it refers to itself"),
        ("{{ lookup('file', '/no/such') }}", "it looks up the file /no/such, which cannot be read"),
        ("{{ 'a' | to_datetime }}", "its filter ansible.builtin.to_datetime failed"),
        ("a{{b", "it is not a valid template"),
    ],
)
def test_a_template_that_fails_is_named_with_its_line_and_cause(load, inputs, template, cause):
    with pytest.raises(OperatorError, match=rf"edpm_nova_password \(.*all.yml, line 2\) cannot be resolved: {cause}"):
        inputs(load(f'\nedpm_nova_password: "{template}"')).get("edpm_nova_password")


@pytest.mark.parametrize("password", ["a{{hush}}b", "a{{ hush }}b", "a{{hush_1}}", "a{{1|hush}}", "{{ groups.hush }}"])
@pytest.mark.parametrize(
    ("holder", "asked", "vaulted"),
    [
        ("edpm_nova_password", "edpm_nova_password", False),
        ("mine", "edpm_nova_password", False),
        ("my_password", "edpm_nova_auth_url", False),
        ("mine", "edpm_nova_auth_url", True),
    ],
)
def test_braces_in_a_password_show_no_piece_of_it(load, inputs, password, holder, asked, vaulted):
    variables = load(f"groups: {{}}\n{asked}: '{{{{ {holder} }}}}'")
    variables |= load(f"{holder}: '{password}'", "vault.yml", vaulted=vaulted)
    with pytest.raises(OperatorError, match=r"\.yml, line \d\).*mark the value !unsafe") as caught:
        inputs(variables).get(asked)
    assert "hush" not in str(caught.value)
