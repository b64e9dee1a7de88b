"""One pass over a fleet's inputs, by the real Ansible. No host is reached."""

import pytest

from tests.bench import fleet
from tests.support.runner import Site


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    fleet.write(site, 3)
    return site


def test_hosts_that_were_recorded_together_are_skipped_alone_and_a_change_reaches_only_its_own(site):
    # Ansible alone would give this list another order in each process.
    site.write("host_vars/node-00002.yml", {"edpm_host_kernel_modules": "{{ 'abcdefgh' | union('ijkl') }}"})
    fleet.record_as_deployed(site)
    assert site.plan("--limit", "node-00002").results == {"node-00002": "skipped"}
    site.write("host_vars/node-00001.yml", {"slot": 99})
    planned = site.plan()
    assert planned.results == {"node-00000": "skipped", "node-00001": "pending", "node-00002": "skipped"}
    assert "ctlplane_ip changed" in planned.reasons("node-00001")
    assert not fleet.was_called(site)


def test_a_value_made_from_the_hosts_of_the_play_is_left_to_the_run(site):
    listing = site.write("listing.j2", "{{ ansible_play_hosts | join('-') }}")
    site.write("host_vars/node-00000.yml", {"edpm_nova_region_name": "{{ play_hosts | join('-') }}"})
    site.write("host_vars/node-00001.yml", {"edpm_nova_region_name": f"{{{{ lookup('template', '{listing}') }}}}"})
    planned = site.plan()
    for host, name in (("node-00000", "play_hosts"), ("node-00001", "ansible_play_hosts")):
        assert f"edpm_nova_region_name uses {name}, which is known only during a run" in planned.reasons(host)


def test_an_inventory_and_a_playbook_can_use_a_roles_defaults(site):
    site.write("host_vars/node-00000.yml", {"edpm_host_cpu_governor": "{{ edpm_nova_state_path }}"})
    assert "/var/lib/nova" in site.plan("host").json["error"]

    check = {"ansible.builtin.assert": {"that": "edpm_nova_state_path == '/var/lib/nova'"}}
    role = {"ansible.builtin.import_role": {"name": "edpm.compute.edpm_nova"}, "when": False}
    play = site.write("play.yml", [{"hosts": "node-00001", "gather_facts": False, "tasks": [role, check]}])
    assert "All assertions passed" in site.call(play, program="ansible-playbook").stdout


def test_the_defaults_of_a_role_that_wraps_ours_win_over_ours_and_not_over_the_inventory(site):
    site.write("roles/wrapper/defaults/main.yml", {"edpm_libvirt_insecure_tcp": True, "edpm_libvirt_tcp_port": 70000})
    site.write(
        "roles/wrapper/tasks/main.yml", [{"ansible.builtin.include_role": {"name": "edpm.compute.edpm_libvirt"}}]
    )
    site.write("host_vars/node-00001.yml", {"edpm_libvirt_tcp_port": 80000})
    site.write("host_vars/node-00002.yml", {"edpm_libvirt_insecure_tcp": False, "edpm_libvirt_job_timeout": -1})
    tasks = [{"ansible.builtin.include_role": {"name": "wrapper"}}]
    play = site.write("play.yml", [{"hosts": "compute", "gather_facts": False, "tasks": tasks}])
    lines = site.call(play, program="ansible-playbook").stdout.splitlines()
    for number, fault in enumerate(("tcp_port is 70000", "tcp_port is 80000", "job_timeout is -1")):
        assert [line for line in lines if f"[node-0000{number}]" in line and fault in line], lines


def test_the_runner_keeps_which_certificates_have_passed_and_does_without_a_damaged_cache(site):
    fleet.add_certificates(site, 3)
    planned, cache = site.plan("libvirt").json, site.state / "cache.json"
    written = cache.stat().st_ino, cache.read_text()
    assert (site.plan("libvirt").json, (cache.stat().st_ino, cache.read_text())) == (planned, written)
    cache.write_text("{")
    assert (site.plan("libvirt").json, cache.read_text()) == (planned, written[1])
