"""A cue of your own: the slope of the ground, which tells climbing from descending."""

import numpy as np
import pandas as pd

import host


def height(x: np.ndarray) -> np.ndarray:
    return 20 * np.sin(x / 15)


def rise(scene: host.Scene) -> np.ndarray:
    """Metres gained in the next second, for each row of the scene."""
    x, vx = scene.position[0], scene.velocity[0]
    return height(x + vx) - height(x)


def walk(start: float) -> pd.DataFrame:
    t = np.arange(1000.0)
    x = start + 1.2 * t
    activity = np.where(height(x + 1.2) > height(x), "climb", "descend")
    return pd.DataFrame({"t": t, "subject": "walker", "x": x, "y": 0.0, "activity": activity})


lesson, test = walk(0), walk(5030)
for name, cues in (("without the cue", {}), ("with the cue", {"rise": rise})):
    labels = host.recognise(test, host.train([lesson], cues=cues))
    print(f"accuracy {name}: {(labels['activity'] == test['activity']).mean():.2f}")
