"""The operator's own options, from files and from edpm_nova_config, and how they go over ours."""

import functools
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from ....module_utils._core import OperatorError
from ....module_utils._core.secrecy import is_secret
from ....module_utils._openstack import ini
from ..._inputs.reader import SourceFile


class Value(NamedTuple):
    """written holds one text for each line of the option, and none where the option is taken away."""

    written: tuple[str, ...]
    origin: str


Key = tuple[str, str]
Layer = dict[Key, Value]

# The options that may stand more than once, and then add up. Any other list is one line with commas.
REPEATABLE = frozenset(
    (section, option)
    for section, options in {
        "DEFAULT": "forward_bridge_interface pci_alias pci_passthrough_whitelist reserved_huge_pages virt_mkfs",
        "cache": "backend_argument",
        "os_vif_linux_bridge": "forward_bridge_interface",
        "oslo_messaging_notifications": "driver",
        "oslo_policy": "policy_dirs",
        "pci": "alias device_spec passthrough_whitelist",
    }.items()
    for option in options.split()
)
_OTHER_SERVICES = re.compile(
    r"(conductor|cors|filter_scheduler|healthcheck|keystone_authtoken|metrics|oslo_limit"
    r"|oslo_middleware|quota|scheduler|wsgi)\..*"
    r"|DEFAULT\.(osapi_compute_\w+|metadata_(listen|listen_port|workers)|enabled_(ssl_)?apis)"
    r"|neutron\.(service_metadata_proxy|metadata_proxy_shared_secret)"
)
# Tools that write one file for all of Nova's services always have these, and nobody expects an effect of them.
_EXPECTED = re.compile(r"(keystone_authtoken|oslo_limit)\..*|neutron\.service_metadata_proxy")
_DATABASE_OPTION = re.compile(r"(api_|placement_)?database\..*|DEFAULT\.sql_\w+")
_DATABASE_URL = re.compile(r"(mysql|mariadb|postgres(ql)?)(\+\w+)?://")
_TEMPLATE = re.compile(r"\{\{.{0,200}?\}\}|\{%.{0,200}?%\}|<%=.{0,200}?%>")
_PCI_TEXTS = {"vendor_id": "8086", "product_id": "1520", "address": "0000:05:00.1"}
_REFERENCE = re.compile(r"\\\$\{?(my_ip|host|state_path|instances_path)\b")


def literal(key: Key, value: Any, origin: str) -> Value:
    """A YAML value, written so that Nova reads back exactly that."""
    if value is None:
        return Value((), origin)
    return (_cached_literal if isinstance(value, (str, int)) else _literal)(key, value, origin)


def _literal(key: Key, value: Any, origin: str) -> Value:
    lines = value if isinstance(value, list) and key in REPEATABLE else [value]
    for line in lines if key[0] == "pci" else ():
        _refuse_numbers(line, origin)
    written = tuple(ini.escape(_text(key, line)) for line in lines)
    if any(re.search(r"[\0\n\r]", text) for text in written):
        raise OperatorError(f"{origin}: the value for {ini.label(*key)} has a line break. Make it one line.")
    return Value(written, origin)


_cached_literal = functools.lru_cache(maxsize=512, typed=True)(_literal)


def _refuse_numbers(device: Any, origin: str) -> None:
    """YAML reads the id 0010 as 8, and the address 0000:05:00.1 as 300.1, a number in base 60."""
    for name, example in _PCI_TEXTS.items() if isinstance(device, Mapping) else ():
        value = device.get(name, "")
        if not all(isinstance(part, str) for part in (value.values() if isinstance(value, Mapping) else [value])):
            raise OperatorError(f'{origin}: {name} must be hexadecimal text. Quote it, as in "{example}".')


