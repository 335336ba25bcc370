"""A block of fixes laid out for cues, each at its own time. Nothing is done between fixes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from host.arrays import Flags, Floats, Ints, Singles, grown
from host.compiled import kernel
from host.cues import gate
from host.cues.fix_company import COMPANY, describe_company, team_cues
from host.cues.fix_motion import FIX, MOTION_CUES, TRACK, follow, length, start_track
from host.cues.fix_pairs import PAIR_CUES, SEAT, SHORTEST_GAP, among_others, compare, take_over
from host.cues.fix_seats import (
    LONGEST_GAP,
    SEATS,
    bearing_line,
    move_along,
    seat_neighbours,
    seat_of,
)
from host.cues.records import Records, Vectors, by_name, columns_of
from host.cues.scene import Cues, Observer
from host.cues.sensing import Sensing
from host.positions import Positions
from host.ticks import Poses

# A row stands for three of its subject's longer intervals of late, within these milliseconds.
_SHORTEST_STAY, _LONGEST_STAY = 120_000.0, 3_600_000.0
_FIRST_HABIT = 300_000.0  # a subject's interval, until it has shown one
_HEARD, _HABIT, _SAMPLED, _RESTARTS, _FIXED, _X, _Y, _ACCURACY = range(8)


@dataclass(frozen=True)
class FixScene:
    """Fixes, their samples, and the pairs that those compared, each in the order of time."""

    poses: Poses
    sampled: Flags  # for each pose: it is trusted, and long enough after its subject's last sample
    fresh: Flags  # for each sample: it starts a track
    mates: Ints  # [sample, seat]: a subject, or -1
    compared: Flags  # [sample, seat]: these are the pairs
    slot: Ints  # for each pair: a seat of either subject, by which its chain is known
    met: Flags  # for each pair: it starts a chain
    motion: Records  # for each sample
    company: Records  # [sample, seat]
    velocities: Vectors  # [sample, seat, horizon], with the subject's own after the last seat
    pairs: Records

    @property
    def samples(self) -> tuple[Ints, Ints]:
        """The subject and the time of each."""
        return self.poses.subject[self.sampled], self.poses.time[self.sampled]

    @property
    def pair_times(self) -> Ints:
        return np.repeat(self.samples[1], self.compared.sum(axis=1))

    def pair_cues(self) -> Cues:
        return by_name(self.pairs.dtype, columns_of(self.pairs))

    def own_cues(self, together: Singles | None = None) -> Cues:
        """With the probability that each seat holds a teammate, those of the team are added."""
        cues = by_name(self.motion.dtype, columns_of(self.motion))
        if together is None:
            return cues
        return cues | team_cues(together, self.company, self.velocities)

    def place_cues(self, observer: Observer) -> Cues:
        """How each sample stands to the landmarks that play the observer's roles."""
        cues: Cues = {}
        if not observer.roles:
            return cues
        poses = self.poses[self.sampled]
        points = observer.points[observer.squad[poses.subject]]
        for role, (x, y) in zip(observer.roles, points.transpose(1, 2, 0), strict=True):
            distance = np.hypot(x - poses.x, y - poses.y)
            approach = (poses.vx * (x - poses.x) + poses.vy * (y - poses.y)) / (distance + 1)
            cues[f"{role}: metres"] = distance.astype(np.float32)
            cues[f"{role}: approach"] = approach.astype(np.float32)
        return cues


class _Search(NamedTuple):
    """Subjects in order along a line, on which those who are near each other lie near."""

    order: Ints
    at: Ints  # each subject's index in that order, or -1
    line: Floats  # the place on the line at each index


class _Found(NamedTuple):
    moving: Floats  # for each fix: vx, vy and pace
    mates: Ints
    compared: Flags
    chains: Ints  # for each pair: its slot, and whether that had a chain
    motion: Records
    company: Records
    velocities: Vectors
    pairs: Records

    @staticmethod
    def room_for(fixes: int, samples: int) -> "_Found":
        return _Found(
            moving=np.empty((fixes, 3)),
            mates=np.empty((samples, SEATS), np.int64),
            compared=np.zeros((samples, SEATS), np.bool_),
            chains=np.empty((samples * SEATS, 2), np.int64),
            motion=np.empty(samples, MOTION_CUES),
            company=np.zeros((samples, SEATS), COMPANY),
            velocities=np.zeros((samples, SEATS + 1, 4), np.complex64),
            pairs=np.empty(samples * SEATS, PAIR_CUES),
        )


