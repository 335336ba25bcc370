"""Generated days of a ground search, with a plan and with mishaps planted at known times.

Parties are driven to a trailhead, walk in file to a segment, sweep it in line, and come back.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import tomli_w

from host.recording import Landmark
from tests.support.watched import Scene, along

SECONDS, DUE = 17_000, 16_000
BY_DISTANCE = 0  # in place of an interval: a fix each 50 m, or else each 15 minutes
MIXED = (5, 15, 30, 60, 120, BY_DISTANCE)
MISHAPS = ("stray", "left behind", "dead phone", "stops", "gives up", "same lanes")


class Planted(NamedTuple):
    mishap: str
    key: str  # of the alert that tells it
    t: float  # when it becomes true
    limit: float  # the longest fair delay


@dataclass
class Day:
    scene: Scene
    planted: list = field(default_factory=list)
    truth: dict = field(default_factory=dict)  # each member's place at each second
    covered: set = field(default_factory=set)  # the tasks that should be done


def search_day(seed, intervals=MIXED):
    """Seven parties, of which one has no mishap. Each device takes one of the intervals."""
    random = np.random.default_rng([seed, 13])
    day = Day(Scene(SECONDS, landmarks={"CP": Landmark(0, 0)}))
    outings = [
        _Outing(day, random, n, mishap, intervals) for n, mishap in enumerate(("", *MISHAPS))
    ]
    plan = {"party": [o.party for o in outings], "task": [o.task for o in outings]}
    day.scene.follow(tomli_w.dumps(plan))
    return day


def judge(day, events):
    """The delay of each planted mishap, which is infinite if untold, and the false alerts."""
    alerts, delays = [event for event in events if event.kind == "deviation"], []
    for planted in day.planted:
        # Errors can carry someone over a limit a little before they cross it.
        told = [e for e in alerts if e.details["key"] == planted.key and e.t > planted.t - 90]
        delays.append(told[0].t - planted.t if told else np.inf)
        alerts = [event for event in alerts if event not in told[:1]]
    return delays, [event for event in alerts if not _is_true(day, event)]


def _is_true(day, event):
    """Of an alert that was not planted. Someone who is catching up can fall behind again."""
    if event.details["cause"] == "separated":
        name, lately = event.details["subject"], slice(int(event.t) - 60, int(event.t))
        party = [one for one in day.truth if one != name and one.startswith(event.details["party"])]
        gaps = np.abs([day.truth[one][lately] - day.truth[name][lately] for one in party])
        return gaps.min(0).max() > 75
    return False


class _Outing:
    def __init__(self, day, random, number, mishap, intervals):
        self.day, self.random, self.mishap = day, random, mishap
        self.name, self.t = f"party{number}", np.arange(SECONDS, dtype=float)
        self.members = [
            f"{self.name}-{n}" for n in range(random.integers(2 + (mishap in MISHAPS[:2]), 7))
        ]
        self.intervals = random.choice(intervals, len(self.members))
        self.spacing = random.choice([10, 20, 40])
        self.party = {"name": self.name, "members": self.members, "base": "CP", "due": DUE}
        self.task = {"name": f"sweep {number}", "party": self.name, "at": f"segment {number}"}
        self.task |= {"covers": 0.8, "width": 2 * int(self.spacing)}
        self.heading = np.exp(2j * np.pi * random.random())
        self.way, self.spread, self.clock = {0: 0j}, {0: 0.0}, 0.0  # spread is 1 in line, 0 in file
        self._act(3000 * np.exp(2j * np.pi * number / 7))
        tracks = self._tracks()
        day.truth |= dict(zip(self.members, tracks, strict=True))
        for name, track, interval in zip(self.members, tracks, self.intervals, strict=True):
            self._report(name, track, interval)

    def _go(self, goal, speed, spread=0.0):
        start, seconds = self.way[self.clock], abs(goal - self.way[self.clock]) / speed + 1
        self.spread[self.clock + min(seconds / 2, 80)] = spread
        self.clock += seconds
        self.way[self.clock], self.spread[self.clock] = goal, spread
        return start

    def _rest(self, seconds):
        self.way[self.clock + seconds] = self.way[self.clock]
        self.spread[self.clock + seconds] = self.spread[self.clock]
        self.clock += seconds

    def _act(self, trailhead):
        random, heading, breadth = self.random, self.heading, self.spacing * len(self.members)
        lane, corner = random.uniform(300, 500), trailhead - 500j * heading
        corners = corner + heading * np.array([0, lane, lane + 4j * breadth, 4j * breadth]).conj()
        outline = tuple((z.real, z.imag) for z in corners)
        self.day.scene.landmarks[self.task["at"]] = Landmark(corner.real, corner.imag, outline)
        walking, sweeping = random.uniform(0.9, 1.4), random.uniform(0.35, 0.7)
        self._rest(random.uniform(300, 1500))
        self._go(trailhead * (0.5 + 0.1j), 15)
        self._go(trailhead, 15)
        self._rest(random.uniform(60, 500))
        for share in 0.3, 0.6:
            self._go(
                trailhead + (corner - trailhead) * share + random.normal(0, 60) * heading, walking
            )
        self._rest(random.uniform(0, 900))
        lanes = {"gives up": (0, 1), "same lanes": (0, 1, 0, 1, 0, 1)}.get(self.mishap, range(4))
        for count, number in enumerate(lanes):
            ends = corner + heading * (np.array([0, lane]) - 1j * breadth * (number + 0.5))
            near, far = ends[::-1] if count % 2 else ends
            self._go(near, walking if count == 0 else sweeping, min(count, 1))
            self.lane_began = self.clock if count <= 1 else self.lane_began
            self._go(far, sweeping, 1)
            self._rest(random.choice([1, 1, random.uniform(60, 900)]))
        self._go(self.way[self.clock] - 30 * heading, walking)
        self.left = self.clock
        self._go(self.way[self.clock] - 270 * heading, walking)
        if self.mishap == "stops":
            for name, interval in zip(self.members, self.intervals, strict=True):
                self._plant(f"stationary:{name}", self.clock + 1110, 390 + 2 * (interval or 120))
            self._plant(f"overdue:{self.name}", DUE, 0)
        else:
            self._go(trailhead, walking)
            self._rest(random.uniform(30, 400))
            self._go(0, 15)
        if self.mishap in ("gives up", "same lanes"):
            self._plant(f"abandoned:{self.task['name']}", self.left, 300 + 2 * 120)
        else:
            self.day.covered.add(self.task["name"])

    def _plant(self, key, t, limit):
        self.day.planted.append(Planted(self.mishap, key, t, limit))

    def _tracks(self):
        random, t, count = self.random, self.t, len(self.members)
        spread, gap = along(self.spread, t).real, random.uniform(5, 30)
        centre, ranks = along(self.way, t), np.arange(count) - (count - 1) / 2
        # In file, each walks the leader's way some seconds later. They drive side by side.
        tracks = []
        for place, rank in enumerate(ranks):
            is_driving = np.abs(along(self.way, t) - along(self.way, t - 200)) > 400
            is_driving |= np.abs(along(self.way, t + 200) - along(self.way, t)) > 400
            lag = np.convolve(~is_driving, np.ones(150) / 150, "same") * place * gap
            in_line = centre + 1j * self.heading * self.spacing * rank
            tracks.append(spread * in_line + (1 - spread) * along(self.way, t - lag))
        began, interval = self.lane_began + 200, self.intervals[0] or 50
        if self.mishap == "stray":
            out = along({began: 0, began + 250: 300, began + 700: 300, began + 950: 0}, t)
            tracks[0] = tracks[0] - 1j * self.heading * out
        elif self.mishap == "left behind":
            began = self.left + 130
            tracks[0] = along(
                {0: 0, began: began, began + 400: began, began + 900: began + 900, 1e5: 1e5}, t
            )
            tracks[0] = along(dict(zip(t, tracks[1] + 5, strict=True)), tracks[0].real)
        if self.mishap in MISHAPS[:2]:
            is_apart = np.abs(np.array(tracks[1:]) - tracks[0]).min(0) > 75
            key = f"separated:{self.members[0]}"
            # A phone that reports by distance says nothing of staying behind.
            if self.mishap == "left behind" and self.intervals[0] == BY_DISTANCE:
                key, interval = f"silent:{self.members[0]}", 120
            self._plant(
                key,
                is_apart[int(began) :].argmax() + began,
                90 + 2 * max(interval, *self.intervals[1:2]),
            )
        if self.mishap == "dead phone":
            self._plant(
                f"silent:{self.members[0]}", self.left, 300 + 4 * (self.intervals[0] or 120)
            )
            self._plant(f"overdue:{self.name}", DUE, 0)
        return tracks

    def _report(self, name, track, interval):
        random, t = self.random, self.t
        error = random.uniform(5, 15) / np.sqrt(2)  # along each axis
        knots = np.arange(0, SECONDS + 60, 60)
        drift = np.interp(t, knots, random.normal(size=2 * len(knots)).view(complex))
        place = track + error * (
            1.15 * drift + 0.35 * random.normal(size=2 * SECONDS).view(complex)
        )
        if interval == BY_DISTANCE:
            rows = [0]
            while rows[-1] < SECONDS - 900:
                is_far = np.abs(place[rows[-1] + 1 : rows[-1] + 901] - place[rows[-1]]) >= 50
                rows.append(rows[-1] + (is_far.argmax() + 1 if is_far.any() else 900))
            rows = np.array(rows[:-1] if rows[-1] >= SECONDS else rows)
        else:
            steps = interval * random.uniform(0.93, 1.07, SECONDS // interval + 20)
            rows = np.unique((np.cumsum(steps) - random.uniform(0, steps[0])).astype(int))
            rows = rows[(rows < SECONDS) & (random.random(len(rows)) > 0.04)]
        if self.mishap == "dead phone" and name == self.members[0]:
            rows = rows[rows < self.left]
        accuracy = error * np.sqrt(2) * random.lognormal(0, 0.4, len(rows))
        is_jump = random.random(len(rows)) < 0.005
        accuracy[is_jump & (random.random(len(rows)) < 0.5)] = 90  # half of them own up
        jump = is_jump * 100 * np.exp(2j * np.pi * random.random(len(rows)))
        self.day.scene.fixes(name, rows, place[rows] + jump, accuracy)
