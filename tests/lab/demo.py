"""`./dev demo`: the main job, from plain host to a login on an instance."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from . import commands, network
from .shell import LabError, say, step
from .tenant import Instance


def show():
    with commands.lease() as lab, network.entered():
        with ThreadPoolExecutor() as pool:
            starting = pool.submit(lab.vm)
            control, host = lab.control(cloud=True), starting.result()
        command = ["edpm-runner", "run", "-i", lab.inventory([host], control), "--state-dir", lab.directory / "state"]
        _deploy(host, command, expected="changed")
        _deploy(host, command, expected="skipped")
        with step("booting an instance, and attaching a volume"):
            instance = Instance(control.cloud(), "demo", host).await_login()
            instance.attach()
        disks = host.sh(
            f"virsh -c qemu:///system dumpxml {instance.id} --xpath '//disk/auth/@username | //disk/source/@name'"
        )
        for user, image in re.findall(r'username="(.*)"\s+name="(.*)"', disks):
            say(f"QEMU has {image} open as the Ceph user {user}")
        say(f"ssh root@{instance.address} 'hostname; uname -sr; lsblk'")
        print(instance.sh("hostname; uname -sr; lsblk"), flush=True)
    say("the demo passed. To explore such a lab yourself: ./dev lab up --cloud")


def _deploy(host, command, expected):
    say("edpm-runner run")
    status = subprocess.run(command, check=False).returncode
    logs = subprocess.run(["edpm-runner", "logs", "--json", *command[-2:]], capture_output=True, check=True)
    if status or json.loads(logs.stdout)["hosts"][host.name]["result"] != expected:
        raise LabError(f"{host.name} should have been {expected}, and edpm-runner exited {status}")
