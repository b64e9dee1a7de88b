"""Compute hosts: QEMU machines with Debian's kernel and systemd, woken from one saved state."""

import contextlib
import json
import os
import re
import socket
import time
import uuid
from pathlib import Path

from . import images, layers, network, processes
from .cache import cached
from .host import Host
from .settings import GATEWAY, RUN, mac
from .shell import LabError, locked, run, wait_for

# Without address randomisation QEMU can reuse the code that it has translated.
# Under QEMU 7.2 the kernel has panicked on corrupt flags straight after cmpxchg16b, so it does without that.
KERNEL_FLAGS = (
    "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 norandmaps mitigations=off init_on_alloc=0 clearcpuid=cx16"
)


def _hardware():
    accelerated = os.access("/dev/kvm", os.W_OK) and re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    return [
        *("-accel", "kvm" if accelerated else "tcg", "-machine", "q35", "-m", "3G", "-nodefaults", "-display", "none"),
        *("-cpu", "qemu64,+aes,+pclmulqdq,+cx16,+popcnt,+sse4.1,+sse4.2,+ssse3", "-device", "virtio-rng-pci"),
        *("-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off"),
        *("-device", "pcie-root-port,id=spare0,chassis=1", "-device", "pcie-root-port,id=spare1,chassis=2"),
    ]


class Machine(Host):
    def start(self, stock=False, disks=()):
        """disks are up to two raw images, which the machine sees read-only as /dev/vdb and /dev/vdc."""
        saved = saved_state(stock)
        with locked(RUN / "locks/template"):
            self.launch(saved / "disk.qcow2", "qcow2", "-incoming", f"exec:cat '{saved / 'memory'}'")
            self._take_identity()
        self.keep_bytecode()
        for number, path in enumerate(disks):
            file = {"driver": "file", "filename": str(path)}
            self.monitor(
                "blockdev-add", {"node-name": f"disk{number}", "driver": "raw", "read-only": True, "file": file}
            )
            self.monitor("device_add", {"driver": "virtio-blk-pci", "drive": f"disk{number}", "bus": f"spare{number}"})
            self.sh(f"until test -b /dev/vd{chr(ord('b') + number)}; do sleep 1; done")
        return self

    def launch(self, backing, backing_format, *more):
        self.stop()
        self.directory.mkdir(parents=True)
        run("qemu-img", "create", "-f", "qcow2", "-F", backing_format, "-b", backing, self.directory / "disk.qcow2")
        network.ip("tuntap", "add", self.link, "mode", "tap")
        network.ip("link", "set", self.link, "master", "lab", "up")
        boot = images.compute_tree() / "root/boot"
        identity = f"LAB_NAME={self.name} LAB_ADDRESS={self.address} LAB_MAC={mac(self.name)}"
        processes.start(
            self.directory, *network.ENTER, "qemu-system-x86_64", *_hardware(),
            "-kernel", next(boot.glob("vmlinuz-*")), "-initrd", next(boot.glob("initrd.img-*")),
            "-append", f"{KERNEL_FLAGS} {identity}",
            "-drive", "file=disk.qcow2,if=virtio,cache=unsafe",
            "-netdev", f"tap,id=lab,ifname={self.link},script=no,downscript=no",
            "-device", f"virtio-net-pci,netdev=lab,mac={mac(self.name)},romfile=",
            "-serial", "file:console", "-qmp", "unix:monitor,server,nowait", *more,
        )  # fmt: skip

    def check_alive(self):
        super().check_alive()
        console = self.directory / "console"
        if console.exists() and "Kernel panic" in (text := console.read_text(errors="replace")):
            raise LabError(f"{self.name}'s kernel panicked:\n{text[-4000:]}")

    def _take_identity(self):
        template = Host("template")
        template.await_login(self)
        rename = f"lab-identity {self.name} {self.address} {mac(self.name)}"
        # The change of address cuts this connection, so it waits until the connection has closed.
        run(
            *template.ssh_command(),
            f"echo {uuid.uuid4().hex} > /etc/machine-id; date --set @{time.time()}; "
            f"setsid --fork sh -c 'while kill -0 $0; do sleep 0.1; done; {rename}' $PPID <&- >&- 2>&-",
        )
        self.await_login()
        self._set_clock()
        self.sh("systemctl restart systemd-journald")

    def _set_clock(self):
        self.sh("true")  # The login comes first, or the clock would be behind by as long as that takes.
        self.sh(f"date --set @{time.time()}")

    def snapshot(self):
        """Save memory and disk. Returns a function that takes the machine back to this moment, and returns it."""
        name = uuid.uuid4().hex

        def restore():
            self.disconnect()
            self._human_monitor(f"loadvm {name}")
            self._set_clock()
            # The peers of the saved connections have moved on. A client that is told so reconnects at once.
            self.sh(f"ss --kill --tcp state established not dst {GATEWAY} and not dst 127.0.0.0/8 and not dst [::1]")
            return self

        self.disconnect()
        self._human_monitor(f"savevm {name}")
        return restore

    def _human_monitor(self, line):
        if complaint := self.monitor("human-monitor-command", {"command-line": line}):
            raise LabError(f"{self.name}: {line}: {complaint}")

    def monitor(self, command, arguments=None):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.directory / "monitor"))
            replies = (json.loads(line) for line in connection.makefile())
            for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments or {}}):
                connection.sendall(json.dumps(request).encode())
                reply = next(reply for reply in replies if "return" in reply or "error" in reply)
        if "error" in reply:
            raise LabError(f"{self.name}: {command}: {reply['error']['desc']}")
        return reply["return"]


def saved_state(stock):
    disk = layers.disk(stock)

    def build(directory):
        machine = Machine("template")
        with locked(RUN / "locks/template"), contextlib.ExitStack() as cleanup:
            cleanup.callback(machine.stop)
            machine.launch(disk, "raw")
            machine.await_login()
            machine.sh("systemctl is-system-running --wait; virsh -c qemu:///system capabilities && sync", timeout=1500)
            machine.monitor("migrate-set-parameters", {"max-bandwidth": 1 << 34})
            machine.monitor("migrate", {"uri": f"exec:cat > '{directory / 'memory'}'"})
            wait_for("the save", lambda: machine.monitor("query-migrate")["status"] == "completed", 300, 0.2)
            (machine.directory / "disk.qcow2").rename(directory / "disk.qcow2")

    qemu = run("qemu-system-x86_64", "--version")
    return cached("saved-stock" if stock else "saved-modular", build, disk, qemu, _hardware(), KERNEL_FLAGS)
