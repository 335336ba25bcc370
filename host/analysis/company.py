"""Who was with whom: each team's stretches, each pair's time together, and joins and splits."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from host.analysis.stays import Stays, Timeline, own_times
from host.arrays import Ints
from host.errors import InputError
from host.formats.tables.writing import Columns
from host.recording import Coded, Labelling, Recording

AWAY = -1  # the team of someone who is not seen
BETWEEN_NAMES = ";"


class Moment(NamedTuple):
    """A time at which somebody's team changed."""

    row: int  # of a fix at that time
    moves: dict[int, tuple[int, int]]  # each such subject's teams before and after
    members: dict[int, set[int]]  # of every team afterwards, valid until the next moment


class Group(NamedTuple):
    team: int
    first: int  # a row of the recording, for its time
    until: int
    members: list[int]


def team_stays(labelling: Labelling, timeline: Timeline) -> Stays:
    if "team" not in labelling.labels:
        raise InputError("the model knows no teams, so there are no groups or pairs")
    stays, time = timeline.stays(labelling.labels["team"].codes), labelling.recording.milliseconds
    return stays[time[stays.until] > time[stays.first]]


def stretches(labelling: Labelling, timeline: Timeline) -> list[Group]:
    """Those in which a team of two or more kept the same members, in the order of time."""
    recording = labelling.recording
    standing: dict[int, Group] = {}
    found = []
    for moment in _moments(recording, team_stays(labelling, timeline)):
        for team in {team for move in moment.moves.values() for team in move}:
            if team in standing:
                found.append(standing.pop(team)._replace(until=moment.row))
            if len(members := moment.members[team]) > 1:
                standing[team] = Group(team, moment.row, moment.row, list(members))
    return sorted(found, key=lambda stretch: (recording.t[stretch.first], stretch.team))


def groups(labelling: Labelling) -> Columns:
    recording, timeline = labelling.recording, Timeline(labelling.recording)
    found = stretches(labelling, timeline)
    team, start, end = np.array([stretch[:3] for stretch in found], np.int64).reshape(-1, 3).T
    members = [stretch.members for stretch in found]
    return {
        "team": Coded(team, labelling.labels["team"].names),
        "members": _listed(recording, members),
        "from": own_times(recording)[start],
        "to": own_times(recording)[end],
        "seconds": (recording.t[end] - recording.t[start]).round(3),
        "activity": _main_activity(labelling, timeline, members, start, end),
    }


def _main_activity(
    labelling: Labelling, timeline: Timeline, members: list[list[int]], start: Ints, end: Ints
) -> Coded:
    """What the members of each stretch spent most time on, all told."""
    activity = labelling.labels.get("activity")
    if activity is None or not activity.names or not members:
        return Coded(np.full(len(members), -1), ())
    stretch = np.repeat(np.arange(len(members)), [len(subjects) for subjects in members])
    time = labelling.recording.milliseconds
    asked = np.concatenate(members), time[start][stretch], time[end][stretch]
    seconds = [
        np.bincount(stretch, timeline.seconds(activity.codes == code, *asked))
        for code in range(len(activity.names))
    ]
    return Coded(np.where(np.any(seconds, axis=0), np.argmax(seconds, axis=0), -1), activity.names)