class FixObserver:
    """Keeps each subject's track and seats, as bytes that kernels see as records."""

    state = ("heard", "tracks", "mates", "seats")

    def __init__(self, sensing: Sensing, hold: float = 0.0, stretch: float = 1.0) -> None:
        self.sensing, self.hold, self.stretch = sensing, round(hold * 1000), stretch
        self.heard: Floats = np.zeros((0, _ACCURACY + 1))
        self.tracks = np.zeros((0, TRACK.itemsize), np.uint8)
        self.mates: Ints = np.zeros((0, SEATS), np.int64)
        self.seats = np.zeros((0, SEATS * SEAT.itemsize), np.uint8)

    def observe(self, positions: Positions, verdicts: Ints, squad: Ints) -> FixScene:
        """Take positions in the order of time. Those of squad -1 are paired with nobody."""
        count = int(positions.subject.max(initial=-1)) + 1
        self.heard, self.tracks = grown(self.heard, count, np.nan), grown(self.tracks, count)
        self.mates, self.seats = grown(self.mates, count, -1), grown(self.seats, count)
        tracks: Records = self.tracks.view(TRACK)[:, 0]
        fixes = self._fixes(positions, squad)

        known, sampled = np.empty((len(fixes), _ACCURACY + 1)), np.empty(len(fixes), np.bool_)
        search, listed = self._search(tracks, int(positions.time.min(initial=2**62)))
        _hear(fixes, verdicts, positions.accuracy, self.sensing.sample, self.heard, known, sampled)
        out, seats = _Found.room_for(len(fixes), int(sampled.sum())), self.seats.view(SEAT)
        pairs = _observe(fixes, sampled, tracks, self.mates, seats, search, listed, out)
        return FixScene(
            poses=self._poses(positions, known, out.moving),
            sampled=sampled,
            fresh=fixes["restarts"][sampled] > 0,
            mates=out.mates,
            compared=out.compared,
            slot=out.chains[:pairs, 0].copy(),
            met=out.chains[:pairs, 1] == 0,
            motion=out.motion,
            company=out.company,
            velocities=out.velocities,
            pairs=out.pairs[:pairs],
        )

    def _search(self, tracks: Records, now: int) -> tuple[_Search, int]:
        """Of those who have reported lately enough to be compared, and how many they are."""
        recent = np.flatnonzero(self.heard[:, _SAMPLED] >= now - LONGEST_GAP)
        recent = recent[tracks["squad"][recent] >= 0]
        search = _Search(np.full(len(tracks), -1), np.full(len(tracks), -1), np.empty(len(tracks)))
        places = _places_on_line(tracks, recent, np.empty(len(recent)))
        by_place, count = np.argsort(places, kind="stable"), len(recent)
        search.order[:count], search.line[:count] = recent[by_place], places[by_place]
        search.at[recent[by_place]] = np.arange(count)
        return search, count

    def _poses(self, positions: Positions, known: Floats, moving: Floats) -> Poses:
        time, subject = positions.time, positions.subject
        stay = np.clip(3 * known[:, _HABIT], _SHORTEST_STAY, _LONGEST_STAY).astype(np.int64)
        x, y, accuracy = known[:, _X:].T.copy()
        (vx, vy, pace), none = moving.T.copy(), np.zeros(len(time))
        facing, age = np.radians(positions.heading), (time - known[:, _FIXED]) / 1000
        expires = time + np.maximum(stay, self.hold)
        return Poses(time, subject, x, y, vx, vy, none, none, pace, facing, age, accuracy, expires)

    def _fixes(self, positions: Positions, squad: Ints) -> Records:
        fixes = np.zeros(len(positions), FIX)
        fixes["subject"], fixes["time"], fixes["squad"] = positions.subject, positions.time, squad
        fixes["place"] = positions.x + 1j * positions.y
        fixes["stretch"] = self.stretch
        fixes["rated"] = positions.accuracy > 0
        fixes["accuracy"] = np.where(fixes["rated"], positions.accuracy, gate.USUAL_ACCURACY)
        # A board's velocity is news only if the board has seen fixes that the host has not.
        is_news = (positions.mean_speed >= 0) & ~(positions.pace < 0)
        measured = np.where(is_news, positions.vx + 1j * positions.vy, np.nan)
        stated = positions.speed * np.exp(1j * np.radians(positions.course))
        fixes["velocity"] = np.where(np.isnan(stated), measured, stated)
        fixes["speed"] = np.where(positions.speed >= 0, positions.speed, np.abs(measured))
        for name in ("mean_speed", "peak_speed", "still"):
            fixes[name] = np.abs(getattr(positions, name))
        return fixes


