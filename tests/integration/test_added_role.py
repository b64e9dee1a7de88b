"""The role of CONTRIBUTING.md's "Add a role", written into a copy of the collection that knows nothing of it."""

import re
from types import SimpleNamespace

import pytest

from tests.support import nova
from tests.support.runner import CHECKOUT, Site, inventory_of

MESSAGE = "/etc/motd.d/edpm"


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    section = (CHECKOUT / "CONTRIBUTING.md").read_text().partition("## Add a role")[2].partition("\n## ")[0]
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", section, re.DOTALL):
        path = site.collection / name
        assert "motd" in str(path.parent.relative_to(site.collection))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return site


def test_a_role_is_deployed_hashed_skipped_previewed_verified_and_retired(lab, fresh_vm, site):
    site.environment |= lab.control().environment()
    variables = {**nova.LEAST, "edpm_nova_enabled": False, "edpm_ceph_client_files_source": ""}

    def run(*words, **changed):
        variables.update(changed)
        site.write("hosts.yml", inventory_of(lab, [fresh_vm], variables=variables))
        outcome = site.run(*words, "--limit", fresh_vm.name)
        assert outcome.json["hosts"], outcome.stderr
        return SimpleNamespace(**outcome.json["hosts"][fresh_vm.name], output=outcome.stderr)

    def message():
        return fresh_vm.run(f"cat {MESSAGE}").stdout

    assert (run().result, message()) == ("changed", "")

    deployed = run(edpm_optional_roles=["motd"])
    assert (deployed.result, deployed.roles) == ("changed", ["edpm_motd"])
    assert message() == "This host runs tenants' instances.\n"
    assert run().result == "skipped"

    previewed = run("--check", "--diff", edpm_motd_text="Be careful.")
    assert "edpm_motd_text" in " ".join(previewed.reasons)
    assert "+Be careful." in previewed.output

    (finding,) = run("verify").findings
    assert (finding["kind"], finding["role"], MESSAGE in finding["problem"]) == ("drift", "edpm_motd", True)
    assert (run().result, message()) == ("changed", "Be careful.\n")
    assert run("verify").result == "unchanged"

    assert (run("scale_in").result, message()) == ("changed", "")
