import numpy as np
import pytest

from host.recognition.network import Network
from host.training.fit_forest import fit_forest
from host.training.fit_network import fit_network
from host.training.recipes import Recipe


@pytest.mark.parametrize("rows", [0, 1, 2, 50])
def test_a_network_is_its_matrix_products_wherever_a_row_stands(rows):
    random = np.random.default_rng(0)
    shapes = [(7, 21), (21, 3), (3, 18)]
    weights = tuple(random.normal(size=shape).astype(np.float32) for shape in shapes)
    network = Network(weights, tuple(layer[0] for layer in weights))
    inputs = random.random((rows, 7), np.float32)
    layer = inputs.astype(np.float64)
    for matrix in weights:
        expected = layer @ matrix + matrix[0]
        layer = np.maximum(expected, 0)
    scores = network.scores(inputs)
    np.testing.assert_allclose(scores, expected, atol=1e-12)
    assert [network.scores(row[None])[0].tolist() for row in inputs] == scores.tolist()


@pytest.mark.parametrize(
    "fit",
    [
        lambda *data: fit_network(*data, Recipe((), (32, 16), sparsity=1e-3), lambda _: None),
        lambda *data: fit_forest(*data, trees=40),
    ],
    ids=["network", "forest"],
)
def test_scorers_learn_what_no_line_parts_and_can_be_rescaled(fit):
    inputs = np.random.default_rng(0).random((6000, 5), np.float32)
    labels = ((inputs[:, 0] > 0.5) ^ (inputs[:, 3] > 0.5)).astype(np.int64)
    scorer = fit(inputs, labels, np.arange(5000), 2)
    scores = scorer.scores(inputs[5000:])
    assert np.mean(scores.argmax(axis=1) == labels[5000:]) > 0.95
    rescaled = scorer.rescaled(0.5, np.array([1.0, -2.0])).scores(inputs[5000:])
    np.testing.assert_allclose(rescaled, 0.5 * scores + [1, -2], atol=1e-4)
