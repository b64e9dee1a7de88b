"""`./dev demo`: the main job, from plain host to running instance."""

import json
import subprocess

from . import commands, network
from .shell import LabError, say, step


def show():
    with commands.lease() as lab, network.entered():
        control, host = lab.control(private=True), lab.vm()
        command = [
            "edpm-runner",
            "run",
            "--json",
            "-i",
            lab.inventory([host], control),
            "--state-dir",
            lab.folder / "state",
        ]
        _deploy(host, command, expected="changed")
        with step("booting an instance"):
            server = control.boot("demo", host)
        disk = control.sh(f"rbd info vms/{server.id}_disk").splitlines()[0]
        say(f"the instance is {server.status} on {server.compute_host}, and Ceph holds {disk.rstrip(':')}")
        _deploy(host, command, expected="skipped")
    say("the demo passed. To explore such a lab yourself: ./dev lab up --control")


def _deploy(host, command, expected):
    with step("edpm-runner run --json"):
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout, flush=True)
    if done.returncode or json.loads(done.stdout)["hosts"][host.name]["result"] != expected:
        raise LabError(f"{host.name} should have been {expected}, and edpm-runner exited {done.returncode}")
