"""What a frame a minute tells of an activity, against every fix and against bare positions.

Give a recording with `activity` labels and many subjects. Half of them train each model, and the
rest are scored at the times of their frames; then the halves change places.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.timing import table
from firmware_sim.boards import find_board
from firmware_sim.deploy.bundle import Configuration
from firmware_sim.fleet.channel import Conditions
from firmware_sim.fleet.simulation import Fleet
from host.arrays import Flags, Floats, Ints
from host.formats import read_recording
from host.pipeline import recognise
from host.recognition.model import Model, load
from host.recording import Coded, Recording
from host.training.train import train

EVERY = 60


def frames_of(recording: Recording) -> tuple[Recording, Ints]:
    """What a tracker's code sends for each subject, and the row of each frame's fix."""
    tracker = Configuration(find_board("pico-w"), load("field").sensing, (0, 0), every=EVERY)
    names = recording.subject.names
    _, frames = Fleet(tracker, Conditions()).play(recording.positions(np.arange(len(names))))
    frames = frames[np.lexsort((frames.time, frames.subject))]
    fixes = zip(recording.subject.codes.tolist(), recording.milliseconds.tolist(), strict=True)
    row_of = {fix: row for row, fix in enumerate(fixes)}
    rows = np.array([row_of[fix] for fix in zip(frames.subject, frames.time, strict=True)])
    labels = recording[rows].labels
    return Recording.of_positions("frames", frames, names, recording.squads, None, labels), rows


def models(recording: Recording) -> list[Model]:
    """For the even subjects and for the odd ones, each trained on the others."""
    return [train([recording[recording.subject.codes % 2 != half]]) for half in (0, 1)]


def is_right(recording: Recording, halves: list[Model]) -> Flags:
    right = np.zeros(len(recording), np.bool_)
    for half, model in enumerate(halves):
        tested = recording.subject.codes % 2 == half
        labels = recognise(recording[tested], model).labels["activity"]
        right[tested] = labels.text() == recording[tested].labels["activity"].text()
    return right


def by_threshold(speed: Floats, truth: Coded, half: Flags) -> Flags:
    """The speed rule: the best cut on the other half, between the two commonest labels."""
    right, speed = np.zeros(len(speed), np.bool_), np.nan_to_num(speed)
    one, other = np.argsort(-np.bincount(truth.codes))[:2]
    guesses = [
        np.where(speed < cut, slow, fast) == truth.codes
        for cut in np.arange(0, 10, 0.1)
        for slow, fast in ((one, other), (other, one))
    ]
    for tested in half, ~half:
        right[tested] = max(guesses, key=lambda guess: guess[~tested].mean())[tested]
    return right


def main(path: str) -> None:
    recording = read_recording(path, labels=True)
    frames, rows = frames_of(recording)
    bare, of_fixes = replace(recording[rows], measures={}), models(recording)
    half = bare.subject.codes % 2 == 0
    is_later = np.diff(bare.subject.codes, prepend=-1) == 0
    step = np.hypot(np.diff(bare.x, prepend=0), np.diff(bare.y, prepend=0)) / EVERY * is_later
    velocity = np.hypot(frames.measures["vx"], frames.measures["vy"])
    truth = bare.labels["activity"]
    results = {
        "Every fix": is_right(recording, of_fixes)[rows],
        "A frame a minute": is_right(frames, models(frames)),
        "A frame a minute, by the model of every fix": is_right(frames, of_fixes),
        "A frame a minute, by the speed rule": by_threshold(velocity, truth, half),
        "A bare position a minute": is_right(bare, models(bare)),
        "A bare position a minute, by the speed rule": by_threshold(step, truth, half),
    }
    header = "The host gets", f"All {len(rows):,} frames", "Without each subject's first"
    figures = (
        [name, f"{right.mean():.3f}", f"{right[is_later].mean():.3f}"]
        for name, right in results.items()
    )
    table("Live accuracy of the activity", header, figures)


if __name__ == "__main__":
    main(sys.argv[1])
