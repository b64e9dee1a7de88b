"""Two lab machines with local disks, TLS, an SSH authority, and passwords that are hard to write down."""

import shlex

from tests.lab.shell import run, wait_for
from tests.support import certificates, nova

USER = "awkward"
KEYSTONE_PASSWORD = '"k3y $host#%41@\\$ \'stone"'
BROKER_PASSWORD = "br0ker $$#%2F@,?;:' \"x"
ZONE = "awkward-zone"
# Debian's wrapper passes its arguments through a second shell, which would expand the password.
_RABBITMQCTL = "cd / && runuser -u rabbitmq -- /usr/lib/rabbitmq/bin/rabbitmqctl"


class Site:
    def __init__(self, lab, hosts, directory):
        self.lab, self.hosts, self.control = lab, hosts, lab.control()
        self.cloud = self.control.cloud()
        self._add_users()
        authority = certificates.Authority()
        for host in hosts:
            authority.write(directory / "certificates", host)
        (directory / "key").write_text(nova.ssh_key()[0])
        self._sign_host_keys(directory / "ssh-ca")
        variables = {
            **certificates.tls_variables(directory / "certificates"),
            "edpm_serial": ["100%"],
            "edpm_ceph_client_files_source": "",
            "edpm_nova_images_type": "qcow2",
            "edpm_nova_username": USER,
            "edpm_nova_password": KEYSTONE_PASSWORD,
            "edpm_nova_transport_url": "",
            "edpm_nova_rabbit_hosts": [self.control.address],
            "edpm_nova_rabbit_user": USER,
            "edpm_nova_rabbit_password": BROKER_PASSWORD,
            # Nova finds the lab's emulated CPU incompatible with itself. libvirt still checks the guest's.
            "edpm_nova_config": {"workarounds": {"skip_cpu_compare_on_dest": True}},
            "edpm_nova_availability_zone": ZONE,
            "edpm_nova_ssh_private_key": str(directory / "key"),
            "edpm_nova_ssh_host_ca": str(directory / "ssh-ca.pub"),
            "edpm_nova_providers": [
                {"identification": {"uuid": "$COMPUTE_NODE"}, "traits": {"additional": ["CUSTOM_AWKWARD"]}}
            ],
        }
        self.inventory = lab.inventory(hosts, control=self.control, variables=variables)

    def play(self, host, *flags, check=True, **variables):
        """Run the playbook nova on one host. A name with no edpm_ in front is one of edpm_nova's."""
        named = {
            name if name.startswith(("edpm_", "canonical_")) else f"edpm_nova_{name}": value
            for name, value in variables.items()
        }
        limit = ("--limit", host.name) if host else ()
        outcome = self.lab.playbook("edpm.compute.nova", self.inventory, *limit, *flags, variables=named, check=check)
        for telltale in ("k3y", "br0ker", "PRIVATE KEY"):
            assert telltale not in outcome.stdout
        return outcome

    def refusal(self, host, **variables):
        outcome = self.play(host, check=False, **variables)
        assert outcome.failed == [host.name], outcome.stdout
        return outcome.stdout

    def service(self, host):
        (found,) = self.cloud.compute.services(host=host.fqdn, binary="nova-compute")
        return found

    def act(self, server, action):
        answer = self.cloud.compute.post(f"/servers/{server.id}/action", json=action, microversion="2.74")
        assert answer.ok, answer.text

    def settled(self, server):
        def idle():
            found = self.cloud.compute.get_server(server.id)
            return None if found.task_state else found

        return wait_for(f"{server.name} to settle", idle, 1200, 4)

    def cold_migrate(self, server, destination):
        self.act(server, {"migrate": {"host": destination.fqdn}})
        self.finish_cold_migration(server, destination)

    def finish_cold_migration(self, server, destination):
        moved = self.settled(server)
        assert (moved.status, moved.compute_host) == ("VERIFY_RESIZE", destination.fqdn), self.errors()
        self.act(server, {"confirmResize": None})
        wait_for("the confirmation", lambda: self.cloud.compute.get_server(server.id).status == "ACTIVE", 600, 4)

    def errors(self):
        script = "{ cat /var/log/nova/nova-compute.log; journalctl -o cat -u edpm_nova_compute; } | grep ERROR | tail"
        return "\n".join(host.run(script).stdout for host in self.hosts)

    def _add_users(self):
        identity = self.cloud.identity
        if not identity.find_user(USER):
            user, project = (
                identity.create_user(name=USER, password=KEYSTONE_PASSWORD),
                identity.find_project("service"),
            )
            for role in ("admin", "service"):
                identity.assign_project_role_to_user(project, user, identity.find_role(role))
            self.control.sh(
                f"{_RABBITMQCTL} add_user {USER} {shlex.quote(BROKER_PASSWORD)} && "
                f"rabbitmqctl set_permissions {USER} '.*' '.*' '.*'"
            )

    def _sign_host_keys(self, authority):
        """The operator's part: each SSH server gets a certificate for its name and its address."""
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", authority)
        key = "/etc/ssh/ssh_host_ed25519_key"
        for host in self.hosts:
            public = authority.with_name(f"{host.name}.pub")
            public.write_text(host.sh(f"cat {key}.pub"))
            run("ssh-keygen", "-q", "-s", authority, "-h", "-I", host.name, "-n", f"{host.fqdn},{host.address}", public)
            host.sh(
                f"cat > {key}-cert.pub && echo HostCertificate {key}-cert.pub > /etc/ssh/sshd_config.d/certificate.conf"
                " && systemctl reload ssh",
                input=public.with_name(f"{host.name}-cert.pub").read_text(),
            )
