"""Renders edpm_libvirt for an imagined host."""

from types import SimpleNamespace

from ansible_collections.edpm.compute.plugins.module_utils._libvirt.facts import Facts
from ansible_collections.edpm.compute.plugins.module_utils._run.deploy import Survey
from ansible_collections.edpm.compute.plugins.module_utils._system.facts import System
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs.reader import Inputs
from ansible_collections.edpm.compute.plugins.plugin_utils._roles import catalog

HOST = SimpleNamespace(name="compute-1", fqdn="compute-1.example.com", address="192.0.2.11")
ROLE = catalog.roles()["edpm_libvirt"]
STOCK = ("libvirtd", "virtlogd")
MODULAR = (*STOCK, "virtqemud", "virtproxyd", "virtsecretd", "virtstoraged")
TLS = {"tls_certs_enabled": True, "password": "s3cret"}


class Everything:
    def __contains__(self, package):
        return True


def inputs(**variables):
    """They are named without edpm_libvirt_."""
    named = {f"edpm_libvirt_{name}": value for name, value in variables.items()}
    return Inputs(HOST.name, {"inventory_hostname": HOST.name, "canonical_hostname": HOST.fqdn, **named}.get)


def survey(daemons=MODULAR, family="Debian", distribution="debian", packages=None, systemd=True, **facts):
    units = [f"{daemon}{end}" for daemon in daemons for end in (".service", ".socket", "-ro.socket", "-admin.socket")]
    units += [f"{name}-{kind}.socket" for name in {"libvirtd", "virtproxyd"} & {*daemons} for kind in ("tls", "tcp")]
    system = System(family, distribution, "x86_64", systemd, Everything() if packages is None else packages)
    return Survey(system, {ROLE.name: Facts(units, **{"machine_id": "1", **facts})})


def task(on=None, **variables):
    return ROLE.render(ROLE.resolver.resolve(inputs(**variables)), on or survey())


def render(on=None, **variables):
    return task(on, **variables).wanted


def write(host, files):
    for path, text in files.items():
        host.path(path).parent.mkdir(parents=True, exist_ok=True)
        host.path(path).write_bytes(text.encode())
