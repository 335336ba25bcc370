"""Exercises made up at random, for training and testing."""

from dataclasses import dataclass

import numpy as np

from firmware_sim.exercises.routes import Points, direction, trail
from firmware_sim.exercises.walkers import FORMATIONS, Exercise, Formation, Gait, Party
from host.recording import Recording

Range = tuple[float, float]
_WARM_UP = 150  # seconds cut from the start, so that a recording opens on people at work


@dataclass(frozen=True)
class Style:
    """The habits from which an exercise draws its own. Narrow them to make unlike exercises."""

    sizes: tuple[int, int] = (1, 8)
    formations: tuple[Formation, ...] = FORMATIONS
    travel_spacing: Range = (2, 20)  # metres between neighbours
    sweep_spacing: Range = (4, 50)
    travel_speed: Range = (0.9, 1.9)  # m/s
    sweep_speed: Range = (0.35, 1.1)
    lanes: tuple[int, int] = (1, 4)  # more than one means lawnmower turns
    winding: Range = (0.5, 25)  # metres by which a trail strays
    wobble: Range = (0.1, 2.5)
    dawdles: Range = (0.5, 20)
    spell: Range = (60, 300)  # seconds that an order lasts
    room: Range = (60, 300)  # side of the square of ground that each party has, in metres


def random_exercise(
    seed: int, seconds: int = 1200, walkers: int = 20, style: Style | None = None
) -> Recording:
    """True positions at 1 Hz of parties that travel, sweep, rest, split, merge and meet."""
    director = Director(seed, walkers, style or Style())
    while (party := min(director.parties, key=lambda p: p.clock)).clock < _WARM_UP + seconds:
        director.give_order(party)
    whole = director.exercise.recording(_WARM_UP + seconds)
    kept = whole[whole.t >= _WARM_UP]
    kept.t[:] -= _WARM_UP
    return kept


