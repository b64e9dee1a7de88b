"""Compute hosts: QEMU machines with Debian's kernel and systemd, woken from one saved state."""

import contextlib
import json
import os
import re
import socket
import time
import uuid
from pathlib import Path

from . import distros, network, processes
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
    def start(self, distro=distros.DEFAULT, disks=()):
        """disks are up to two raw images, which the machine sees read-only as /dev/vdb and /dev/vdc."""
        saved = saved_state(distro)
        with locked(RUN / "locks/template"):
            self.launch(
                distros.DISTROS[distro], saved / "disk.qcow2", "qcow2", "-incoming", f"exec:cat '{saved / 'memory'}'"
            )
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

    def launch(self, distro, backing, backing_format, *more):
        """Its second interface, eth1, has no address, and is there for a provider bridge."""
        self.stop()
        self.directory.mkdir(parents=True)
        run("qemu-img", "create", "-f", "qcow2", "-F", backing_format, "-b", backing, self.directory / "disk.qcow2")
        for link in self.links:
            network.ip("tuntap", "add", link, "mode", "tap")
            network.ip("link", "set", link, "master", "lab", "up")
        boot = distro.layers()[-1] / "boot"
        identity = f"LAB_NAME={self.name} LAB_ADDRESS={self.address} LAB_MAC={mac(self.name)}"
        processes.start(
            self.directory, *network.ENTER, "qemu-system-x86_64", *_hardware(),
            "-kernel", next(boot.glob("vmlinuz-*")), "-initrd", next(boot.glob("initrd.img-*")),
            "-append", f"{KERNEL_FLAGS} {distro.kernel_flags} {identity}",
            "-drive", "file=disk.qcow2,if=virtio,cache=unsafe",
            "-netdev", f"tap,id=lab,ifname={self.link},script=no,downscript=no",
            "-device", f"virtio-net-pci,netdev=lab,mac={mac(self.name)},romfile=",
            "-netdev", f"tap,id=provider,ifname={self.links[1]},script=no,downscript=no",
            "-device", "virtio-net-pci,netdev=provider,romfile=",
            "-serial", "file:console", "-qmp", "unix:monitor,server,nowait", *more,
        )  # fmt: skip

    def turn_off_apparmor(self):
        self.sh("systemctl stop libvirtd; aa-teardown; systemctl mask apparmor; rm /usr/sbin/apparmor_parser")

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


def saved_state(name):
    distro, disk = distros.DISTROS[name], distros.disk(name)

    def build(directory):
        machine = Machine("template")
        with locked(RUN / "locks/template"), contextlib.ExitStack() as cleanup:
            cleanup.callback(machine.stop)
            machine.launch(distro, disk, "raw")
            machine.await_login()
            machine.sh("systemctl is-system-running --wait; virsh -c qemu:///system capabilities && sync", timeout=1500)
            machine.monitor("migrate-set-parameters", {"max-bandwidth": 1 << 34})
            machine.monitor("migrate", {"uri": f"exec:cat > '{directory / 'memory'}'"})
            wait_for("the save", lambda: machine.monitor("query-migrate")["status"] == "completed", 300, 0.2)
            (machine.directory / "disk.qcow2").rename(directory / "disk.qcow2")

    qemu = run("qemu-system-x86_64", "--version")
    return cached(f"saved-{name}", build, disk, qemu, _hardware(), KERNEL_FLAGS, distro.kernel_flags)
