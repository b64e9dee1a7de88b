"""The playbook update, with real apt. The role needs the package `tool`, whose source also builds `library`."""

import pytest

from tests.support import repository, runner

VARIABLES = {
    "edpm_libvirt_manage_services": False,
    "edpm_libvirt_packages": ["tool"],
    "edpm_verify_roles": ["edpm_libvirt"],
    "edpm_verify_ignore": ["daemon"],
}
PACKAGES = {"tool": "tool", "library": "tool", "other": "other"}
EVERYTHING = ("-e", "edpm_update_packages=*")


def publish(host, version, **more):
    for name, source in PACKAGES.items():
        needs = {"Depends": "library"} if name == "tool" else {}
        repository.publish(host, name, version, Source=source, **needs | more.get(name, {}))


def versions(host):
    return "".join(host.sh(f"dpkg-query -W -f '${{Version}}' {name}") for name in PACKAGES)


@pytest.fixture
def hosts(lab, request):
    lent = getattr(lab, getattr(request, "param", "box"))(), lab.box()
    yield lent
    for host in lent:
        lab.release(host)


@pytest.fixture
def site(lab, hosts, tmp_path):
    """Deployed with version 1, while version 2 is out."""
    site = runner.Site(tmp_path)
    site.write("hosts.yml", runner.inventory_of(lab, hosts, variables=VARIABLES))
    for host in hosts:
        publish(host, "1")
        host.sh("apt-get update && apt-get install -y library other && apt-mark auto library")
    assert site.run("libvirt", "-e", "edpm_serial=2").status == 0
    for host in hosts:
        publish(host, "2")
    return site


def test_a_broken_source_stops_it_on_the_canary_and_the_next_run_upgrades_what_a_dry_run_named(site, hosts):
    canary, other = hosts
    listing = "find /var/lib/apt /var/cache/apt /var/lib/dpkg -type f -printf '%p %T@\\n'"
    before = canary.sh(listing)
    said = site.run("update", "--check", "-l", canary.name).json["hosts"][canary.name]["changes"]
    assert (said, canary.sh(listing)) == (["upgrade library from 1 to 2", "upgrade tool from 1 to 2"], before)

    canary.sh("echo 'deb [trusted=yes] http://127.0.0.1:9/ ./' > /etc/apt/sources.list.d/dead.list")
    outcome = site.run("update")
    assert outcome.results == {canary.name: "failed", other.name: "not_reached"}
    assert "Failed to fetch http://127.0.0.1:9/" in outcome.json["hosts"][canary.name]["message"]
    assert list(map(versions, hosts)) == ["111", "111"]

    canary.sh("rm /etc/apt/sources.list.d/dead.list")
    outcome = site.run("update")
    assert (outcome.status, set(outcome.results.values())) == (0, {"changed"}), outcome.stdout
    assert (list(map(versions, hosts)), canary.sh("apt-mark showauto library")) == (["221", "221"], "library")
    libvirt = canary.sh("dpkg-query -W -f '${Version}' libvirt0")
    assert f"{other.name}: Packages upgraded: 2. " in outcome.json["summary"][1]
    assert site.call("status", "--json").json["hosts"][other.name]["versions"]["libvirt"] == libvirt


@pytest.mark.full
def test_the_whole_system_less_what_is_excluded_or_held(site, hosts):
    host, only = hosts[0], ("-l", hosts[0].name)

    def message(*words):
        return site.run("update", *only, *words).json["hosts"][host.name]["message"]

    assert "names nosuch*, and no such package" in message("-e", "edpm_update_packages=nosuch*")
    repository.publish(host, "kernel-2")
    publish(host, "2", tool={"Depends": "library (= 2)"}, other={"Depends": "kernel-2"})
    assert "needs a newer library" in message("-e", "edpm_update_exclude_packages=libr*")
    host.sh("apt-mark hold library")
    assert message(*EVERYTHING, "-e", "edpm_update_exclude_packages=tool") == ""
    assert (versions(host), host.sh("apt-mark showauto kernel-2")) == ("112", "kernel-2")


@pytest.mark.full
@pytest.mark.parametrize("script", ["preinst", "postinst"])
def test_a_killed_dpkg_leaves_the_rest_of_its_batch_to_finish_reboots_none_and_is_made_up_for(site, hosts, script):
    victim, other = hosts
    kill = "test -e /srv/killed || { touch /srv/killed; kill -9 $PPID; }"
    publish(victim, "2", tool={"script": script, "text": kill})
    other.sh("touch /run/reboot-required")
    outcome = site.run("update", "-e", "edpm_update_serial=2 edpm_update_reboot=true")
    assert (outcome.status, outcome.results[victim.name], versions(other)) == (1, "failed", "221")
    assert f"{other.name}: A reboot is needed: /run/reboot-required exists." in outcome.json["summary"][0]
    assert "It needs a reboot" not in site.call("logs").stdout

    outcome = site.run("update", "-e", "edpm_update_reboot=true edpm_reboot_strategy=never")
    assert (outcome.status, versions(victim), victim.sh("dpkg --audit")) == (0, "221", ""), outcome.stdout
    assert "It needs a reboot, but edpm_reboot_strategy is never" in site.call("logs").stdout


@pytest.mark.full
@pytest.mark.parametrize("hosts", ["vm"], indirect=True)  # A box may not mount.
def test_a_full_disk_is_named(site, hosts):
    host = hosts[0]
    host.sh("mount -t tmpfs -o size=4k tmpfs /var/lib/apt/lists && fallocate -l 4k /var/lib/apt/lists/ballast")
    outcome = site.run("update")
    assert "No space left on device" in outcome.json["hosts"][host.name]["message"]
    assert list(map(versions, hosts)) == ["111", "111"]


@pytest.mark.full
def test_a_host_that_was_never_deployed_or_cannot_be_reached_stops_it_before_it_begins(site, hosts):
    first, second = hosts
    second.sh("rm -r /var/lib/edpm-compute")
    assert "has not been deployed" in site.run("update").json["hosts"][second.name]["message"]
    site.write(f"host_vars/{second.name}.yml", {"ansible_port": 1})
    assert "cannot be reached" in site.run("update").json["hosts"][second.name]["message"]
    assert versions(first) == "111"
