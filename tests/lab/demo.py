"""`./dev demo`: the main job, from plain host to running instance."""

import json
import subprocess

from . import commands, network
from .shell import LabError, say, step


def show():
    with commands.lease() as lab, network.entered():
        control, host = lab.control(private=True), lab.vm()
        command = ["edpm-runner", "run", "-i", lab.inventory([host], control), "--state-dir", lab.directory / "state"]
        _deploy(host, command, expected="changed")
        with step("booting an instance"):
            server = control.boot("demo", host)
        disk = control.sh(f"rbd info vms/{server.id}_disk").splitlines()[0]
        say(f"the instance is {server.status} on {server.compute_host}, and Ceph holds {disk.rstrip(':')}")
        _deploy(host, command, expected="skipped")
    say("the demo passed. To explore such a lab yourself: ./dev lab up --control")


def _deploy(host, command, expected):
    say("edpm-runner run")
    status = subprocess.run(command, check=False).returncode
    logs = subprocess.run(["edpm-runner", "logs", "--json", *command[-2:]], capture_output=True, check=True)
    if status or json.loads(logs.stdout)["hosts"][host.name]["result"] != expected:
        raise LabError(f"{host.name} should have been {expected}, and edpm-runner exited {status}")
