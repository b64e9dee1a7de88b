"""Holds a configuration against the options that the installed Nova knows.

Importing Nova is slow, so its options are listed once for each installed version, and the list is kept on the host.
"""

from __future__ import annotations

import difflib
import ipaddress
import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from .._core import Host, OperatorError
from .._core.secrecy import is_secret
from .._openstack import ini

# Section to option to description. An old name's description has "now", the section and option that replaced it.
Schema = Mapping[str, Mapping[str, Any]]

_RECORD = "nova/schema"
# Run by the Python that has Nova, which may be a container's.
LISTER = """
import json
from oslo_config import generator

NAMESPACES = '''nova.conf oslo.log oslo.messaging oslo.concurrency oslo.policy oslo.privsep oslo.reports oslo.cache
    oslo.service.periodic_task oslo.service.service oslo.versionedobjects osprofiler os_brick os_vif
    castellan.config'''.split()

def describe(kind):
    found = {"kind": type(kind).__name__, "min": getattr(kind, "min", None), "max": getattr(kind, "max", None),
             "choices": [str(choice) for choice in getattr(kind, "choices", None) or () if choice is not None],
             "ignore_case": getattr(kind, "ignore_case", None), "bounds": getattr(kind, "bounds", None),
             "schemes": getattr(kind, "schemes", None),
             "regex": getattr(getattr(kind, "regex", None), "pattern", None)}
    if hasattr(kind, "item_type"):
        found["item"] = describe(kind.item_type)
    return {key: value for key, value in found.items() if value is not None and value != []}

schema, renamed = {}, []
for _, groups in generator._list_opts(NAMESPACES):
    for group, options in groups:
        section = getattr(group, "name", group) or "DEFAULT"
        for option in options:
            entry = dict(describe(option.type), multi=option.multi, secret=option.secret,
                         deprecated=option.deprecated_for_removal)
            schema.setdefault(section, {})[option.dest] = entry
            for old in option.deprecated_opts:
                name = (old.name or option.dest).replace("-", "_")
                renamed.append((old.group or section, name, dict(entry, now=[section, option.dest])))
for section, name, entry in renamed:
    schema.setdefault(section if section == "DEFAULT" else section.lower(), {}).setdefault(name, entry)
print(json.dumps(schema))
"""

# Nova makes these sections as it runs, so it does not list them.
_RUN_TIME_SECTIONS: Schema = {
    r"(mdev|vgpu)_.+": {
        "device_addresses": {"kind": "List", "item": {"kind": "String"}},
        "mdev_class": {"kind": "String"},
        "max_instances": {"kind": "Integer", "min": 1},
    },
    r"neutron_(physnet_.+|tunnel)": {"numa_nodes": {"kind": "List", "item": {"kind": "Integer"}}},
}
_PRIVSEP_SECTION = re.compile(r"nova_sys_admin|privsep_osbrick|vif_plug_\w+_privileged")
# Deployment tools write these. They look like slips, and do no harm.
_CUSTOMARY = ("placement.os_region_name", "oslo_messaging_notifications.notification_format")
# The files of nova-operator have these, and their user cannot take them out.
_DEPRECATED_IN_STOCK_FILES = ("oslo_messaging_rabbit.heartbeat_in_pthread", "libvirt.live_migration_uri")
# Nova does not list application credentials, and it calls Glance and Barbican with the user's token.
_LOGIN = re.compile(
    r"auth_(type|url)|password|username|(user|project)_(domain_)?(id|name)|application_credential_(id|name|secret)"
)
_BOOLEANS = ("true", "false", "1", "0", "on", "off", "yes", "no")


def load(host: Host, python: Sequence[str], version: str) -> Schema:
    """python is the command of an interpreter that can import Nova."""
    if (record := host.records.read(_RECORD)).get("version") != version:
        done = host.run(*python, "-c", LISTER)
        schema = {} if done.returncode else json.loads(done.stdout.splitlines()[-1])
        if "libvirt" not in schema:
            cause = done.stderr.strip().rpartition("\n")[2] or "Nova is not installed there"
            raise OperatorError(f"Cannot list Nova's options with `{' '.join(python)}`: {cause}. Nothing was changed.")
        host.records.write(_RECORD, record := {"version": version, "schema": schema})
    return dict(record["schema"])


def check(schema: Schema, text: str, origins: Mapping[str, str], allowed: Sequence[str]) -> list[str]:
    """Raise one error for all that is wrong in a configuration, or return its warnings."""
    assignments = ini.parse(text, "The configuration")
    present = {(item.section, item.option) for item in assignments}
    faults, warnings, ignored = [], [], []
    for section, option, written, _line in assignments:
        if f"{section}.{option}" in allowed:
            continue
        name = ini.label(section, option)
        name += f" (from {origins[name]})" if name in origins else ""
        entry = _options_of(schema, section).get(option)
        is_api = section in ("glance", "barbican") or "auth_type" in schema.get(section, {})
        if entry is None and is_api and _LOGIN.fullmatch(option):
            continue
        if entry is None and (meant := _meant(schema, section, option)):
            faults.append(f"{name} is not an option of the installed Nova. The nearest is {ini.label(*meant)}.")
        elif entry is None:
            ignored.append(ini.label(section, option))
        elif fault := _value_fault(schema, section, entry, written, entry.get("secret") or is_secret(option)):
            faults.append(f"{name} {fault}.")
        elif "now" in entry and tuple(entry["now"]) in present:
            faults.append(f"{name} is an old name of {ini.label(*entry['now'])}, which is set too. Use the new name.")
        elif "now" in entry:
            warnings.append(f"{name} is an old name of {ini.label(*entry['now'])}.")
        elif entry.get("deprecated") and f"{section}.{option}" not in _DEPRECATED_IN_STOCK_FILES:
            warnings.append(f"{name} is deprecated, and a later Nova will not have it.")
    if faults:
        raise OperatorError(
            "\n".join(faults) + "\nCorrect that, or list section.option in edpm_nova_allowed_options. "
            "The configuration was not changed."
        )
    if ignored:
        warnings.append(
            f"The installed Nova has no such options, and ignores them: {', '.join(dict.fromkeys(ignored))}."
        )
    return warnings


