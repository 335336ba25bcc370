"""Whether a fleet fits its channel, and what the link costs in the accuracy of live labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from firmware_sim.deploy.bundle import Configuration
from firmware_sim.fleet.channel import HOST, Conditions
from firmware_sim.fleet.simulation import TIMELY_SOS, Fleet, Tally
from host.arrays import Flags, Ints, run_starts
from host.pipeline import Setup, build_engine, enrol_all, label_fixes, recognise
from host.positions import Positions
from host.recognition.engine import Engine, Output
from host.recognition.model import Model
from host.recognition.options import Options
from host.recording import Labelling, Landmarks, Recording
from host.training.metrics import score, side_by_side

_HEARTBEATS_HELD = 2.5
_TIMELY_SHARE = 0.95  # of frames, which a channel must deliver in time when nothing else is wrong


@dataclass(frozen=True)
class Outcome:
    fits: bool
    broken: dict[str, str]  # the one budget is the channel
    tally: Tally
    board_duty: float  # the busiest board's share of time on the air
    host_duty: float
    labelled: bool  # if not, the labels on a perfect link stand for the truth
    perfect: dict[str, float]  # with every fix, on time
    achieved: dict[str, float]


def simulate_fleet(
    recording: Recording,
    model: Model,
    configuration: Configuration,
    conditions: Conditions,
    lateness: float = 2.0,
    landmarks: Landmarks | None = None,
) -> Outcome:
    """Score the labels that a host would have shown live, at every fix, sent or not."""
    perfect = recognise(recording, model, landmarks)
    hold = _HEARTBEATS_HELD * configuration.heartbeat if configuration.tolerance else 0
    options = Options(lateness=lateness, hold=hold, anchor=int(recording.milliseconds.min()))
    engine = build_engine(Setup(model, landmarks or {}), options, watch=False)

    fleet = Fleet(configuration, conditions)
    arrived, frames = fleet.play(recording.positions(enrol_all(recording, engine.enrol)))
    outputs = _live(engine, arrived, frames, int(recording.milliseconds.max()), fleet.tally)
    achieved = label_fixes(recording, engine, (output.ticks for output in outputs))

    labelled = bool(score(perfect))
    truth = perfect.recording if labelled else replace(perfect.recording, labels=perfect.labels)
    best, got = (_figures(one, truth, engine.tick) for one in (perfect, achieved))
    fault = configuration.crowding(len(fleet.boards)) or _congestion(fleet)
    broken = {"channel": fault} if fault else {}
    return Outcome(not broken, broken, fleet.tally, *duties(fleet), labelled, best, got)


def duties(fleet: Fleet) -> tuple[float, float]:
    """The share of time on the air of the busiest board, and of the host."""
    airtime = fleet.channel.airtime
    busiest = max(airtime[board] for board in fleet.boards)
    return busiest / fleet.duration, airtime[HOST] / fleet.duration


def describe(outcome: Outcome) -> str:
    tally = outcome.tally
    lines = [
        f"{tally.fixes:,} fixes made {tally.frames:,} frames, sent in {tally.datagrams:,} "
        f"datagrams of {tally.bytes:,} bytes in all. {tally.collisions:,} packets collided.",
        f"The busiest board was on the air {outcome.board_duty:.2%} of the time, and the host "
        f"{outcome.host_duty:.2%}.",
        f"The host got {tally.delivered:,} frames: {tally.timely:,} in good time, and "
        f"{tally.late:,} too late for their tick.",
        f"It never got {tally.frames - tally.delivered:,}. Full outboxes dropped "
        f"{tally.thinned:,}.",
    ]
    if tally.sos:
        seconds = TIMELY_SOS // 1000
        lines.append(f"{tally.timely_sos:,} of {tally.sos:,} SOS got through within {seconds} s.")
    title = "Live labels" if outcome.labelled else "Agreement"
    lines += ["", f"{title:22}{'perfect link':>14}{'this link':>12}{'cost':>8}"]
    for name, best in outcome.perfect.items():
        got = outcome.achieved[name]
        lines.append(f"{name.replace('_', ' '):22}{best:14.3f}{got:12.3f}{best - got:8.3f}")
    return "\n".join(lines)


def _congestion(fleet: Fleet) -> str | None:
    share = fleet.tally.timely / max(fleet.tally.frames, 1)
    if fleet.is_shared and fleet.channel.conditions.is_calm and share < _TIMELY_SHARE:
        return f"only {share:.0%} of frames arrive in good time: give more time between them"
    return None


def _live(
    engine: Engine, arrived: Ints, frames: Positions, last_fix: int, tally: Tally
) -> Iterator[Output]:
    """Give the engine each frame just before the first tick that closes after its arrival."""
    lateness, tick = round(engine.options.lateness * 1000), engine.tick
    anchor = engine.options.anchor or 0
    is_news = _is_newest(frames)  # a backlog mends the history, and not what was shown live
    tally.late += int((~is_news).sum())
    due = anchor - (anchor + lateness - arrived[is_news]) // tick * tick
    frames = frames[is_news]
    for begin, end in pairwise(run_starts(due)):
        yield engine.advance(int(due[begin]) + lateness - 1)
        tally.late += int((~engine.add(frames[begin:end])).sum())
    yield engine.advance(last_fix + lateness)


def _is_newest(frames: Positions) -> Flags:
    """Whether each is later than all of its subject's that came before it."""
    latest: dict[int, int] = {}
    is_newest = np.zeros(len(frames), np.bool_)
    for row, (subject, time) in enumerate(zip(frames.subject, frames.time, strict=True)):
        if time > latest.get(subject, time - 1):
            latest[subject], is_newest[row] = time, True
    return is_newest


def _figures(labelling: Labelling, truth: Recording, tick: int) -> dict[str, float]:
    figures = score(side_by_side(replace(labelling, recording=truth), tick))
    return {n: value for n, value in figures.items() if n == "pair_f1" or n.endswith("accuracy")}
