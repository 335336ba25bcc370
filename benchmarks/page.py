"""How smoothly the page draws a thousand subjects, in headless Chromium with no GPU."""

import shutil

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.timing import table
from firmware_sim.exercises import random_exercise
from host.page.debrief import Debrief
from host.page.server import run_viewer
from host.pipeline import Playback
from host.recognition.options import Options

WALKERS = 1000
# Each gives the milliseconds that one change takes to reach the screen, many times over.
ZOOM = """async () => {
  const times = [];
  for (let n = 0; n < 100; n++) {
    const began = performance.now();
    const wheel = {deltaY: n % 2 ? 9 : -9, clientX: 400, clientY: 300};
    document.querySelector("#map").dispatchEvent(new WheelEvent("wheel", wheel));
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - began);
  }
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


def main() -> None:
    session = Playback.of(random_exercise(0, seconds=180, walkers=WALKERS), "field")
    with run_viewer(Debrief(session, Options())) as address, sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(address)
        page.get_by_text(f"{WALKERS:,} subjects").wait_for()
        page.locator("#scrubber").fill("150")
        page.locator("#clock", has_text="02:30").wait_for()
        rows = [
            [name, *(f"{ms:.0f} ms" for ms in np.percentile(page.evaluate(script), [50, 95]))]
            for name, script in (
                ("A frame while zooming", ZOOM),
                ("A new tick, fetched and drawn", STEP),
            )
        ]
    table(f"The page with {WALKERS:,} subjects", ["", "Median", "95th percentile"], rows)


if __name__ == "__main__":
    main()
