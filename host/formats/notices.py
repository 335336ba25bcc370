"""Notes to the user on what was left out or assumed. They go to the logger `teamcue`."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# What steers a terminal, turns the direction of text, or cannot stand in XML.
UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

_told: ContextVar[set[str]] = ContextVar("told")


def printable(text: str) -> str:
    r"""Safe for a terminal and for XML: a control character is spelt out, as in `\x1b`."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    told = _told.get(set())
    if text not in told:
        told.add(text)
        logging.getLogger("teamcue").warning("%s", printable(text))


@contextmanager
def each_note_once() -> Iterator[None]:
    """For work that goes over a file several times."""
    token = _told.set(set())
    try:
        yield
    finally:
        _told.reset(token)
