"""Tells whether an instance lost a ping or a write while something was done to its host."""

import contextlib
import re
from dataclasses import dataclass, field

from tests.lab.shell import wait_for

PINGS_A_SECOND, ANSWER_SECONDS = 5, 5
# dd ends at the first write that fails. Only the shell's own commands run in the loop, since a fork is dear there.
_WRITER = """
    rm -f /stop /done; [ -p /pause ] || mkfifo /pause
    (
        n=0
        until [ -e /stop ]; do printf '%-511s\\n' "{mark} $n"; n=$((n + 1)); read -t 1 <> /pause; done |
            /usr/bin/dd of={device} bs=512 iflag=fullblock oflag=direct,dsync 2> /report
        echo $? > /done
    ) <&- > /dev/null 2>&1 &
"""


@dataclass
class Pings:
    sent: int = 0
    # Their numbers. An answer that took too long counts as none.
    lost: list = field(default_factory=list)
    slowest: float = 0


@dataclass
class Writes:
    synced: int = 0
    lost: list = field(default_factory=list)


@contextlib.contextmanager
def pinging(probe, address):
    """Yields a Pings, which is filled when the block ends."""
    host, pings = probe.await_answer(address).host, Pings()
    ping = f"ip netns exec probe ping -n -i {1 / PINGS_A_SECOND} {address}"
    pid = host.sh(f"setsid {ping} < /dev/null > /run/pings 2>&1 & echo $!")
    try:
        yield pings
    finally:
        output = host.sh(
            f"sleep {2 * ANSWER_SECONDS}; kill -INT {pid}; sleep 1; kill {pid} 2> /dev/null; cat /run/pings"
        )
    answers = re.findall(r"icmp_seq=(\d+) ttl=\d+ time=([\d.]+) ms\n", output)
    seconds = {int(number): float(milliseconds) / 1000 for number, milliseconds in answers}
    # The last ones had no time for their answers.
    pings.sent = int(re.search(r"(\d+) packets transmitted", output)[1]) - PINGS_A_SECOND * ANSWER_SECONDS
    pings.lost = [number for number in range(1, pings.sent + 1) if seconds.get(number, 1e9) > ANSWER_SECONDS]
    pings.slowest = max(seconds.values())


@contextlib.contextmanager
def writing(instance, device, read_back):
    """Yields a Writes, which is filled when the block ends. read_back(size) gives the start of the stored volume."""
    mark, writes = instance.sh("cat /proc/sys/kernel/random/uuid"), Writes()
    instance.sh(_WRITER.format(mark=mark, device=device))
    wait_for("the first write", lambda: read_back(512).startswith(mark), 120)
    try:
        yield writes
    finally:
        report = instance.sh(
            "cat /done 2> /dev/null; touch /stop; until [ -s /done ]; do sleep 1; done; cat /done /report"
        )
    assert re.match(r"0\n\d+\+0 records in", report), f"the writer did not last:\n{report}"
    writes.synced = int(re.search(r"(\d+)\+0 records out", report)[1])
    stored = [line.split() for line in read_back(512 * writes.synced).split("\n")]
    writes.lost = [number for number in range(writes.synced) if stored[number : number + 1] != [[mark, str(number)]]]


def from_ceph(control, volume):
    return lambda size: control.sh(f"rbd export --no-progress volumes/volume-{volume} - | head -c {size}")


def from_iscsi(control, volume):
    return lambda size: control.sh(f"head -c {size} /var/lib/lab-iscsi/{volume}")
