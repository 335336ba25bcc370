"""The device's cue code, compiled, for fixes that come from files and phones."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba.extending import register_jitable

from edge import cues
from host.arrays import Floats, Ints, grown
from host.compiled import kernel
from host.cues.sensing import Sensing

_NEVER = -(2**62)


class Tracker:
    """Turns fixes into frames, as each subject's own device would have."""

    kept = ("states", "latest")

    def __init__(self, sensing: Sensing) -> None:
        self.sensing = sensing
        self.states = np.zeros((0, cues.STATE_SIZE), np.int64)
        self.latest = np.zeros((0, cues.FIELDS), np.int64)

    def frames(
        self, subjects: Ints, ms: Ints, x: Floats, y: Floats, heading: Floats | None = None
    ) -> Ints:
        """A frame for each fix, with its time unwrapped. A step back in time starts a new track."""
        count = int(subjects.max(initial=-1)) + 1
        self.states = grown(self.states, count)
        self.latest = grown(self.latest, count, _NEVER)
        sensing = self.sensing
        settings = sensing.span, sensing.window, sensing.gap, sensing.top_speed
        fixes = np.stack([subjects, ms, *sensing.quantise(x, y, heading)], axis=1, dtype=np.int64)
        frames = np.empty((len(fixes), cues.FIELDS), np.int64)
        _track(fixes, settings, self.states, self.latest, frames)
        return frames


def _compile() -> Callable[[Ints, tuple[int, int, int, int], Ints, Ints, Ints], int]:
    for _, function in inspect.getmembers(cues, inspect.isfunction):
        register_jitable(error_model="numpy")(function)
    # Numba's cache looks at this file and at closures, so this is how it notices new edge code.
    version = zlib.crc32(Path(cues.__file__).read_bytes())

    def track(
        fixes: Ints, settings: tuple[int, int, int, int], states: Ints, latest: Ints, frames: Ints
    ) -> int:
        for row in range(len(fixes)):
            subject, time = fixes[row, 0], fixes[row, 1]
            state, frame = states[subject], latest[subject]
            if not 0 <= time - frame[cues.TIME] < cues.TICK_MASK // 2:
                cues.start(state, settings[0], settings[1], settings[2], settings[3])
            ticks = time & cues.TICK_MASK
            cues.step(state, frame, ticks, fixes[row, 2], fixes[row, 3], fixes[row, 4])
            frame[cues.TIME] = time
            for field in range(cues.FIELDS):
                frames[row, field] = frame[field]
        return version

    return kernel(track)


_track = _compile()