class Director:
    def __init__(self, seed: int, walkers: int, style: Style) -> None:
        self.random, self.style = np.random.default_rng([seed, 1]), style
        gait = Gait(self.draw(style.wobble), self.draw(style.dawdles), self.draw((0.02, 0.25)))
        self.exercise = Exercise(seed, gait)
        self.reach = self.draw(style.room) * np.sqrt(walkers / 3.5) / 2
        self.winding = self.draw(style.winding)
        names = [f"walker{number:02}" for number in range(walkers)]
        while names:
            size = round(self.draw((style.sizes[0] + 0.51, style.sizes[1] + 1.49))) - 1
            self.exercise.party(names[:size], self.somewhere(), self.draw((2, 8)))
            names = names[size:]

    @property
    def parties(self) -> list[Party]:
        return [party for party in self.exercise.parties if party.names]

    def draw(self, limits: Range) -> float:
        """A number between limits, as likely to be in one octave as in another."""
        return float(np.exp(self.random.uniform(*np.log(limits))))

    def bearing(self) -> complex:
        return complex(np.exp(2j * np.pi * self.random.random()))

    def somewhere(self) -> complex:
        return complex(*self.random.uniform(-self.reach, self.reach, 2))

    def onwards(self, party: Party) -> complex:
        """A goal one spell's walk away, which tends to keep the party on the site."""
        way = direction(self.somewhere() - party.centre)
        return party.centre + way * 1.3 * self.draw(self.style.spell)

    def give_order(self, party: Party) -> None:
        others = [other for other in self.parties if other is not party]
        orders = {self.rest: 2.0, self.travel: 2.0, self.sweep: 2.5}
        if len(party.names) > 1:
            orders[self.gather] = 5.0 if np.abs(party.places - party.centre).max() > 15 else 0.0
        if len(party.names) >= 2 * self.style.sizes[0]:
            orders[self.split] = 0.35 * len(party.names)
        meetings = {self.merge: 3.0, self.cross: 0.7, self.follow: 0.7, self.work_beside: 0.9}
        # Only a party that is near, and nearly free, is drawn into a meeting.
        free = [o for o in others if abs(o.centre - party.centre) / 3 + o.clock - party.clock < 110]
        weights = np.array([*orders.values(), *(meetings.values() if free else ())])
        choice = self.random.choice(len(weights), p=weights / weights.sum())
        if choice < len(orders):
            list(orders)[choice](party)
        else:
            other = free[self.random.integers(len(free))]
            list(meetings)[choice - len(orders)](party.rest_until(other.clock), other)

    def walk(self, party: Party, way: Points, speed: float | None = None) -> None:
        formation = self.style.formations[self.random.integers(len(self.style.formations))]
        speed = speed or self.draw(self.style.travel_speed)
        spacing = self.draw(self.style.travel_spacing)
        party.travel(*way[1:], speed=speed, formation=formation, spacing=spacing)

    def walk_to(self, party: Party, goal: complex) -> None:
        winding = min(self.winding, abs(goal - party.centre) / 8)
        self.walk(party, trail(self.random, party.centre, goal, winding))

    def rest(self, party: Party) -> None:
        party.rest(0.7 * self.draw(self.style.spell))

    def travel(self, party: Party) -> None:
        self.walk_to(party, self.onwards(party))

    def sweep(self, party: Party, way: complex | None = None, spacing: float | None = None) -> None:
        speed = self.random.uniform(*self.style.sweep_speed)
        spacing = spacing or self.draw(self.style.sweep_spacing)
        lanes = int(self.random.integers(*self.style.lanes, endpoint=True))
        length = max(30, 1.3 * speed * self.draw(self.style.spell) / np.sqrt(lanes))
        width = spacing * len(party.names)
        shift = width if width < length and self.random.random() < 0.7 else spacing / 2
        lane = length * (way or direction(self.somewhere() - party.centre))
        shift *= self.random.choice((-1, 1))
        party.sweep(lane, speed=speed, spacing=spacing, lanes=lanes, shift=shift)

    def gather(self, party: Party) -> None:
        spread = np.abs(party.places - party.centre).max()
        point = party.centre + self.bearing() * spread * self.random.uniform(0, 0.8)
        party.gather(point, speed=self.draw((0.5, 1.5)), radius=self.draw((1.5, 6)))
        if self.random.random() < 0.6:
            self.rest(party)

    def split(self, party: Party) -> None:
        least, way = self.style.sizes[0], self.bearing()
        count = int(self.random.integers(least, len(party.names) - least, endpoint=True))
        leaving = party.split(count, way)
        self.walk_to(leaving, leaving.centre + way * 1.3 * self.draw(self.style.spell))
        if self.random.random() < 0.4:
            self.rest(party)
        else:
            away = way * np.exp(1j * self.random.uniform(0.25, 1.75) * np.pi)
            self.walk_to(party, party.centre + away * 1.3 * self.draw(self.style.spell))

    def merge(self, party: Party, other: Party) -> None:
        """Walk to within hail of each other, then close in as one."""
        if len(party.names) + len(other.names) > self.style.sizes[1]:
            return self.travel(party)
        gap, hail = other.centre - party.centre, self.draw((15, 90))
        if abs(gap) > hail + 10:
            approach = gap - hail * direction(gap)
            share = self.random.choice((0.5, 1))
            self.walk_to(party, party.centre + share * approach)
            if share < 1:
                self.walk_to(other, other.centre - share * approach)
        self.gather(party.join(other))

    def cross(self, party: Party, other: Party) -> None:
        gap = other.centre - party.centre
        crossing = party.centre + gap * complex(0.5, self.random.uniform(-0.7, 0.7))
        for walkers in party, other:
            way = crossing - walkers.centre
            self.walk_to(walkers, crossing + way + 40 * direction(way))

    def follow(self, party: Party, other: Party) -> None:
        """Take the same trail as another party, well behind it."""
        way = trail(self.random, other.centre, self.onwards(other), self.winding)
        way = np.concatenate((way, trail(self.random, way[-1], self.somewhere(), self.winding)[1:]))
        speed = self.draw(self.style.travel_speed)
        self.walk(other, way, speed)
        behind = self.draw((60, 160)) + 6 * (len(party.names) + len(other.names))
        party.rest(max(behind - abs(party.centre - way[0]), 0) / speed)
        way = np.concatenate(([party.centre], way[: max(2, len(way) * 2 // 3)]))
        self.walk(party, way, speed * self.random.uniform(0.85, 1.05))

    def work_beside(self, party: Party, other: Party) -> None:
        """Sweep the ground next to another party's, with a clear gap between the two lines."""
        spacing, side = self.draw(self.style.sweep_spacing), direction(party.centre - other.centre)
        gap = spacing * (len(party.names) + len(other.names)) / 2 + max(30, 2 * spacing)
        self.walk_to(party, other.centre + side * gap * self.random.uniform(1, 1.5))
        self.sweep(other, 1j * side, spacing)
        self.sweep(party, 1j * side * self.random.choice((-1, 1)), spacing)
