import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def script():
    """A table of tracks from {subject: {second: x + yj}}, straight between those points."""

    def build(tracks, rate=30, noise=0.003, seed=0):
        random, frames = np.random.default_rng(seed), []
        for name, points in tracks.items():
            t = np.arange(round(min(points) * rate), round(max(points) * rate) + 1) / rate
            at = np.interp(t, list(points), np.array(list(points.values()), complex))
            x, y = np.array([at.real, at.imag]) + random.normal(0, noise, (2, len(t)))
            frames.append(pd.DataFrame({"t": t.round(3), "subject": name, "x": x, "y": y}))
        return pd.concat(frames, ignore_index=True)

    return build


@pytest.fixture(scope="session")
def two_runs():
    """A robot goes round a ball, leaves, and does it again. The goal that it attacks is at +x."""
    run = {0: 2, 1.5: 0.4 + 0.2j, 2: 0.4j, 2.5: -0.3 + 0.2j, 3: -0.35, 4: -0.35, 5.5: -1j, 7: 2}
    return {"robot": run | {7 + t: at for t, at in run.items()}, "ball": {0: 0, 14: 0}}
