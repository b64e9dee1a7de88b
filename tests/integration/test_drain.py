"""drain, undrain, reboot and scale_in against the real control plane."""

import dataclasses
import json
import os
import signal
import uuid

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._maintenance import state
from ansible_collections.edpm.compute.plugins.module_utils._nova.interface import ExpectedService
from ansible_collections.edpm.compute.plugins.module_utils._openstack import reasons
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance import reboot
from ansible_collections.edpm.compute.plugins.plugin_utils._maintenance.node import Node
from ansible_collections.edpm.compute.plugins.plugin_utils._verify import cloud
from ansible_collections.edpm.compute.plugins.plugin_utils._verify.member import Member

from tests.lab.shell import wait_for
from tests.support import cells, fake_computes, flaky_proxy, guests, maintenance, runner
from tests.support.maintenance import placed, traces

EVERYWHERE = {"services", "compute_nodes", "host_mappings", "aggregate_hosts", "resource_providers"}
DRAIN = ("-e", "edpm_scale_in_drain=true")
CHEAP_VERIFY = {"edpm_verify_roles": ["edpm_ceph_client"], "edpm_ceph_client_files_source": ""}


class Site:
    """Instances start on `old` and can move to `new`. A test may remove `old`, and the next then gets another."""

    def __init__(self, lab, control):
        self.lab, self.control, self.cloud, self.servers = lab, control, control.cloud(), []
        self.old, self.new = lab.box(), lab.box()
        fake_computes.start(control, self.old, self.new)
        self.zone = fake_computes.fence_in(self.cloud, [self.old, self.new])

    def begin(self, directory):
        if not fake_computes.runs(self.old):
            self.control.forget(self.old)
            self.lab.release(self.old)
            self.old = self.lab.box()
            fake_computes.start(self.control, self.old)
            self.cloud.compute.add_host_to_aggregate(self.zone, self.old.fqdn)
        self.operator = runner.Site(directory)
        self.write_inventory()

    def end(self):
        for box in (self.old, self.new):
            box.sh("rm -rf /var/lib/edpm-compute /tmp/hold-*")
            for service in self.cloud.compute.services(host=box.fqdn):
                self.cloud.compute.enable_service(service)
        self.delete_servers()

    def delete_servers(self):
        maintenance.delete(self.cloud, *self.servers)
        self.servers.clear()

    def write_inventory(self, **options):
        hosts = runner.inventory_of(self.lab, [self.old, self.new], control=self.control, **options)
        self.operator.write("hosts.yml", hosts)

    def boot(self, name, *actions, **more):
        self.servers.append(server := maintenance.launch(self.cloud, name, self.old, self.zone.name, **more))
        maintenance.prepare(self.cloud, server, self.old, *actions)
        return server

    def placed(self, *servers):
        return [placed(self.cloud, server) for server in servers]

    def status(self, host):
        found = maintenance.service(self.cloud, host)
        return found.status, found.disabled_reason

    def disable(self, host, reason):
        self.cloud.compute.disable_service(maintenance.service(self.cloud, host), disabled_reason=reason)

    def scale_in(self, hosts, *flags, fails=False, **options):
        words = ("edpm.compute.scale_in", "--limit", hosts, *flags)
        outcome = self.operator.call(*words, program="ansible-playbook", **options)
        assert bool(outcome.status) == fails, outcome.stdout + outcome.stderr
        return outcome.stdout + outcome.stderr


@pytest.fixture(scope="module")
def pair(lab):
    site = Site(lab, lab.control())
    yield site
    for box in (site.old, site.new):
        lab.release(box)
        site.control.forget(box)
    site.cloud.compute.delete_aggregate(site.zone)


def log_in(monkeypatch, control):
    for name, value in control.environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def site(pair, tmp_path, monkeypatch):
    log_in(monkeypatch, pair.control)
    pair.begin(tmp_path)
    yield pair
    pair.end()


class Rebooting:
    """The controller's steps of reboot. A box cannot reboot, so its side is this object."""

    def __init__(self, host, **variables):
        self.state = state.State(boot_id="first", nova_runs=True)
        self._variables = {"canonical_hostname": host.fqdn, **variables}

    def change(self, **fields):
        self.state = dataclasses.replace(self.state, **fields)

    def step(self, function):
        node = Node("reboot", Inputs("old", self._variables.get), self._answer)
        node.refresh()
        return function(node)

    def _answer(self, function, *arguments):
        if function is state.store:
            self.change(job=arguments[-1])
        return self.state


