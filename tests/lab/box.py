"""Fast hosts: sshd in a chroot, with namespaces of its own and no systemd."""

from . import images, layers, network, processes
from .host import Host
from .settings import mac
from .shell import run, wait_for

START_LIBVIRT = """
set -e
printf '%s\\n' 'remember_owner = 0' 'namespaces = []' 'cgroup_controllers = []' 'security_driver = "none"' \\
    >> /etc/libvirt/qemu.conf
for daemon in virtlogd virtsecretd virtqemud; do $daemon --daemon; done
"""


class Box(Host):
    def launch(self, trees):
        self.stop()
        self.directory.mkdir(parents=True)
        processes.start(
            self.directory, "unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child",
            "sh", images.FILES / "enter-box.sh", self.name, ":".join(map(str, trees)),
        )  # fmt: skip
        wait_for(f"{self.name}'s namespaces (see {self.directory})", (self.directory / "root").exists, 60, 0.05)
        pid = processes.running(self.directory)
        network.ip(
            "link", "add", self.link, "master", "lab", "up", "type", "veth", "peer", "name", "eth0", "netns", pid
        )
        commands = f"link set eth0 address {mac(self.name)} up\naddress add {self.address}/24 dev eth0\n"
        run("nsenter", f"--net=/proc/{pid}/ns/net", "ip", "-batch", "-", input=commands)
        self.await_login()
        self.keep_bytecode()

    def start(self):
        """A compute host whose libvirt daemons were started by hand."""
        self.launch(layers.compute())
        self.sh(START_LIBVIRT)
        return self
