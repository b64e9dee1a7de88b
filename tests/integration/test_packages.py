"""Installing packages, with real apt and dpkg and a package whose script the test controls."""

import pytest

from tests.support import repository

PLAYBOOK = "edpm.compute.libvirt"
VARIABLES = {"edpm_libvirt_manage_services": False, "edpm_libvirt_packages": ["scripted"]}


def publish(host, text, script="postinst"):
    repository.publish(host, "scripted", script=script, text=text)


def run(lab, host, check=True, **variables):
    return lab.playbook(PLAYBOOK, lab.inventory([host], variables=VARIABLES | variables), check=check)


@pytest.mark.parametrize("script", ["preinst", "postinst"])
def test_the_next_run_finishes_an_install_whose_dpkg_was_killed(lab, fresh_box, script):
    publish(fresh_box, "test -e /srv/killed || { touch /srv/killed; kill -9 $PPID; }", script)
    assert "Cannot install scripted" in run(lab, fresh_box, check=False).stdout
    assert fresh_box.sh("dpkg --audit")
    run(lab, fresh_box)
    assert fresh_box.sh("dpkg --audit; find /usr/sbin -name 'policy-rc*'") == ""


def test_a_proxys_login_reaches_apt_and_no_command_line(lab, fresh_box):
    publish(fresh_box, "echo $https_proxy $PLAIN > /srv/environment; cat /proc/*/cmdline > /srv/commands; true")
    environment = {"https_proxy": "http://me:hunter2@proxy.example.com:3128", "PLAIN": 5}
    run(lab, fresh_box, edpm_playbook_environment=environment)
    assert fresh_box.sh("cat /srv/environment").split() == [environment["https_proxy"], "5"]
    commands = fresh_box.sh("tr '\\0' ' ' < /srv/commands")
    assert ("PLAIN=5" in commands, "hunter2" in commands) == (True, False)


def test_a_missing_package_or_version_is_named_and_a_bound_that_is_met_changes_nothing(lab, fresh_box):
    assert "Unable to locate package scripted" in run(lab, fresh_box, check=False).stdout
    publish(fresh_box, "true")
    assert "(>= 2)" in run(lab, fresh_box, check=False, edpm_libvirt_packages=["scripted>=2"]).stdout
    assert fresh_box.run("dpkg --status scripted").returncode
    run(lab, fresh_box, edpm_libvirt_packages=["scripted>=1"])
    assert run(lab, fresh_box, edpm_libvirt_packages=["scripted>=1", "awk"]).changed == {fresh_box.name: 0}


@pytest.mark.full
def test_a_packages_script_restarts_nothing_and_a_full_tmp_is_named(lab, fresh_vm):
    def invocation():
        return fresh_vm.sh("systemctl show --value --property InvocationID witness")

    fresh_vm.sh("systemd-run --unit witness sleep infinity")
    before = invocation()
    publish(fresh_vm, "systemctl restart witness; deb-systemd-invoke restart witness.service; touch /srv/ran")
    run(lab, fresh_vm)
    assert (fresh_vm.sh("ls /srv/ran"), invocation()) == ("/srv/ran", before)

    fresh_vm.sh("mount -t tmpfs -o size=64k tmpfs /tmp")
    assert "No space left on device" in run(lab, fresh_vm, check=False).stdout
