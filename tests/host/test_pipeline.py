import json
import os
import subprocess
import sys
from dataclasses import is_dataclass

import numpy as np
import pandas as pd
import pytest

import host
from firmware_sim.exercises import random_exercise
from host import snapshot
from host.formats import read_recording
from host.page.debrief import Debrief
from host.pipeline import Playback


def test_every_interface_tells_the_same_events_of_a_robocup_log(teamcue, shared, tmp_path):
    log = shared / "data" / "soccer" / "match-1-opening.rcg.gz"
    out = "--out", tmp_path / "labels.csv", "--events", tmp_path / "events.jsonl"
    assert "'soccer'" in teamcue("recognise", log, "--lag", 2, *out).stderr
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert sum(event["kind"] == "completed" for event in events) > 5
    assert events == host.events(log)
    assert events == list(map(json.loads, teamcue("narrate", log, "--json").stdout.splitlines()))
    page = Debrief(Playback.of(read_recording(log)), host.Options())
    assert events == [event.as_json() for _, event in page.events(0, 10_000)]


def test_the_soccer_model_needs_no_option(shared):
    """It was trained on this match, so this checks its goals and its ball, and not its skill."""
    folder = shared / "data" / "soccer"
    labels = host.recognise(folder / "match-1-opening.rcg.gz")
    truth = pd.read_csv(folder / "match-1.csv.gz", nrows=630 * 23).dropna()
    both = truth.merge(labels.assign(t=labels.t.round(1)), on=["t", "subject"])
    assert len(both) == len(labels) and np.mean(both.behaviour_x == both.behaviour_y) > 0.95


def unsaved(owner, path="engine"):
    """By path, the value of every attribute that a snapshot leaves out."""
    if isinstance(owner, dict | list):
        for key, part in owner.items() if isinstance(owner, dict) else enumerate(owner):
            yield from unsaved(part, f"{path}[{key!r}]")
    elif isinstance(getattr(owner, "state", None), tuple):
        is_indirect = any(name not in vars(owner) for name in owner.state)  # through a property
        for name, value in vars(owner).items():
            if name in owner.state:
                yield from unsaved(value, f"{path}.{name}")
            elif not (is_indirect or is_dataclass(value) or hasattr(value, "state")):
                yield f"{path}.{name}", value


@pytest.mark.parametrize("model", ["walkers", "field"])
def test_whatever_changes_in_a_run_is_restored(model):
    playback = Playback.of(random_exercise(0, 200, 6), model, behaviours="people")
    options = host.Options(lag=2, decoder="viterbi")
    used, restored = playback.engine(options), playback.engine(options)
    next(playback.play(used))
    restored.restore(used.save())
    values = dict(unsaved(restored))
    for path, value in unsaved(used):
        if isinstance(value, np.ndarray | int | float | list | set | dict):
            assert repr(value) == repr(values[path]), path
    assert snapshot.save(restored) == used.save()


def test_an_edit_to_a_constant_in_another_module_reaches_a_cached_kernel(tmp_path):
    (tmp_path / "job.py").write_text(
        "import limits\nfrom host.compiled import kernel\n\n"
        "@kernel\ndef scaled(x):\n    return x * limits.FACTOR\n\nprint(scaled(2))\n"
    )

    def run(factor, cache):
        (tmp_path / "limits.py").write_text(f"FACTOR = {factor}\n")
        settings = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-B", str(tmp_path / "job.py")]
        done = subprocess.run(command, env=settings, capture_output=True, text=True, check=True)
        return int(done.stdout), "Compiling" in done.stderr

    cache = tmp_path / "cache"
    assert [run(3, cache), run(3, cache), run(4, cache)] == [(6, True), (6, False), (8, True)]
    assert run(3, tmp_path / "job.py" / "unwritable") == (6, True)
