"""The labeller alone, in CPU time: a large site, a phone that is always late, a day's history,
exports, and recordings played in the order in which their fixes were received.

`python -m benchmarks.labeller [tick|late|day|export]...`
`python -m benchmarks.labeller received RECORDING LANDMARKS PLAN`
"""

import gc
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from benchmarks.crowd import names, places, write_plan
from benchmarks.timing import race, table
from host.formats import read_recording
from host.live.store.record import FOREVER
from host.pipeline import Playback
from host.positions import Positions
from tests.support.rehearsal import Rehearsal, followed_alerts

START = 1_800_000_000_000
_WITH_STATUS = """
import atexit, host.cli
atexit.register(lambda: print(open("/proc/self/status").read()))
host.cli.main()
"""


@contextmanager
def crowd(count: int, plan: bool = True) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        landmarks, path = write_plan(folder, count)
        site = Rehearsal(Path(folder, "site"), names(count), model="field", landmarks=landmarks)
        if plan:
            site.start_plan(path, START)
        yield site
        site.shut()


def fixes(count: int, second: int, every: int = 1) -> Positions:
    """Everyone's, spread evenly over the interval that starts at a second."""
    subject = np.arange(count)
    delay = subject * 1000 * every // count
    x, y = places(count, second)
    return Positions.of(subject, START + 1000 * second + delay, x, y, accuracy=5)


def cpu(work: Callable[[], object]) -> float:
    return race(work, rounds=1, clock=time.process_time)[0]


def ticks(count: int, seconds: int = 180) -> list[object]:
    with crowd(count) as site:
        spent = []
        for second in range(seconds):
            site.arrive(fixes(count, second), closed=START + 1000 * second)
            spent.append(cpu(site.catch_up))
            gc.freeze()
        site.kill()
        restart = cpu(site.catch_up)
    quantiles = np.quantile(spent[5:], [0.5, 0.99, 1])
    return [f"{count:,}", *(f"{1000 * one:.0f} ms" for one in quantiles), f"{restart:.1f} s"]


def always_late(count: int, lateness: int, seconds: int = 90) -> list[object]:
    """In real time, since the labeller paces its replays by the clock."""
    with crowd(count) as site:
        began, spent = time.monotonic(), []
        for second in range(seconds):
            timely, late = fixes(count, second)[1:], fixes(count, max(second - lateness, 0))[:1]
            site.arrive(Positions.join([timely, late]), closed=START + 1000 * second)
            spent.append(cpu(lambda: site.work(10**6, at_once=False)))
            time.sleep(max(began + second + 1 - time.monotonic(), 0))
        replays = site.labels.facts.rewrites - 1
    return [f"{count:,}", f"{lateness} s", f"{np.mean(spent[10:]):.1%}", replays]


def day(count: int = 300, every: int = 30, hours: int = 24) -> Iterator[list[object]]:
    with crowd(count) as site:
        for second in range(0, hours * 3600, every):
            site.arrive(fixes(count, second, every))
        site.arrive(closed=(end := START + hours * 3_600_000))
        yield ["Labelling it all, as after a loss", f"{cpu(site.catch_up):.0f} s"]
        source, everyone, noon = site.source, np.arange(count), (START + end) // 2 + 29_000
        questions: dict[str, Callable[[], object]] = {
            "Everyone's latest row at a past time": lambda: source.latest(noon),
            "The status at a past time": lambda: source.status(noon),
            "The timeline of the day": lambda: source.stretches(START, end, everyone).merged(),
            "The tracks of the day": lambda: source.ticks(START, end, (end - START) // 500),
        }
        for question, ask in questions.items():
            yield [question, f"{1000 * cpu(ask):.0f} ms"]
        size = sum(path.stat().st_size for path in site.folder.glob("labels.db*"))
        yield [
            "labels.db; checkpoints",
            f"{size / 1e6:.0f} MB; {len(site.labeller.snapshots.times())}",
        ]


def export(rows: int, every: int, count: int = 20) -> list[object]:
    """The whole command. Linux tells its peak of memory."""
    with crowd(count, plan=False) as site:
        seconds = range(0, rows // count * every, every)
        site.arrive(Positions.join([fixes(count, second, every) for second in seconds]))
        arguments = "export", site.folder, "--out", site.folder.with_name("out.csv")
        began = time.monotonic()
        status = subprocess.check_output(
            [sys.executable, "-c", _WITH_STATUS, *arguments], text=True, stderr=subprocess.STDOUT
        )
        seconds_taken, peak = time.monotonic() - began, int(status.split("VmHWM:")[1].split()[0])
        return [f"{rows:,}", f"{every} s", f"{seconds_taken:.1f} s", f"{peak / 1000:.0f} MB"]


def as_received(path: str, landmarks: str, plan: str) -> Iterator[list[object]]:
    """Ten seconds at a time, with a kill every ten minutes or so, often within a replay."""
    recording, chance = read_recording([Path(path)]), np.random.default_rng(0)
    received = pandas.read_csv(path).received.to_numpy() * 1000
    playback = Playback.of(recording, "field", landmarks, plan=plan)
    everyone = recording.subject.names
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "model": "field",
            "landmarks": landmarks,
            "origin": tuple(recording.origin or ()),
        }
        site = Rehearsal(Path(folder, "site"), everyone, **settings)
        site.arrive(entries=playback.entries)
        all_fixes, before, kills = recording.positions(np.arange(len(everyone))), -FOREVER, 0
        for now in range(int(received.min()), int(received.max()) + 20_000, 10_000):
            site.arrive(all_fixes[(before < received) & (received <= now)], closed=now - 2000)
            site.work(chance.integers(1, 40))
            if chance.random() < 1 / 60:
                site.kill()
                kills += 1
            before = now
        site.catch_up()
        engine, (_, events) = site.as_a_file()
        status, told = site.source.status(), site.told()
        upheld = [(event.t, event.kind) for event in site.upheld()]
        site.shut()
    yield ["Kills", kills]
    yield ["The status is the file's", status == json.loads(json.dumps(engine.status()))]
    yield [
        "The upheld events are the file's",
        sorted(upheld) == sorted((e.t, e.kind) for e in events),
    ]
    standing = sorted(alert["key"] for alert in status["alerts"])
    yield ["Standing alerts", ", ".join(standing)]
    yield ["The log leaves just those standing", sorted(followed_alerts(told)) == standing]
    yield ["Tasks", dict(Counter(step["state"] for step in status["plan"]["steps"]))]
    for name, log in ("the file", events), ("the site's log", told):
        counts = Counter(event.details.get("cause", event.kind) for event in log)
        yield [f"Events in {name}", dict(sorted(counts.items()))]


def main(*parts: str) -> None:
    if parts[:1] == ("received",):
        return table(parts[1], ["Figure", "Measured"], as_received(*parts[1:]))
    if "tick" in parts or not parts:
        columns = ["Devices at 1 Hz", "Median", "99th percentile", "Worst", "A restart"]
        table("CPU time of a tick", columns, map(ticks, (1000, 10_000)))
    if "late" in parts or not parts:
        rows = (always_late(300, lateness) for lateness in (0, 4))
        table("One phone is late", ["Devices", "By", "Of a core", "Replays"], rows)
    if "day" in parts or not parts:
        table("300 people for 24 hours, a fix every 30 s", ["Figure", "Measured"], day())
    if "export" in parts or not parts:
        rows = (export(rows, every) for rows in (20_000, 200_000, 2_000_000) for every in (1, 60))
        table("Export", ["Rows", "A fix every", "Time", "Peak memory"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
