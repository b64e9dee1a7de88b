"""scale_in, and the drain that it shares with reboot, against the real control plane. The tests are one story."""

import os
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot as _reboot
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.job import Visit

from tests.lab.shell import wait_for
from tests.support import cells, fake_computes, guests, maintenance, runner
from tests.support.maintenance import standing, traces

pytestmark = pytest.mark.full

EVERYWHERE = {"services", "compute_nodes", "host_mappings", "aggregate_hosts", "resource_providers"}


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    control, boxes = lab.control(), [lab.box(), lab.box()]
    if "cell1" not in cells.stored(control):
        lab.playbook(
            "edpm.compute.cells", lab.inventory(boxes[:1], control=control), variables={"edpm_nova_enabled": False}
        )
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda box: fake_computes.start(box, control), boxes))
    cloud = control.cloud()
    aggregate = fake_computes.fence_in(cloud, boxes)
    operator = runner.Site(tmp_path_factory.mktemp("operator"))
    operator.write("hosts.yml", runner.inventory_of(lab, boxes, control=control))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in control.environment().items():
            patch.setenv(name, value)
        yield SimpleNamespace(
            control=control, cloud=cloud, old=boxes[0], new=boxes[1], zone=aggregate.name, operator=operator, servers={}
        )
    for box in boxes:
        control.forget(box)
    cloud.compute.delete_aggregate(aggregate)


def scale_in(site, host, *flags):
    outcome = site.operator.call("edpm.compute.scale_in", "--limit", host, *flags, program="ansible-playbook")
    return outcome.status, outcome.stdout + outcome.stderr


def refusal(site, host, *flags):
    status, output = scale_in(site, host, *flags)
    assert status, output
    return output


def boot(site, name, *actions):
    site.servers[name] = maintenance.boot(site.cloud, name, site.old, site.zone, *actions)
    return site.servers[name]


def state(site, host):
    found = maintenance.service(site.cloud, host)
    return found.status, found.disabled_reason


class Rebooting:
    """The controller's steps of reboot. A box cannot reboot, so its side is this object."""

    def __init__(self, site, **variables):
        self.found = {"job": {}, "systemd": True, "boot_id": "first", "nova_runs": True, "nova_starts": True}
        self._variables = {"canonical_hostname": site.old.fqdn, **variables}

    def step(self, function):
        visit = Visit(Inputs("old", self._variables.get), self._answer, print, self.found, check_mode=False)
        return function(visit)

    def _answer(self, arguments):
        if arguments["step"] in ("note", "close"):
            self.found["job"] = arguments.get("record", {})
        return {"found": self.found, "notes": []}


def test_a_group_is_refused_and_so_is_a_host_with_instances(site):
    assert "takes no group and no pattern" in refusal(site, "compute")
    boot(site, "pinned {{ 7 * 7 }}")
    assert "'pinned {{ 7 * 7 }}'" in refusal(site, f"{site.old.name},{site.new.name}")
    assert state(site, site.old) == state(site, site.new) == ("enabled", None)


def test_an_instance_that_cannot_move_stops_a_reboot_and_the_host_goes_back_into_service(site):
    host = Rebooting(site)
    host.found["domains"] = [{"uuid": "unknown", "name": "stranger", "running": True}]
    with pytest.raises(OperatorError, match="libvirt has the guest stranger"):
        host.step(_reboot.hold)
    host.found["domains"][0]["uuid"] = site.servers["pinned {{ 7 * 7 }}"]
    host.step(_reboot.hold)
    assert state(site, site.old) == ("disabled", _reboot.REASON)
    with pytest.raises(OperatorError, match=r"pinned.*did not move: Nova found no host"):
        host.step(_reboot.empty)
    host.step(_reboot.give_up)
    assert standing(site.cloud, site.servers["pinned {{ 7 * 7 }}"]) == ("ACTIVE", site.old.fqdn)
    assert (state(site, site.old), host.found["job"]) == (("enabled", None), {})


def test_an_instance_that_its_migration_breaks_stops_a_reboot(site):
    fragile, host = boot(site, "fragile"), Rebooting(site, edpm_reboot_shutdown_guests=True)
    host.step(_reboot.hold)
    with pytest.raises(OperatorError, match=r"fragile.*is in ERROR"):
        host.step(_reboot.empty)
    host.step(_reboot.give_up)
    assert standing(site.cloud, site.servers["pinned {{ 7 * 7 }}"]) == ("ACTIVE", site.old.fqdn)
    maintenance.delete(site.cloud, fragile)


