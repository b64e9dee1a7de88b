"""Turns the changes that a deploy would make into findings."""

from collections.abc import Iterator, Sequence

from .._core import Change, Finding, listed

_WORDING = {
    "drift": (
        "The host differs from the inputs of {role}: {names}.",
        "Run deploy on this host, with --check --diff first to see the change.",
    ),
    "owed": (
        "A change has not been taken up: {names}.",
        "Run deploy on this host, which does that without disturbing the guests.",
    ),
    "daemon": ("{names}.", "Read its log for the cause, then run deploy on this host, which starts it."),
}


def findings(role: str, changes: Sequence[Change]) -> Iterator[Finding]:
    """At most one of each kind."""
    for kind, (problem, advice) in _WORDING.items():
        if found := [change for change in changes if change.finding == kind]:
            names = listed((name for change in found for name in change.details or [change.summary]), between="; ")
            tolerated = all(change.tolerated for change in found)
            yield Finding(kind, role, problem.format(role=role, names=names), advice, tolerated)
