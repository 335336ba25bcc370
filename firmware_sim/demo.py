"""The whole product in one run: simulated walkers, real device code and datagrams, a real host."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import tomli_w
from rich.console import Console
from rich.table import Table

from firmware_sim.exercises import degrade
from firmware_sim.exercises.rescue import LANDMARKS, rescue
from firmware_sim.replay import replay
from firmware_sim.terrain import write_terrain
from host.formats.projection import to_degrees
from host.live.enrolment import Card, enrol
from host.live.server import Host, serving
from host.live.site import Site
from host.page.source import Source
from host.pipeline import label_fixes
from host.recognition.engine import Engine
from host.recognition.model import Model
from host.recording import Coded, Labelling, Recording
from host.training.metrics import score

ORIGIN = 46.43, 13.75
GPS_ERROR = 2.0  # metres
LOSS = 0.1  # of datagrams, each way
_CATCH_UP = 60.0  # seconds that the host may take over the last ticks
_PATIENCE = 15.0  # seconds to wait for a viewer to come, or to come back
_REST_INTERVAL = 2.0  # seconds between fixes, once the exercise is over
_STYLES = {
    "deviation": "bold red",
    "deviation_cleared": "green",
    "task_done": "green",
    "plan_done": "bold green",
    "team": "cyan",
    "alone": "cyan",
}


def demo(speed: float, console: Console, keep: bool = False) -> None:
    """Play the exercise and print its score, then go on for as long as anyone watches."""
    truth, plan = rescue()
    recording = replace(degrade(truth, 1, GPS_ERROR, (1, 1), aligned=True), origin=ORIGIN)
    console.print(
        f"A simulated search: {len(truth.subject.names)} walkers, {truth.t[-1] / 60:.0f} minutes, "
        f"played {speed:g} times as fast.\n"
        "Each runs the device code, and sends sealed datagrams to a host on this machine.\n"
        f"GPS is off by about {GPS_ERROR:g} m, and {LOSS:.0%} of datagrams are lost."
    )
    with (
        TemporaryDirectory(prefix="teamcue-demo-") as scratch,
        _create_site(Path(scratch), plan) as site,
        serving(site.folder) as host,
    ):
        cards = [enrol(site, name) for name in recording.subject.names]
        console.print(f"\nWatch the page: {site.page_url}", style="bold")
        console.print(f"What {cards[-2]['subject']} sees in the field: {cards[-2]['member_url']}\n")
        if console.is_terminal:
            _await_viewer(host, console)
        commentary = _Commentary(host.source, console)
        shift = replay(recording, site, speed, LOSS, True, lambda _: commentary.catch_up())
        played = replace(recording, t=recording.t + shift / 1000)
        commentary.finish(int(played.milliseconds[-1]))
        _print_score(_labels_given(played, site.model(), host.source), console)

        if keep or _is_watched(host):
            until = "Ctrl-C" if keep else "you close it, or press Ctrl-C"
            console.print(f"\nThe page stays open until {until}. The walkers rest at the hut.")
        else:
            console.print("\nTo go over it on the page at leisure: teamcue demo --keep")
        with suppress(KeyboardInterrupt):
            while keep or _is_watched(host):
                _report_at_rest(recording, cards)
                commentary.catch_up()
                time.sleep(_REST_INTERVAL)


def _create_site(folder: Path, plan: dict[str, Any]) -> Site:
    (folder / "landmarks.json").write_text(json.dumps(LANDMARKS))
    (folder / "plan.toml").write_text(tomli_w.dumps(plan))
    write_terrain(folder / "terrain.mbtiles", ORIGIN)
    files = folder / "landmarks.json", folder / "plan.toml"
    tiles = str(folder / "terrain.mbtiles")
    return Site.create(folder / "demo", "field", *files, port=0, origin=ORIGIN, tiles=tiles)


def _await_viewer(host: Host, console: Console) -> None:
    console.print(f"It starts when you open the page, or in {_PATIENCE:g} s.")
    give_up_at = time.monotonic() + _PATIENCE
    while host.viewed() is None and time.monotonic() < give_up_at:
        time.sleep(0.1)


def _is_watched(host: Host) -> bool:
    """An open page asks for news every second or so."""
    viewed = host.viewed()
    return viewed is not None and time.monotonic() - viewed < _PATIENCE


def _report_at_rest(recording: Recording, cards: list[Card]) -> None:
    """Each walker's phone reports where they ended, so that the site stays truly live."""
    direct = build_opener(ProxyHandler({}))
    for code, card in enumerate(cards):
        last = np.flatnonzero(recording.subject.codes == code)[-1]
        lat, lon = to_degrees(recording.x[last], recording.y[last], ORIGIN)
        fix = {"lat": lat, "lon": lon, "timestamp": int(time.time()), "batt": 90 - 4 * code}
        direct.open(card["osmand_url"], urlencode(fix | {"accuracy": 4}).encode()).close()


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
