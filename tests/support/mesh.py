"""A Receptor mesh of lab boxes, set up from the files in examples/mesh."""

import re

from receptorctl.socket_interface import ReceptorControl

from tests.lab import processes
from tests.lab.box import Box
from tests.lab.settings import CHECKOUT, KEY, KNOWN_HOSTS
from tests.support.runner import eventually

EXAMPLES = CHECKOUT / "examples/mesh"
USER = re.search(r"^User=(\w+)", (EXAMPLES / "receptor.service.conf").read_text(), re.MULTILINE)[1]
# The nodes log in with keys and known hosts of their own.
NODE_LOGIN = {"ansible_ssh_private_key_file": "~/.ssh/id_ed25519", "ansible_ssh_common_args": ""}
# What the example's unit has systemd do, which a box lacks.
_START = f"""
install -d -m 700 -o {USER} /run/receptor && cd /
setpriv --reuid {USER} --regid {USER} --clear-groups --reset-env \\
    setsid --fork receptor -c /etc/receptor/receptor.conf </dev/null >>/var/log/receptor 2>&1
"""


class Member:
    def __init__(self, lab, trees, name):
        self.name, self.box = name, lab._take(Box, "box-")
        self.box.launch(trees)
        self.box.sh(f"useradd --create-home {USER} && mkdir -p /etc/receptor")

    def configure(self, text):
        self.conf = text
        self.box.sh("cat > /etc/receptor/receptor.conf", input=text)

    def start(self):
        self.box.sh(_START)

    def pids(self):
        """The box has process ids of its own, and only Receptor and its jobs run as this user."""
        listed = self.box.run(f"ps -u {USER} -o pid=,stat=,args=").stdout.splitlines()
        return {int(pid): command for pid, state, command in (row.split(None, 2) for row in listed) if state[0] != "Z"}

    def kill(self, matching=""):
        """Stops them all first, so that none can clean up after another."""
        while pids := " ".join(str(pid) for pid, command in self.pids().items() if matching in command):
            self.box.run(f"kill -STOP {pids}; kill -KILL {pids}")

    def jobs(self):
        """The processes, and the directories, of all jobs."""
        directories = self.box.run("find /run/receptor/jobs/* /run/receptor/units/*/* -maxdepth 0").stdout.split()
        return [command for command in self.pids().values() if not command.startswith("receptor -c")] + directories

    def files_with(self, text):
        """Searches all that was ever written in the box, and not removed."""
        upper = self.box.directory / "upper"
        written = (path for path in upper.rglob("*") if path.is_file() and not path.is_symlink())
        found = [f"/{path.relative_to(upper)}" for path in written if text.encode() in path.read_bytes()]
        return found + self.box.run("grep -rlF -f - /dev/shm", input=text).stdout.split()


class Mesh:
    def __init__(self, lab, trees, names):
        self.controller = Member(lab, trees, "controller")
        self.nodes = {name: Member(lab, trees, name) for name in names}
        hub = self.controller.box
        hub.sh("cat > /root/make-certificates", input=(EXAMPLES / "make-certificates").read_text())
        hub.sh(f"sh /root/make-certificates /root/pki controller.example.com {' '.join(names)}")
        self.controller.configure((EXAMPLES / "controller.conf").read_text())
        for node in self.nodes.values():
            node.configure(self.node_conf(node.name))
            node.box.sh(f"echo {hub.address} controller.example.com >> /etc/hosts")
            for name, source in (("id_ed25519", KEY), ("known_hosts", KNOWN_HOSTS)):
                save = f"umask 077 && mkdir -p .ssh && cat > .ssh/{name} && chown -R {USER} .ssh"
                node.box.sh(f"cd /home/{USER} && {save}", input=source.read_text())
        for member in (self.controller, *self.nodes.values()):
            packed = hub.sh(f"tar -C /root/pki/{member.name} -c . | base64")
            unpack = f"cd /etc/receptor && mkdir tls && base64 -d | tar -C tls -x && chown -R {USER} tls"
            member.box.sh(unpack, input=packed)
            member.start()
        self.socket = f"/proc/{processes.running(hub.directory)}/cwd/root/run/receptor/receptor.sock"
        self.await_nodes()

    @staticmethod
    def node_conf(name):
        return (EXAMPLES / "node.conf").read_text().replace("id: site-a", f"id: {name}")

    def await_nodes(self):
        def answer():
            control = ReceptorControl(self.socket)
            try:
                return all(control.simple_command(f"ping {name}")["Success"] for name in self.nodes)
            except (OSError, ValueError):
                return False
            finally:
                control.close()

        eventually(answer, 180)

    def restart(self, name, conf=None):
        self.nodes[name].kill()
        self.nodes[name].configure(conf or self.node_conf(name))
        self.nodes[name].start()
        self.await_nodes()

    def reset(self):
        """Undo what a test did to the nodes."""
        for name, node in self.nodes.items():
            if not node.pids() or node.jobs() or node.conf != self.node_conf(name):
                node.kill()
                node.box.sh("rm -rf /run/receptor")
                self.restart(name)


def logins(host):
    """The address of each of Ansible's logins so far."""
    log = (host.directory / "log").read_text() if isinstance(host, Box) else host.sh("journalctl -o cat -u ssh")
    return re.findall(r"Accepted publickey for deployer from (\S+)", log)
