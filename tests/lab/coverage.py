"""Notes which playbooks and roles the tests run against hosts, so that `./dev test` can insist on all of them."""

import os
import re
from pathlib import Path

from .settings import CHECKOUT

VARIABLE = "EDPM_LAB_COVERAGE"
# The heading of a role's task, and below it some host that did not skip it.
_TASK = re.compile(r"^TASK \[(?:edpm\.compute\.)?(\w+) : .*\n(?:(?!TASK|PLAY).*\n)*?(?:ok|changed): ", re.MULTILINE)


def note(words, output):
    """Of a run that succeeded. words are its arguments, which name a playbook in full or as edpm-runner takes it."""
    if (log := os.environ.get(VARIABLE)) and "--check" not in words:
        names = {*(str(word).removeprefix("edpm.compute.") for word in words), *_TASK.findall(output)}
        with open(log, "a") as file:
            file.write("".join(f"{name}\n" for name in names))


def missing(log):
    playbooks = (path.stem for path in CHECKOUT.glob("playbooks/*.yml"))
    public = {name for name in playbooks if not name.startswith("internal_")}
    roles = {path.parent.name for path in CHECKOUT.glob("roles/*/tasks")}
    return sorted((public | roles) - set(Path(log).read_text().splitlines()))
