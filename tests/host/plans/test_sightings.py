from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from host.plans.sightings import View


@pytest.mark.parametrize("seed", range(30))
def test_clusters_are_the_connected_parts_even_of_dense_knots(seed):
    rng = np.random.default_rng(seed)
    knots = rng.uniform(0, 100, (rng.integers(1, 12), 2)) @ [1, 1j]
    places = rng.choice(knots, 150) + rng.normal(0, 1, (150, 2)) @ [1, 1j]
    view = View(SimpleNamespace(x=places.real, y=places.imag), None, None)
    rows = rng.permutation(150)[: seed * 5]
    teams = rng.integers(0, 4000, len(rows)) if seed % 2 else None

    linked = abs(places[rows] - places[rows, None]) <= 20
    if teams is not None:
        linked |= teams == teams[:, None]
    expected, labels = connected_components(linked)[1], view.clusters(rows, 20.0, teams)
    assert np.array_equal(labels == labels[:, None], expected == expected[:, None])
