"""What is made of the options that Nova lacks, or parses only once it runs."""

import json
from subprocess import CompletedProcess

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova.schema import check

TEXT = {"kind": "String"}
SCHEMA = {"DEFAULT": {"debug": {"kind": "Boolean"}}, "libvirt": {"cpu_mode": TEXT}, "vnc": {"server_listen": TEXT}}


def test_the_options_that_nova_ignores_get_one_warning():
    (warning,) = check(SCHEMA, "[DEFAULT]\nverbose = true\n[vnc]\nkeymap = de\n[cells]\nenable = false\n", {}, ())
    assert warning.endswith("ignores them: [DEFAULT] verbose, [vnc] keymap, [cells] enable.")


@pytest.mark.parametrize("text", ["[libvirt]\ncpu_mdoe = none", "[libvrit]\ncpu_mode = none", "[vnc]\ncpu_mode = none"])
def test_a_likely_slip_is_refused(text):
    with pytest.raises(OperatorError, match=r"The nearest is \[libvirt\] cpu_mode\."):
        check(SCHEMA, text, {}, ())


@pytest.mark.parametrize("section", ["neutron_physnet_storage", "neutron_tunnel"])
def test_a_section_that_nova_registers_as_it_runs_is_checked_like_any_other(section):
    assert check(SCHEMA, f"[{section}]\nnuma_nodes = 0,2\n", {}, ()) == []
    with pytest.raises(OperatorError, match="each item a whole number"):
        check(SCHEMA, f"[{section}]\nnuma_nodes = all\n", {}, ())


def test_a_value_that_novas_parser_refuses_restarts_nothing(host, monkeypatch):
    def run(*command, stdin="", otherwise=host.run, **options):
        if "nova.pci.request" not in stdin:
            return otherwise(*command, **options)
        return CompletedProcess([], 0, json.dumps(dict.fromkeys(json.loads(stdin)[1], "not an object")), "")

    monkeypatch.setattr(host, "run", run)
    with pytest.raises(OperatorError, match=r"\[pci\] alias \(from edpm_nova_config\): not an object"):
        host.deploy(config={"pci": {"alias": '[{"name": "gpu"}]'}})
    assert host.jobs == []
