"""The hosts of tests/frozen, and the release that made them."""

import json
import tarfile

import yaml

from tests.lab.settings import CHECKOUT
from tests.lab.shell import LabError, run

RELEASE = "e49ec236688803fc14b15207c3d65491e88e3333"
FROZEN = CHECKOUT / "tests/frozen"
HOST = "compute-29"


def variables(name):
    inputs = FROZEN / name / "inputs"
    return yaml.safe_load((inputs / "variables.yml").read_text().replace("{{ frozen_inputs }}", str(inputs)))


def files(name):
    """The mode, owner, group and bytes of each path."""
    rows = map(str.split, (FROZEN / name / "modes.txt").read_text().splitlines())
    return {path: (*access, (FROZEN / name / f"files{path}").read_bytes()) for *access, path in rows}


def state_files(name):
    """The bytes of each path below /var/lib/edpm-compute."""
    with tarfile.open(FROZEN / name / "records.tar.xz") as archive:
        return {f"/{member.name}": archive.extractfile(member).read() for member in archive if member.isfile()}


def records(name):
    return {
        path.removeprefix("/var/lib/edpm-compute/").removesuffix(".json"): json.loads(content)["record"]
        for path, content in state_files(name).items()
        if path.endswith(".json")
    }


def released_collection(directory):
    """Takes the release out of Git's history. Returns what ANSIBLE_COLLECTIONS_PATH needs to prefer it."""
    archive, parts = directory / "release.tar", ("galaxy.yml", "meta", "playbooks", "plugins", "roles")
    try:
        run(
            "git", "archive", "--prefix=ansible_collections/edpm/compute/", "-o", archive, RELEASE, *parts, cwd=CHECKOUT
        )
    except LabError as error:
        raise LabError(f"this test needs the project's history; try git fetch --unshallow. {error}") from None
    run("tar", "-xf", archive, cwd=directory)
    return str(directory)
