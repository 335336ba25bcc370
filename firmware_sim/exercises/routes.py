"""Routes over the ground. A point is a complex number: metres east, plus metres north times j."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from host.arrays import Floats

Points = NDArray[np.complex128]


def undulation(random: np.random.Generator, count: int, scale: float) -> Floats:
    """Smooth noise of unit variance, which changes over about `scale` samples."""
    margin = int(4 * scale) + 1
    smooth: Floats = gaussian_filter1d(random.normal(size=count + 2 * margin), scale)
    return smooth[margin:-margin] * float(np.sqrt(2 * np.sqrt(np.pi) * scale))


def direction(offset: complex) -> complex:
    return offset / abs(offset) if offset else 1 + 0j


class Route:
    """A line through corners, which goes straight on past both its ends."""

    def __init__(self, corners: Sequence[complex] | Points) -> None:
        self.corners = np.asarray(corners, np.complex128)
        self.distances = np.concatenate(([0], np.cumsum(np.abs(np.diff(self.corners)))))
        self.length = float(self.distances[-1])

    def at(self, distance: Floats) -> Points:
        first, last = self.corners[1] - self.corners[0], self.corners[-1] - self.corners[-2]
        on_route = np.interp(distance, self.distances, self.corners)
        before, beyond = np.minimum(distance, 0), np.maximum(distance - self.length, 0)
        points: Points = on_route + before * direction(first) + beyond * direction(last)
        return points

    def heading(self, distance: Floats, reach: float) -> Points:
        """Unit vectors along the route, as seen over `reach` metres either way."""
        angle = np.angle(self.at(distance + reach) - self.at(distance - reach))
        return np.asarray(np.exp(1j * angle), np.complex128)


def trail(random: np.random.Generator, start: complex, end: complex, winding: float) -> Points:
    """A way from one point to another that strays by about `winding` metres."""
    share = np.linspace(0, 1, int(abs(end - start) / 4) + 2)
    stray = winding * np.sin(np.pi * share) * undulation(random, len(share), random.uniform(4, 14))
    way: Points = start + (end - start) * share + 1j * direction(end - start) * stray
    return way


def meander(random: np.random.Generator, start: complex, end: complex) -> Points:
    """A way with bends of every size, or else by a grid of streets. Its points are 4 m apart."""
    count = int(abs(end - start) / 4) + 2
    if random.random() < 0.25:
        grid = np.exp(2j * np.pi * random.random())
        span, blocks = (end - start) / grid, int(random.integers(1, 3 + count // 60))
        east, north = np.repeat(random.dirichlet(np.ones(blocks), 2).cumsum(axis=1), 2, axis=1)
        corners = span.real * east + 1j * span.imag * np.append(0, north[:-1])
        streets = Route(np.append(start, start + grid * corners))
        return streets.at(np.linspace(0, streets.length, count))
    heading = np.zeros(count - 1)
    for scale in (4, 20, 100):
        heading += random.uniform(0, 0.55) * undulation(random, count - 1, scale)
    steps = np.append(0, np.cumsum(np.exp(1j * heading)))
    return np.asarray(start + (end - start) * steps / steps[-1], np.complex128)


def lawnmower(start: complex, lane: complex, lanes: int, shift: float) -> list[complex]:
    """Up and down along `lane`, moving `shift` metres to its left at each turn."""
    corners = []
    for number in range(lanes):
        near = start + number * shift * 1j * direction(lane)
        corners += [near + lane, near] if number % 2 else [near, near + lane]
    return corners
