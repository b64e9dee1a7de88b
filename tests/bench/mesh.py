"""What one more changed host costs the controller, with and without a node: python -m tests.bench.mesh

The hosts are names for one box, each with a connection of its own, since only the controller's share is measured.
"""

import tempfile
from pathlib import Path

import psutil

from tests.lab import commands, network, processes
from tests.lab import mesh as lab_mesh
from tests.support import ceph
from tests.support.mesh import Mesh
from tests.support.runner import Site, inventory_of

from .measure import timed

FEW, MANY = 2, 12


def measure(site, receptor, count, node):
    """The CPU seconds and the peak MiB of all the run's processes on the controller, Receptor included."""

    def size(others):
        return sum(process.memory_full_info().pss for process in (receptor, *others))

    before = sum(receptor.cpu_times()[:2])
    words = ("--force", "--limit", f"compute[0:{count - 1}]", "-e", f"edpm_execution_node={node} edpm_serial=100%")
    timing = timed(site, "edpm-runner", "run", "ceph_client", *words, size=size)
    return timing.cpu + sum(receptor.cpu_times()[:2]) - before, timing.memory / 2**20


def main():
    with tempfile.TemporaryDirectory() as name, commands.lease() as lab:
        trees, site = lab_mesh.trees(Path(name, "node")), Site(Path(name, "site"))
        with network.entered():
            mesh, box = Mesh(lab, trees, ["site-a"]), lab.box()
            groups = inventory_of(lab, [box], variables={"edpm_ceph_client_files_source": "ceph"})
            # With a port for each, one box passes for many machines.
            ports = range(2200, 2200 + MANY)
            box.sh(f"/usr/sbin/sshd -4 -o UsePAM=no -o PidFile=none {' '.join(f'-p {port}' for port in ports)}")
            hosts = {f"h{port}": {"ansible_host": box.address, "ansible_port": port} for port in ports}
            groups["compute"]["hosts"] = hosts
            login = groups["all"]["vars"]
            login["ansible_control_path"] = "%(directory)s/{{ inventory_hostname }}"
            for variable in ("ansible_ssh_private_key_file", "ansible_ssh_common_args"):
                login[variable] = f"{{{{ '' if edpm_execution_node else '{login[variable]}' }}}}"
            site.write("hosts.yml", groups)
            files = {"ceph.conf": ceph.conf(), "ceph.client.openstack.keyring": ceph.keyring("openstack")}
            ceph.write(site.directory / "ceph", files)
            site.environment["EDPM_RUNNER_MESH_SOCKET"] = mesh.socket
            inside = psutil.Process(processes.running(mesh.controller.box.directory)).children(True)
            receptor = next(process for process in inside if process.name() == "receptor")
            measure(site, receptor, 1, "")
            for title, node in (("from the controller", ""), ("from a node", "site-a")):
                few, many = (measure(site, receptor, count, node) for count in (FEW, MANY))
                cpu, memory = ((more - less) / (MANY - FEW) for less, more in zip(few, many, strict=True))
                print(f"{title}: {few[0]:.1f} s and {few[1]:.0f} MiB for {FEW} hosts", end="; ")
                print(f"{cpu:.3f} s and {memory:.1f} MiB for each further one", flush=True)


if __name__ == "__main__":
    main()
