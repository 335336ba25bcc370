"""How soon planted deviations are told, and how often a false alert is.

Drills go through the `field` model, with fixes every few seconds. Search days are long, with fixes
every 5 to 120 s, and need no labels.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import tomli_w

from benchmarks.timing import table
from firmware_sim.exercises import degrade
from host.pipeline import Playback, Setup
from host.recognition.model import load
from host.watching import Entry, Event
from tests.support import search_days
from tests.support.drills import Drill, drill

FIRST_SEED = 80_000  # thresholds were chosen on seeds below 1000
IN_TIME = 30  # seconds
EARLIEST = -10  # GPS error can carry someone over a line a little before they cross it


@dataclass
class Tally:
    """Each delay comes with the longest that is fair."""

    delays: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))
    false_alerts: list[Event] = field(default_factory=list)
    hours: float = 0

    def add_drill(self, exercise: Drill, intervals: dict[str, float], events: list[Event]) -> None:
        """A planted deviation explains one report. Any other is false, a repeat included.

        A fair delay is 30 s and two fixes of the party's slowest device. A silence can only be told
        from missed fixes, so it has 30 s and seven of the silent device's own.
        """
        alerts = [event for event in events if event.kind == "deviation"]
        for mishap, cause, name, t in exercise.planted:
            about = [e for e in alerts if e.details.get("subject", e.details["task"]) == name]
            reports = [e for e in about if e.details["cause"] == cause and e.t - t >= EARLIEST]
            party = name.replace("-", " ").split()[0]
            slowest = max(gap for who, gap in intervals.items() if who.startswith(party))
            fair = IN_TIME + (7 * intervals[name] if cause == "silent" else 2 * slowest)
            self.delays[mishap].append((reports[0].t - t if reports else np.inf, fair))
            warnings = [e for e in about if e.details["cause"] == "at_risk" and mishap == "late"]
            # A stray stands where they end up, and so is in time truly stationary.
            warnings += [e for e in about if e.details["cause"] == "stationary" and e.t > t + 1200]
            alerts = [event for event in alerts if event not in (*reports[:1], *warnings[:1])]
        self.false_alerts += alerts
        self.hours += np.ptp(exercise.recording.t) / 3600

    def print(self, title: str) -> None:
        rows = []
        every = [pair for pairs in self.delays.values() for pair in pairs]
        for mishap, pairs in [*sorted(self.delays.items()), ("all", every)]:
            delay, fair = np.array(pairs).T
            shares = delay <= fair, delay <= IN_TIME, np.isfinite(delay)
            median = f"{np.median(delay):.0f} s"
            rows.append([mishap, len(pairs), *(f"{share.mean():.1%}" for share in shares), median])
        false, hours = len(self.false_alerts), self.hours
        table(
            f"{title}: {false} false alerts in {hours:.0f} h, {false / hours:.2f} an hour",
            [
                "Deviation",
                "Planted",
                "In fair time",
                f"Within {IN_TIME} s",
                "At all",
                "Median delay",
            ],
            rows,
        )


def drills(seeds: range, intervals: tuple[float, float]) -> Tally:
    model, tally = load("field"), Tally()
    for seed in seeds:
        exercise = drill(seed)
        plan = {"text": tomli_w.dumps(exercise.plan), "parties": {}}
        entries = Entry(0, "plan", None, plan), Entry(0, "start", None, {})
        reported = degrade(exercise.recording, seed, error=3, intervals=intervals, loss=0.2)
        gaps = {
            name: float(np.diff(reported.t[reported.subject.codes == code]).mean())
            for code, name in enumerate(reported.subject.names)
        }
        playback = Playback(reported, Setup(model, exercise.landmarks), entries=entries)
        tally.add_drill(exercise, gaps, playback.recognise()[1])
    return tally


def days(seeds: range, intervals: tuple[int, ...]) -> tuple[Tally, int]:
    """Also gives the number of segments that were wrongly done, or wrongly not."""
    tally, misjudged = Tally(), 0
    for seed in seeds:
        day = search_days.search_day(seed, intervals)
        events = day.scene.play()
        delays, false_alerts = search_days.judge(day, events)
        for planted, delay in zip(day.planted, delays, strict=True):
            tally.delays[planted.key.split(":")[0]].append((delay, planted.limit))
        tally.false_alerts += false_alerts
        tally.hours += search_days.SECONDS / 3600
        misjudged += len(day.covered ^ {e.details["task"] for e in events if e.kind == "task_done"})
    return tally, misjudged


def main() -> None:
    """A misjudged sweep raises about four false alerts, so their rate takes many drills."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="drills; a tenth as many days")
    count = parser.parse_args().count
    for least, most in (1, 3), (1, 10):
        tally = drills(range(FIRST_SEED, FIRST_SEED + count), (least, most))
        tally.print(f"Drills, with a fix every {least} to {most} s")
    for name, intervals in {
        "5 s": (5,),
        "30 s": (30,),
        "120 s": (120,),
        "mixed rates": search_days.MIXED,
    }.items():
        tally, misjudged = days(range(FIRST_SEED, FIRST_SEED + max(count // 10, 1)), intervals)
        tally.print(f"Search days at {name}, with {misjudged} segments misjudged")


if __name__ == "__main__":
    main()
