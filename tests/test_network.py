"""The trainer against a posterior that is known exactly, and the two array namespaces against each other."""

import numpy as np
import pytest

from nsdist.bnn.layers import ACTIVATIONS
from nsdist.bnn.paper import PaperNetwork, predictive_moments


def test_the_papers_network_has_the_weights_of_its_table_4():
    assert PaperNetwork(5, 3, 10, "sigmoid").layers.size == 3 * 110 + 132


def test_the_variances_add_up_to_that_of_the_mixture():
    generator, network = np.random.default_rng(0), PaperNetwork(5, 2, 6, "tanh")
    weights, inputs = generator.normal(0, 0.5, (200, network.layers.size)), generator.normal(size=(10, 1))
    mean, std = network(np, weights, inputs)
    samples = generator.normal(mean, std, (2000, *mean.shape)).reshape(-1, 6)
    moments = predictive_moments(network, weights, inputs)
    np.testing.assert_allclose(
        (moments.aleatoric_variance + moments.epistemic_variance)[:, 0], samples.var(axis=0), rtol=0.02
    )
    assert (moments.aleatoric_variance[:, 0] < 0.8 * samples.var(axis=0)).all()


@pytest.mark.slow
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_numpy_and_tensorflow_give_what_keras_gives(activation):
    import tf_keras

    from nsdist.bnn.training import TENSORFLOW

    generator, layers = np.random.default_rng(0), PaperNetwork(5, 1, 7, activation).layers
    weights, inputs = generator.normal(size=layers.size).astype("f4"), generator.normal(size=(10, 9)).astype("f4")
    keras = tf_keras.Sequential([tf_keras.layers.Dense(7, activation, input_shape=[10]), tf_keras.layers.Dense(12)])
    first, first_bias, second, second_bias = np.split(weights, [70, 77, 161])
    keras.set_weights([first.reshape(7, 10).T, first_bias, second.reshape(12, 7).T, second_bias])
    for namespace in (np, TENSORFLOW):
        np.testing.assert_allclose(layers(namespace, weights, inputs), keras(inputs.T).numpy().T, atol=2e-5)


def linear_regression(covariance, *, training_rows=20, steps=8000, average=None):
    """Train on a linear model with unit noise. Return the trainer, and the exact posterior's mean and precision."""
    import tensorflow as tf

    from nsdist.bnn.training import Trainer, WeightPosterior

    generator = np.random.default_rng(0)
    x = (generator.normal(size=(20, 3)) @ [[1, 0.6, 0], [0, 0.6, 0], [0, 0, 0.3]]).astype("f4")
    y = (x @ [1.0, -1.0, 2.0] + generator.normal(size=20)).astype("f4")
    trainer = Trainer(
        lambda weights, x, y: -0.5 * tf.reduce_mean((tf.linalg.matvec(x, weights) - y) ** 2),
        WeightPosterior(3, covariance),
        np.zeros(3),
        training_rows=training_rows,
        total_steps=steps,
        learning_rate=0.02,
        seed=1,
        average=average,
    )
    for _ in range(steps // 100):
        trainer.advance(np.tile(x, (100, 1, 1)), np.tile(y, (100, 1)))
    precision = np.eye(3) + x.T @ x
    return trainer, np.linalg.solve(precision, x.T @ y), precision


@pytest.mark.slow
def test_a_full_covariance_finds_the_exact_posterior():
    trainer, exact_mean, precision = linear_regression("full")
    mean, scale = map(np.array, trainer.posterior.mean_and_scale(trainer.state[0]))
    np.testing.assert_allclose(mean, exact_mean, atol=0.03)
    np.testing.assert_allclose(scale @ scale.T @ precision, np.eye(3), atol=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(("training_rows", "right"), [(20, True), (40, False)])
def test_mean_field_finds_its_optimum_only_if_the_divergence_is_scaled_rightly(training_rows, right):
    trainer, _, precision = linear_regression("diagonal", training_rows=training_rows)
    scale = trainer.posterior.mean_and_scale(trainer.state[0])[1]
    assert np.allclose(scale, np.diag(precision) ** -0.5, rtol=0.06) == right


@pytest.mark.slow
def test_each_block_ends_on_the_average_of_the_ranks():
    plain, same, halved = (
        linear_regression("diagonal", steps=100, average=average)[0] for average in (None, lambda x: x, lambda x: x / 2)
    )
    np.testing.assert_array_equal(same.state, plain.state)
    np.testing.assert_array_equal(halved.state, plain.state / 2)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(30, 70), (70, 30)])
def test_an_orthogonal_step_has_the_gradients_directions_and_even_lengths(shape):
    from nsdist.bnn.training import ORTHOGONAL_SCALE, _orthogonal

    gradient = np.random.default_rng(0).normal(size=shape).astype("f4")
    left, values, right = np.linalg.svd(gradient, full_matrices=False)
    found = left.T @ _orthogonal(gradient).numpy() @ right.T / (ORTHOGONAL_SCALE * 70**0.5)
    np.testing.assert_allclose(found, np.eye(30), atol=0.35)
    assert values.max() > 3 * values.min()