def _options_of(schema: Schema, section: str) -> Mapping[str, Any]:
    for pattern, options in _RUN_TIME_SECTIONS.items():
        if re.fullmatch(pattern, section):
            return options
    return schema.get("privsep" if _PRIVSEP_SECTION.fullmatch(section) else section, {})


def _meant(schema: Schema, section: str, option: str) -> tuple[str, str] | None:
    """The option of which an unknown one is likely a slip: in its name, in its section's name, or in its place."""
    own = _options_of(schema, section)
    # Tools give Keystone's options to every section that is about an API.
    if f"{section}.{option}" in _CUSTOMARY or (own and option in schema.get("placement", {})):
        return None
    homes = [group for group in schema if option in schema[group] and "now" not in schema[group][option]]
    if name := _closest(option.lower(), own):
        return section, name
    if home := _closest(section, homes):
        return home, option
    return (homes[0], option) if own and len(homes) == 1 else None


def _closest(word: str, names: Collection[str]) -> str | None:
    transposed = (name for name in names if sorted(name) == sorted(word))
    return next(iter((*transposed, *difflib.get_close_matches(word, names, cutoff=0.85))), None)


def _value_fault(schema: Schema, section: str, entry: Mapping[str, Any], written: str, secret: bool) -> str | None:
    references = ini.references(written)
    for reference in references:
        group, _dot, name = reference.rpartition(".")
        if not any(name in schema.get(place, {}) for place in ([group] if group else [section, "DEFAULT"])):
            return f"refers to {'an option' if secret else '$' + reference}, which Nova lacks; write \\$ for a dollar"
    value = ini.unescape(written)
    expected = None if references else expectation(entry, value)
    return expected and f"must be {expected}" + ("" if secret else f', but is "{value}"')


def expectation(kind: Mapping[str, Any], value: str) -> str | None:
    """What a value should have been, or None if it is fit for its oslo.config type."""
    name = kind["kind"]
    if name == "Boolean":
        return None if value.lower() in _BOOLEANS else "true or false"
    if name in ("Integer", "Port", "Float"):
        return _number_expectation(kind, value.strip())
    if name == "List" and not kind.get("bounds") and kind["item"]["kind"] != "Dict":
        items = [item.strip() for item in value.strip().rstrip(",").split(",")] if value.strip(", ") else []
        return next(
            (f"a list, each item {fault}" for item in items if (fault := expectation(kind["item"], item))), None
        )
    if name == "Dict":
        return None if not value.strip() or ":" in value.split(",")[0] else "pairs such as key:value,key:value"
    if "schemes" in kind and value.partition(":")[0] not in kind["schemes"]:
        return f"a URL that starts with {' or '.join(kind['schemes'])}"
    if name in ("URI", "IPAddress", "HostAddress", "HostDomain", "Hostname"):
        return _address_expectation(name, value)
    fold = str.lower if kind.get("ignore_case") else str
    if "choices" in kind and fold(value) not in map(fold, kind["choices"]):
        return f"one of {', '.join(kind['choices'])}"
    if "regex" in kind and not re.search(kind["regex"], value, re.IGNORECASE if kind.get("ignore_case") else 0):
        return f"text that matches {kind['regex']}"
    return None


def _number_expectation(kind: Mapping[str, Any], value: str) -> str | None:
    if not value:  # oslo.config reads this as unset.
        return None
    try:
        number = float(value) if kind["kind"] == "Float" else int(value)
    except ValueError:
        return "a number" if kind["kind"] == "Float" else "a whole number"
    if "choices" in kind and number not in map(float, kind["choices"]):
        return f"one of {', '.join(kind['choices'])}"
    if number < kind.get("min", number):
        return f"at least {kind['min']}"
    return f"at most {kind['max']}" if number > kind.get("max", number) else None


def _address_expectation(kind: str, value: str) -> str | None:
    try:
        if kind == "URI":
            return None if all(urlsplit(value)[:2]) else "a URL"
        ipaddress.ip_address(value)
    except ValueError:
        if kind in ("URI", "IPAddress"):
            return "a URL" if kind == "URI" else "an IP address"
        if not re.fullmatch(r"(\w([\w-]*\w)?\.)*(?!\d+\.?$)\w([\w-]*\w)?\.?", value, re.ASCII):
            return "a host name or an IP address"
    return None
