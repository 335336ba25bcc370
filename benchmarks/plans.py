"""How soon the plan monitor reports planted deviations, and how often it cries wolf."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import tomli_w

from benchmarks.timing import table
from firmware_sim.exercises import degrade
from firmware_sim.exercises.mishaps import MISHAPS, Drill, drill
from host.pipeline import Playback, Setup
from host.recognition.model import load
from host.watching import Entry, Event

SEEDS = range(80_000, 80_100)  # the monitor was tuned on seeds below 100
IN_TIME = 30  # seconds
EARLIEST = -10  # GPS error can carry someone over a line a little before they cross it


@dataclass
class Tally:
    delays: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    false_alarms: list[Event] = field(default_factory=list)
    hours: float = 0

    def add(self, exercise: Drill, events: list[Event]) -> None:
        """A planted deviation explains one report. Any other is false, a repeat included."""
        alarms = [event for event in events if event.kind == "deviation"]
        for planted in exercise.planted:
            about = [
                e for e in alarms if e.details.get("subject", e.details["task"]) == planted.about
            ]
            reports = [e for e in about if e.details["cause"] == planted.cause]
            report = next((e for e in reports if e.t - planted.t >= EARLIEST), None)
            self.delays[planted.mishap].append(report.t - planted.t if report else np.inf)
            warnings = [e for e in about if e.details["cause"] == "at_risk"]
            explained = [report, *warnings[: planted.mishap == "late"]]
            alarms = [event for event in alarms if event not in explained]
        self.false_alarms += alarms
        self.hours += np.ptp(exercise.recording.t) / 3600

    def row(self, mishaps: Iterable[str] = MISHAPS) -> list[object]:
        delays = np.concatenate([self.delays[mishap] for mishap in mishaps])
        shares = [f"{share.mean():.1%}" for share in (delays <= IN_TIME, np.isfinite(delays))]
        return [len(delays), *shares, f"{np.median(delays):.0f} s"]


def measure(seeds: Iterable[int], intervals: tuple[float, float]) -> Tally:
    model, tally = load("field"), Tally()
    for seed in seeds:
        exercise = drill(seed)
        plan = {"text": tomli_w.dumps(exercise.plan), "parties": {}}
        entries = Entry(0, "plan", None, plan), Entry(0, "start", None, {})
        reported = degrade(exercise.recording, seed, error=3, intervals=intervals, loss=0.2)
        playback = Playback(reported, Setup(model, exercise.landmarks), entries=entries)
        tally.add(exercise, playback.recognise()[1])
    return tally


def main() -> None:
    for intervals in (1, 3), (1, 10):
        tally = measure(SEEDS, intervals)
        false = len(tally.false_alarms)
        table(
            f"Planted deviations, with a fix every {intervals[0]} to {intervals[1]} s: "
            f"{false} false alarms in {tally.hours:.1f} h ({false / tally.hours:.2f} an hour)",
            ["Deviation", "Planted", f"Within {IN_TIME} s", "At all", "Median delay"],
            [*([mishap, *tally.row([mishap])] for mishap in MISHAPS), ["all", *tally.row()]],
        )


if __name__ == "__main__":
    main()
