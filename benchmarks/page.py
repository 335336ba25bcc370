"""The page in headless Chromium with no GPU: how smoothly it draws, and how soon a long day opens.

python -m benchmarks.page [frames] [day]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.timing import table
from firmware_sim.exercises import random_exercise
from host.live.site import Site
from host.page.debrief import Debrief
from host.page.server import run_viewer
from host.pipeline import Playback
from host.positions import Positions
from tests.support.hosting import await_labels, served
from tests.support.page import LAPTOP, chromium, find
from tests.support.rehearsal import Rehearsal

WALKERS = 1000
PEOPLE, PARTY, EVERY = 300, 5, 30  # of the long day, with the seconds between a phone's fixes
# Each gives the milliseconds that one change takes to reach the screen, many times over.
PAN = """async () => {
  const send = (target, kind, clientX) => target.dispatchEvent(
    new MouseEvent(kind, {clientX, clientY: 300, which: 1, bubbles: true}));
  const [map, times] = [document.querySelector("#map .surface"), []];
  send(map, "mousedown", 400);
  for (let n = 0; n < 100; n++) {
    const began = performance.now();
    send(map, "mousemove", 410 + n);
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - began);
  }
  send(map, "mouseup", 510);
  return times;
}"""
STEP = """async () => {
  const [slider, clock] = ["#scrubber", "#clock"].map((id) => document.querySelector(id));
  const times = [];
  for (let t = 151; t < 180; t++) {
    const [began, shown] = [performance.now(), clock.textContent];
    slider.value = t;
    slider.dispatchEvent(new Event("input"));
    while (clock.textContent === shown) await new Promise(requestAnimationFrame);
    times.push(performance.now() - began);
  }
  return times;
}"""


def frames(browser: Any) -> None:
    playback = Playback.of(random_exercise(0, seconds=180, walkers=WALKERS), "field")
    with run_viewer(Debrief(playback)) as address:
        page = browser.new_page(**LAPTOP)
        page.goto(address)
        page.get_by_text(f"{WALKERS:,} subjects").wait_for()
        find(page, "2:30")
        page.locator("#clock", has_text="02:30").wait_for()
        scripts = {"A frame while dragging": PAN, "A new tick, fetched and drawn": STEP}
        rows = [
            [name, *(f"{ms:.0f} ms" for ms in np.percentile(page.evaluate(script), [50, 95]))]
            for name, script in scripts.items()
        ]
        page.close()
    table(f"The page with {WALKERS:,} subjects", ["", "Median", "95th percentile"], rows)


def fill_day(folder: Path, hours: float = 24) -> None:
    """Parties wander over some kilometres, and every hour a few people stray for a while."""
    random, now = np.random.default_rng(0), round(time.time())
    who, turn = np.meshgrid(np.arange(PEOPLE), np.arange(round(hours * 3600 / EVERY)))
    who, t = who.ravel(), (turn * EVERY + who * 7 % EVERY).ravel()
    phases = random.uniform(0, 7, (2, 3, PEOPLE))[..., who // PARTY]
    periods = np.array([[5000], [1700], [600]]) * (1 + who // PARTY / PEOPLE)
    x, y = (np.sin(t / periods + phases) * periods * 0.4).sum(1) + random.normal(0, 4, (2, len(t)))
    strays = (who % 97 == t // 3600) * 400 * np.maximum(np.sin(t * np.pi / 1800), 0)
    times = (now - round(hours * 3600) + t) * 1000
    fixes = Positions.of(who, times, x + strays, y + who % PARTY * 10, accuracy=8)

    names = [f"walker {number + 1}" for number in range(PEOPLE)]
    day = Rehearsal(folder, names, model="field", origin=(46.5, 8.0), port=0)
    (folder / "plan.toml").write_text(
        "".join(
            f'[[party]]\nname = "party {first // PARTY + 1}"\nmembers = {names[first:][:PARTY]}\n'
            for first in range(0, PEOPLE, PARTY)
        )
    )
    day.start_plan(folder / "plan.toml", int(times.min()))
    day.arrive(fixes, closed=now * 1000)
    day.catch_up()
    day.shut()


def open_day(browser: Any, site: Site) -> list[str]:
    """From a browser with an empty cache."""
    page, began = browser.new_page(**LAPTOP), time.perf_counter()
    with page.expect_response(lambda answer: "/timeline" in answer.url, timeout=0) as bars:
        page.goto(site.page_url)
        page.locator("#people .group").first.wait_for()
        board = time.perf_counter() - began
    bars.value.finished()
    page.evaluate("new Promise(requestAnimationFrame)")
    whole = time.perf_counter() - began
    page.close()
    return [f"{board:.2f} s", f"{whole:.2f} s"]


def day(browser: Any) -> None:
    with TemporaryDirectory() as scratch:
        fill_day(folder := Path(scratch, "day"))
        with Site(folder) as site, served(site):
            await_labels(site, round(time.time() * 1000))
            rows = [[name, *open_day(browser, site)] for name in ("First viewer", "Second")]
    title = f"Opening a site of {PEOPLE} people, with a fix every {EVERY} s for 24 hours"
    table(title, ["", "Map, board and alerts", "With the timeline"], rows)


def main(*parts: str) -> None:
    with chromium() as browser:
        for part in parts or ("frames", "day"):
            {"frames": frames, "day": day}[part](browser)


if __name__ == "__main__":
    main(*sys.argv[1:])
