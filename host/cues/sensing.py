"""How a model wants its subjects observed: the unit, the tick, and the settings of the devices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge import cues
from host.arrays import Floats, Ints
from host.recording import Recording

SHORTEST_TICK = 100
LONGEST_TICK = 1000
SAMPLE = 3500


@dataclass(frozen=True)
class Sensing:
    """Times are milliseconds. From `span` to `top_speed`, they go to `edge.cues.start`."""

    unit: float  # metres in one integer step
    tick: int
    span: int
    window: int
    gap: int
    top_speed: int  # units a second
    patience: int  # the least time that a subject stays present after a fix
    # If not 0, tracks are recognised fix by fix and not at ticks, with cues at most this often.
    sample: int = 0

    def __post_init__(self) -> None:
        times = self.tick, self.span, self.window, self.gap, self.patience
        if not (
            0 < self.unit < 1e6 and self.tick >= 10 and all(0 < time < 2**40 for time in times)
        ):
            raise ValueError("its unit and its times must be positive")

    @classmethod
    def learn(cls, recordings: Sequence[Recording]) -> "Sensing":
        """Settings that suit the rates and speeds in some recordings."""
        intervals, speeds = np.concatenate([_steps(one) for one in recordings], axis=1)
        if len(intervals) == 0:
            intervals, speeds = np.array([float(LONGEST_TICK)]), np.ones(1)
        usual, slow = (int(value) for value in np.quantile(intervals, [0.5, 0.95], method="lower"))
        # A whole number of intervals, so that ticks fall on the fixes of an even source.
        tick = min(usual * -(-SHORTEST_TICK * 0.95 // usual), LONGEST_TICK)
        step = int(max(tick, usual))
        # Tracks that mostly stand still say little of how fast their subjects can go.
        top_speed = max(4 * float(np.quantile(speeds, 0.995)), 10.0)
        on_earth = any(one.origin for one in recordings)
        units = (0.1, 1.0) if on_earth else (0.01, 0.1, 1.0)
        unit = next((u for u in units if top_speed / u <= cues.MAX_SPEED), units[-1])
        return cls(
            unit=unit,
            tick=int(tick),
            span=step * 3 // 4,
            window=min(step * 8, cues.MAX_WINDOW),
            gap=max(slow, step) * 7 // 2,
            top_speed=min(round(top_speed / unit), cues.MAX_SPEED),
            patience=max(slow, step) * 2,
        )

    def for_fixes(self, recordings: Sequence[Recording]) -> "Sensing":
        """The same, but fix by fix if the recordings are sparse, or from GPS at its usual rates."""
        intervals = np.concatenate([_steps(one)[0] for one in recordings])
        from_gps = any(one.origin or "accuracy" in one.measures for one in recordings)
        if len(intervals) == 0 or np.median(intervals) < (900 if from_gps else 2000):
            return self
        return replace(self, sample=SAMPLE)

    def quantise(self, x: Floats, y: Floats, heading: Floats | None) -> tuple[Ints, Ints, Ints]:
        """Metres and degrees, as the integers that a device works in."""
        facing = (
            np.full(len(x), np.nan) if heading is None else np.rint(heading * (256 / 360)) % 256
        )
        whole = np.rint([x / self.unit, y / self.unit, np.fmax(facing, cues.UNKNOWN)]).astype(
            np.int64
        )
        return whole[0], whole[1], whole[2]


def _steps(recording: Recording) -> Floats:
    """The interval and the speed from each fix to its subject's next."""
    order = np.lexsort((recording.t, recording.subject.codes))
    interval = np.diff(recording.milliseconds[order])
    real = (np.diff(recording.subject.codes[order]) == 0) & (interval > 0)
    length = np.hypot(np.diff(recording.x[order]), np.diff(recording.y[order]))
    return np.stack([interval[real], length[real] * 1000 / interval[real]])
