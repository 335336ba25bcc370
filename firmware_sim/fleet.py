"""Devices and a host on a bad link, in simulated time, and what the link costs in accuracy."""

import heapq
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, pairwise

import numpy as np

from edge.cues import FIELDS, TICK_MASK, TIME
from edge.reporter import Reporter, Settings
from edge.seal import Seal, header
from firmware_sim.bundle import Configuration
from host import wire
from host.arrays import Ints, run_starts
from host.errors import InputError
from host.pipeline import enrol_all, label_fixes, recognise
from host.recognition.engine import Engine, Output
from host.recognition.model import Model
from host.recognition.options import Options
from host.recording import Labelling, Landmarks, Recording
from host.training.metrics import score, side_by_side

_POLL_EVERY = 100
_PATIENCE = 600_000  # how long after the last fix the devices go on trying
_HEARTBEATS_HELD = 2.5


@dataclass(frozen=True)
class Weather:
    """What happens to datagrams, in either direction. Times are seconds."""

    loss: float = 0.0
    delay: float = 0.0  # each takes from none to twice this, so they overtake one another
    duplicates: float = 0.0
    outage: float = 0.0  # for everyone, from a third of the way through
    reboots: int = 0  # of each device, at random fixes
    seed: int = 0

    def __post_init__(self) -> None:
        for name, most in ("loss", 1), ("duplicates", 1), ("delay", 600), ("outage", 86_400):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 0 to {most}, not {getattr(self, name)}")


@dataclass
class Tally:
    fixes: int = 0
    frames: int = 0
    delivered: int = 0
    repeated: int = 0  # delivered more than once
    thinned: int = 0  # from a full outbox
    late: int = 0  # delivered after their tick had closed
    datagrams: int = 0
    bytes: int = 0


@dataclass(frozen=True)
class Outcome:
    tally: Tally
    labelled: bool  # if not, the labels on a perfect link stand for the truth
    perfect: dict[str, float]  # with every fix, on time
    achieved: dict[str, float]


class Fleet:
    """A real reporter for each subject, and the host's real end of the wire."""

    def __init__(self, settings: Settings, weather: Weather) -> None:
        self.settings, self.weather = settings, weather
        self.tally = Tally()
        self._random = random.Random(weather.seed)
        self._now = 0
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._order = count()
        self._outage = range(0)
        self._seals: dict[int, Seal] = {}
        self._reporters: dict[int, Reporter] = {}
        self._polling: set[int] = set()
        self._boots: dict[tuple[int, int], wire.Boot | None] = {}
        self._arrivals: list[list[int]] = []

    def play(self, fixes: Ints) -> Ints:
        """From rows of time, subject, x, y and facing, to rows of arrival, subject and frame."""
        fixes = fixes[np.argsort(fixes[:, 0], kind="stable")]
        first, last = int(fixes[0, 0]), int(fixes[-1, 0])
        begins = first + (last - first) // 3
        self._outage = range(begins, begins + round(self.weather.outage * 1000))
        chances = self.weather.reboots / np.bincount(fixes[:, 1]).clip(1)
        for row in fixes:
            time, subject, x, y, facing = row.tolist()
            self._pass_time(time)
            if subject not in self._reporters or self._random.random() < chances[subject]:
                self._boot(subject)
            self.tally.frames += self._reporters[subject].feed(x, y, facing, time)
            self._poll(subject)
        self._pass_time(max(last, self._outage.stop) + _PATIENCE)

        arrivals = np.array(self._arrivals, np.int64).reshape(-1, 2 + FIELDS)
        self.tally.fixes = len(fixes)
        self.tally.delivered = len(np.unique(arrivals[:, [1, 2 + TIME]], axis=0))
        self.tally.repeated = len(arrivals) - self.tally.delivered
        self.tally.thinned += sum(one.outbox.dropped for one in self._reporters.values())
        return arrivals

    def _boot(self, subject: int) -> None:
        if subject in self._reporters:
            self.tally.thinned += self._reporters[subject].outbox.dropped
        else:
            self._seals[subject] = Seal(subject, self._random.randbytes(32))
        boot, seal = self._random.getrandbits(32), self._seals[subject]
        reporter = Reporter(seal, boot, self.settings, lambda: self._now & TICK_MASK)
        reporter.date(0)
        self._reporters[subject] = reporter

    def _pass_time(self, until: int) -> None:
        while self._agenda and self._agenda[0][0] <= until:
            self._now, _, action = heapq.heappop(self._agenda)
            action()
        self._now = until

    def _after(self, wait: int, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self._now + wait, next(self._order), action))

    def _poll(self, subject: int, is_timer: bool = False) -> None:
        reporter = self._reporters[subject]
        while datagram := reporter.outgoing():
            self.tally.datagrams += 1
            self.tally.bytes += len(datagram)
            self._carry(partial(self._reach_host, datagram))
        if is_timer:
            self._polling.remove(subject)
        if reporter.outbox.count and subject not in self._polling:
            self._polling.add(subject)
            self._after(_POLL_EVERY, partial(self._poll, subject, is_timer=True))

    def _carry(self, arrive: Callable[[], None]) -> None:
        weather, chance = self.weather, self._random.random
        if self._now not in self._outage and chance() >= weather.loss:
            for _ in range(1 + (chance() < weather.duplicates)):
                self._after(round(chance() * 2000 * weather.delay), arrive)

    def _reach_host(self, datagram: bytes) -> None:
        claim = header(datagram)
        assert claim is not None
        _, subject, boot, _ = claim
        seal, known = self._seals[subject], self._boots.get((subject, boot))
        try:
            known, frames, reply = wire.receive(datagram, claim, seal, known, self._now, True)
        except wire.Refused:
            return
        self._boots[subject, boot] = known
        self._arrivals += [[self._now, subject, *frame] for frame in frames]
        self._carry(partial(self._reach_device, subject, reply))

    def _reach_device(self, subject: int, reply: bytes) -> None:
        self._reporters[subject].incoming(reply)
        self._poll(subject)


