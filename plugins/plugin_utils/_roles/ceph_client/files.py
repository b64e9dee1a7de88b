"""Turns a directory of Ceph's configuration files and keyrings into clusters and their users' keys."""

import base64
import functools
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ....module_utils._ceph_client.wanted import SOURCE
from ....module_utils._core import OperatorError
from ....module_utils._virt.secret_model import parse_uuid
from ..._inputs.reader import Inputs, SourceFile
from . import ini

PATTERNS = ("*.conf", "*.keyring", "keyring")

_KEY_HEADER = struct.Struct("<HQH")
_KEY_BYTES_BY_TYPE = {1: 16, 2: 32}  # aes, aes256k
_ENTITY = re.compile(r"(auth|client|mds|mgr|mon|osd)\.(.*)")
_KEYRING_OPTION = re.compile(r"key|pending_key|auid|caps_.+")
_LOOKS_LIKE_CEPH = re.compile(r"^[ \t]*(fsid|mon[ \t_]+host)[ \t]*=", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Key:
    text: str = field(repr=False)
    place: str = field(compare=False)


@dataclass(frozen=True)
class ClusterFiles:
    name: str
    fsid: str
    sections: tuple[ini.Section, ...]
    keys: Mapping[str, Key]


def read(inputs: Inputs) -> tuple[ClusterFiles, ...]:
    files = inputs.directory(SOURCE, *PATTERNS)
    found = clusters(tuple((files or {}).values()))
    if files is not None and not found and inputs.given(SOURCE):
        raise OperatorError(
            f"{SOURCE} names a directory with no Ceph cluster in it. Put <cluster>.conf and "
            '<cluster>.client.<user>.keyring there, or set the variable to "" for hosts without Ceph.'
        )
    return found


@functools.lru_cache(maxsize=64)
def clusters(files: tuple[SourceFile, ...]) -> tuple[ClusterFiles, ...]:
    """A .conf file is a cluster's if a keyring is named after it, or if it has Ceph's own options."""
    confs = {file.path.stem: file for file in files if file.path.suffix == ".conf"}
    keys: dict[str, dict[str, Key]] = {name: {} for name, file in confs.items() if _LOOKS_LIKE_CEPH.search(file.text)}
    for file in files:
        if file.path.suffix == ".conf":
            continue
        known = keys.setdefault(_cluster_of(file, confs), {})
        for user, key in read_keyring(file):
            if known.setdefault(user, key) != key:
                raise OperatorError(
                    f"client.{user} has two different keys: at {known[user].place} and at {key.place}. "
                    "Keep the one that `ceph auth get` prints, and remove the other."
                )
    return tuple(_cluster(name, confs[name], keys[name]) for name in sorted(keys))


def _cluster_of(keyring: SourceFile, confs: Mapping[str, SourceFile]) -> str:
    """Ceph looks for <cluster>.<entity>.keyring and <cluster>.keyring."""
    name = re.split(r"\.(?:client|mds|mgr|mon|osd)(?:\.|$)", keyring.path.stem)[0]
    if name not in confs:
        line = next((number for number, text in enumerate(keyring.text.split("\n"), 1) if text.lstrip()[:1] == "["), 1)
        raise OperatorError(
            f"{keyring.path}, line {line}: this keyring has no cluster, since there is no "
            f"{name}.conf beside it. Add that file, or name the keyring <cluster>.client.<user>.keyring."
        )
    return name


def _cluster(name: str, conf: SourceFile, keys: Mapping[str, Key]) -> ClusterFiles:
    sections = tuple(ini.parse(conf))
    found = [
        option
        for heading in ("global", "client")  # In rising precedence.
        for section in sections
        if section.name == heading
        for option in section.options
        if option.name == "fsid"
    ]
    if not found:
        line = next((section.line for section in sections if section.name == "global"), 1)
        raise OperatorError(
            f"{conf.path}, line {line}: the cluster {name} has no FSID. "
            "Add `fsid = ` and what `ceph fsid` prints to the section [global], all in lower case."
        )
    if (fsid := parse_uuid(found[-1].value)) is None:
        raise OperatorError(f"{conf.path}, line {found[-1].line}: the FSID is not a UUID. Use what `ceph fsid` prints.")
    return ClusterFiles(name, fsid, sections, keys)


def read_keyring(file: SourceFile) -> Iterator[tuple[str, Key]]:
    """Every key of a client, with the client's id. Daemons' keys are checked and passed over."""
    sections = [section for section in ini.parse(file) if section.name != "global"]
    if not sections:
        raise OperatorError(f"{file.path}, line 1: the keyring is empty. Export it again with `ceph auth get`.")
    keyed = {section.name for section in sections if any(option.name == "key" for option in section.options)}
    for section in sections:
        if (entity := _ENTITY.fullmatch(section.name)) is None:
            raise OperatorError(f"{file.path}, line {section.line}: the header must be an entity, as in [client.nova].")
        for option in section.options:
            place = f"{file.path}, line {option.line}"
            if not _KEYRING_OPTION.fullmatch(option.name):
                raise OperatorError(f"{place}: a keyring has no such option. Expected `key =` or `caps <service> =`.")
            if option.name == "key":
                key = Key(_checked_key(option.value, f"{place}: the key of {section.name}"), place)
                if entity[1] == "client":
                    yield entity[2], key
        if section.name not in keyed:
            raise OperatorError(
                f"{file.path}, line {section.line}: {section.name} has no key. Export it again with `ceph auth get`."
            )


def _checked_key(text: str, subject: str) -> str:
    try:
        raw = base64.b64decode(text, validate=True)
        kind, _created, length = _KEY_HEADER.unpack_from(raw)
    except ValueError:
        fault = "it is not whole base64"
    except struct.error:
        fault = "it is too short"
    else:
        if kind not in _KEY_BYTES_BY_TYPE:
            fault = "its header names no cipher that Ceph has"
        elif not length == _KEY_BYTES_BY_TYPE[kind] == len(raw) - _KEY_HEADER.size:
            fault = "its length does not fit its cipher"
        else:
            return base64.b64encode(raw).decode()
    raise OperatorError(f"{subject} is damaged: {fault}. Export it again with `ceph auth get`.")
