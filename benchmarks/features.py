"""Each feature through each interface, on a small and a large generated exercise."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import host
from benchmarks.engine import TEAMCUE, process
from benchmarks.timing import race, table
from firmware_sim.exercises import random_exercise
from firmware_sim.replay import replay
from host.formats import read_recording, write_recording
from host.live.site import Site
from tests.support.hosting import await_labels, served

SIZES = ((5, 400), (50, 2000))  # walkers and seconds, at 1 Hz
PLAN = '[[task]]\nname = "sweep"\nactivity = "sweep"\nat = "camp"\nwithin = 500\nlasts = 9000\n'


def over_udp(tracks: Path, site: Site) -> None:
    recording = read_recording(tracks)
    await_labels(site, replay(recording, site) + int(recording.milliseconds.max()), 600)


def times(work: Path, walkers: int, seconds: int) -> Iterator[tuple[str, str, float]]:
    tracks, plan, places = work / "tracks.csv", work / "plan.toml", work / "places.json"
    write_recording(random_exercise(900, seconds, walkers), tracks)
    plan.write_text(PLAN)
    places.write_text('{"camp": [0, 0]}')
    frame, out = pd.read_csv(tracks), ("--out", work / "out.csv")

    def command(*words: object) -> Callable[[], object]:
        return partial(process, *TEAMCUE, *words)

    recognise = partial(command, "recognise", tracks, "--model", "field", *out)
    events = partial(host.events, frame, "field", landmarks=places)
    ways = {
        "Recognise": (recognise(), partial(host.recognise, frame, "field")),
        "In hindsight": (
            recognise("--hindsight"),
            partial(host.recognise, frame, "field", hindsight=True),
        ),
        "With a plan": (
            recognise("--plan", plan, "--landmarks", places),
            partial(events, plan=plan),
        ),
        "With the `people` behaviours": (
            recognise("--behaviours", "people"),
            partial(events, behaviours="people"),
        ),
        "Narrate": (command("narrate", tracks),),
        "Convert": (command("convert", tracks, *out),),
        "Train": (command("train", tracks, "--out", work / "m.json"), partial(host.train, frame)),
        "Evaluate, two folds": (command("evaluate", tracks, "--folds", 2),),
    }
    for feature, runs in ways.items():
        # The first round compiles, where that is needed; training has none to spare.
        taken = race(*runs, rounds=1 if feature.startswith(("Train", "Evaluate")) else 2)
        for interface, took in zip(("command", "Python"), taken, strict=False):
            yield feature, interface, took

    with Site.create(work / "site", model="field", port=0) as site:
        with served(site):
            (took,) = race(partial(over_udp, tracks, site), rounds=1)
        yield "Send, store and recognise", "UDP", took
    yield "Export", "command", race(command("export", work / "site", *out), rounds=2)[0]


def main() -> None:
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(list(times(Path(folder), *size)))
    rows = (
        (*small[:2], f"{small[2]:.2f}", f"{large[2]:.2f}")
        for small, large in zip(*columns, strict=True)
    )
    sizes = [f"{walkers * seconds:,} rows, s" for walkers, seconds in SIZES]
    table("Every feature", ["Feature", "Through", *sizes], rows)


if __name__ == "__main__":
    main()
