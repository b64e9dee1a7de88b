"""A libvirt secret as it is and as it is asked for, and its XML."""

from __future__ import annotations

import base64
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree

from .._core import OperatorError

USAGE_ELEMENTS = {"ceph": "name", "iscsi": "target", "tls": "name", "volume": "volume", "vtpm": "name"}
MAX_SECRETS = 10000
MAX_VALUE_BYTES = 65536  # The most that libvirt's protocol carries.

_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
# XML cannot carry these, or libvirt drops them, so they would differ on every run.
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


class Usage(NamedTuple):
    type: str
    name: str

    def __str__(self) -> str:
        return f'{self.type} "{self.name}"' if self.name else "none"


@dataclass(frozen=True)
class Secret:
    """What libvirt's XML says of a secret."""

    uuid: str
    usage: Usage
    private: bool = False
    description: str = ""
    ephemeral: bool = False

    def __str__(self) -> str:
        return f"{self.uuid} (usage {self.usage})"

    def public(self) -> dict[str, object]:
        return {
            "uuid": self.uuid,
            "usage_type": self.usage.type,
            "usage_name": self.usage.name,
            "private": self.private,
            "ephemeral": self.ephemeral,
            "description": self.description,
        }


@dataclass(frozen=True)
class Item:
    """The options that libvirt_secret has for one secret, as they were typed."""

    uuid: str | None = None
    usage_type: str = "ceph"
    usage_name: str | None = None
    value: str | None = field(default=None, repr=False)
    value_encoding: str = "base64"
    private: bool | None = None
    description: str | None = None
    state: str = "present"


@dataclass(frozen=True)
class Request:
    """An item that has been validated. What is None stays as the host has it."""

    label: str
    uuid: str | None = None
    usage: Usage | None = None
    value: bytes | None = field(default=None, repr=False)
    private: bool | None = None
    description: str | None = None
    present: bool = True


def parse_uuid(text: str) -> str | None:
    """The UUID as libvirt prints it, or None if the text is no usable UUID."""
    text = text.strip().lower()
    return str(uuid.UUID(text)) if _UUID.fullmatch(text) and text.strip("0-") else None


def from_xml(text: str | bytes) -> Secret:
    root = ElementTree.fromstring(text)
    usage = root.find("usage")
    return Secret(
        uuid=root.findtext("uuid", ""),
        usage=Usage("none", "") if usage is None else Usage(usage.get("type", "none"), usage.findtext("*", "")),
        private=root.get("private") == "yes",
        description=root.findtext("description", ""),
        ephemeral=root.get("ephemeral") == "yes",
    )


def to_xml(secret: Secret) -> str:
    words = {True: "yes", False: "no"}
    root = ElementTree.Element("secret", ephemeral=words[secret.ephemeral], private=words[secret.private])
    ElementTree.SubElement(root, "uuid").text = secret.uuid
    if secret.description:
        ElementTree.SubElement(root, "description").text = secret.description
    if secret.usage.name:
        usage = ElementTree.SubElement(root, "usage", type=secret.usage.type)
        ElementTree.SubElement(usage, USAGE_ELEMENTS.get(secret.usage.type, "name")).text = secret.usage.name
    return ElementTree.tostring(root, encoding="unicode")


def parse_requests(items: Sequence[Item]) -> list[Request]:
    if len(items) > MAX_SECRETS:
        raise OperatorError(f"secrets has {len(items)} items, and the limit is {MAX_SECRETS}.")
    return [parse_request(item, f"secrets[{index}]") for index, item in enumerate(items)]


def parse_request(item: Item, label: str = "The secret") -> Request:
    name, description = item.usage_name, item.description
    if name and (_NOT_TEXT.search(name) or "\n" in name):
        raise refusal(label, "usage_name holds a control character. Give one line of plain text")
    label += f" ({name})" if name else ""
    if description and _NOT_TEXT.search(description := description.replace("\r\n", "\n")):
        raise refusal(label, "description holds a control character. Give plain text")
    identifier = None if item.uuid is None else parse_uuid(item.uuid)
    if item.uuid is not None and identifier is None:
        raise refusal(label, f'uuid "{item.uuid}" is not a UUID. Use one that `uuidgen` or `ceph fsid` prints')
    if not identifier and not name:
        raise refusal(label, "it has neither uuid nor usage_name. Give one or both")
    usage = Usage(item.usage_type, name) if name else None
    value = None if item.value is None else _value(label, item.value, item.value_encoding)
    return Request(label, identifier, usage, value, item.private, description, item.state == "present")


def _value(label: str, text: str, encoding: str) -> bytes:
    try:
        value = text.encode() if encoding == "text" else base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise refusal(label, f"value is not valid {encoding}. For a plain password, set value_encoding: text") from None
    if not 0 < len(value) <= MAX_VALUE_BYTES:
        raise refusal(label, f"value must have 1 to {MAX_VALUE_BYTES} bytes. Leave it out to keep the present one")
    return value


def refusal(label: str, reason: str) -> OperatorError:
    return OperatorError(f"{label}: {reason}. Nothing was changed.")
