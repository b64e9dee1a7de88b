"""Nova's provider.yaml files, which add custom inventories and traits to the host's resource provider."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping

import yaml

from ....module_utils._core.errors import OperatorError
from ..._inputs.reader import Inputs, SourceFile
from .layers import as_json


def files(inputs: Inputs, sources: Mapping[str, SourceFile]) -> dict[str, str]:
    """File name to text. Nova judges their content as it starts, and a start that fails is rolled back."""
    found = {name: _checked(file) for name, file in sources.items() if name.endswith(".yaml")}
    if providers := inputs.get("edpm_nova_providers"):
        document = {"meta": {"schema_version": "1.0"}, "providers": providers}
        found["inventory.yaml"] = yaml.safe_dump(as_json(document))
    return found


@functools.lru_cache(maxsize=64)
def _checked(file: SourceFile) -> str:
    for number, line in enumerate(file.text.split("\n"), 1):
        if re.match(r"[ -]*+(?:[\w.-]+:)?\xa0", line):  # YAML would make the line one text, or a key of another name.
            raise OperatorError(
                f"edpm_nova_config_src: {file.path}, line {number} has a no-break space. Type a plain one."
            )
    try:
        document = yaml.safe_load(file.text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        where = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise OperatorError(f"edpm_nova_config_src: {file.path}{where} is not valid YAML.") from None
    if not isinstance(document, dict) or "meta" not in document:
        raise OperatorError(f"edpm_nova_config_src: {file.path} needs the keys meta and providers.")
    return yaml.safe_dump(document)
