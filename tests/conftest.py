import contextlib
import functools
import os
import sys
from pathlib import Path

import pytest

from tests.lab import machine_setup, mesh, network
from tests.lab.lease import Lease

# Ansible's commands are found even where pytest was started without ./dev.
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


@functools.cache
def _cost(path):
    """Machines with Nova take longest, then other machines, then boxes and Ansible alone."""
    if "integration" not in path.parts:
        return 0
    text = path.read_text()
    machines = ".vm(" in text or "fresh_vm" in text
    return 1 + machines + (machines and ".control(" in text)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items):
    """After the shuffle, the slow files move to the front, so that the quick ones fill the cores at the end."""
    yield
    items.sort(key=lambda item: -_cost(item.path))


def pytest_runtest_logreport(report):
    """A run takes long, so say at once why a test failed."""
    if report.failed and "PYTEST_XDIST_WORKER" not in os.environ:
        print(f"\n{report.nodeid}:\n{report.longreprtext[-6000:]}", file=sys.__stderr__, flush=True)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Lends hosts to a test module, and puts it on their network."""
    machine_setup.prepare()
    network.up()
    with network.entered(), contextlib.closing(Lease(tmp_path_factory.mktemp("lab"))) as lease:
        yield lease


@pytest.fixture
def fresh_box(lab):
    """A box for this test alone."""
    box = lab.box()
    yield box
    lab.release(box)


@pytest.fixture
def fresh_vm(lab):
    """A machine for this test alone. Tests that share a costly set-up restore a `snapshot()` instead."""
    machine = lab.vm()
    yield machine
    lab.release(machine)


@pytest.fixture(scope="session")
def mesh_trees(tmp_path_factory):
    machine_setup.prepare()
    return mesh.trees(tmp_path_factory.mktemp("node"))