def test_a_machine_that_is_not_the_one_of_that_name_is_refused(site):
    own = site.old.sh("cat /var/lib/nova/compute_id").strip()
    for name, compute_id, fault in (
        ("other.example.com", own, f"Nova knows this machine as {site.old.fqdn}"),
        (site.new.fqdn, own, f"this machine's compute_id is {own}"),
        (site.new.fqdn, None, "it is another one"),
    ):
        host = Rebooting(site, canonical_hostname=name)
        host.found |= {"compute_id": compute_id, "nova_runs": False}
        with pytest.raises(OperatorError, match=fault):
            host.step(Visit.service)


def test_the_playbook_undoes_a_failed_host_and_begins_no_other(site):
    # As after a kill. The box is then refused, since it has no systemd.
    site.cloud.compute.disable_service(maintenance.service(site.cloud, site.new), disabled_reason=_reboot.REASON)
    job = '{"format": 1, "record": {"enable": true, "boot_id": "\'$(cat /proc/sys/kernel/random/boot_id)\'"}}'
    site.new.sh(f"mkdir -p /var/lib/edpm-compute/reboot; echo '{job}' > /var/lib/edpm-compute/reboot/job.json")
    outcome = site.operator.run("reboot", "-e", "edpm_reboot_strategy=force")
    assert outcome.results == {site.new.name: "failed", site.old.name: "not_reached"}
    assert "does not run systemd" in outcome.json["hosts"][site.new.name]["message"]
    assert state(site, site.new) == ("enabled", None)


def test_shutdown_stops_only_what_cannot_move_and_an_operators_reason_is_kept(site):
    pinned, stopped, paused = (
        site.servers["pinned {{ 7 * 7 }}"],
        boot(site, "off", "os-stop"),
        boot(site, "on", "pause"),
    )
    site.cloud.compute.disable_service(maintenance.service(site.cloud, site.old), disabled_reason="bad fan")
    host = Rebooting(site, edpm_reboot_shutdown_guests=True)
    for _ in range(2):  # The second round is the run after a kill.
        host.step(_reboot.hold)
        assert host.step(_reboot.empty) == {"reboot": True}
    assert standing(site.cloud, pinned) == ("SHUTOFF", site.old.fqdn)
    host.found["boot_id"] = "second"
    host.step(_reboot.hold)
    assert host.step(_reboot.empty) == {"reboot": False}
    host.step(_reboot.resume)
    host.step(_reboot.finish)
    assert [standing(site.cloud, server) for server in (pinned, stopped, paused)] == [
        ("ACTIVE", site.old.fqdn),
        ("SHUTOFF", site.old.fqdn),
        ("PAUSED", site.new.fqdn),
    ]
    assert state(site, site.old) == ("disabled", "bad fan")
    site.cloud.compute.enable_service(maintenance.service(site.cloud, site.old))
    maintenance.delete(site.cloud, pinned, paused)


def test_a_guest_that_nova_does_not_know_is_refused(site):
    guests.start(site.old, "stranger", transient=True)
    assert "libvirt has the guest stranger" in refusal(site, site.old.name, "-e", "edpm_scale_in_drain=true")
    site.old.sh(f"{guests.VIRSH} destroy stranger")


def test_check_mode_says_what_would_happen(site):
    boot(site, "slow")
    status, output = scale_in(site, site.old.name, "--check", "-e", "edpm_scale_in_drain=true")
    assert status == 0, output
    for step in ("live-migrate 'slow'", "migrate the stopped instance 'off'", "delete the service"):
        assert f"would {step}" in output
    assert (state(site, site.old), traces(site.control, site.old)) == (("enabled", None), EVERYWHERE)
    assert site.old.sh("ls /var/lib/edpm-compute/scale_in || true") == ""


