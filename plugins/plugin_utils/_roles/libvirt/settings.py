"""Reads and validates edpm_libvirt's variables, knowing nothing of the host."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ....module_utils._core import OperatorError
from ....module_utils._libvirt.certificates import CRL
from ....module_utils._libvirt.wanted import DAEMONS, HELPERS, LISTENERS, MODULAR, MONOLITH
from ..._inputs import addresses
from ..._inputs.identity import given_uuid, host_name
from ..._inputs.reader import Inputs
from . import conf
from .tls import Tls, read_tls

Config = dict[str, dict[str, conf.Value]]

_IGNORED = {
    "listen_tls": "Set edpm_libvirt_tls_certs_enabled instead",
    "listen_tcp": "Set edpm_libvirt_insecure_tcp instead",
    "listen_addr": "Set edpm_libvirt_listen_address instead",
    "tls_port": "Set edpm_libvirt_tls_port instead",
    "tcp_port": "Set edpm_libvirt_tcp_port instead",
    "unix_sock_dir": "Remove it: Nova and the other daemons look for the sockets in /run/libvirt",
}
_DEFAULT_PATHS = ("key_file", "cert_file", "ca_file")
_OUTPUT = re.compile(r"[1-4]:(stderr|journald|syslog:\S+|file:/\S+)")
_FILTER = re.compile(r"[1-4]:\S+")


@dataclass(frozen=True)
class Settings:
    name: str
    mode: str
    manage_services: bool
    services: list[str] | None
    packages: list[str] | None
    virt_type: str
    config: Config  # By file, without .conf. Only what the operator chose.
    crl_files: dict[str, str]  # For each listener whose list is not where libvirt reads it.
    security_driver: str
    host_uuid: str | None
    tls: Tls | None
    address: str | None
    listen_address: str | None
    ports: dict[str, int]  # For tls and tcp, where they are on.
    firewall: bool
    firewall_sources: list[addresses.Network]
    shutdown_timeout: int
    parallel_shutdown: int
    job_timeout: int
    adoption_accept: list[str]


def resolve(inputs: Inputs) -> Settings:
    name, manage_services = host_name(inputs), inputs.get("edpm_libvirt_manage_services")
    tls = read_tls(inputs, name)
    listening = {"tls": tls is not None, "tcp": inputs.get("edpm_libvirt_insecure_tcp")}
    ports = {kind: inputs.number(f"edpm_libvirt_{kind}_port", 1, 65535) for kind, on in listening.items() if on}
    if len(set(ports.values())) < len(ports):
        raise OperatorError("edpm_libvirt_tls_port and edpm_libvirt_tcp_port are the same. Change one.")
    address = inputs.get("edpm_libvirt_listen_address")
    config = _config(inputs, manage_services=manage_services, tls=tls is not None)
    crls = {daemon: str(config[daemon].get("crl_file") or CRL) for daemon in LISTENERS}
    crls = {daemon: path for daemon, path in crls.items() if tls and path != CRL}
    for path in dict.fromkeys(crls.values()):
        inputs.cannot_know(f"its revocation list is {path} on the host")
    return Settings(
        name=name,
        mode=inputs.get("edpm_libvirt_daemon_mode"),
        manage_services=manage_services,
        services=inputs.get("edpm_libvirt_services"),
        packages=inputs.get("edpm_libvirt_packages"),
        virt_type=inputs.get("edpm_libvirt_virt_type"),
        config=config,
        crl_files=crls,
        security_driver=inputs.get("edpm_libvirt_security_driver"),
        host_uuid=given_uuid(inputs, "edpm_libvirt_host_uuid", "Correct it."),
        tls=tls,
        address=inputs.get("ctlplane_ip"),
        listen_address=addresses.address("edpm_libvirt_listen_address", address) if address else None,
        ports=ports,
        firewall=inputs.get("edpm_libvirt_firewall"),
        firewall_sources=addresses.networks(
            "edpm_libvirt_firewall_sources", inputs.get("edpm_libvirt_firewall_sources")
        ),
        shutdown_timeout=inputs.number("edpm_libvirt_guests_shutdown_timeout", 1, 86400),
        parallel_shutdown=inputs.number("edpm_libvirt_guests_parallel_shutdown", 1, 10000),
        job_timeout=inputs.number("edpm_libvirt_job_timeout", 0, 86400),
        adoption_accept=inputs.get("edpm_libvirt_adoption_accept"),
    )


def _config(inputs: Inputs, *, manage_services: bool, tls: bool) -> Config:
    given: Config = {file: {} for file in (*DAEMONS, "qemu")}
    for file, settings in _by_file(inputs, "edpm_libvirt_config", (*DAEMONS, "qemu")).items():
        where = f"edpm_libvirt_config.{file}"
        if not isinstance(settings, Mapping):
            raise OperatorError(f"{where} must be a map from setting to value.")
        for name, value in settings.items():
            if value is not None:
                given[file][name] = conf.typed(where, name, value)
                _refuse_ineffective(where, file, name, manage_services=manage_services, tls=tls)
                if doubt := conf.doubt(where, name):
                    inputs.warn(doubt)
    for daemon, filters in _by_file(inputs, "edpm_libvirt_log_filters_override", DAEMONS).items():
        given[daemon].setdefault("log_filters", _log(f"edpm_libvirt_log_filters_override.{daemon}", filters, _FILTER))
    if mounts := inputs.get("edpm_libvirt_hugetlbfs_mounts"):
        given["qemu"].setdefault(
            "hugetlbfs_mount", conf.typed("edpm_libvirt_hugetlbfs_mounts", "hugetlbfs_mount", mounts)
        )
    logging = {
        "log_outputs": _log("edpm_libvirt_log_outputs", inputs.get("edpm_libvirt_log_outputs"), _OUTPUT),
        "log_filters": _log(
            "edpm_libvirt_default_log_filters", inputs.get("edpm_libvirt_default_log_filters"), _FILTER
        ),
    }
    return _inherit(given, {name: value for name, value in logging.items() if value})


def _inherit(given: Config, logging: Mapping[str, conf.Value]) -> Config:
    """libvirtd and the daemons that replace it share their settings, so that a change of mode loses none."""
    local = {name: value for name, value in given[MONOLITH].items() if not concerns_peers(name)}
    inherited = {
        MONOLITH: {**given["virtproxyd"], **given["virtqemud"]},
        **{daemon: given[MONOLITH] if daemon in LISTENERS else local for daemon in MODULAR},
    }
    return {
        "qemu": given["qemu"],
        **{daemon: {**logging, **inherited.get(daemon, {}), **given[daemon]} for daemon in DAEMONS},
    }


def concerns_peers(name: str) -> bool:
    return name.startswith(("tls_", "tcp_", "sasl_", "auth_t")) or name.endswith("_file")


def _by_file(inputs: Inputs, variable: str, files: tuple[str, ...]) -> dict[str, object]:
    found = {}
    for key, value in inputs.get(variable).items():
        if (file := str(key).removesuffix(".conf")) not in files or file in found:
            raise OperatorError(f"{variable}: {key!r} is unknown or given twice. Use one of {', '.join(files)}.")
        found[file] = value
    return {file: value for file, value in found.items() if value is not None}


def _refuse_ineffective(where: str, file: str, name: str, *, manage_services: bool, tls: bool) -> None:
    if name in _IGNORED:
        raise OperatorError(f"{where}: libvirt ignores {name} when systemd opens its sockets. {_IGNORED[name]}.")
    if name.startswith("unix_sock_") and file in (*HELPERS, "qemu"):
        raise OperatorError(f"{where}: {name} has no meaning in {file}.conf. Remove it.")
    if name.startswith("unix_sock_") and not manage_services:
        raise OperatorError(
            f"{where}: libvirt ignores {name} when systemd opens its sockets, and edpm_libvirt_manage_services "
            "is false. Set it on the socket unit yourself."
        )
    if tls and name in _DEFAULT_PATHS:
        raise OperatorError(f"{where}: libvirt renews certificates from its default paths only. Remove {name}.")


def _log(variable: str, text: object, pattern: re.Pattern[str]) -> conf.Value:
    for word in str(text).split():
        if not pattern.fullmatch(word):
            example = "3:journald, 1:file:/path or 3:syslog:name" if pattern is _OUTPUT else "1:qemu or 3:object"
            raise OperatorError(f"{variable}: {word!r} is not valid. Give words such as {example}, with levels 1 to 4.")
    return conf.typed(variable, "log_filters", " ".join(str(text).split()))
