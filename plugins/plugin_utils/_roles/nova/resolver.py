"""The resolver of edpm_nova: nova-compute's one configuration file, and all that its start depends on."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from ....module_utils._core.errors import OperatorError
from ....module_utils._nova import adoption as _nova_carryover
from ....module_utils._nova.existing import CONFIG
from ....module_utils._nova.release import OWED
from ....module_utils._openstack import ini
from ..._inputs.identity import given_uuid, host_name
from ..._inputs.reader import Inputs
from ..catalog import Host
from ..ceph_client import resolver as edpm_ceph_client
from . import connections as _nova_connections
from . import layers as _nova_layers
from . import options as _nova_options
from . import providers as _nova_providers
from . import service as _nova_service
from . import sources as _nova_sources
from . import ssh as _nova_ssh
from .layers import Layer, literal, text_of
from .service import FOLDER

_CA_PATH = f"{FOLDER}/ca-bundle.crt"
_PROVIDERS = f"{FOLDER}/providers"
_VIRT_TYPE = ("libvirt", "virt_type")


@dataclass(frozen=True)
class Settings:
    """control holds the arguments of internal_nova that come straight from variables."""

    options: Layer
    ca_bundle: str | None
    providers: dict[str, str]
    ssh: _nova_ssh.Ssh | None
    container: _nova_service.Container | None
    uses_ceph: bool
    instances_path: str
    control: dict[str, Any]
    adoption_accept: list[str]


def resolve(inputs: Inputs) -> Settings:
    sources = _nova_sources.read(inputs)
    from_files = _nova_layers.from_files(tuple(file for name, file in sources.items() if name.endswith(".conf")))
    theirs = {**from_files, **_nova_layers.from_map(inputs.get("edpm_nova_config"), inputs.warn)}
    ca_file = inputs.file("edpm_nova_ca_bundle")
    ca_bundle = _nova_connections.certificates(ca_file) if ca_file else None
    providers = _nova_providers.files(inputs, sources)
    images_type = text_of(theirs, ("libvirt", "images_type")) or inputs.get("edpm_nova_images_type")
    has_ceph_user = all(("libvirt", option) in theirs for option in ("rbd_user", "rbd_secret_uuid"))

    ours = _nova_options.options(inputs, images_type, needs_ceph_user=not has_ceph_user)
    ours |= _nova_connections.options(inputs, theirs, _CA_PATH if ca_bundle else None)
    # Nova's default is a folder that packages or other tools may fill.
    ours["compute", "provider_config_location"] = _nova_layers.Value((_PROVIDERS,), "the role")
    virt_type = inputs.get("edpm_nova_virt_type")
    if virt_type == "auto" and inputs.get("edpm_libvirt_virt_type") == "qemu":
        virt_type = "qemu"
    if virt_type != "auto":
        ours[_VIRT_TYPE] = literal(_VIRT_TYPE, virt_type, "edpm_nova_virt_type")
    options = _nova_layers.merge([ours, _nova_layers.for_compute(theirs, inputs.warn, _allowed(inputs))])

    control = _control(inputs, options)
    _nova_layers.refuse_placeholders(options, control["allowed_options"])
    _nova_connections.check(options)
    return Settings(
        options=options,
        ca_bundle=ca_bundle,
        providers=providers,
        ssh=_nova_ssh.resolve(inputs, sources.get("ssh-privatekey")),
        container=_nova_service.container(inputs),
        uses_ceph=images_type == "rbd" or bool(edpm_ceph_client.users(inputs)),
        instances_path=_folder(options, "instances_path", control["state_path"]),
        control={**control, "login": _nova_connections.login(options, _CA_PATH, ca_bundle)},
        adoption_accept=inputs.get(_nova_carryover.ACCEPT),
    )


def _control(inputs: Inputs, options: Layer) -> dict[str, Any]:
    name, zone = host_name(inputs), inputs.get("edpm_nova_availability_zone") or None
    if text_of(options, ("DEFAULT", "host")) != name:
        raise OperatorError(f"[DEFAULT] host must stay this host's name, {name}. To name it, set canonical_hostname.")
    if zone and ":" in zone:
        raise OperatorError(f'edpm_nova_availability_zone: Nova takes no colon, as in "{zone}".')
    return {
        "host": name,
        "zone": zone,
        "compute_id": given_uuid(inputs, "edpm_nova_compute_id", "See `openstack hypervisor list`."),
        "state_path": _folder(options, "state_path", ""),
        "allowed_options": _allowed(inputs),
        "start_timeout": inputs.number("edpm_nova_start_timeout", 1),
        **{key: inputs.get(f"edpm_nova_{key}") for key in ("enabled", "schedulable", "migration_wait")},
    }


def _allowed(inputs: Inputs) -> list[str]:
    allowed = [entry.partition(".") for entry in inputs.get("edpm_nova_allowed_options")]
    if not all(option for _section, _dot, option in allowed):
        raise OperatorError("edpm_nova_allowed_options: each entry must be section.option, such as DEFAULT.debug.")
    return [f"{ini.section_name(section)}.{option}" for section, _dot, option in allowed]


def _folder(options: Layer, option: str, state_path: str) -> str:
    """These paths go into commands, Nova's own among them, that take no quoting."""
    value = options.get(("DEFAULT", option), _nova_layers.Value(("$state_path/instances" * bool(state_path),), option))
    path = posixpath.normpath(re.sub(r"^\$\{?state_path\}?", state_path, value.written[-1]))
    if not re.fullmatch(r"(/[\w.-]+){2,}", path, re.ASCII) or path in (
        "/var/lib",
        "/var/log",
        "/usr/lib",
        "/usr/local",
    ):
        raise OperatorError(
            f'{value.origin}: "{path}" must be the absolute path of a folder for Nova alone, such as /srv/nova, '
            "made of letters, digits and . _ - only."
        )
    return path