def leave_job(box, playbook="reboot", **record):
    """As a killed run of any release leaves it."""
    script = f"mkdir -p /var/lib/edpm-compute/{playbook}; cat > /var/lib/edpm-compute/{playbook}/job.json"
    box.sh(script, input=json.dumps({"format": 1, "record": record}))


def test_a_host_is_drained_and_removed_without_a_trace_through_an_api_that_often_fails(site):
    running, stopped = site.boot("on"), site.boot("off", "os-stop")
    placement = site.cloud.placement
    (root,) = placement.resource_providers(name=site.old.fqdn)
    child = placement.create_resource_provider(name=f"{site.old.fqdn}:gpu", parent_provider_id=root.id)
    placement.create_resource_provider_inventory(child, "VGPU", total=1, resource_provider_generation=0)
    stale = {"allocations": {child.id: {"resources": {"VGPU": 1}}}, "project_id": "p", "user_id": "u"}
    assert placement.put(f"/allocations/{uuid.uuid4()}", json=stale, microversion="1.12").ok

    # No unit runs this one, and nothing is deleted while it could register anew.
    with flaky_proxy.before(site.control) as (environment, failed):
        assert "nova-compute runs as process" in site.scale_in(site.old.name, *DRAIN, fails=True, env=environment)
    assert {("GET", 500), ("GET", 503), ("POST", 502), ("POST", 504)} <= set(failed)
    assert site.placed(running, stopped) == [("ACTIVE", site.new.fqdn), ("SHUTOFF", site.new.fqdn)]
    assert traces(site.control, site.old) == EVERYWHERE

    fake_computes.stop(site.old)
    outcome = site.operator.run("scale_in", "-l", site.old.name)
    assert (outcome.status, outcome.results) == (0, {site.old.name: "changed"}), outcome.stderr
    assert traces(site.control, site.old) == set()
    assert site.old.run("test -e /var/lib/nova/compute_id").returncode
    assert site.operator.run("scale_in", "-l", site.old.name).results == {site.old.name: "unchanged"}


def test_a_run_that_was_killed_after_the_reboot_is_finished(site):
    stopped = site.boot("off", "os-stop")
    site.disable(site.old, reasons.REBOOT)
    leave_job(site.old, boot_id="earlier", enable=True, stopped=[stopped])
    site.write_inventory(variables=CHEAP_VERIFY)
    outcome = site.operator.run("reboot")
    assert outcome.results == {site.old.name: "changed", site.new.name: "unchanged"}, outcome.stderr
    assert (site.placed(stopped), site.status(site.old)) == ([("ACTIVE", site.old.fqdn)], ("enabled", None))
    assert site.old.sh("ls /var/lib/edpm-compute/reboot") == ""


def test_a_drained_host_stays_out_of_service_and_may_be_off_until_it_is_undrained(site):
    def run(*words):
        outcome = site.operator.run(*words)
        assert outcome.status == ("--check" in words), outcome.stdout + outcome.stderr
        return outcome

    old, new, only = site.old, site.new, ("-l", site.old.name)
    wishes = {name: site.boot(name, metadata={"edpm_on_drain": name}) for name in ("stop", "leave")}
    servers = site.boot("on"), wishes["stop"], wishes["leave"]
    preview = run("drain", *only, "--check").json
    steps = [step.partition(" (")[0] for step in preview["hosts"][old.name]["changes"]]
    assert steps[1:] == ["would live-migrate 'on'", "would shut down 'stop'"]
    assert "have room for all that would move" in preview["summary"][0]
    assert site.status(old) == ("enabled", None)

    warnings = run("drain", *only, "-e", "edpm_drain_reason='a bad fan'").json["warnings"]
    assert f"({wishes['leave']}) stays on the host" in " ".join(warnings)
    assert site.placed(*servers) == [("ACTIVE", new.fqdn), ("SHUTOFF", old.fqdn), ("ACTIVE", old.fqdn)]
    site.write_inventory(host_variables={old.name: {"ansible_port": 1}})
    assert run("reboot").results == {old.name: "unchanged", new.name: "unchanged"}
    for playbook in ("verify", "update"):
        assert "It is drained and cannot be reached" in " ".join(run(playbook, *only).json["warnings"])
    assert site.status(old) == ("disabled", "edpm.compute drained the host: a bad fan")
    assert site.operator.call("status", "--json").json["hosts"][old.name]["drained"]

    site.write_inventory(variables=CHEAP_VERIFY)
    assert run("undrain").results == {old.name: "changed", new.name: "unchanged"}
    assert (site.placed(wishes["stop"]), site.status(old)) == ([("ACTIVE", old.fqdn)], ("enabled", None))
    assert old.sh("ls /var/lib/edpm-compute/drain") == ""
    assert not site.operator.call("status", "--json").json["hosts"][old.name]["drained"]