def test_a_killed_drain_is_finished_and_takes_a_late_instance_of_another_project_too(site):
    cloud, identity = site.cloud, site.cloud.identity
    project = identity.create_project(name=f"tenant-{uuid.uuid4().hex[:8]}", domain_id="default")
    identity.assign_project_role_to_user(project, cloud.current_user_id, identity.find_role("admin"))
    site.old.sh("touch /tmp/hold-builds /tmp/hold-migrations")
    site.servers["late"] = maintenance.launch(cloud.connect_as_project(project.name), "slow late", site.old, site.zone)
    wait_for("the build", lambda: cloud.compute.get_server(site.servers["late"]).task_state == "spawning", 300, 1)

    words = ("edpm.compute.scale_in", "--limit", site.old.name, "-e", "edpm_scale_in_drain=true")
    run = site.operator.start(*words, program="ansible-playbook")
    try:
        wait_for("the move", lambda: cloud.compute.get_server(site.servers["slow"]).status == "MIGRATING", 300, 1)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
    rerun = site.operator.start(*words, program="ansible-playbook")
    site.old.sh("rm /tmp/hold-migrations")
    wait_for("the cold move", lambda: standing(cloud, site.servers["off"]) == ("SHUTOFF", site.new.fqdn), 600, 2)
    assert rerun.poll() is None
    site.old.sh("rm /tmp/hold-builds")
    output = runner.finish(rerun).stdout

    assert [standing(cloud, site.servers[name]) for name in ("slow", "late")] == [("ACTIVE", site.new.fqdn)] * 2
    # No unit runs this one, and nothing is deleted while it could register anew.
    assert "nova-compute runs as process" in output
    assert traces(site.control, site.old) == EVERYWHERE
    identity.delete_project(project)


def test_removal_leaves_no_trace_even_of_a_child_provider_with_a_stale_allocation(site):
    placement, consumer = site.cloud.placement, str(uuid.uuid4())
    (root,) = placement.resource_providers(name=site.old.fqdn)
    child = placement.create_resource_provider(name=f"{site.old.fqdn}:gpu", parent_provider_id=root.id)
    placement.create_resource_provider_inventory(child, "VGPU", total=1, resource_provider_generation=0)
    stale = {"allocations": {child.id: {"resources": {"VGPU": 1}}}, "project_id": "p", "user_id": "u"}
    assert placement.put(f"/allocations/{consumer}", json=stale, microversion="1.12").ok
    fake_computes.stop(site.old)
    outcome = site.operator.run("scale_in", "-l", site.old.name)
    assert (outcome.status, outcome.results) == (0, {site.old.name: "changed"}), outcome.stderr
    assert traces(site.control, site.old) == set()
    assert site.old.run("test -e /var/lib/nova/compute_id").returncode
    assert site.operator.run("scale_in", "-l", site.old.name).results == {site.old.name: "unchanged"}


def test_a_dead_host_goes_once_nova_no_longer_hears_from_it_and_it_has_no_instances(lab, site):
    dead, flags = site.new, ("-e", "edpm_scale_in_dead=true")
    closed = {dead.name: {"ansible_port": 1}}
    site.operator.write("hosts.yml", runner.inventory_of(lab, [dead], control=site.control, host_variables=closed))
    assert "set edpm_scale_in_dead" in refusal(site, dead.name)
    assert "Nova still hears from it" in refusal(site, dead.name, *flags)
    fake_computes.stop(dead)
    long_ago = "last_seen_up = '2020-01-01', updated_at = '2020-01-01'"
    cells.sql(site.control, f"update nova_cell1.services set {long_ago} where host = '{dead.fqdn}'")
    assert "is on this dead host" in refusal(site, dead.name, *flags)
    maintenance.delete(site.cloud, *(site.servers[name] for name in ("slow", "late", "off")))
    # As after a removal by hand that was given up.
    (provider,) = site.cloud.placement.resource_providers(name=dead.fqdn)
    site.cloud.placement.delete_resource_provider(provider)
    status, output = scale_in(site, dead.name, *flags)
    assert status == 0, output
    assert "keeps its credentials" in output
    assert traces(site.control, dead) == set()


def test_a_cell_that_is_down_is_not_taken_for_empty(lab, monkeypatch):
    control = lab.control(private=True)
    cell = cells.add(control, "lost", control.transport_url(), control.database_url("no_such_database"))
    mapping = f"select id, 'compute.example.com' from nova_api.cell_mappings where uuid = '{cell}'"
    cells.sql(control, f"insert into nova_api.host_mappings (cell_id, host) {mapping}")
    control.sh("sed -i 's/^\\[database\\]/&\\nmax_retries = 1\\nretry_interval = 1/' /etc/nova/nova.conf; restart-nova")
    for name, value in control.environment().items():
        monkeypatch.setenv(name, value)
    variables = {"canonical_hostname": "compute.example.com"}
    visit = Visit(Inputs("old", variables.get), None, print, {}, check_mode=False)
    assert visit.api.instances(visit.name) == []
    with pytest.raises(OperatorError, match=r"The cell of compute\.example\.com does not answer"):
        visit.service()