@kernel
def _places_on_line(tracks: Records, subjects: Ints, places: Floats) -> Floats:
    for index in range(len(subjects)):
        places[index] = bearing_line(tracks[subjects[index]].place)
    return places


@kernel
def _hear(
    fixes: Records,
    verdicts: Ints,
    accuracy: Floats,
    span: int,
    heard: Floats,
    known: Floats,
    sampled: Flags,
) -> None:
    """What is known of each fix's subject once it is heard, and whether the fix is a sample."""
    for row in range(len(fixes)):
        fix, own = fixes[row], heard[fixes[row].subject]
        first = np.isnan(own[_HEARD])
        interval = min(fix.time - own[_HEARD], _LONGEST_STAY)
        own[_HABIT] = _FIRST_HABIT if first else max(interval, 0.8 * own[_HABIT])
        own[_HEARD] = fix.time
        if first or verdicts[row] == gate.RESTARTS:
            own[_RESTARTS] = 1
        sampled[row] = False
        if first or verdicts[row] != gate.DOUBTED:  # any position is better than none
            own[_FIXED], own[_ACCURACY] = fix.time, accuracy[row]
            own[_X], own[_Y] = fix.place.real, fix.place.imag
            if first or fix.time - own[_SAMPLED] >= span:
                sampled[row], fix.restarts = True, own[_RESTARTS]
                own[_SAMPLED], own[_RESTARTS] = fix.time, 0
        for column in range(len(own)):
            known[row, column] = own[column]


@kernel
def _observe(
    fixes: Records,
    sampled: Flags,
    tracks: Records,
    mates: Ints,
    seats: Records,
    search: _Search,
    listed: int,
    out: _Found,
) -> int:
    """Gives the number of pairs. So far the search has `listed` subjects."""
    sample = pair = 0
    for row in range(len(fixes)):
        fix, subject = fixes[row], fixes[row].subject
        own = tracks[subject]
        if sampled[row]:
            if fix.restarts:
                start_track(own, fix)
            follow(own, fix, out.motion[sample])
            if own.squad >= 0:
                if search.at[subject] < 0:
                    search.at[subject], listed = listed, listed + 1
                order, line = search.order[:listed], search.line
                at = move_along(subject, bearing_line(own.place), order, line, search.at)
                seat_neighbours(subject, tracks, mates[subject], seats[subject], order, line, at)
                compared = out.compared[sample]
                pair = _compare_all(
                    subject, tracks, mates, seats, compared, out.chains, out.pairs, pair
                )
            for seat in range(SEATS):
                other = out.mates[sample, seat] = mates[subject, seat]
                if other >= 0:
                    company = out.company[sample, seat], out.velocities[sample, seat]
                    describe_company(own, tracks[other], seats[subject, seat], *company)
            out.velocities[sample, SEATS, 0] = own.step
            for horizon in range(3):
                out.velocities[sample, SEATS, 1 + horizon] = own.velocity[horizon]
            sample += 1
        out.moving[row, 0], out.moving[row, 1] = own.velocity[0].real, own.velocity[0].imag
        out.moving[row, 2] = length(own.velocity[0]) if own.interval else -1.0
    return pair


@kernel
def _compare_all(
    subject: int,
    tracks: Records,
    mates: Ints,
    seats: Records,
    compared: Flags,
    chains: Ints,
    pairs: Records,
    first: int,
) -> int:
    """Compare a subject with each neighbour who has a new fix. Gives the next free row of pairs."""
    own, pair = tracks[subject], first
    for seat in range(SEATS):
        other, memory = mates[subject, seat], seats[subject, seat]
        if other < 0:
            continue
        is_new = memory.compared == -np.inf
        back = seat_of(mates[other], subject)
        if back >= 0 and seats[other, back].compared > memory.compared:
            take_over(memory, seats[other, back])
        time = tracks[other].time
        is_due = time >= memory.compared + SHORTEST_GAP and own.time_before <= time <= own.time
        if is_new or is_due:
            compare(own, tracks[other], memory, pairs[pair])
            # Where each has seated the other, the lower number's seat has the pair's chain.
            owner, place = (other, back) if back >= 0 and other < subject else (subject, seat)
            chains[pair, 0], chains[pair, 1] = owner * SEATS + place, seats[owner, place].chained
            compared[seat], seats[owner, place].chained = True, 1
            pair += 1
    pair = first
    for seat in range(SEATS):
        if compared[seat]:
            among_others(subject, seat, mates, seats, pairs[pair])
            pair += 1
    return pair
