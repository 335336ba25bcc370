"""Whether and when a behaviour will complete, from its chain of states."""

from collections.abc import Sequence

import numpy as np

from host.arrays import Floats


def outlook(kinds: Sequence[str], transition: Floats, tick: float) -> Floats:
    """For each state, the chance of reaching an accept state, and that chance times the wait.

    Both are linear in a belief. An initial state has no execution in progress, so it scores 0.
    """
    kind = np.array(kinds)
    passing = kind == "intermediate"
    visits = np.linalg.inv(np.eye(passing.sum()) - transition[passing][:, passing])
    chance, wait = (kind == "accept") * 1.0, np.zeros(len(kind))
    chance[passing] = visits @ transition[passing] @ chance
    wait[passing] = visits @ chance[passing] * tick
    return np.array([chance, wait])