def simulate_fleet(
    recording: Recording,
    model: Model,
    configuration: Configuration,
    weather: Weather,
    lateness: float = 2.0,
    landmarks: Landmarks | None = None,
) -> Outcome:
    """Score the labels that a host would have shown live, at every fix, sent or not."""
    perfect = recognise(recording, model, landmarks)
    hold = _HEARTBEATS_HELD * configuration.heartbeat if configuration.tolerance else 0
    options = Options(lateness=lateness, hold=hold, anchor=int(recording.milliseconds.min()))
    engine = Engine(model, landmarks, options)
    subjects = enrol_all(recording, engine.enrol)[recording.subject.codes]
    place = model.sensing.quantise(recording.x, recording.y, recording.heading)

    fleet = Fleet(configuration.settings(), weather)
    arrivals = fleet.play(np.column_stack([recording.milliseconds, subjects, *place]))
    outputs = _live(engine, arrivals, int(recording.milliseconds.max()), fleet.tally)
    achieved = label_fixes(recording, engine, (output.ticks for output in outputs))

    labelled = bool(score(perfect))
    truth = perfect.recording if labelled else replace(perfect.recording, labels=perfect.labels)
    figures = [_figures(one, truth, engine.tick) for one in (perfect, achieved)]
    return Outcome(fleet.tally, labelled, *figures)


def describe(outcome: Outcome) -> str:
    tally = outcome.tally
    lines = [
        f"{tally.fixes:,} fixes made {tally.frames:,} frames, sent in {tally.datagrams:,} "
        f"datagrams of {tally.bytes:,} bytes in all.",
        f"The host got {tally.delivered:,} frames, {tally.repeated:,} more than once, and "
        f"{tally.late:,} too late for their tick.",
        f"It never got {tally.frames - tally.delivered:,}. Full outboxes dropped "
        f"{tally.thinned:,}.",
        "",
        f"{'Live labels' if outcome.labelled else 'Agreement':22}{'perfect link':>14}"
        f"{'this link':>12}{'cost':>8}",
    ]
    for name, best in outcome.perfect.items():
        got = outcome.achieved[name]
        lines.append(f"{name.replace('_', ' '):22}{best:14.3f}{got:12.3f}{best - got:8.3f}")
    return "\n".join(lines)


def _live(engine: Engine, arrivals: Ints, last_fix: int, tally: Tally) -> Iterator[Output]:
    """Give the engine each frame just before the first tick that closes after its arrival."""
    lateness, tick = round(engine.options.lateness * 1000), engine.tick
    anchor = engine.options.anchor or 0
    due = anchor - (anchor + lateness - arrivals[:, 0]) // tick * tick
    starts, unit = run_starts(due), engine.model.sensing.unit
    for begin, end in pairwise(starts):
        yield engine.advance(int(due[begin]) + lateness - 1)
        timely = engine.add(wire.positions(arrivals[begin:end, 1], arrivals[begin:end, 2:], unit))
        tally.late += int((~timely).sum())
    yield engine.advance(last_fix + lateness)


def _figures(labelling: Labelling, truth: Recording, tick: int) -> dict[str, float]:
    figures = score(side_by_side(replace(labelling, recording=truth), tick))
    return {n: value for n, value in figures.items() if n == "pair_f1" or n.endswith("accuracy")}