@pytest.mark.full
def test_a_drain_can_be_repeated_and_undrain_puts_an_operators_reason_back(site):
    stopped, only = site.boot("off", "os-stop"), ("-l", site.old.name)
    site.write_inventory(variables=CHEAP_VERIFY)
    assert "drain takes no group" in site.operator.run("drain").json["hosts"][site.old.name]["message"]
    both = site.operator.run("drain", "--check", "-l", f"{site.old.name},{site.new.name}")
    assert "have no room for 'off'" in both.json["summary"][0]

    site.disable(site.old, "bad fan")
    assert [site.operator.run("drain", *only).results[site.old.name] for _ in range(2)] == ["changed", "unchanged"]
    assert (site.placed(stopped), site.status(site.old)) == ([("SHUTOFF", site.new.fqdn)], ("disabled", reasons.DRAIN))
    failing = site.operator.run("undrain", *only, "-e", '{"edpm_verify_roles": ["edpm_libvirt"]}')
    assert (failing.results, site.status(site.old)) == ({site.old.name: "failed"}, ("disabled", reasons.DRAIN))
    assert site.operator.run("undrain", *only).status == 0
    assert site.status(site.old) == ("disabled", "bad fan")


@pytest.mark.full
def test_undrain_confirms_what_a_killed_drain_moved_and_heeds_the_inventory(site):
    server = site.boot("off", "os-stop")
    site.disable(site.old, reasons.DRAIN)
    site.cloud.compute.migrate_server(server)
    leave_job(site.old, "drain", enable=True, moved_cold=[server])
    site.write_inventory(variables={**CHEAP_VERIFY, "edpm_nova_schedulable": False})
    assert site.operator.run("undrain", "-l", site.old.name).status == 0
    assert site.placed(server) == [("SHUTOFF", site.new.fqdn)]
    assert site.status(site.old) == ("disabled", reasons.UNSCHEDULABLE)


@pytest.mark.full
def test_the_playbook_undoes_a_failed_host_and_begins_no_other(site):
    site.disable(site.new, reasons.REBOOT)
    leave_job(site.new, boot_id=site.new.sh("cat /proc/sys/kernel/random/boot_id"), enable=True)
    outcome = site.operator.run("reboot", "-e", "edpm_reboot_strategy=force")
    assert outcome.results == {site.new.name: "failed", site.old.name: "not_reached"}
    assert "does not run systemd" in outcome.json["hosts"][site.new.name]["message"]
    assert site.status(site.new) == ("enabled", None)


@pytest.mark.full
def test_refusals_and_check_mode_change_nothing(site):
    assert "takes no group and no pattern" in site.scale_in("compute", fails=True)
    site.boot("{{ 7 * 7 }}")
    site.boot("off", "os-stop")
    assert "'{{ 7 * 7 }}'" in site.scale_in(f"{site.old.name},{site.new.name}", fails=True)
    guests.start(site.old, "stranger", transient=True)
    try:
        assert "libvirt has the guest stranger" in site.scale_in(site.old.name, *DRAIN, fails=True)
    finally:
        site.old.sh(f"{guests.VIRSH} destroy stranger")
    output = site.scale_in(site.old.name, "--check", *DRAIN)
    for step in (
        "live-migrate '{{ 7",
        "migrate the stopped instance 'off'",
        "delete the service",
        "remove /var/lib/nova",
    ):
        assert f"would {step}" in output
    assert site.status(site.old) == site.status(site.new) == ("enabled", None)
    assert traces(site.control, site.old) == EVERYWHERE
    assert site.old.run("test -e /var/lib/edpm-compute").returncode


@pytest.mark.full
def test_an_instance_that_cannot_move_stops_a_reboot_and_the_host_goes_back_into_service(site):
    # Nova's own filter by host minds the letter case.
    pinned, host = site.boot("pinned"), Rebooting(site.old, canonical_hostname=site.old.fqdn.upper())
    host.change(guests={"unknown": state.Guest("stranger", running=True)})
    with pytest.raises(OperatorError, match="libvirt has the guest stranger"):
        host.step(reboot.disable)
    host.change(guests={pinned: state.Guest("instance-1", running=True)})
    host.step(reboot.disable)
    assert site.status(site.old) == ("disabled", reasons.REBOOT)
    with pytest.raises(OperatorError, match=r"pinned.*did not move: Nova found no host"):
        host.step(reboot.empty)
    host.step(reboot.give_up)
    assert site.placed(pinned) == [("ACTIVE", site.old.fqdn)]
    assert (site.status(site.old), host.state.job) == (("enabled", None), state.Job())


