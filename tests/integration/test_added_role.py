"""The role of CONTRIBUTING.md's "Add a role", written into a copy of the collection that knows nothing of it."""

import re

import pytest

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


def test_a_role_is_deployed_hashed_skipped_previewed_verified_and_retired(lab, site):
    control, box, other = lab.control(), lab.box(), lab.box()
    site.environment |= control.environment()
    # Boxes have no systemd, and the other roles are here only to show that they are left alone.
    variables = {"edpm_libvirt_manage_services": False, "edpm_nova_enabled": False, "edpm_ceph_client_files_source": ""}
    groups = inventory_of(lab, [box, other], variables=variables)

    def run(*words, **own):
        groups["compute"]["hosts"][box.name] |= own
        site.write("hosts.yml", groups)
        return site.run(*words)

    def results(outcome):
        return outcome.results[box.name], outcome.results[other.name]

    assert results(run()) == ("changed", "changed")
    assert box.run(f"test -e {MESSAGE}").returncode == 1

    deployed = run(edpm_optional_roles=["motd"])
    assert (results(deployed), deployed.json["hosts"][box.name]["roles"]) == (("changed", "skipped"), ["edpm_motd"])
    assert box.sh(f"cat {MESSAGE}").strip() == "This host runs tenants' instances."
    assert results(run()) == ("skipped", "skipped")

    previewed = run("--check", "--diff", edpm_motd_text="Be careful.")
    assert results(previewed) == ("changed", "skipped")
    assert "edpm_motd_text" in " ".join(previewed.reasons(box.name))
    assert "+Be careful." in previewed.stderr

    (finding,) = run("verify", "--limit", box.name).json["hosts"][box.name]["findings"]
    assert (finding["kind"], finding["role"], MESSAGE in finding["problem"]) == ("drift", "edpm_motd", True)
    assert results(run()) == ("changed", "skipped")
    assert run("verify", "--limit", box.name).results == {box.name: "unchanged"}

    assert run("scale_in", "--limit", box.name).results == {box.name: "changed"}
    assert box.run(f"test -e {MESSAGE}").returncode == 1
