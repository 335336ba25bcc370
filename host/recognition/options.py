"""What a user may choose about a run."""

import math
from dataclasses import dataclass

from host.errors import InputError

LONGEST_LAG = 3600.0


@dataclass(frozen=True)
class Options:
    """Times are seconds."""

    lag: float = 0.0  # the most future that a label may depend on; infinity is hindsight
    decoder: str = "window"  # or "viterbi"
    window: float | None = None  # the half-width of a centred window, which is also its lag
    lateness: float = 0.0  # how long a tick waits for its frames
    hold: float = 0.0  # the least time that a silent subject stays present
    spacing: float | None = None  # metres from a teammate to the nearest, if not the model's own
    anchor: int | None = None  # a time on the grid of ticks, in milliseconds

    def __post_init__(self) -> None:
        if self.decoder not in ("window", "viterbi"):
            raise InputError(f"the decoder must be window or viterbi, not '{self.decoder}'")
        lag = 0 if self.lag == math.inf else self.lag
        times = {"lag": lag, "window": self.window or 0, "lateness": self.lateness}
        for name, seconds in (times | {"hold": self.hold}).items():
            if not 0 <= seconds <= LONGEST_LAG:
                raise InputError(f"{name} must be from 0 to {LONGEST_LAG:g} seconds, not {seconds}")
        if self.spacing is not None and not 0 < self.spacing < math.inf:
            raise InputError(f"spacing must be a positive number of metres, not {self.spacing}")
        if self.window is not None and 0 < self.lag < self.window:
            raise InputError(f"a window of {self.window:g} s needs more lag than {self.lag:g} s")
        if self.window is not None and self.lag == math.inf:
            raise InputError("hindsight uses the whole recording, so it takes no window")

    @property
    def settles(self) -> bool:
        """Whether the labels that are kept can differ from the live ones."""
        return bool(self.lag or self.window is not None or self.decoder == "viterbi")

    def stretch(self, spacing: float) -> float:
        """The factor on the gaps between subjects that suits them to a model's own spacing."""
        return spacing / (self.spacing or spacing)

    def ahead(self, tick: int) -> int | None:
        """How many ticks of future a label waits for. None is all of them."""
        lag = self.lag if self.window is None else self.window
        return None if lag == math.inf else round(lag * 1000) // tick


NO_LAG = Options()
