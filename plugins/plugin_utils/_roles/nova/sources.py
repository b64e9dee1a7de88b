"""The files that count in edpm_nova_config_src."""

import functools
import re
from collections.abc import Mapping

import yaml

from ....module_utils._core import OperatorError
from ..._inputs.reader import Inputs, SourceFile
from .layers import as_json

_VARIABLE = "edpm_nova_config_src"
_PATTERNS = ("*nova*.conf", "provider*.yaml", "ssh-privatekey")
_QUOTED = re.compile(r"""[^=:]*[=:]\s*(["']).*\1""")


def read(inputs: Inputs) -> dict[str, SourceFile]:
    found = inputs.directory(_VARIABLE, *_PATTERNS) or {}
    for file in (file for name, file in found.items() if name.endswith(".conf")):
        for number in _commented_values(file):
            inputs.warn(
                f"{_VARIABLE}: {file.path}, line {number}: Nova takes a comment after a value for part of it. "
                "Move the comment to a line of its own, or put the whole value in quotes."
            )
    return found


@functools.lru_cache(maxsize=256)
def _commented_values(file: SourceFile) -> list[int]:
    return [
        number
        for number, line in enumerate(map(str.strip, file.text.split("\n")), 1)
        if line[:1] not in "#;" and re.search(r"\s[#;]", line) and not _QUOTED.fullmatch(line)
    ]


def providers(inputs: Inputs, sources: Mapping[str, SourceFile]) -> dict[str, str]:
    """File name to text. Nova validates their content as it starts, and a start that fails is rolled back."""
    found = {name: _checked(file) for name, file in sources.items() if name.endswith(".yaml")}
    if providers := inputs.get("edpm_nova_providers"):
        document = {"meta": {"schema_version": "1.0"}, "providers": providers}
        found["inventory.yaml"] = yaml.safe_dump(as_json(document))
    return found


@functools.lru_cache(maxsize=64)
def _checked(file: SourceFile) -> str:
    for number, line in enumerate(file.text.split("\n"), 1):
        if re.match(r"[ -]*+(?:[\w.-]+:)?\xa0", line):  # YAML would make the line one text, or a key of another name.
            raise OperatorError(f"{_VARIABLE}: {file.path}, line {number} has a no-break space. Type a plain one.")
    try:
        document = yaml.safe_load(file.text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        where = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise OperatorError(f"{_VARIABLE}: {file.path}{where} is not valid YAML.") from None
    if not isinstance(document, dict) or "meta" not in document:
        raise OperatorError(f"{_VARIABLE}: {file.path} needs the keys meta and providers.")
    return yaml.safe_dump(document)
