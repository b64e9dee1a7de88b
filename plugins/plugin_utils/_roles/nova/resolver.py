"""The resolver of edpm_nova: nova-compute's one configuration file, and all that its start depends on."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypedDict

from ....module_utils._core import OperatorError
from ....module_utils._nova.adoption import ACCEPT
from ....module_utils._nova.wanted import CONFIG, CONFIG_DIR, PROVIDERS_DIR, USER, ExpectedService, Facts, NovaWanted
from ....module_utils._openstack import ini
from ....module_utils._system.files import Directory
from ..._inputs.identity import ca_bundle, given_uuid, host_name
from ..._inputs.reader import Inputs, SourceFile
from ..catalog import Target
from ..ceph_client import interface as ceph
from ..libvirt.interface import tls_enabled
from . import connections, layers, rbd, service, sources, ssh
from .layers import Key, Layer, Value, literal, text_of
from .options import from_variables

_CA_PATH = f"{CONFIG_DIR}/ca-bundle.crt"
_VIRT_TYPE = ("libvirt", "virt_type")
_MIGRATION_URI = ("libvirt", "live_migration_uri")
_SHARED_DIRS = ("/var/lib", "/var/log", "/usr/lib", "/usr/local")


class Platform(TypedDict):
    unit: str
    uid: int
    packages: list[str]
    flavours: dict[str, str]
    feature_packages: dict[str, list[str]]
    container_packages: list[str]
    ssh_packages: list[str]


@dataclass(frozen=True)
class Settings:
    """wanted lacks all that depends on the host. texts has the files beside the configuration, by their paths."""

    wanted: NovaWanted
    options: Layer = field(repr=False)
    texts: dict[str, str]
    ssh: ssh.Ssh | None
    uses_ceph: bool
    ceph_users: tuple[ceph.CephUser, ...]


def resolve(inputs: Inputs) -> Settings:
    files, allowed = sources.read(inputs), _allowed(inputs)
    from_files = layers.from_files(tuple(file for name, file in files.items() if name.endswith(".conf")))
    # nova-operator's file always asks for SSH, and leaves it to the deployment to say otherwise.
    if _is_over_ssh(from_files) and tls_enabled(inputs):
        from_files = {key: value for key, value in from_files.items() if key != _MIGRATION_URI}
    theirs = {**from_files, **layers.from_map(inputs.get("edpm_nova_config"), inputs.warn)}
    texts = {f"{PROVIDERS_DIR}/{name}": text for name, text in sources.providers(inputs, files).items()}
    if ca_file := inputs.file("edpm_nova_ca_bundle"):
        texts[_CA_PATH] = ca_bundle("edpm_nova_ca_bundle", ca_file)
    images_type = text_of(theirs, ("libvirt", "images_type")) or inputs.get("edpm_nova_images_type")

    ours = from_variables(inputs, images_type)
    ours |= rbd.options(inputs, theirs) if images_type == "rbd" else {}
    ours |= connections.options(inputs, theirs, _CA_PATH if ca_file else None)
    # Nova's default is a directory that packages or other tools may fill.
    ours["compute", "provider_config_location"] = Value((PROVIDERS_DIR,), "the role")
    virt_type = inputs.get("edpm_nova_virt_type")
    if virt_type == "auto" and inputs.get("edpm_libvirt_virt_type") == "qemu":
        virt_type = "qemu"
    if virt_type != "auto":
        ours[_VIRT_TYPE] = literal(_VIRT_TYPE, virt_type, "edpm_nova_virt_type")
    options = layers.merge([ours, connections.barbican(ours), layers.for_compute(theirs, inputs.warn, allowed)])

    expected, state_path = _expected_service(inputs, options), _directory(options, "state_path", "")
    layers.refuse_placeholders(options, allowed)
    connections.check(options)
    checks_secret = images_type == "rbd" and "libvirt.rbd_secret_uuid" not in allowed
    wanted = NovaWanted(
        service=expected,
        login=connections.login(options, _CA_PATH, texts.get(_CA_PATH)),
        enabled=inputs.get("edpm_nova_enabled"),
        state_path=state_path,
        instances_path=_directory(options, "instances_path", state_path),
        container=service.container(inputs),
        origins={ini.label(*key): value.origin for key, value in options.items()},
        allowed_options=allowed,
        adoption_accept=tuple(inputs.get(ACCEPT)),
        secrets=connections.secrets(options),
        start_timeout=inputs.number("edpm_nova_start_timeout", 1),
        stop_timeout=service.stop_timeout(options),
        migration_wait=inputs.get("edpm_nova_migration_wait"),
        control_plane_version=inputs.number("edpm_nova_control_plane_version", 0),
        vtpm=ini.is_true(text_of(options, ("libvirt", "swtpm_enabled")) or ""),
        foreign_secret=rbd.foreign_secret(inputs, options) if checks_secret else None,
    )
    key = ssh.resolve(inputs, files.get("ssh-privatekey"), to_libvirt=_is_over_ssh(options))
    users = tuple(ceph.users(inputs))
    return Settings(wanted, options, texts, key, images_type == "rbd" or bool(users), users)


def _is_over_ssh(layer: Mapping[Key, Value]) -> bool:
    """Whether live migration logs in to peers as the user whose keys the role keeps."""
    written = layer[_MIGRATION_URI].written[-1] if _MIGRATION_URI in layer else ""
    return ini.unescape(written).startswith(f"qemu+ssh://{USER}@")


def _expected_service(inputs: Inputs, options: Layer) -> ExpectedService:
    name, zone = host_name(inputs), inputs.get("edpm_nova_availability_zone") or None
    if text_of(options, ("DEFAULT", "host")) != name:
        raise OperatorError(f"[DEFAULT] host must stay this host's name, {name}. To name it, set canonical_hostname.")
    if zone and ":" in zone:
        raise OperatorError(f'edpm_nova_availability_zone: Nova takes no colon, as in "{zone}".')
    compute_id = given_uuid(inputs, "edpm_nova_compute_id", "See `openstack hypervisor list`.")
    return ExpectedService(name, zone, inputs.get("edpm_nova_schedulable"), compute_id)


def _allowed(inputs: Inputs) -> tuple[str, ...]:
    allowed = [entry.partition(".") for entry in inputs.get("edpm_nova_allowed_options")]
    if not all(option for _section, _dot, option in allowed):
        raise OperatorError("edpm_nova_allowed_options: each entry must be section.option, such as DEFAULT.debug.")
    return tuple(f"{ini.section_name(section)}.{option}" for section, _dot, option in allowed)


def _directory(options: Layer, option: str, state_path: str) -> str:
    """These paths go into commands, Nova's own among them, that take no quoting."""
    value = options.get(("DEFAULT", option), Value(("$state_path/instances" * bool(state_path),), option))
    path = posixpath.normpath(re.sub(r"^\$\{?state_path\}?", state_path, value.written[-1]))
    if not re.fullmatch(r"(/[\w.-]+){2,}", path, re.ASCII) or path in _SHARED_DIRS:
        raise OperatorError(
            f'{value.origin}: "{path}" must be the absolute path of a directory for Nova alone, such as /srv/nova, '
            "made of letters, digits and . _ - only."
        )
    return path


