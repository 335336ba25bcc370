"""Each party's timed log: what it did, where, and what was told of it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from host.alerts.kinds import duration
from host.arrays import Ints, run_starts
from host.reports.operation import NO_PARTY, Json, Operation

STEP = 60.0  # seconds, in each of which a party has one activity; less in a short operation
LEAST_STEPS = 4  # that an activity must last to be worth a line
MOST_ROUTINE = 100  # lines on teams and behaviours
MOST_TOLD_APART = 6  # people in no party, whose activities each get lines


class LogLine(NamedTuple):
    t: float
    text: str
    where: str
    is_alert: bool = False


def party_log(operation: Operation, party: str) -> list[LogLine]:
    """Those in no party have no common activity, so their log tells who was with whom."""
    members = set(operation.parties[party])
    tasks = {step["name"] for step in operation.plan.get("steps", []) if step.get("party") == party}
    lines, routine = [], []
    for event in operation.events:
        named = {event.get("subject"), *(event.get("members") or ())}
        is_own = named & members or event.get("party") == party or event.get("task") in tasks
        if event["kind"] in ("team", "alone"):
            if party == NO_PARTY and members.issuperset(event["members"]):
                routine.append(LogLine(event["t"], event["text"], ""))
        elif is_own and "behaviour" in event and "key" not in event:
            routine.append(LogLine(event["t"], event["text"], ""))
        elif "key" in event and (is_own or event["kind"] in ("outage", "plan_started")):
            is_alert = event["kind"] == "deviation"
            lines.append(LogLine(event["t"], event["text"], where(operation, event), is_alert))
    if routine[MOST_ROUTINE:]:
        rest = f"{len(routine) - MOST_ROUTINE:,} more lines on teams and behaviours are left out"
        routine[MOST_ROUTINE:] = [LogLine(routine[MOST_ROUTINE].t, rest, "")]
    tracks = {
        name: np.concatenate(own) for name, own in operation.tracks.items() if name in members
    }
    if party != NO_PARTY and tracks:
        lines += _activities(operation, np.concatenate(list(tracks.values())))
    elif len(tracks) <= MOST_TOLD_APART:
        for name, rows in tracks.items():
            lines += [ln._replace(text=f"{name}: {ln.text}") for ln in _activities(operation, rows)]
    return sorted(lines + routine, key=lambda line: line.t)


def where(operation: Operation, event: Json) -> str:
    fix = event.get("last_fix")
    return operation.reference(fix["x"], fix["y"]) if fix else ""


def _activities(operation: Operation, rows: Ints) -> Iterator[LogLine]:
    """What most of the members did. Each counts once in a step, whatever their rate."""
    recording = operation.recording
    activity = recording.labels.get("activity")
    if activity is None or not len(rows := rows[activity.codes[rows] >= 0]):
        return
    rows = rows[recording.t[rows].argsort(kind="stable")]
    t = recording.t[rows]
    length = min(STEP, max((t[-1] - t[0]) / 100, 1))
    steps, step = np.unique((t - t[0]) // length, return_inverse=True)
    voter = step * len(recording.subject.names) + recording.subject.codes[rows]
    _, voter, fixes = np.unique(voter, return_inverse=True, return_counts=True)
    votes = np.zeros((len(steps), len(activity.names)))
    np.add.at(votes, (step, activity.codes[rows]), 1 / fixes[voter])
    doing = votes.argmax(axis=1)

    # A short run is taken as a part of the one before it.
    runs = run_starts(doing)
    lasting = runs[:-1][np.diff(np.append(steps, steps[-1] + 1)[runs]) >= LEAST_STEPS]
    lasting = lasting[run_starts(doing[lasting])[:-1]] if len(lasting) else runs[:1]
    starts = step.searchsorted([0, *lasting[1:], len(steps)])
    for code, (start, end) in zip(doing[lasting], pairwise(starts), strict=True):
        first, last = (rows[slice(*step.searchsorted([n, n + 1]))] for n in step[[start, end - 1]])
        here, there = (
            (np.median(recording.x[own]), np.median(recording.y[own])) for own in (first, last)
        )
        seconds = t[min(end, len(rows) - 1)] - t[start]
        text = f"{activity.names[code].capitalize()} for {duration(seconds)}"
        yield LogLine(
            t[start],
            text + _way(operation.near(*here), operation.near(*there)),
            operation.reference(*here),
        )
    yield LogLine(
        t[-1], "Last fix", operation.reference(recording.x[rows[-1]], recording.y[rows[-1]])
    )


def _way(start: str, end: str) -> str:
    if start == end:
        return f", at {start}" if start else ""
    return "," + (f" from {start}" if start else "") + (f" to {end}" if end else "")
