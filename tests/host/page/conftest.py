import shutil
from contextlib import ExitStack
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from firmware_sim.exercises import Exercise, Gait
from host.pipeline import Playback
from tests.support.page import HOSTILE, LAPTOP, chromium

PLAN = f"""
[[task]]
name = "meet"
at = "base"
lasts = 30
[[task]]
name = "{HOSTILE}"
at = "hut"
lasts = 20
after = ["meet"]
deadline = 100
"""


@pytest.fixture(scope="module")
def browser():
    """For one file only, since Playwright holds the thread's event loop while it is open."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a link in a browser of its own, in which any script error fails the test."""
    errors = []
    with ExitStack() as stack:

        def visit(link, screen=LAPTOP):
            context = stack.enter_context(browser.new_context(ignore_https_errors=True, **screen))
            context.set_default_timeout(60_000)
            context.on("weberror", lambda fault: errors.append(fault.error.stack))
            page = context.new_page()
            page.goto(link)
            return page

        yield visit
    assert errors == []


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    """Three wait at base, then walk to the hut and are late. Two stay far away."""

    def walk(origin=None, epoch=0, **options):
        moved = replace(recording, origin=origin, t=recording.t + epoch)
        return Playback.of(moved, "field", landmarks, plan=plan, **options)

    exercise = Exercise(0, Gait(0.2, 0))
    exercise.party(["a", "b", HOSTILE], 0j).rest(60).travel(200).rest(60)
    exercise.party(["c", "d"], 400j)
    recording = replace(exercise.recording(), labels={})
    landmarks = {"base": [0, 0], "hut": [200, 0], HOSTILE: [9, 99]}
    plan = tmp_path_factory.mktemp("plan") / "plan.toml"
    plan.write_text(PLAN)
    return walk
