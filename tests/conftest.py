import contextlib
import os
import sys
from pathlib import Path

import pytest

from tests.lab import machine_setup, mesh, network
from tests.lab.lease import Lease

# Ansible's commands are found even where pytest was started without ./dev.
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def pytest_collection_modifyitems(items):
    """The quick tests go first, and then the scenarios that show most."""
    items.sort(key=lambda item: ("integration" in item.path.parts, item.path.name != "test_molecule.py"))


def pytest_runtest_logreport(report):
    """A run takes long, so say at once why a test failed."""
    if report.failed:
        print(f"\n{report.nodeid}:\n{report.longreprtext[-6000:]}", file=sys.__stderr__, flush=True)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Lends hosts to a test module, and puts it on their network."""
    machine_setup.prepare()
    network.up()
    with network.entered(), contextlib.closing(Lease(tmp_path_factory.mktemp("lab"))) as lease:
        yield lease


@pytest.fixture(scope="session")
def mesh_trees(tmp_path_factory):
    """Of the session, so that the layers are built before the tests lose their route out."""
    machine_setup.prepare()
    return mesh.trees(tmp_path_factory.mktemp("node"))