@pytest.mark.full
def test_an_instance_that_its_migration_breaks_stops_a_reboot_before_any_is_shut_down(site):
    site.boot("fragile")
    pinned, host = site.boot("pinned"), Rebooting(site.old, edpm_reboot_shutdown_guests=True)
    host.step(reboot.disable)
    with pytest.raises(OperatorError, match=r"fragile.*is in ERROR"):
        host.step(reboot.empty)
    assert site.placed(pinned) == [("ACTIVE", site.old.fqdn)]


@pytest.mark.full
def test_a_machine_that_is_not_the_one_of_that_name_is_refused(site):
    own = site.old.sh("cat /var/lib/nova/compute_id").strip()
    for name, compute_id, fault in (
        ("other.example.com", own, f"Nova knows this machine as {site.old.fqdn}"),
        (site.new.fqdn, own, f"this machine's compute_id is {own}"),
        (site.new.fqdn, None, "it is another one"),
    ):
        host = Rebooting(site.old, canonical_hostname=name)
        host.change(compute_id=compute_id, nova_runs=False)
        with pytest.raises(OperatorError, match=fault):
            host.step(Node.service)


@pytest.mark.full
def test_shutdown_stops_only_what_cannot_move_and_an_operators_reason_is_kept(site):
    pinned, stopped, paused = site.boot("pinned"), site.boot("off", "os-stop"), site.boot("on", "pause")
    site.disable(site.old, "bad fan")
    host = Rebooting(site.old, edpm_reboot_shutdown_guests=True)
    for _ in range(2):  # The second round is the run after a kill.
        host.step(reboot.disable)
        assert host.step(reboot.empty) == {"reboot": True}
    assert site.placed(pinned) == [("SHUTOFF", site.old.fqdn)]
    host.change(boot_id="second")
    host.step(reboot.disable)
    assert host.step(reboot.empty) == {"reboot": False}
    host.step(reboot.resume)
    host.step(reboot.finish)
    expected = [("ACTIVE", site.old.fqdn), ("SHUTOFF", site.old.fqdn), ("PAUSED", site.new.fqdn)]
    assert (site.placed(pinned, stopped, paused), site.status(site.old)) == (expected, ("disabled", "bad fan"))


@pytest.mark.full
def test_a_killed_drain_is_finished_and_takes_a_late_instance_of_another_project_too(site):
    compute, identity = site.cloud.compute, site.cloud.identity
    slow, stopped = site.boot("slow"), site.boot("off", "os-stop")
    project = identity.create_project(name=f"tenant-{uuid.uuid4().hex[:8]}", domain_id="default")
    identity.assign_project_role_to_user(project, site.cloud.current_user_id, identity.find_role("admin"))
    site.old.sh("touch /tmp/hold-builds /tmp/hold-migrations")
    late = maintenance.launch(site.cloud.connect_as_project(project.name), "slow late", site.old, site.zone.name)
    site.servers.append(late)
    wait_for("the build", lambda: compute.get_server(late).task_state == "spawning", 300, 1)

    words = ("edpm.compute.scale_in", "--limit", site.old.name, *DRAIN)
    run = site.operator.start(*words, program="ansible-playbook")
    try:
        wait_for("the move", lambda: compute.get_server(slow).status == "MIGRATING", 300, 1)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
    rerun = site.operator.start(*words, program="ansible-playbook")
    site.old.sh("rm /tmp/hold-migrations")
    wait_for("the cold move", lambda: placed(site.cloud, stopped) == ("SHUTOFF", site.new.fqdn), 600, 2)
    assert rerun.poll() is None
    site.old.sh("rm /tmp/hold-builds")
    assert "nova-compute runs as process" in runner.finish(rerun).stdout
    assert site.placed(slow, late) == [("ACTIVE", site.new.fqdn)] * 2
    identity.delete_project(project)


