import numpy as np
import pytest

from host.recognition.network import Network
from host.training.fit_forest import fit_forest
from host.training.fit_network import backpropagate, fit_network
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
        lambda *data: fit_network(*data, Recipe((), (32, 16), sparsity=1e-3)),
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


def test_backpropagation_equals_finite_differences():
    random, sizes = np.random.default_rng(0), np.array([5, 7, 4, 3])
    values = random.normal(0, 0.7, 6 * 7 + 8 * 4 + 5 * 3).astype(np.float32)
    examples, offsets = (random.normal(size=(20, width)).astype(np.float32) for width in (5, 3))
    labels, gradient = random.integers(3, size=20), np.empty_like(values)

    def loss(flat):
        layer = examples.astype(np.float64)
        for table, units in zip(np.split(flat, [42, 74]), sizes[1:], strict=True):
            scores = np.column_stack([layer, np.ones(20)]) @ table.reshape(-1, units)
            layer = np.maximum(scores, 0)
        scores += offsets
        return np.mean(np.logaddexp.reduce(scores, axis=1) - scores[np.arange(20), labels])

    backpropagate(values, sizes, examples, labels, offsets, gradient)
    steps = 1e-6 * np.eye(len(values))
    expected = [(loss(values + step) - loss(values - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(gradient, expected, atol=1e-5)
