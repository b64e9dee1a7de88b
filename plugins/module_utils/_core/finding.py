"""A finding, which is what every check of edpm_verify gives, on a host or on the controller."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """role is the one whose rerun would fix it, if any. A deploy leaves what is tolerated on purpose."""

    kind: str
    role: str
    problem: str
    advice: str
    tolerated: bool = False