@pytest.mark.full
def test_a_dead_host_goes_once_nova_no_longer_hears_from_it_and_it_has_no_instances(site):
    dead, flags = site.old, ("-e", "edpm_scale_in_dead=true")
    site.boot("stranded")
    site.write_inventory(host_variables={dead.name: {"ansible_port": 1}})
    assert "set edpm_scale_in_dead" in site.scale_in(dead.name, fails=True)
    assert "Nova still hears from it" in site.scale_in(dead.name, *flags, fails=True)
    fake_computes.stop(dead)
    long_ago = "last_seen_up = '2020-01-01', updated_at = '2020-01-01'"
    cells.sql(site.control, f"update nova_cell1.services set {long_ago} where host = '{dead.fqdn}'")
    assert "is on this dead host" in site.scale_in(dead.name, *flags, fails=True)
    site.delete_servers()
    # As after a removal by hand that was given up.
    (provider,) = site.cloud.placement.resource_providers(name=dead.fqdn)
    for consumer in site.cloud.placement.get(f"/resource_providers/{provider.id}/allocations").json()["allocations"]:
        site.cloud.placement.delete(f"/allocations/{consumer}")
    site.cloud.placement.delete_resource_provider(provider)
    assert "keeps its credentials" in site.scale_in(dead.name, *flags)
    assert traces(site.control, dead) == set()


@pytest.mark.full
@pytest.mark.parametrize(("name", "timeout"), [("restless", 10), ("restless, timed out by Nova", 600)])
def test_a_live_migration_that_does_not_converge_is_aborted_and_not_tried_again(site, name, timeout):
    server, host = site.boot(name), Rebooting(site.old, edpm_reboot_drain_timeout=timeout)
    host.step(reboot.disable)
    with pytest.raises(OperatorError, match=r"was aborted.*live_migration_permit_auto_converge.*post_copy"):
        host.step(reboot.empty)
    assert site.placed(server) == [("ACTIVE", site.old.fqdn)]
    assert cells.sql(site.control, f"select status from nova_cell1.migrations where instance_uuid = '{server}'") == [
        ["cancelled"]
    ]


ENCRYPTED = """<disk type='file'><driver type='raw'/><source file='/volume'/><target dev='vdb'/>
<encryption format='luks'><secret type='passphrase' uuid='0a81f5b2-8403-7b23-c8d6-21ccc2f80d6f'/></encryption></disk>"""


@pytest.mark.full
def test_a_stopped_instance_whose_key_only_its_owner_has_is_named_before_anything_changes(site):
    server = site.boot("vault", "os-stop")
    names = f"<name>{server}</name><uuid>{server}</uuid>"
    machine = "<memory>16384</memory><os><type arch='x86_64'>hvm</type></os>"
    xml = f"<domain type='qemu'>{names}{machine}<devices>{ENCRYPTED}</devices></domain>"
    site.old.sh(f"{guests.VIRSH} define /dev/stdin", input=xml)
    try:
        assert f"({server}) has an encrypted volume" in site.scale_in(site.old.name, *DRAIN, fails=True)
    finally:
        site.old.sh(f"{guests.VIRSH} undefine {server}")
    assert (site.placed(server), site.status(site.old)) == ([("SHUTOFF", site.old.fqdn)], ("enabled", None))


@pytest.mark.full
def test_a_cell_that_is_down_is_not_taken_for_empty_and_holds_up_no_other(lab, monkeypatch):
    control, box, lost = lab.control(private=True), lab.box(), "lost.example.com"
    # Nova goes through the cells in this order.
    cell = cells.add(control, "lost", control.transport_url("lost"), control.database_url("no_such_database"))
    other = cells.add(control, "cell1", control.transport_url(), control.database_url("nova_cell1"))
    mapping = f"select id, '{lost}' from nova_api.cell_mappings where uuid = '{cell}'"
    cells.sql(control, f"insert into nova_api.host_mappings (cell_id, host) {mapping}")
    control.sh("sed -i 's/^\\[database\\]/&\\nmax_retries = 1\\nretry_interval = 1/' /etc/nova/nova.conf; restart-nova")
    fake_computes.start(control, box, cell=other)
    log_in(monkeypatch, control)

    with pytest.raises(OperatorError, match=f"The cell of {lost} does not answer"):
        Rebooting(box, canonical_hostname=lost).step(reboot.disable)
    found = cloud.check({name: Member(service=ExpectedService(name)) for name in (lost, box.fqdn)})
    assert [(name, finding.kind) for name, finding in found] == [(lost, "cloud")]

    host = Rebooting(box)
    host.change(compute_id=str(uuid.uuid4()))
    with pytest.raises(OperatorError, match="compute_id"):
        host.step(reboot.disable)
    host.change(compute_id=box.sh("cat /var/lib/nova/compute_id").strip())
    host.step(reboot.disable)
    assert host.step(Node.service).disabled_reason == reasons.REBOOT
    assert host.step(reboot.empty) == {"reboot": True}
    host.step(reboot.finish)
    assert host.step(Node.service).enabled
    for each in (box, control):
        lab.release(each)