def uses(settings: Settings, file: SourceFile) -> bool:
    return not ceph.is_unused_keyring(file, settings.ceph_users)


def packages(settings: Settings, target: Target[Facts, Platform]) -> list[str]:
    platform = target.platform
    names = list(platform["ssh_packages"]) if settings.ssh else []
    # libvirt runs a guest's TPM on the host, wherever Nova is.
    names += platform["feature_packages"]["vtpm"] * settings.wanted.vtpm
    names += platform["feature_packages"]["selinux"] * target.facts.selinux
    if settings.wanted.container:
        return [*names, *platform["container_packages"]]
    flavours = platform["flavours"]
    if flavours and not any(name in target.system.packages for name in flavours.values()):
        names.append(flavours["kvm" if target.facts.kvm else "qemu"])
    features = {
        "rbd": settings.uses_ceph,
        "memcached": ("cache", "memcache_servers") in settings.options,
        "injection": text_of(settings.options, ("libvirt", "inject_partition")) not in (None, "-2"),
    }
    extras = [name for feature, used in features.items() if used for name in platform["feature_packages"][feature]]
    return [*names, *platform["packages"], *extras]


def render(settings: Settings, target: Target[Facts, Platform]) -> NovaWanted:
    wanted, facts, unit = settings.wanted, target.facts, target.platform["unit"]
    options = {_VIRT_TYPE: literal(_VIRT_TYPE, "kvm" if facts.kvm else "qemu", "the role"), **settings.options}
    config = ini.render((*key, written) for key, value in options.items() for written in value.written)
    files = [service.file(path, text) for path, text in {CONFIG: config, **settings.texts}.items()]
    directories = [Directory(path, group=USER, mode="0750") for path in (CONFIG_DIR, PROVIDERS_DIR)]
    if settings.uses_ceph and facts.ceph_directory_closed:
        directories.append(Directory("/etc/ceph", group="ceph", mode="0750"))
    groups = ("libvirt", *["ceph"] * settings.uses_ceph)
    if container := wanted.container:
        for_ssh = ssh.mounts(facts) if settings.ssh else []
        container = service.with_mounts(replace(container, groups=groups), wanted, for_ssh)
    else:
        files.append(service.drop_in(unit, groups, wanted.stop_timeout, ssh.scp_directory(facts)))
    return replace(
        wanted,
        package_unit=unit,
        package_version=service.package_version(target.system.packages),
        family=target.system.family,
        nova_version=target.system.packages.get("python3-nova", ""),
        package_uid=target.platform["uid"],
        container=container,
        files=tuple(files),
        directories=tuple(directories),
        ssh=ssh.render(settings.ssh, facts, wanted.instances_path, contained=bool(container)) if settings.ssh else (),
        ssh_to_libvirt=bool(settings.ssh and settings.ssh.to_libvirt),
        trusts_no_peer=bool(settings.ssh and not (settings.ssh.known_hosts or facts.known_hosts)),
    )
