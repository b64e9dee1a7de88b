"""What other roles may know of edpm_host's variables."""

import re

from ....module_utils._core import OperatorError


def page_size_kib(variable: str, text: object) -> int:
    if not (found := re.fullmatch(r"([0-9]{1,9}) ?(?:([kmg])(?:i?b)?)?", str(text).strip().lower())):
        raise OperatorError(f"{variable}: {text!r} is not a page size. Write it like 2M or 1G.")
    return int(found[1]) << {"m": 10, "g": 20}.get(found[2], 0)
