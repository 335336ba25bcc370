"""The kinds of alert on a person, and their words.

A new kind is a row here, and either a bit that `findings._assess` sets or a row in devices.py.
"""

from typing import NamedTuple

SILENT, SEPARATED, STATIONARY, AT_BASE, HEARD = 1, 2, 4, 8, 16  # what is found of a person


class Kind(NamedTuple):
    """Its texts are filled from `People.facts` and from the alert's own fields."""

    urgency: int
    text: str
    ending: str
    finding: int = 0
    needs_clearing: bool = False  # by a person


KINDS = {
    "sos": Kind(3, "SOS from {who}{message}", "", needs_clearing=True),
    "overdue": Kind(2, "{party} is overdue: {who} {is} not back at {base}", "{party} is back"),
    "silent": Kind(2, "{who} {silence}", "{who} {is} no longer silent", SILENT),
    "separated": Kind(
        2,
        "{who} is separated from {rest}, by {gap} m{caveat}",
        "{who} is no longer separated",
        SEPARATED,
    ),
    "stationary": Kind(
        2, "{who} has not moved for {still}", "{who} is no longer stationary", STATIONARY
    ),
    "battery": Kind(1, "{who}'s battery is at {percent:.0f}%", "{who}'s battery has recovered"),
}
OF_A_TASK = Kind(1, "", "")


def listing(names: list[str]) -> str:
    """Such as "a, b and c", or "a, b, c and 9 others"."""
    if len(names) > 5:
        names = [*names[:3], f"{len(names) - 3} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours > 1 else f"{60 * hours + minutes} min"