def pairs(labelling: Labelling) -> Columns:
    """A row for each pair that was ever in one team, in the order of their names."""
    recording, timeline = labelling.recording, Timeline(labelling.recording)
    names, time = recording.subject.names, recording.milliseconds
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
    stays = team_stays(labelling, timeline)
    stays = stays[np.lexsort((time[stays.first], stays.label))]

    # In this order, the stays that overlap one are those next after it that start before it ends.
    start, end = time[stays.first], time[stays.until]
    offset = stays.label * (np.ptp(time) + 1 if len(time) else 0)
    following = np.arange(len(stays)) + 1
    one, other = _ranges(following, np.searchsorted(offset + start, offset + end))
    ranks = np.sort(by_name.argsort()[stays.subject[np.stack([one, other])]], axis=0)
    keys, pair = np.unique(ranks[0] * len(names) + ranks[1], return_inverse=True)
    together = np.bincount(pair, np.minimum(end[one], end[other]) - start[other]) / 1000
    a, b = by_name[keys // len(names)], by_name[keys % len(names)]

    seen = timeline.stays(np.zeros(len(recording), np.int64))
    pair, visit = _ranges(seen.subject.searchsorted(a), seen.subject.searchsorted(a, "right"))
    shared = timeline.seconds(None, b[pair], time[seen.first[visit]], time[seen.until[visit]])
    return {
        "a": Coded(a, names),
        "b": Coded(b, names),
        "together": together.round(3),
        "both_seen": np.bincount(pair, shared).astype(float).round(3),
    }


def _ranges(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Every number from each start to before its end, and beside it the index of its range."""
    sizes = ends - starts
    index = np.repeat(np.arange(len(sizes)), sizes)
    return index, np.arange(len(index)) + (ends - sizes.cumsum())[index]


def changes(labelling: Labelling) -> Columns:
    """A row each time that `members` join `others`, or split from them. `others` are no fewer.

    To appear, to fall silent, or to be called by another team's name is neither.
    """
    recording = labelling.recording
    rows, members, others = [], [], []
    for moment in _moments(recording, team_stays(labelling, Timeline(recording))):
        # Those who are seen on both sides of the moment, by their teams before and after it.
        flows: dict[tuple[int, int], set[int]] = defaultdict(set)
        for subject, move in moment.moves.items():
            if AWAY not in move:
                flows[move].add(subject)
        for team in {team for move in flows for team in move}:
            if unmoved := moment.members[team] - moment.moves.keys():
                flows[team, team] = unmoved
        for side in 0, 1:  # a team before has split into its flows; one after has joined them
            ordered = sorted(flows, key=lambda move: (move[side], -len(flows[move]), move))
            for team, (largest, *rest) in groupby(ordered, itemgetter(side)):
                for move in rest:
                    rows.append((moment.row, side, team))
                    members.append(flows[move])
                    others.append(flows[largest])

    row, kind, team_of = np.array(rows, np.int64).reshape(-1, 3).T
    return {
        "t": own_times(recording)[row],
        "kind": Coded(kind, ("split", "join")),
        "team": Coded(team_of, labelling.labels["team"].names),
        "members": _listed(recording, members),
        "others": _listed(recording, others),
    }


def _moments(recording: Recording, stays: Stays) -> Iterator[Moment]:
    rows = np.concatenate([stays.until, stays.first])  # at one time, ends come before starts
    subjects, teams = np.tile(stays.subject, 2), np.append(np.full(len(stays), AWAY), stays.label)
    table = np.column_stack([recording.milliseconds[rows], rows, subjects, teams])
    team_of: dict[int, int] = {}
    members: dict[int, set[int]] = defaultdict(set)
    for _, found in groupby(table[table[:, 0].argsort(kind="stable")].tolist(), itemgetter(0)):
        steps = list(found)
        moves = {subject: (team_of.get(subject, AWAY), team) for _, _, subject, team in steps}
        moves = {subject: move for subject, move in moves.items() if move[0] != move[1]}
        for subject, (before, after) in moves.items():
            team_of[subject] = after
            members[before].discard(subject)
            if after != AWAY:
                members[after].add(subject)
        yield Moment(steps[0][1], moves, members)


def _listed(recording: Recording, sets: Iterable[Collection[int]]) -> Coded:
    names, code_of = recording.subject.names, dict[str, int]()
    texts = (BETWEEN_NAMES.join(sorted(names[subject] for subject in own)) for own in sets)
    codes = [code_of.setdefault(text, len(code_of)) for text in texts]
    return Coded(np.array(codes, np.int64), tuple(code_of))
