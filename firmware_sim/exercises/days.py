"""Hours in the field, made up at random: on foot and by car, in tight teams and in loose ones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from firmware_sim.exercises.improvised import Director, Style
from firmware_sim.exercises.routes import Points, Route, direction, meander, undulation
from firmware_sim.exercises.walkers import ACTIVITIES, Gait, Party
from host.arrays import Floats
from host.recording import Recording

_SEATS = 4  # in a car


def random_day(seed: int, seconds: int = 7200, walkers: int = 16) -> Recording:
    """True positions at 1 Hz. Each day has habits of its own, and so has each party in it."""
    director = _DayDirector(seed, walkers)
    start = 0 if director.briefed else int(director.random.choice((0, 600, 1500)))
    while (party := min(director.parties, key=lambda p: p.clock)).clock < start + seconds:
        director.give_order(party)
    whole = director.loosen(director.exercise.recording(start + seconds))
    whole.labels["team"].codes[whole.t < director.briefed] = -1
    kept = whole[whole.t >= start]
    kept.t[:] -= start
    return kept


class _DayDirector(Director):
    def __init__(self, seed: int, walkers: int) -> None:
        random = np.random.default_rng([seed, 3])

        def around(low: float, high: float, ratio: float) -> tuple[float, float]:
            middle = float(np.exp(random.uniform(np.log(low), np.log(high))))
            return middle / ratio, middle * ratio

        style = Style(
            sizes=(1, int(random.choice((2, 3, 5, 6, 8, 8, 12)))),
            travel_spacing=around(3, 20, 2.2),
            sweep_spacing=around(12, 32, 2),
            travel_speed=around(0.85, 1.45, 1.25),
            sweep_speed=(0.25, random.uniform(0.5, 0.9)),
            spell=around(250, 900, 2.5),
            room=around(150, 900, 1.1),
        )
        super().__init__(seed, walkers, style)
        self.exercise.gait = Gait(self.draw((0.3, 3)), 0, self.draw((0.03, 0.3)))
        self.restless = self.draw((0.05, 1.2))  # how readily parties split and merge
        self.sociable = self.draw((0.3, 3))  # and how readily they meet
        self.searching = random.choice((0, 1.5, 4))
        self.driving = random.choice((0, 0.3, 0.3, 3))
        self.sweeping: set[Party] = set()
        self.briefed = 0  # until this second all wait at one base, and their teams are unknown
        if random.random() < 0.45:
            self.set_out(self.parties)

    def set_out(self, parties: list[Party]) -> None:
        """From one base, by one road or path, to strips of ground that lie side by side."""
        spread, self.briefed = self.draw((5, 60)), int(self.draw((120, 2400)))
        for party in parties:
            party.places = party.places - party.centre + spread * self.somewhere() / self.reach
            party.rest(self.briefed)
        if self.random.random() < 0.5:
            self.convoy(*parties)
        start, ahead, side = parties[0].centre, self.bearing(), 0.0
        path, clock = self.way(start, start + ahead * self.draw((200, 1200))), parties[0].clock
        for party in parties:
            spacing = self.draw(self.style.sweep_spacing)
            self.walk(party.rest_until(clock), path)
            clock += int(self.draw((100, 500)))
            self.walk_to(party, path[-1] + ahead * (50 + 1j * side))
            side += spacing * len(party.names) * self.random.uniform(1.3, 4) + 40
            if self.searching and len(party.names) > 1:
                self.sweep(party, ahead, spacing)

    def give_order(self, party: Party) -> None:
        spread = np.abs(party.places - party.centre).max()
        alone = len(party.names) == 1
        orders = {
            self.rest: 3.5,
            self.close_up: 2.0 * (spread > 25),
            self.travel: 2.5,
            self.trudge: 1.0 if alone else 0.25,
            self.stroll: 1.0 * (1 < len(party.names) < 5),
            self.potter: 0.9 if alone else 0.15,
            self.go_and_return: 0.8 if alone else 0.3,
            self.sweep: self.searching * (0.2 if alone else 1.2),
            self.drive: self.driving,
            self.ride: self.driving / 3,
            self.gather: 12.0 * (spread > 20) * (party in self.sweeping),
            self.split: self.restless * (not alone),
        }
        meetings: dict[Callable[[Party, Party], None], float] = {
            self.merge: 1.3 * self.restless,
            self.cross: 0.3 * self.sociable,
            self.pass_head_on: 0.4 * self.sociable,
            self.follow: 0.5 * self.sociable,
            self.rest_beside: 0.5 * self.sociable,
            self.work_beside: 0.15 * self.sociable * self.searching,
            self.convoy: self.driving,
        }
        others = [other for other in self.parties if other is not party]
        waits = [abs(o.centre - party.centre) / 2 + o.clock - party.clock for o in others]
        free = min(waits, default=np.inf) < 500
        weights = np.array([*orders.values(), *(meetings.values() if free else ())])
        choice = self.random.choice(len(weights), p=weights / weights.sum())
        self.sweeping.discard(party)
        if choice < len(orders):
            list(orders)[choice](party)
        else:
            other = others[int(np.argmin(waits))]
            list(meetings)[choice - len(orders)](party.rest_until(other.clock), other)

    def way(self, start: complex, end: complex) -> Points:
        return meander(self.random, start, end)

    def walk(self, party: Party, way: Points, speed: float | None = None) -> None:
        formation = self.random.choice(("file", "file", "pairs", "cluster"))
        spacing = self.draw((2, 8) if formation == "cluster" else self.style.travel_spacing)
        speed = speed or self.draw(self.style.travel_speed)
        party.travel(*way[1:], speed=speed, formation=formation, spacing=spacing)

    def walk_to(self, party: Party, goal: complex) -> None:
        self.walk(party, self.way(party.centre, goal))

    def rest(self, party: Party) -> None:
        party.rest(self.draw((120, 2400)))

    def close_up(self, party: Party) -> None:
        """Those behind come up to the leader, and all rest."""
        leader = party.places[np.argmax(np.abs(party.places - party.centre))]
        party.gather(leader, speed=self.draw((0.7, 1.4)), radius=self.draw((2, 10)))
        self.rest(party)

    def trudge(self, party: Party) -> None:
        """As slowly as a search, as up a steep path, and perhaps by hairpin bends."""
        way = self.way(party.centre, party.centre + 0.4 * (self.onwards(party) - party.centre))
        if self.random.random() < 0.4:
            bends = way[np.sort(self.random.integers(0, len(way), 8))]
            across = self.draw((10, 50)) * self.random.uniform(0.2, 1.5, 8) * (-1) ** np.arange(8)
            way = np.append(way[0], bends + 1j * direction(way[-1] - way[0]) * across)
        formation = self.random.choice(("file", "file", "cluster"))
        spacing = self.draw((2, 12))
        party.travel(*way[1:], speed=self.draw((0.3, 0.9)), formation=formation, spacing=spacing)

    def stroll(self, party: Party) -> None:
        """Side by side, but too close to be a search line."""
        way, count = self.way(party.centre, self.onwards(party)), len(party.names)
        if self.random.random() < 0.4:
            way = way[[0, -1]]
        route, speed = Route(way), self.draw((0.5, 1.4))
        along = np.arange(0, min(route.length, 600), speed)[:, None]
        across = (np.arange(count) - (count - 1) / 2) * self.random.uniform(1, 7) / (count - 1)
        paths = route.at(along) + 1j * across * route.heading(along, 10)
        fading = np.maximum(1 - along / (np.abs(party.places - paths[0]).max() + 1), 0)
        party.follow_paths(paths + fading * (party.places - paths[0]))

    def potter(self, party: Party) -> None:
        """Walks to and fro, and short stops, about one place."""
        home, room = party.centre, self.draw((20, 200))
        for _ in range(self.random.integers(3, 10)):
            goal = home + room * self.bearing() * self.random.uniform(0.3, 1)
            party.travel(*self.way(party.centre, goal)[1:], speed=self.draw((0.6, 1.5)))
            party.rest(self.draw((1, 200)))

    def go_and_return(self, party: Party) -> None:
        way = self.way(party.centre, party.centre + self.bearing() * self.draw((60, 600)))
        speed = self.draw((0.5, 1.6))
        self.walk(party, way, speed)
        party.rest(self.draw((2, 300)))
        self.walk(party, way[::-1], speed * self.random.uniform(0.9, 1.4))

    def sweep(self, party: Party, way: complex | None = None, spacing: float | None = None) -> None:
        speed = self.random.uniform(*self.style.sweep_speed)
        spacing = spacing or self.draw(self.style.sweep_spacing)
        alone = len(party.names) == 1
        lanes = int(self.random.integers(4, 9) if alone else self.random.integers(1, 7))
        lane = self.draw((50, 250) if alone else (60, 400)) * (way or self.bearing())
        self.sweeping.add(party)
        shift = spacing * len(party.names) * self.random.choice((-1, 1))
        party.sweep(
            lane, speed=speed * (1 + 0.4 * alone), spacing=spacing, lanes=lanes, shift=shift
        )

    def gather(self, party: Party) -> None:
        party.gather(speed=self.draw((0.5, 1.4)), radius=self.draw((2, 12)))
        if self.random.random() < 0.6:
            self.rest(party)

    def split(self, party: Party) -> None:
        """Some leave, or are left behind. Often they come back."""
        count = int(self.random.integers(1, len(party.names) // 2, endpoint=True))
        way = self.bearing()
        leaving = party.split(count, way)
        goes, stays = (leaving, party) if self.random.random() < 0.6 else (party, leaving)
        way = way if goes is leaving else -way
        self.walk_to(goes, goes.centre + way * self.draw((200, 900)))
        if self.random.random() < 0.5:
            stays.rest(self.draw((200, 900)))
        else:
            away = way * np.exp(1j * self.random.uniform(0.25, 1.75) * np.pi)
            self.walk_to(stays, stays.centre + away * self.draw((200, 900)))
        if self.random.random() < 0.3:
            self.walk_to(leaving.rest_until(party.clock), party.centre + 15 * way)
            self.travel(party.rest(self.draw((5, 200))).join(leaving))

    def merge(self, party: Party, other: Party) -> None:
        """Two parties are one from when they set off together."""
        if len(party.names) + len(other.names) > self.style.sizes[1] + 2:
            return self.rest_beside(party, other)
        self.walk_to(party, other.centre + 15 * direction(party.centre - other.centre))
        self.travel(party.rest(self.draw((5, 200))).join(other))

    def rest_beside(self, party: Party, other: Party) -> None:
        """Stop by another party for a while, and then each go on alone."""
        self.walk_to(party, other.centre + self.bearing() * self.draw((4, 60)))
        party.rest(self.draw((20, 900)))
        way = self.way(party.centre, self.onwards(party))
        self.walk(party, way)
        if self.random.random() < 0.5:  # by the same path, a little later
            other.rest_until(party.clock - len(way) * 4 / 1.2 + self.draw((60, 400)))
            self.walk(other, np.append(other.centre, way[len(way) // 8 :]))
        else:
            other.rest_until(party.clock - self.random.uniform(0, len(way) * 3))

    def pass_head_on(self, party: Party, other: Party) -> None:
        way = self.way(party.centre, other.centre)
        beyond = 200 * direction(way[-1] - way[0])
        self.walk(party, np.append(way, way[-1] + beyond))
        self.walk(other, np.append(way[::-1], way[0] - beyond))

    def follow(self, party: Party, other: Party) -> None:
        """Take the same path as another party, at a pace of its own: it may overtake."""
        self.walk_to(party, other.centre + self.bearing() * self.draw((10, 60)))
        way = self.way(other.centre, other.centre + self.bearing() * self.draw((500, 2000)))
        speed = self.draw(self.style.travel_speed)
        depth = 1.5 * self.style.travel_spacing[0] * (len(party.names) + len(other.names))
        other.rest_until(party.clock - (self.draw((30, 200)) + depth) / speed)
        party.rest_until(other.clock + (self.draw((30, 200)) + depth) / speed)
        self.walk(other, way, speed)
        self.walk(party, way, speed * self.random.uniform(0.85, 1.25))

    def ride(self, party: Party) -> None:
        """By bicycle, or at a run."""
        route, covered = self.journey(party.centre, self.draw((2.5, 7)))
        places = np.arange(len(party.names), dtype=np.float64)
        self.set_off(party, route, covered, places * self.draw((0.2, 3)))

    def drive(self, party: Party) -> None:
        self.convoy(party)

    def convoy(self, *parties: Party) -> None:
        """Each party has cars of its own."""
        route, covered = self.journey(parties[0].centre, self.draw((7, 28)))
        for party in parties[1:]:
            self.walk_to(party, parties[0].centre + self.bearing() * self.draw((10, 40)))
        for party in parties:
            party.gather(radius=1.5)
        clock, headway = max(party.clock for party in parties), self.draw((2, 6))
        for party in parties:
            cars = np.arange(len(party.names)) // self.random.choice((_SEATS, 12))
            self.set_off(party.rest_until(clock), route, covered, cars * headway)
            clock += int(headway * cars[-1] + self.draw((4, 90)))
            party.rest(self.draw((20, 300)))

    def journey(self, start: complex, speed: float) -> tuple[Route, Floats]:
        """A road, and the metres covered by each second, with stops at junctions."""
        seconds = int(self.draw((120, 900)))
        pace = undulation(self.random, seconds, self.draw((8, 40))) + self.random.uniform(1, 3)
        ramp = np.minimum(np.minimum(np.arange(seconds), np.arange(seconds)[::-1]) / 12, 1)
        covered = np.cumsum(speed * ramp * np.clip(pace / 2, 0, 1.2))
        heading = direction(self.somewhere() - start)
        return Route(self.way(start, start + heading * (0.8 * covered[-1] + 10))), covered

    def set_off(self, party: Party, route: Route, covered: Floats, delays: Floats) -> None:
        clock = np.arange(len(covered) + int(delays.max()) + 1)
        along = np.interp(clock[:, None] - delays, np.arange(len(covered)), covered)
        party.follow_paths(route.at(along) + party.places - route.corners[0])

    def loosen(self, day: Recording) -> Recording:
        """Let people stray from their places and straggle, and let some range like dogs."""
        count = len(day.subject.names)
        places = (day.x + 1j * day.y).reshape(-1, count)
        doing = day.labels["activity"].codes.reshape(-1, count)
        teams = day.labels["team"].codes.reshape(-1, count)
        clock = np.arange(len(places))
        loose = self.random.choice((1.0, 1.0, 3.0, self.draw((5, 45))))
        dogs = self.random.choice((0, 0, 0, 0.1, 0.35))
        mills = self.random.choice((0, self.draw((1, 12))))  # metres, about the place of a rest
        strays = {team: loose * self.draw((0.5, 1.6)) for team in np.unique(teams[0])}
        for walker in range(count):
            path, alone = places[:, walker], (teams == teams[:, [walker]]).sum(axis=1) == 1
            speed = np.abs(np.diff(path, prepend=path[0]))
            on_foot = maximum_filter1d(speed, 241) < 2.6
            active = on_foot & (doing[:, walker] != ACTIVITIES.index("still"))
            # Strays are walked into and out of, so that they stand as they are during a rest.
            walked = np.cumsum(uniform_filter1d(active * 1.0, 20)) + 0.02 * clock
            size = strays[teams[0, walker]]
            if self.random.random() < dogs:
                size = self.draw((12, 70))
                period = size * self.random.uniform(0.5, 1.5)
                share = uniform_filter1d(np.where(active, 1, 0.15 * on_foot), 60)
            else:
                period = 10 + size * self.random.uniform(3, 8)
                share = uniform_filter1d(1.0 * (on_foot & ~alone), 200)
            east, north = (self.wander(walked, period) for _ in "xy")
            late = np.maximum(self.wander(walked, 100) - 1.7, 0) * self.draw((5, 70))
            places[:, walker] = np.interp(clock - share * late, clock, path)
            places[:, walker] += share * size * (east + 1j * north)
            east, north = (self.wander(clock.astype(np.float64), 20 + 12 * mills) for _ in "xy")
            resting = uniform_filter1d(1.0 * (on_foot & ~active), 60)
            places[:, walker] += resting * mills * self.random.uniform(0, 1.5) * (east + 1j * north)
            # A straggler stops when it arrives, and a wait at a junction is hardly travel.
            doing[uniform_filter1d(speed, 20) < 0.12, walker] = ACTIVITIES.index("still")
            doing[:, walker] = doing[np.maximum(clock - share * late, 0).astype(int), walker]
            if strays[teams[0, walker]] > 12:  # so loose a team might be searching or not
                doing[active & ~alone, walker] = -1
        return replace(day, x=places.real.ravel(), y=places.imag.ravel())

    def wander(self, clock: Floats, period: float) -> Floats:
        steps = int(4 * clock[-1] / period) + 2
        return np.interp(4 * clock / period, np.arange(steps), undulation(self.random, steps, 4))
