"""The AnsibleEE job contract, and the files that ship for it."""

import json
import re
import shutil
import subprocess

import kubernetes_validate
import pytest
import yaml

from edpm_runner import HostReport, Result, RunnerError
from edpm_runner.cli import arguments, job
from tests.support import libvirt_role, operator
from tests.support.runner import CATALOG, CHECKOUT


@pytest.fixture
def request_for(tmp_path, monkeypatch):
    for name in ("runner/env", "runner/inventory", "scratch"):
        (tmp_path / name).mkdir(parents=True)

    def build(*words, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        options = arguments.parser().parse_args(["job", str(tmp_path / "runner"), *words])
        return job.request_for(options, tmp_path / "scratch")

    return build


def test_defaults(request_for, tmp_path):
    request = request_for()
    assert (request.playbook, request.ansible.inventory) == ("deploy", [tmp_path / "runner/inventory"])
    assert (request.ansible.idle_timeout, request.ansible.timeout) == (600, 3600)


def test_the_directories_files_apply_and_the_environment_wins(request_for, tmp_path):
    files = {"cmdline": "-l a --force\n", "envvars": "A: 010\n", "settings": "idle_timeout: 5\njob_timeout: 6\n"}
    for name, text in {**files, "extravars": "a: 1\n"}.items():
        (tmp_path / "runner/env" / name).write_text(text)
    request = request_for(RUNNER_JOB_TIMEOUT="\n7\n", RUNNER_INVENTORY="\n  all:\n    hosts: {a: }\n  other:\n")
    assert (request.limit, request.force, request.ansible.environment) == ("a", True, {"A": "010"})
    assert (request.ansible.idle_timeout, request.ansible.timeout) == (5, 7)
    assert request.ansible.extra_vars == [f"@{tmp_path}/runner/env/extravars"]
    assert list(yaml.safe_load(request.ansible.inventory[0].read_text())) == ["all", "other"]


def test_a_playbooks_text_is_saved_in_the_project(request_for, tmp_path):
    request = request_for("-p", "playbook.yaml", RUNNER_PLAYBOOK="\n- hosts: all\n  tasks: []\n\n")
    assert request.playbook == str(tmp_path / "runner/project/playbook.yaml")
    assert request.ansible.directory == tmp_path / "runner/project"


def test_a_role_of_ours_is_its_playbook(request_for):
    assert request_for("-r", "edpm.compute.edpm_nova_cells").playbook == "cells"


def test_a_role_of_the_operators_gets_a_playbook(request_for, tmp_path):
    (tmp_path / "runner/roles/mine").mkdir(parents=True)
    with open(request_for(RUNNER_ROLE="\nmine\n").playbook) as playbook:
        assert json.load(playbook)[0]["roles"] == [str(tmp_path / "runner/roles/mine")]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"RUNNER_CMDLINE": "--step"}, "--step"),
        ({"RUNNER_CMDLINE": "-l 'a"}, "quotation"),
        ({"RUNNER_IDLE_TIMEOUT": "soon"}, "number of seconds"),
    ],
)
def test_bad_input(request_for, variables, message):
    with pytest.raises(RunnerError, match=message):
        request_for(**variables)


def test_a_long_termination_message_stays_whole_and_keeps_its_counts():
    hosts = {f"compute-{n}.example.com": HostReport(Result.FAILED if n < 900 else Result.SKIPPED) for n in range(1000)}
    text = job.termination_message(hosts)
    message = json.loads(text)
    assert len(text) <= 4096
    assert (message["totalHosts"], message["failedHosts"], message["failurePercent"]) == (1000, 900, 90)
    assert len(message["failedHostList"]) > 100


@pytest.mark.parametrize("name", ["job.yml", "state.yml"])
def test_the_examples_fit_kubernetes_schemas(name):
    resource = yaml.safe_load((CHECKOUT / "examples/kubernetes" / name).read_text())
    kubernetes_validate.validate(resource, "1.33", strict=True)
    resource["spec"]["slip"] = 1
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(resource, "1.33", strict=True)


def test_the_example_jobs_arguments_are_ours():
    resource = yaml.safe_load((CHECKOUT / "examples/kubernetes/job.yml").read_text())
    options = arguments.parser().parse_args(["job", *resource["spec"]["template"]["spec"]["containers"][0]["args"]])
    assert (options.words, options.playbook) == (["/runner"], "edpm.compute.deploy")


def test_ansible_builder_accepts_the_execution_environment(tmp_path):
    shutil.copy(CHECKOUT / "execution-environment.yml", tmp_path)
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist/edpm_compute.whl").touch()
    subprocess.run(["ansible-builder", "create", "--output-filename", "Containerfile"], cwd=tmp_path, check=True)
    assert '"edpm-runner", "job"]' in (tmp_path / "context/Containerfile").read_text()
    assert (tmp_path / "context/_build/wheels/edpm_compute.whl").exists()


def test_the_operators_services_have_only_its_fields_and_our_playbooks():
    """The fields are those of the CRD in openstack-operator 84322c7, less the deprecated."""
    fields = {"addCertMounts", "caCerts", "containerImageFields", "dataSources", "deployOnAllNodeSets", "role"}
    fields |= {"edpmServiceType", "openStackAnsibleEERunnerImage", "playbook", "playbookContents", "tlsCerts"}
    services = operator.services()
    assert {field for spec in services.values() for field in spec} <= fields
    for kind in ("ceph-client", "libvirt", "nova"):
        assert CATALOG.find(services[kind]["playbook"], CHECKOUT).roles == [f"edpm_{kind.replace('-', '_')}"]
        assert kind not in operator.node_set()["services"]


def test_the_node_set_opens_the_ports_that_libvirt_uses():
    (rule,) = yaml.safe_load(operator.node_set()["nodeTemplate"]["ansible"]["ansibleVars"]["edpm_nftables_user_rules"])
    (table,) = (file for file in libvirt_role.render(**libvirt_role.TLS).files if file.path.endswith(".nft"))
    assert {*re.search(r"elements = \{ (.*) \}", table.content)[1].split(", ")} == {*rule["rule"]["dport"]}
