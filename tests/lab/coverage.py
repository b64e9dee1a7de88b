"""Notes which playbooks and roles the tests run against hosts, so that `./dev test` can insist on all of them."""

import os
import re
from pathlib import Path

from .settings import CHECKOUT

VARIABLE = "EDPM_LAB_COVERAGE"
# The heading of a role's task, and below it some host that did not skip it.
_TASK = re.compile(r"^TASK \[(?:edpm\.compute\.)?(\w+) : .*\n(?:(?!TASK|PLAY).*\n)*?(?:ok|changed): ", re.MULTILINE)


def note(playbook, output):
    if log := os.environ.get(VARIABLE):
        with open(log, "a") as file:
            file.write("".join(f"{name}\n" for name in {playbook, *_TASK.findall(output)}))


def missing(log):
    playbooks = (path.stem for path in CHECKOUT.glob("playbooks/*.yml"))
    public = {f"edpm.compute.{name}" for name in playbooks if not name.startswith("internal_")}
    roles = {path.parent.name for path in CHECKOUT.glob("roles/*/tasks")}
    return sorted((public | roles) - set(Path(log).read_text().splitlines()))
