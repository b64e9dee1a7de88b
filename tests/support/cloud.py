"""Machines in the lab's whole cloud, and an operator who runs edpm-runner on them."""

from tests.support import certificates, nova, runner

TLS_PORT = 6643


class Cloud:
    """libvirt and OVN use TLS, and hosts can migrate in both ways."""

    def __init__(self, lab, control, hosts, directory):
        self.control, self.hosts, self.api = control, hosts, control.cloud()
        self.operator, self.authority = runner.Site(directory), certificates.Authority()
        self.operator.environment |= control.environment()
        self.renew_certificates()
        self._serve_southbound_over_tls()
        keys = (f"{host.fqdn},{host.address} {host.sh('cat /etc/ssh/ssh_host_ed25519_key.pub')}\n" for host in hosts)
        variables = {
            **certificates.tls_variables(directory / "certificates"),
            "edpm_serial": ["100%"],
            "edpm_ovn_tls_enabled": True,
            "edpm_ovn_sb_server_port": TLS_PORT,
            "edpm_ovn_tls_cert_source": str(directory / "certificates"),
            "edpm_nova_ssh_private_key": str(self.operator.write("key", nova.ssh_key()[0])),
            "edpm_nova_ssh_known_hosts": str(self.operator.write("known_hosts", "".join(keys))),
            "edpm_reboot_timeout": 2400,
            "edpm_verify_timeout": 600,
            "edpm_verify_report": "report.json",
        }
        self.operator.write("hosts.yml", runner.inventory_of(lab, hosts, control=control, variables=variables))

    def renew_certificates(self, host=None):
        for each in [host] if host else self.hosts:
            self.authority.write(self.operator.directory / "certificates", each)

    def change(self, name, variables, host=None):
        """From now on, for one host or all. A later change of the same name replaces it."""
        for each in [host] if host else self.hosts:
            self.operator.write(f"host_vars/{each.name}/{name}.yml", variables)

    def run(self, *words, status=0):
        outcome = self.operator.run(*words)
        assert outcome.status == status, outcome.stdout[-6000:] + outcome.stderr[-3000:]
        return outcome

    def host_of(self, instance):
        return next(host for host in self.hosts if host.fqdn == instance.server().compute_host)

    def other(self, host):
        return next(each for each in self.hosts if each is not host)

    def _serve_southbound_over_tls(self):
        for name, text in self.authority.issue(self.control.fqdn, self.control.address).items():
            self.control.sh(f"cat > /var/lib/ovn/{name}", input=text)
        self.control.sh(
            "ovn-sbctl set-ssl /var/lib/ovn/tls.key /var/lib/ovn/tls.crt /var/lib/ovn/ca.crt && "
            f"ovn-sbctl --inactivity-probe=0 set-connection ptcp:6642 pssl:{TLS_PORT}"
        )


class Probe:
    """A port of the network private on a host, in a network namespace, as an instance would have it."""

    def __init__(self, api, host):
        self.host, neutron = host, api.network
        name, network = f"probe-{host.name}", neutron.find_network("private")
        port = neutron.find_port(name) or neutron.create_port(
            name=name, network_id=network.id, binding_host_id=host.fqdn
        )
        self.address = port.fixed_ips[0]["ip_address"]
        host.sh(f"""
            set -e; test ! -e /run/netns/probe || exit 0
            ovs-vsctl --may-exist add-port br-int probe -- set Interface probe type=internal
            ovs-vsctl set Interface probe external_ids:iface-id={port.id}
            ip netns add probe; ip link set probe netns probe
            ip -n probe link set probe address {port.mac_address} mtu {network.mtu} up
            ip -n probe address add {self.address}/24 dev probe
            ip -n probe route add default via 192.0.2.1
        """)

    def await_answer(self, address):
        self.host.sh(f"until ip netns exec probe ping -c 1 -W 5 {address}; do sleep 1; done", timeout=300)
        return self
