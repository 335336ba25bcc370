"""The device's cue code, compiled, for fixes that come from files and phones."""

import inspect

import numpy as np
from numba.extending import register_jitable

from edge import cues
from host.arrays import Ints, grown
from host.compiled import kernel
from host.cues.sensing import Sensing
from host.positions import Positions, Source

_NEVER = -(2**62)
_MOTION = {
    "vx": cues.VX,
    "vy": cues.VY,
    "acceleration": cues.ACCELERATION,
    "turn": cues.TURN,
    "pace": cues.PACE,
}


class Tracker:
    """Turns fixes into frames, as each subject's own device would have."""

    state = ("states", "latest")

    def __init__(self, sensing: Sensing) -> None:
        self.sensing = sensing
        self.states = np.zeros((0, cues.STATE_SIZE), np.int64)
        self.latest = np.zeros((0, cues.FIELDS), np.int64)

    def frames(self, positions: Positions) -> Ints:
        """A frame for each position, in the model's unit and with its time unwrapped."""
        place = self.sensing.quantise(positions.x, positions.y, positions.heading)
        fixes = np.array([positions.subject, positions.time, *place]).T.copy()
        framed = positions.source == Source.FRAME.value
        if not framed.any():
            return self._track(fixes)
        frames = np.empty((len(fixes), cues.FIELDS), np.int64)
        frames[~framed] = self._track(fixes[~framed])
        frames[np.ix_(framed, [cues.TIME, cues.X, cues.Y, cues.FACING])] = fixes[framed, 1:]
        for name, field in _MOTION.items():
            frames[framed, field] = np.rint(getattr(positions, name)[framed] / self.sensing.unit)
        frames[framed & (positions.pace < 0), cues.PACE] = cues.UNKNOWN
        return frames

    def _track(self, fixes: Ints) -> Ints:
        """A step back in time starts a new track."""
        count = int(fixes[:, 0].max(initial=-1)) + 1
        self.states = grown(self.states, count)
        self.latest = grown(self.latest, count, _NEVER)
        sensing = self.sensing
        settings = sensing.span, sensing.window, sensing.gap, sensing.top_speed
        frames = np.empty((len(fixes), cues.FIELDS), np.int64)
        _track(fixes, settings, self.states, self.latest, frames)
        return frames


for _, _function in inspect.getmembers(cues, inspect.isfunction):
    register_jitable(error_model="numpy")(_function)


@kernel
def _track(
    fixes: Ints, settings: tuple[int, int, int, int], states: Ints, latest: Ints, frames: Ints
) -> None:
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
