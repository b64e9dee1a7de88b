"""What all the lab's hosts have in common: a name, a process, and a login."""

import shutil
import subprocess

from . import images, network, processes
from .settings import DOMAIN, KEY, KNOWN_HOSTS, NUMBERS, RUN, address
from .shell import LabError, wait_for

HOSTS = RUN / "hosts"
SITE_PACKAGES = "/usr/lib/python3/dist-packages"


class Host:
    def __init__(self, name):
        if name not in NUMBERS:
            raise LabError(
                f"the lab has no host named {name}; its hosts are compute-1, compute-2 and so on, and control"
            )
        self.name = name
        self.fqdn = f"{name}.{DOMAIN}"
        self.address = address(name)
        self.directory = HOSTS / name
        self.link = f"host{NUMBERS[name]}"
        # Its ports on the lab's bridge. Only a machine has the second.
        self.links = self.link, f"{self.link}b"

    def __repr__(self):
        return self.name

    @property
    def running(self):
        return bool(processes.running(self.directory))

    def ssh_command(self, user="root", timeout=120, **more):
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": timeout,
            "UserKnownHostsFile": KNOWN_HOSTS,
            "LogLevel": "ERROR",
            "KexAlgorithms": "curve25519-sha256",
            **more,
        }
        flags = [f"-o{name}={value}" for name, value in options.items()]
        return [*network.ENTER, "ssh", "-F", "none", "-i", str(KEY), *flags, f"{user}@{self.address}"]

    def run(self, script, input=None, timeout=600):
        """Run shell text as root. Calls share one connection, since a login takes an emulated machine seconds."""
        shared = {"ControlMaster": "auto", "ControlPersist": 300, "ControlPath": RUN / f"ssh/{self.address}-lab"}
        command = [*self.ssh_command(**shared, ServerAliveInterval=5, ServerAliveCountMax=60), script]
        return subprocess.run(command, input=input or "", capture_output=True, text=True, timeout=timeout, check=False)

    def sh(self, script, input=None, timeout=600):
        """The output of shell text that must succeed."""
        done = self.run(script, input, timeout)
        if done.returncode:
            raise LabError(f"{self.name}: {script}\nexited {done.returncode}:\n{(done.stdout + done.stderr)[-6000:]}")
        return done.stdout.strip()

    def add_to_python(self, name, source):
        """Have the host's Python import this source whenever it starts."""
        self.sh(f"cd {SITE_PACKAGES} && cat > {name}.py && echo import {name} > {name}.pth", input=source)

    def keep_bytecode(self):
        self.add_to_python("lab_bytecode", (images.FILES / "lab_bytecode.py").read_text())

    def check_alive(self):
        if not self.running:
            raise LabError(f"{self.name} ended:\n{(self.directory / 'log').read_text()[-2000:]}")

    def await_login(self, process=None):
        """process is the host whose process must stay alive meanwhile, if not this one."""
        process = process or self

        def answers():
            process.check_alive()
            return processes.succeeds(*self.ssh_command(timeout=20), "true")

        wait_for(f"a login on {self.name} (see {process.directory})", answers, 900, 0.5)

    def disconnect(self):
        """Close the shared SSH connections, the lab's own and Ansible's."""
        for shared in (RUN / "ssh").glob(f"{self.address}-*"):
            processes.succeeds("timeout", "10", "ssh", "-F", "none", "-S", shared, "-O", "exit", self.address)
            shared.unlink(missing_ok=True)

    def stop(self):
        """End the host at once, or clear away what a dead one left."""
        processes.end(self.directory)
        self.disconnect()
        for link in self.links:
            processes.succeeds(*network.ENTER, "ip", "link", "delete", link)
        # A box's processes take a moment to die, and may still be writing.
        wait_for(f"{self.directory} to go", self._remove_directory, 60, 0.2)

    def _remove_directory(self):
        shutil.rmtree(self.directory, ignore_errors=True)
        return not self.directory.exists()
