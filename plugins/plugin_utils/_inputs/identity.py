"""The name, the UUIDs and the certificates by which Nova and its peers know a host."""

import contextlib
import functools
import ssl
import uuid
from collections.abc import Sequence

from ...module_utils._core import OperatorError, pem
from . import addresses
from .reader import Inputs, SourceFile


def host_name(inputs: Inputs) -> str:
    if given := inputs.get("canonical_hostname"):
        return addresses.name_or_address("canonical_hostname", given)
    return addresses.name_or_address(
        "canonical_hostname is not set, and the name in the inventory cannot serve", inputs.other("inventory_hostname")
    )


def given_uuid(inputs: Inputs, variable: str, hint: str) -> str | None:
    text = inputs.get(variable)
    try:
        return str(uuid.UUID(text)) if text else None
    except ValueError:
        raise OperatorError(f"{variable}: {text!r} is not a UUID. {hint}") from None


def host_files(inputs: Inputs, variable: str, names: Sequence[str]) -> tuple[str, dict[str, SourceFile]] | None:
    """The host's own files in the directory that a variable names, and where they were found.

    They are in a directory under its inventory name or its full name, or else their names begin with the latter.
    """
    name, problems = host_name(inputs), []
    for below in dict.fromkeys((inputs.other("inventory_hostname"), name)):
        try:
            files = inputs.directory(variable, *names, below=below)
        except OperatorError as error:
            problems.append(str(error))
        else:
            return None if files is None else (f"the directory {below}", files)
    with contextlib.suppress(OperatorError):
        if files := inputs.directory(variable, *(f"{name}-{file}" for file in names)):
            return f"the files {name}-*", {entry.removeprefix(f"{name}-"): file for entry, file in files.items()}
    raise OperatorError(f"{' '.join(problems)} Each host needs a directory with {', '.join(names)}.")


@functools.lru_cache(maxsize=16)
def ca_bundle(variable: str, file: SourceFile) -> str:
    """Only the certificates, so that a key kept in the same file stays on the controller."""
    try:
        bundle = "".join(pem.blocks(file.text, "CERTIFICATE"))
    except ValueError as error:
        raise OperatorError(f"{variable}: {file.path} {error}.") from None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=bundle)
    except (ValueError, TypeError, ssl.SSLError):
        raise OperatorError(f"{variable}: {file.path} does not hold PEM certificates.") from None
    return bundle
