"""edpm_host on a machine. It has no frequency scaling, so plain files stand in for the kernel's."""

import pytest

from tests.lab.shell import wait_for

PAGES = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
POLICIES = "/sys/devices/system/cpu/cpufreq"
ADD_CPUFREQ = f"""set -e; mount -t tmpfs tmpfs {POLICIES}; cd {POLICIES}
for policy in policy0 policy1; do
    mkdir $policy; echo powersave > $policy/scaling_governor
    echo performance powersave > $policy/scaling_available_governors
done"""
TUNED = {"edpm_host_hugepages": {"2M": 16}, "edpm_host_cpu_governor": "performance"}
LARGE = {**TUNED, "edpm_host_hugepages": {"2M": {0: 700}}}


@pytest.fixture
def vm(fresh_vm):
    fresh_vm.sh(f"echo 4 > {PAGES}")
    return fresh_vm


@pytest.fixture
def run(lab, vm):
    inventory = lab.inventory([vm])
    return lambda variables, *flags, **more: lab.playbook(
        "edpm.compute.host", inventory, *flags, variables=variables, **more
    )


def kernel(vm):
    governors = vm.sh(f"cat {POLICIES}/*/scaling_governor 2> /dev/null || true").split()
    return int(vm.sh(f"cat {PAGES}")), governors, "nbd" in vm.sh("ls /sys/module").split()


def said(result):
    return " ".join(result.stdout.split())


def test_settings_are_previewed_applied_restored_and_removed(vm, run):
    preview = run(TUNED, "--check", "--diff")
    assert "+2M huge pages: 16" in preview.stdout
    assert "+kernel module nbd" in preview.stdout
    assert "no CPU frequency scaling" in said(preview)
    assert "has no module ndb" in run({**TUNED, "edpm_host_kernel_modules": ["nbd", "ndb"]}, check=False).stdout
    assert kernel(vm) == (4, [], False)
    assert vm.sh("find /etc /var/lib/edpm* -path '*edpm*' -type f -size +0") == ""

    vm.sh(ADD_CPUFREQ)
    assert run(TUNED).changed == {vm.name: 1}
    assert kernel(vm) == (16, ["performance"] * 2, True)
    assert run(TUNED).changed == {vm.name: 0}

    at_boot = set(vm.sh("ls /sys/module | grep ^kvm || true").split())
    vm.sh("modprobe -r nbd kvm_amd kvm_intel kvm")
    vm.sh(f"echo 0 > {PAGES}; echo powersave > {POLICIES}/policy1/scaling_governor")
    # The part of KVM that all CPUs share loads anywhere.
    run({**TUNED, "edpm_host_kernel_modules": ["nbd", "kvm"]})
    assert kernel(vm) == (16, ["performance"] * 2, True)
    assert set(vm.sh("ls /sys/module | grep ^kvm").split()) == {"kvm", *at_boot}

    run({"edpm_host_kernel_modules": [], "edpm_host_kvm": False})
    assert kernel(vm)[:2] == (4, ["powersave"] * 2)
    assert vm.sh("find /etc -name 'edpm*'") == ""


@pytest.mark.full
def test_pages_that_do_not_fit_now_come_with_a_reboot(vm, run):
    vm.sh(ADD_CPUFREQ)
    vm.sh("mount -t ramfs ramfs /mnt && dd if=/dev/zero of=/mnt/guests bs=1M count=1200")
    assert "A reboot is needed" in said(run(LARGE))
    assert kernel(vm)[0] == 4
    assert "reboot.json" in vm.sh("ls /var/lib/edpm-compute/owed")

    read_boot = "cat /proc/sys/kernel/random/boot_id"
    before = vm.sh(read_boot)
    vm.run("systemd-run --on-active=2 systemctl reboot --force")
    wait_for("the reboot", lambda: vm.run(read_boot).stdout.strip() not in ("", before), 1200, 10)
    assert kernel(vm) == (700, [], True)

    # The driver comes late. Under emulation it may even come after the unit has given up.
    assert vm.sh("systemctl show --value -p WantedBy edpm-cpu-governor.service") == "multi-user.target"
    vm.sh(ADD_CPUFREQ)
    vm.sh("systemctl reset-failed edpm-cpu-governor.service; systemctl start edpm-cpu-governor.service")
    assert kernel(vm)[1] == ["performance"] * 2

    after = run(LARGE)
    assert (after.changed, "reboot" in said(after)) == ({vm.name: 0}, False)
    assert vm.sh("ls /var/lib/edpm-compute/owed") == ""