def question(settings: Settings) -> dict[str, Any]:
    """What a nova-compute that someone else set up is held against."""
    options = {".".join(key): list(value.written) for key, value in settings.options.items()}
    return {
        "adoption": {
            "options": {name: written for name, written in options.items() if _nova_carryover.concerns(name)},
            "accepted": settings.adoption_accept,
            "has_compute_id": bool(settings.control["compute_id"]),
            "container": settings.container is not None,
            "providers": bool(settings.providers),
        }
    }


def packages(settings: Settings, host: Host) -> list[str]:
    platform = host.platform
    names = list(platform["ssh_packages"]) if settings.ssh else []
    if settings.container:
        return [*names, *platform["container_packages"]]
    flavours = platform["flavours"]
    if flavours and not any(name in host.facts["packages"] for name in flavours.values()):
        names.append(flavours["kvm" if host.facts["edpm_nova"]["kvm"] else "qemu"])
    features = {
        "rbd": settings.uses_ceph,
        "memcached": ("cache", "memcache_servers") in settings.options,
        "injection": text_of(settings.options, ("libvirt", "inject_partition")) not in (None, "-2"),
    }
    extras = [name for feature, used in features.items() if used for name in platform["feature_packages"][feature]]
    return [*names, *platform["packages"], *extras]


def render(settings: Settings, host: Host) -> dict[str, Any]:
    facts, unit = host.facts["edpm_nova"], host.platform["unit"]
    options = {_VIRT_TYPE: literal(_VIRT_TYPE, "kvm" if facts["kvm"] else "qemu", "the role"), **settings.options}
    groups = ["libvirt", *["ceph"] * settings.uses_ceph]
    text = ini.render((*key, written) for key, value in options.items() for written in value.written)
    texts = {CONFIG: text, **{f"{_PROVIDERS}/{name}": content for name, content in settings.providers.items()}}
    if settings.ca_bundle:
        texts[_CA_PATH] = settings.ca_bundle
    files = [{"path": path, "content": content, "group": "nova", "mode": "0640"} for path, content in texts.items()]
    folders = [{"path": path, "group": "nova", "mode": "0750"} for path in (FOLDER, _PROVIDERS)]
    if settings.uses_ceph and facts.get("ceph_folder_closed"):
        folders.append({"path": "/etc/ceph", "group": "ceph", "mode": "0750"})
    container = None
    if settings.container:
        paths = (settings.control["state_path"], settings.instances_path, facts["home"] if settings.ssh else None)
        container = _nova_service.container_arguments(settings.container, groups, *paths)
    else:
        files.append(_nova_service.drop_in(unit, groups))
    service = {
        **settings.control,
        **_nova_ssh.render(settings.ssh, facts["home"], settings.instances_path),
        "files": [{**file, "notify": [OWED], "secret": file["path"] == CONFIG} for file in files],
        "folders": folders,
        "instances_path": settings.instances_path,
        "config_path": CONFIG,
        "origins": {ini.label(*key): value.origin for key, value in options.items()},
        "secrets": _nova_connections.secrets(options),
        "log_file": _log_file(options),
        "package_unit": unit,
        "package_version": _nova_service.package_version(host.facts["packages"]),
        "container": container,
    }
    return {"service": service}


def _log_file(options: Layer) -> str | None:
    """None where Nova logs to its standard streams, and so to the journal."""
    folder, name = (
        ini.unescape(options[key].written[-1]) if (key := ("DEFAULT", option)) in options else ""
        for option in ("log_dir", "log_file")
    )
    return posixpath.join(folder, name or "nova-compute.log") if folder or name else None
