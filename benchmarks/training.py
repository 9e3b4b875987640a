"""A training step beside DenseVariational under Keras's fit: the paper's network and batch, on one core."""

import numpy as np

from benchmarks.measure import at_least, seconds_each

BATCH, STEPS, ROWS = 1536, 100, 2_000_000


def dense_variational(inputs, targets):
    import tensorflow as tf
    import tensorflow_probability as tfp
    import tf_keras as keras

    tfd = tfp.distributions

    def posterior(kernel, bias, dtype=None):
        size = kernel + bias
        return keras.Sequential([tfp.layers.VariableLayer(2 * size, dtype=dtype), tfp.layers.IndependentNormal(size)])

    def prior(kernel, bias, dtype=None):
        return lambda _: tfd.Independent(tfd.Normal(tf.zeros(kernel + bias), 1.0), 1)

    layers = [
        tfp.layers.DenseVariational(width, posterior, prior, 1 / ROWS, kl_use_exact=True, activation=activation)
        for width, activation in [*[(10, "sigmoid")] * 3, (12, None)]
    ]
    model = keras.Sequential([keras.Input([10]), *layers, tfp.layers.IndependentNormal(6)])
    model.compile(keras.optimizers.Adam(1e-3, amsgrad=True), lambda y, distribution: -distribution.log_prob(y))
    batches = tf.data.Dataset.from_tensor_slices((inputs, targets)).cache()
    return lambda: model.fit(batches, verbose=0, shuffle=False)


def run():
    from nsdist.bnn.paper import PaperNetwork
    from nsdist.bnn.training import Trainer, WeightPosterior, paper_log_likelihood

    generator, network = np.random.default_rng(0), PaperNetwork(5, 3, 10, "sigmoid")
    inputs, targets = (generator.standard_normal((STEPS, BATCH, width), np.float32) for width in (10, 6))
    trainer = Trainer(
        paper_log_likelihood(network),
        WeightPosterior(network.layers.size, "diagonal"),
        network.layers.initial_weights(generator),
        training_rows=ROWS,
        total_steps=40_000,
        learning_rate=1e-3,
        seed=0,
    )
    peer, ours = seconds_each(dense_variational(inputs, targets), lambda: trainer.advance(inputs, targets))
    yield f"DenseVariational {peer / STEPS * 1e3:.2f} ms a step; nsdist {ours / STEPS * 1e3:.2f} ms"
    yield at_least("a step", peer / ours, 5, "x")
