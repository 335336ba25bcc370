"""The whole product in one run: simulated walkers, real device code and datagrams, a real host."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tomli_w
from rich.console import Console
from rich.table import Table

from firmware_sim.exercises import degrade
from firmware_sim.exercises.rescue import LANDMARKS, rescue
from firmware_sim.replay import replay
from host.live.server import serving
from host.live.site import Site
from host.page.source import Source
from host.pipeline import label_fixes
from host.recognition.engine import Engine
from host.recognition.model import Model
from host.recording import Coded, Labelling, Recording
from host.training.metrics import score

GPS_ERROR = 2.0  # metres
LOSS = 0.1  # of datagrams, each way
_CATCH_UP = 60.0  # seconds that the host may take over the last ticks
_STYLES = {
    "deviation": "bold red",
    "deviation_cleared": "green",
    "task_done": "green",
    "plan_done": "bold green",
    "team": "cyan",
    "alone": "cyan",
}


@contextmanager
def demo(speed: float, console: Console) -> Iterator[str]:
    """Play the exercise and print its score. The page's address is good until the block ends."""
    truth, plan = rescue()
    recording = degrade(truth, 1, GPS_ERROR, (1, 1), aligned=True)
    console.print(
        f"A simulated search: {len(truth.subject.names)} walkers, {truth.t[-1] / 60:.0f} minutes, "
        f"played {speed:g} times as fast.\n"
        "Each runs the device code, and sends sealed datagrams to a host on this machine.\n"
        f"GPS is off by about {GPS_ERROR:g} m, and {LOSS:.0%} of datagrams are lost."
    )
    with TemporaryDirectory(prefix="teamcue-demo-") as scratch:
        folder = Path(scratch)
        (folder / "landmarks.json").write_text(json.dumps(LANDMARKS))
        (folder / "plan.toml").write_text(tomli_w.dumps(plan))
        files = folder / "landmarks.json", folder / "plan.toml"
        with (
            Site.create(folder / "demo", "field", *files, port=0) as site,
            serving(site.folder) as host,
        ):
            console.print(f"\nWatch the page: {site.page_url}\n", style="bold")
            commentary = _Commentary(host.source, console)
            shift = replay(recording, site, speed, LOSS, True, lambda _: commentary.catch_up())
            played = replace(recording, t=recording.t + shift / 1000)
            commentary.finish(int(played.milliseconds[-1]))
            _print_score(_labels_given(played, site.model(), host.source), console)
            yield site.page_url


class _Commentary:
    """Prints the host's events, timed from the start of the exercise."""

    def __init__(self, source: Source, console: Console) -> None:
        self.source, self.console = source, console
        self.told = 0

    def catch_up(self) -> None:
        news, span = self.source.events(self.told, 1000), self.source.span()
        if not news or not span:
            return
        self.told = news[-1][0]
        for _, event in sorted(news, key=lambda numbered: numbered[1].t):
            minutes, seconds = divmod(round(event.t - span[0] / 1000), 60)
            self.console.print(
                f"{minutes:2}:{seconds:02}  {event.text}", style=_STYLES.get(event.kind)
            )

    def finish(self, last_tick: int) -> None:
        give_up_at = time.monotonic() + _CATCH_UP
        while (self.source.present()[0] or 0) < last_tick:
            if time.monotonic() > give_up_at:
                raise TimeoutError("the host did not finish labelling the exercise")
            time.sleep(0.05)
        self.catch_up()


def _labels_given(script: Recording, model: Model, source: Source) -> Labelling:
    """What the host said, as it ran, at each fix of the script."""
    first, last = script.milliseconds[[0, -1]].tolist()
    engine = Engine(model)
    engine.parties.extend(source.setting().parties)
    for name in source.setting().roster.names:
        engine.enrol(name)
    return label_fixes(script, engine, [source.ticks(first, last)])


def _print_score(labelling: Labelling, console: Console) -> None:
    activity = labelling.recording.labels["activity"]
    same = np.zeros_like(activity.codes)
    commonest = activity.names[np.bincount(activity.codes).argmax()]
    trivial = {"team": Coded(same, ("all",)), "activity": Coded(same, (commonest,))}
    ours, baseline = score(labelling), score(replace(labelling, labels=trivial))
    table = Table("Live labels against the script", "teamcue", "Baseline", box=None, pad_edge=False)
    for title, key, guess in (
        ("Teams (pair F1)", "pair_f1", "everyone in one team"),
        ("Activities (accuracy)", "activity_accuracy", f"always {commonest}"),
    ):
        table.add_row(title, f"{ours[key]:.2f}", f"{baseline[key]:.2f} ({guess})")
    console.print("", table)
