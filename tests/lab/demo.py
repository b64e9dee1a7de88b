"""`./dev demo`: the main job, from plain host to running instance."""

import json
import subprocess
import tempfile

from . import commands, network
from .shell import LabError, say, step


def show():
    try:
        (host,), control = commands.up(computes=1, control=True)
        with network.entered(), tempfile.TemporaryDirectory() as state:
            environment = {**commands.environment(), "EDPM_RUNNER_STATE_DIR": state}
            _deploy(host, environment, expected="changed")
            with step("booting an instance"):
                server = control.boot("demo", host)
            disk = control.sh(f"rbd info vms/{server.id}_disk").splitlines()[0]
            say(f"the instance is {server.status} on {server.compute_host}, and Ceph holds {disk.rstrip(':')}")
            _deploy(host, environment, expected="skipped")
    finally:
        commands.down_unless_shared()
    say("the demo passed. To explore such a lab yourself: ./dev lab up --control")


def _deploy(host, environment, expected):
    with step("edpm-runner run --json"):
        command = ["edpm-runner", "run", "--json"]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout, flush=True)
    if done.returncode or json.loads(done.stdout)["hosts"][host.name]["result"] != expected:
        raise LabError(f"{host.name} should have been {expected}, and edpm-runner exited {done.returncode}")
