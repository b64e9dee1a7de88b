"""A machine with a running guest, whose runs are killed at 20 random moments. The next run must make up for each."""

import contextlib
import itertools
import random
import signal
import threading
import time
import uuid

import psutil
import pytest

from tests.lab.host import SITE_PACKAGES
from tests.lab.settings import PASSWORD, USER
from tests.support import cells, certificates, guests, workload
from tests.support.runner import Site, eventually, finish, inventory_of

pytestmark = pytest.mark.full

REMOVED = "python3-libvirt sasl2-bin nftables"
PLACES = "/etc /usr/local /usr/sbin/policy-rc* /var/lib/edpm-compute"
# Each run gives these a salt, a time or an ID of its own.
UNIQUE = r".*/\(passwd.db\|sasldb2\|login.json\|release.json\|secrets.json\|runner.json\|events.json\|aux-cache\)"
UNITS = "'*virt*.socket' 'libvirt-guests*' 'edpm*' 'nova*'"
LOOK = f"""
    find {PLACES} -printf '%p %y %m %U %G %l\\n' 2> /dev/null
    find {PLACES} -type f ! -regex '{UNIQUE}' -exec md5sum {{}} + 2> /dev/null
    systemctl show -p Id -p ActiveState -p NeedDaemonReload {UNITS} | paste - - - -
    systemctl list-units --plain --no-legend --failed '*virt*' 'edpm*' 'nova*'
    dpkg --audit; dpkg-query --show --showformat '${{Package}} ${{Status}}\\n' {REMOVED}
    nft list ruleset
    virt-admin -q -c virtqemud:///system daemon-log-filters
    find /etc/nova/nova-edpm.conf -newer /run/systemd/units/invocation:nova-compute.service -printf 'not taken up\\n'
    cat /run/libvirt/qemu/resident.pid; pidof virtlogd; {guests.VIRSH} domstate resident
"""


class Trials:
    def __init__(self, lab, machine, directory):
        self.lab, self.machine, self.control, self.site = lab, machine, lab.control(), Site(directory)
        certificates.Authority().write(directory / "certificates", machine)
        self.variables = certificates.tls_variables(directory / "certificates")
        self.variables["edpm_nova_compute_id"] = str(uuid.uuid4())
        self.variables["edpm_libvirt_adoption_accept"] = ["qemu.vnc_tls"]
        guests.start(machine, "resident")
        workload.cache_ceph_answers(machine)
        self.configure()
        self.register_anew()

    def register_anew(self):
        """Nova starts no service that is new to its database on a host that has guests."""
        self.control.forget(self.machine)
        version = self.control.sh(f"sed -n 's/^SERVICE_VERSION = //p' {SITE_PACKAGES}/nova/objects/service.py")
        columns = "uuid, host, `binary`, topic, report_count, disabled, forced_down, deleted, version, created_at"
        row = f"'{uuid.uuid4()}', '{self.machine.fqdn}', 'nova-compute', 'compute', 0, 0, 0, 0, {version}, now()"
        cells.sql(self.control, f"insert into nova_cell1.services ({columns}) values ({row})")

    def configure(self, **variables):
        groups = inventory_of(self.lab, [self.machine], control=self.control, variables=self.variables | variables)
        self.site.write("hosts.yml", groups)

    def look(self):
        return set(self.machine.sh(LOOK).splitlines())

    def undisturbed(self):
        """Returns the number, the seconds and the name of each task that did more than pass."""
        running = self.site.start("run", "--json", "--show-tasks", "--force")
        lines = [(time.monotonic(), line) for line in running.stderr]
        assert (outcome := finish(running)).status == 0, outcome.stdout
        tasks = [(n, end - start, line) for n, ((start, line), (end, _)) in enumerate(itertools.pairwise(lines), 1)]
        first = next(n for n, _, line in tasks if ": Apply " in line)
        return [task for task in tasks[first:] if task[1] > 2]

    def kill(self, task, seconds, how):
        """how is 0 for SIGTERM, 1 for the controller's power cut, and 2 for one that takes the host's module too.

        The kill comes so many seconds into the task, or at its end if it is quicker this time. None waits for dpkg.
        """
        running = self.site.start("run", "--json", "--show-tasks", "--force")
        for _ in range(task):
            running.stderr.readline()
        (next_task := threading.Thread(target=running.stderr.readline)).start()
        if seconds is None:
            self.machine.sh("timeout 900 sh -c 'until pgrep -f \"^/usr/bin/dpkg .*--unpack\"; do sleep 1; done'")
        else:
            next_task.join(seconds)
        print("killed", "within the task" if next_task.is_alive() else "as the next task began", flush=True)
        assert running.poll() is None, finish(running).stdout
        for victim in [running, *(psutil.Process(running.pid).children(recursive=True) if how else ())]:
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.send_signal(signal.SIGKILL if how else signal.SIGTERM)
        if how == 2:
            self.machine.sh(f"systemctl kill --signal=KILL user-$(id -u {USER}).slice")
        next_task.join()
        assert finish(running).status
        eventually(lambda: not self.site.processes())

    def finish(self, expected):
        outcome = self.site.run()
        assert outcome.status == 0, outcome.stdout
        assert outcome.results[self.machine.name] != "skipped"
        assert sorted(self.look() ^ expected) == []
        assert self.site.plan().status == 0
        assert PASSWORD.encode() not in self.site.stored_bytes()


def moments(tasks, count, seed):
    """Every task gets its turn before any gets a second. The end of a task is spared, since its length varies."""
    rng = random.Random(seed)
    turns = itertools.chain.from_iterable(rng.sample(tasks, len(tasks)) for _ in itertools.count())
    for number, (task, seconds, name) in zip(range(count), turns, strict=False):
        moment = task, rng.uniform(0, 0.8 * seconds), (number + 2) % 3
        print(f"kill {number + 1}: {name.strip()}, after {moment[1]:.0f} of {seconds:.0f} s, in the way {moment[2]}")
        yield moment


def test_a_first_deployment(lab, fresh_vm, tmp_path):
    trials = Trials(lab, fresh_vm, tmp_path)
    fresh_vm.sh(f"dpkg --remove --force-depends {REMOVED}")
    restore = fresh_vm.snapshot()
    tasks, expected = trials.undisturbed(), trials.look()
    longest = sorted(tasks, key=lambda task: -task[1])
    install, nova = (next(task for task in longest if word in task[2]) for word in ("packages", "nova-compute"))
    for moment in ((install[0], None, 2), (nova[0], 0.5 * nova[1], 2), *moments(tasks, 4, seed=1)):
        restore()
        trials.register_anew()
        trials.kill(*moment)
        trials.finish(expected)


def test_a_change(lab, fresh_vm, tmp_path):
    def change_to(level, nova):
        trials.configure(
            edpm_host_kernel_modules=["nbd", "tun"][: level - 1],
            edpm_libvirt_log_filters_override={"virtqemud": f"{level}:qemu"},
            edpm_nova_image_cache_max_age=nova,
        )

    trials, expected = Trials(lab, fresh_vm, tmp_path), {}
    # A restart of Nova takes most of a run's time, so only the first few changes need one.
    for count, settings in ((4, [(2, 2), (3, 3)]), (10, [(3, 3), (2, 3)])):
        for new in (each for each in settings if each not in expected):
            change_to(*new)
            tasks, expected[new] = trials.undisturbed(), trials.look()
        assert expected[settings[0]] != expected[settings[1]]
        for each, moment in zip(itertools.cycle(settings), moments(tasks, count, seed=2)):
            change_to(*each)
            trials.kill(*moment)
            trials.finish(expected[each])
