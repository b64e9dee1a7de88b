"""Two hosts with running guests that the first release deployed, and what this code then does to them."""

import pytest

from tests.lab.shell import wait_for
from tests.support import certificates, disturbance, frozen, guests, witness

pytestmark = pytest.mark.full

STATE = "/var/lib/edpm-compute"
FILES = "find /etc /usr/local /var/lib/nova/.ssh -xdev ! -type d -printf '%p %C@\\n' 2> /dev/null | sort"
ACCOUNTS = ("/etc/shadow", "/etc/shadow-", "/etc/passwd", "/etc/passwd-")
FIXED = {"/etc/systemd/system/nova-compute.service.d/zz-edpm-nova.conf", *ACCOUNTS}


@pytest.fixture(scope="module")
def control(lab):
    return lab.control()


@pytest.fixture(scope="module")
def machines(lab):
    """The first release did not work under AppArmor."""
    pair = lab.vm(), lab.vm()
    for machine in pair:
        machine.turn_off_apparmor()
    return pair


@pytest.fixture(scope="module")
def inventory(lab, control, machines, tmp_path_factory):
    """The canary has the frozen host's settings. The other is there to make it one, and starts no Nova."""
    canary, other = machines
    directory = tmp_path_factory.mktemp("upgrade")
    certificates.Authority().write(directory / "certificates", canary)
    own = {"edpm_libvirt_tls_cert_source": str(directory / "certificates")}
    own |= {"edpm_ceph_client_files_source": str(control.ceph_files)}
    left_out = ("ctlplane_ip", "canonical_hostname", "edpm_host_cpu_governor")
    settings = {name: value for name, value in frozen.variables("package").items() if name not in left_out}
    plain = {"edpm_libvirt_daemon_mode": "monolithic", "edpm_libvirt_insecure_tcp": True, "edpm_nova_enabled": False}
    inventory = lab.inventory(machines, control, host_variables={canary.name: settings | own, other.name: plain})

    with pytest.MonkeyPatch.context() as patch, witness.watching(other) as seen:
        patch.setenv("ANSIBLE_COLLECTIONS_PATH", frozen.released_collection(directory))
        lab.playbook("edpm.compute.deploy", inventory, variables={"edpm_serial": ["100%"]})
    assert "internal_survey" in seen.modules, "only the release has this module"
    return inventory


def leave_record(machine, name, replace=("", "")):
    content = frozen.state_files("package")[f"{STATE}/{name}.json"].decode().replace(*replace)
    machine.sh(f"umask 077; mkdir -p $(dirname {STATE}/{name}); cat > {STATE}/{name}.json", input=content)


def test_an_upgrade_restarts_only_for_a_fix_and_finishes_old_work(lab, control, machines, inventory, monkeypatch):
    canary, other = machines
    server = control.boot(f"upgrade-{canary.name}", canary)
    guests.start(other, "guest")
    assert "does not support events" in canary.sh("cat /var/log/nova/nova-compute.log")

    # The fixes that the changelog names: libvirt's events, Nova's drop-in, and the account that peers log in to.
    before = [machine.sh(FILES) for machine in machines]
    with disturbance.watching(canary) as on_first, disturbance.watching(other) as on_second:
        lab.playbook("edpm.compute.deploy", inventory)
    assert (on_first.units, on_second.units) == ({"nova-compute.service"}, set())
    for machine, earlier in zip(machines, before, strict=True):
        changed = {*machine.sh(FILES).splitlines()} - {*earlier.splitlines()}
        assert {line.split()[0] for line in changed} <= FIXED

    before = [machine.sh(FILES) for machine in machines]
    with (
        witness.watching(canary) as first,
        witness.watching(other) as second,
        disturbance.watching(canary) as on_first,
        disturbance.watching(other) as on_second,
    ):
        outcome = lab.playbook("edpm.compute.deploy", inventory)
    assert set(outcome.changed.values()) == {0}, outcome.stdout
    assert (on_first.units, on_second.units) == (set(), set())
    assert [machine.sh(FILES) for machine in machines] == before
    assert f"edpm_verify for {canary.name}\n" in outcome.stdout
    assert [len(first.modules), len(second.modules)] == [witness.CONVERGED] * 2
    assert first.nova_importers + second.nova_importers == []

    # The restart that a killed deploy left pending.
    leave_record(canary, "owed/nova-compute")
    with disturbance.watching(canary) as disturbed:
        lab.playbook("edpm.compute.deploy", inventory, "--limit", canary.name)
    assert disturbed.units == {"nova-compute.service"}
    assert canary.sh(f"ls {STATE}/owed") == ""

    # A killed reboot. Its record names another boot, so to the playbook the host has just come back.
    compute = control.cloud().compute
    (service,) = compute.services(host=canary.fqdn, binary="nova-compute")
    compute.disable_service(service, disabled_reason="edpm.compute is rebooting the host")
    compute.stop_server(server)
    wait_for("the instance to stop", lambda: compute.get_server(server.id).status == "SHUTOFF", 600, 2)
    (stopped,) = frozen.records("package")["reboot/job"]["stopped"]
    leave_record(canary, "reboot/job", (stopped, server.id))
    leave_record(canary, "reboot/round")
    boot = canary.sh("cat /proc/sys/kernel/random/boot_id")
    for name, value in control.environment().items():
        monkeypatch.setenv(name, value)
    lab.playbook("edpm.compute.reboot", inventory, "--limit", canary.name)
    assert [found.status for found in compute.services(host=canary.fqdn, binary="nova-compute")] == ["enabled"]
    assert compute.get_server(server.id).status == "ACTIVE"
    assert canary.sh(f"cat /proc/sys/kernel/random/boot_id; ls {STATE}/reboot").split() == [boot, "round.json"]
