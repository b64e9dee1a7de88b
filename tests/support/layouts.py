"""The files and processes that other tools leave on a host, laid out in a directory that stands for its root."""

from subprocess import CompletedProcess
from unittest import mock

from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._core.host import Host
from ansible_collections.edpm.compute.plugins.module_utils._nova.identity import Identity
from ansible_collections.edpm.compute.plugins.module_utils._run import components
from ansible_collections.edpm.compute.plugins.module_utils._run.deploy import Survey
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import System
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog

from tests.support import nova

COMPUTE_ID = "0c7e5f0a-3d52-4f0b-9a57-6f1d2b8c4e91"
SECRET_UUID = "457eb676-33da-42ec-9a8c-9293d545c337"
QUADLET = "/etc/containers/systemd/edpm_nova_compute.container"
OLDER_UNIT = "/etc/systemd/system/edpm_nova_compute.service"
PUPPET_CLASSES = "/opt/puppetlabs/puppet/cache/state/classes.txt"
BROKER = "[DEFAULT]\ntransport_url = rabbit://mq.example.com/\n"
IN_CONTAINER = {"deployment": "container", "compute_image": "registry.example.com/nova:2025.1"}


class Layout(Host):
    """Its only program is ip."""

    def __init__(self, root):
        super().__init__(root)
        self.write({"/dev/kvm": ""})

    def which(self, program):
        return program if program == "ip" else None

    def run(self, program, *_words, **_options):
        return CompletedProcess([], 0, '[{"prefsrc": "192.0.2.1"}]' * (program == "ip"), "")

    def obstacles(self, variables=None, roles=("edpm_libvirt", "edpm_nova")):
        """Or the refusal. Variables are named as for nova.inputs(), and Nova asks no control plane."""
        system = System("Debian", "debian", "x86_64", True, {})
        survey = Survey(system, {role: components.class_of(role).survey(self) for role in roles})
        found = []
        for role in map(catalog.roles().get, roles):
            wanted = role.render(role.resolver.resolve(nova.inputs(variables)), survey).wanted
            try:
                with mock.patch.object(Identity, "conflicts", return_value=()):
                    found += components.class_of(role.name)(self, wanted).obstacles()
            except OperatorError as error:
                return [str(error)]
        return list(dict.fromkeys(found))

    def write(self, files):
        for path, text in files.items():
            self.path(path).parent.mkdir(parents=True, exist_ok=True)
            self.path(path).write_bytes(text.encode())

    def start(self, command, unit="nova-compute.service", name="nova-compute", container=None, pid=700):
        """container holds the files of a process that has a root directory of its own."""
        own = {"comm": f"{name}\n", "cmdline": "\0".join([*command.split(), ""]), "cgroup": f"0::/a.slice/{unit}\n"}
        self.write({f"/proc/{pid}/{name}": text for name, text in own.items()})
        if container is None:
            self.path(f"/proc/{pid}/root").symlink_to(self.root)
        else:
            self.write({f"/proc/{pid}/root{path}": text for path, text in {"/.made": "", **container}.items()})

    def enable(self, unit):
        self.path("/etc/systemd/system/sockets.target.wants").mkdir(parents=True, exist_ok=True)
        self.path(f"/etc/systemd/system/sockets.target.wants/{unit}").symlink_to(f"/usr/lib/systemd/system/{unit}")

    def by_hand(self, conf=""):
        """A stopped host with one guest, whose settings are ours but for those in conf."""
        self.write(
            {
                "/var/lib/nova/compute_id": COMPUTE_ID,
                "/etc/nova/compute_id": COMPUTE_ID,
                "/etc/libvirt/qemu/instance-00000001.xml": "<domain xmlns:nova='http://openstack.org/xmlns/libvirt/nova/1.1'/>",
                "/etc/nova/nova.conf": f"{BROKER}host = {nova.HOST}\n{conf}",
            }
        )

    def by_puppet(self):
        """puppet-nova with RBD disks, QEMU's limits, and plain TCP on one address, on the Red Hat family."""
        self.by_hand(
            "state_path=/var/lib/nova\ncompute_driver=libvirt.LibvirtDriver\n"
            "[libvirt]\nvirt_type=kvm\ncpu_mode=host-model\nimages_type=rbd\nimages_rbd_pool=rbd\n"
            f"images_rbd_ceph_conf=/etc/ceph/ceph.conf\nrbd_user=nova\nrbd_secret_uuid={SECRET_UUID}\n"
            "live_migration_uri=qemu+tcp://%s/system\n[vnc]\nenabled=True\n"
        )
        self.write(
            {
                PUPPET_CLASSES: "settings\nnova\nnova::compute\nnova::compute::libvirt\n",
                "/etc/libvirt/qemu.conf": "#max_files = 0\nmax_files=1024\nmax_processes=4096\nvnc_tls=0\n",
                "/etc/libvirt/libvirtd.conf": 'listen_tls=0\nlisten_tcp=1\nauth_tcp="none"\n',
                "/etc/systemd/system/libvirtd-tcp.socket": "[Socket]\nListenStream=192.0.2.11:16509\n",
                **{
                    f"/usr/lib/systemd/system/virt{name}d.socket": "" for name in ("qemu", "proxy", "secret", "nodedev")
                },
            }
        )
        self.enable("libvirtd-tcp.socket")
        self.start("/usr/bin/python3 -s /usr/bin/nova-compute", "openstack-nova-compute.service")

    def by_edpm_ansible(self, unit_file=QUADLET, directory="/var/lib/openstack/nova", running=True):
        """Returns Nova's files, which its operator also has on the controller."""
        confs = {
            "01-nova.conf": f"{BROKER}host = {nova.HOST}\n[libvirt]\nhw_machine_type = x86_64=q35\n",
            "20-nova-pinning.conf": "[compute]\ncpu_dedicated_set = 4-15\n",
        }
        own = {**confs, "02-nova-host-specific.conf": "[DEFAULT]\nmy_ip = 192.0.2.11\n"}
        self.by_hand("host = from-a-package-that-never-ran\n")
        self.write({f"{directory}/{name}": text for name, text in own.items()})
        self.write({unit_file: "[Unit]\nDescription=theirs\n"})
        self.write({"/etc/libvirt/qemu.conf": "max_files = 32768\nvnc_tls = 0\nmigration_port_min = 61152\n"})
        if running:
            inside = {f"/etc/nova/nova.conf.d/{name}": text for name, text in own.items()}
            self.start("/usr/bin/python3 /usr/bin/nova-compute", "libpod-1.scope", container=inside)
        return confs


def assert_says(found, *phrases):
    """One obstacle for each phrase, and no other."""
    assert [sum(phrase in obstacle for obstacle in found) for phrase in phrases] == [1] * len(phrases), found
    assert len(found) == len(phrases), found