def _text(key: Key, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        if key[0] == "pci":
            return json.dumps(as_json(value), sort_keys=True)
        return ",".join(sorted(f"{name}:{_text(key, item)}" for name, item in value.items()))
    return ",".join(_text(key, item) for item in value) if isinstance(value, list) else str(value)


def as_json(value: Any) -> Any:
    """YAML also has dates, and keys that are not text."""
    if isinstance(value, Mapping):
        return {str(name): as_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


@functools.lru_cache(maxsize=256)
def from_files(files: tuple[SourceFile, ...]) -> Mapping[Key, Value]:
    """As oslo.config would read them, one after another."""
    lines: dict[Key, list[str]] = {}
    origins: dict[Key, str] = {}
    for file in files:
        for section, option, written, line in ini.parse(file.text, f"edpm_nova_config_src: {file.path}"):
            lines.setdefault((section, option), []).append(written)
            origins[section, option] = f"{file.path.name}, line {line}"
    return {key: Value(tuple(texts if key in REPEATABLE else texts[-1:]), origins[key]) for key, texts in lines.items()}


def from_map(config: Mapping[Any, Any], warn: Callable[[str], None]) -> Layer:
    layer: Layer = {}
    for section, options in config.items():
        if not isinstance(options, Mapping | None):
            raise OperatorError(f"edpm_nova_config: {section} must be a section, that is, a map from option to value.")
        for option, value in (options or {}).items():
            if not all(isinstance(name, str) and ini.NAME.fullmatch(name) for name in (section, option)):
                raise OperatorError(f"edpm_nova_config: {section!r} {option!r} is no name of a section and an option.")
            key = (ini.section_name(section), option)
            if key in layer:
                raise OperatorError(f"edpm_nova_config has {ini.label(*key)} twice. Keep one.")
            if is_secret(option) and not isinstance(value, str | bool | list | None):
                raise OperatorError(f"edpm_nova_config: {ini.label(*key)} must be text. Put the value in quotes.")
            layer[key] = literal(key, value, "edpm_nova_config")
            if not is_secret(option) and (found := _REFERENCE.search(" ".join(layer[key].written))):
                warn(
                    f"edpm_nova_config: ${found[1]} in {ini.label(*key)} is written as plain text. "
                    "For a reference, put the option in a file in edpm_nova_config_src."
                )
    return layer


def merge(layers: Iterable[Mapping[Key, Value]]) -> Layer:
    merged: Layer = {}
    for layer in layers:
        merged.update(layer)
    return {key: value for key, value in merged.items() if value.written}


def for_compute(layer: Mapping[Key, Value], warn: Callable[[str], None], allowed: Collection[str] = ()) -> Layer:
    """Leave out what only the control plane's services read, unless it is allowed; and every database credential."""
    kept = {"filter_scheduler.track_instance_changes", *allowed}
    unused = {
        key
        for key, value in layer.items()
        if _DATABASE_OPTION.fullmatch(name := ".".join(key))
        or any(map(_DATABASE_URL.match, value.written))
        or (_OTHER_SERVICES.fullmatch(name) and name not in kept)
    }
    # Keystone's client would look for its login in a section that is gone, and not in the one that the role fills.
    unused |= {key for key in layer if key[1] == "auth_section" and (text_of(layer, key), "auth_type") in unused}
    if named := [ini.label(*key) for key in sorted(unused) if not _EXPECTED.fullmatch(".".join(key))]:
        warn(f"Left out, as nova-compute has no use for it: {', '.join(named)}.")
    return {key: value for key, value in layer.items() if key not in unused}


def refuse_placeholders(layer: Mapping[Key, Value], allowed: Iterable[str]) -> None:
    for key, value in layer.items():
        text = " ".join(value.written)
        # Braces are as good as any other characters in a password, unless they are all there is.
        search = _TEMPLATE.fullmatch if "{" in text and is_secret(key[1]) else _TEMPLATE.search
        if ("<no value>" in text or search(text)) and ".".join(key) not in allowed:
            shown = "<no value>" if "<no value>" in text else "a template's markup"
            raise OperatorError(
                f"{ini.label(*key)} (from {value.origin}) holds {shown}, so whatever made it was not rendered. "
                f"Give it its value, or list {'.'.join(key)} in edpm_nova_allowed_options."
            )


def text_of(layer: Mapping[Key, Value], key: Key) -> str | None:
    """The value as Nova will read it, for options that the role itself must understand."""
    if key not in layer or not layer[key].written:
        return None
    written = layer[key].written[-1]
    if ini.references(written):
        raise OperatorError(
            f"{ini.label(*key)} (from {layer[key].origin}) has a $ that Nova would take for a reference, and this "
            "option must be given in full. Write \\$ for a dollar sign."
        )
    return ini.unescape(written)
