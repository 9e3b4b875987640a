"""Variational training on TensorFlow Probability.

The loss is Eq. 4 of "From NS observations to nuclear matter properties": the Kullback-Leibler divergence of a
Gaussian over the weights from a standard normal prior, divided by the number of training rows, less the mean
log-likelihood of a batch. The optimiser is Adam with AMSGrad, as in the paper, at a rate that decays.

The networks are tiny, so dispatch is the cost. All the weights are one vector, and on one rank a whole block of
steps is one XLA loop.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Literal

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from nsdist.bnn.catalogue import DIMENSIONS, CatalogueNetwork
from nsdist.bnn.layers import Array
from nsdist.bnn.paper import PaperNetwork

tfd = tfp.distributions

TENSORFLOW = SimpleNamespace(
    **{name: getattr(tf, name) for name in ("abs", "exp", "matmul", "maximum", "minimum", "reshape", "stack", "tanh")},
    concatenate=tf.concat,
    log=tf.math.log,
    log1p=tf.math.log1p,
    logsumexp=tf.reduce_logsumexp,
)

INITIAL_STD = 0.01  # the paper starts at 0.693, and spends most of its steps shrinking that
WARM_UP_STEPS = 200
FINAL_RATE = 0.01  # relative to the peak
FIRST_DECAY, SECOND_DECAY, EPSILON = 0.9, 0.999, 1e-8
LONGEST_GRADIENT = 20.0

LogLikelihood = Callable[..., Array]  # (weights, *batch) -> the mean over the batch
Average = Callable[[Array], Array]  # the mean of one flat tensor over the ranks


def paper_log_likelihood(network: PaperNetwork) -> LogLikelihood:
    def log_likelihood(weights: Array, inputs: Array, targets: Array) -> Array:
        mean, std = network(TENSORFLOW, weights, tf.transpose(inputs))
        return tf.reduce_sum(tfd.Normal(mean, std).log_prob(tf.transpose(targets))) / inputs.shape[0]

    return log_likelihood


def catalogue_log_likelihood(network: CatalogueNetwork, curve: Array, membership: Array) -> LogLikelihood:
    def log_likelihood(weights: Array, stars: Array, targets: Array) -> Array:
        mixture = network(TENSORFLOW, weights, stars, curve, membership)
        return tf.reduce_mean(mixture.log_density(TENSORFLOW, tf.transpose(tf.reshape(targets, (-1, DIMENSIONS)))))

    return log_likelihood


@dataclass(frozen=True)
class WeightPosterior:
    """A Gaussian over `size` weights. Its variables are the means, the raw widths and any lower triangle."""

    size: int
    covariance: Literal["diagonal", "full"]

    def initial_variables(self, mean: Array) -> Array:
        widths = np.full(self.size, math.log(math.expm1(INITIAL_STD)))
        triangle = np.zeros(self.size * (self.size - 1) // 2 * (self.covariance == "full"))
        return np.concatenate([mean, widths, triangle]).astype(np.float32)

    def mean_and_scale(self, variables: Array) -> tuple[Array, Array]:
        mean, widths = variables[: self.size], tf.nn.softplus(variables[self.size : 2 * self.size])
        if self.covariance == "diagonal":
            return mean, widths
        # Adam moves every variable by about the learning rate, and a row has `size` of them to add up.
        triangle = tfp.math.fill_triangular(variables[2 * self.size :]) / self.size
        return mean, widths[:, None] * (tf.eye(self.size) + 10.0 * tf.pad(triangle, [[1, 0], [0, 1]]))

    def draw_and_divergence(self, variables: Array, seed: Array) -> tuple[Array, Array]:
        """Return one draw of the weights, and the exact divergence from the prior."""
        mean, scale = self.mean_and_scale(variables)
        if self.covariance == "diagonal":
            posterior = tfd.Independent(tfd.Normal(mean, scale), 1)
            prior = tfd.Independent(tfd.Normal(tf.zeros(self.size), 1.0), 1)
        else:
            posterior, prior = tfd.MultivariateNormalTriL(mean, scale), tfd.MultivariateNormalDiag(tf.zeros(self.size))
        return posterior.sample(seed=seed), tfd.kl_divergence(posterior, prior)


class Trainer:
    """Takes blocks of steps. Its whole state is the array `state` and the number `step`.

    Parameters
    ----------
    training_rows
        The size of the training set over all ranks, which divides the KL term.
    seed
        With the step, it fixes the draw of the weights, which is then the same on every rank.
    average
        Averages the gradient over the ranks, each of which is given a part of every batch.
    batch_share
        The size of this rank's part, relative to an equal one.
    amsgrad
        As in the paper. A mixture's rare long gradients would freeze it, so without it they are clipped.
    """

    def __init__(
        self,
        log_likelihood: LogLikelihood,
        posterior: WeightPosterior,
        initial_weights: Array,
        *,
        training_rows: int,
        total_steps: int,
        learning_rate: float,
        seed: int,
        average: Average | None = None,
        batch_share: float = 1.0,
        amsgrad: bool = True,
    ) -> None:
        self.batch_share, self.amsgrad = batch_share, amsgrad
        self.posterior, self.log_likelihood, self.average = posterior, log_likelihood, average
        self.training_rows, self.total_steps, self.learning_rate, self.seed = (
            training_rows,
            total_steps,
            learning_rate,
            seed,
        )
        variables = posterior.initial_variables(initial_weights)
        # The variables, then Adam's mean gradient, its mean square and the largest mean square so far.
        self.state = np.stack([variables, *np.zeros((3, variables.size), np.float32)])
        self.step = 0
        # An allreduce cannot sit inside XLA, so with several ranks only the parts on either side are compiled.
        compiled = tf.function(jit_compile=True, autograph=False)
        self._gradient = compiled(self._loss_and_gradient) if average else self._loss_and_gradient
        self._update = compiled(self._adam) if average else self._adam
        self._block = tf.function(self._take_steps, jit_compile=average is None, autograph=False)
        self._compiled_loss = compiled(self._loss)

    def _loss(self, variables: Array, step: Array, *batch: Array) -> Array:
        weights, divergence = self.posterior.draw_and_divergence(variables, tf.stack([self.seed, step]))
        return divergence / self.training_rows - self.log_likelihood(weights, *batch)

    def _loss_and_gradient(self, variables: Array, step: Array, *batch: Array) -> Array:
        with tf.GradientTape() as tape:
            tape.watch(variables)
            loss = self._loss(variables, step, *batch)
        return self.batch_share * tf.concat([[loss], tape.gradient(loss, variables)], axis=0)

    def _adam(self, state: Array, step: Array, gradient: Array) -> Array:
        variables, first, second, largest = tf.unstack(state)
        count = tf.cast(step + 1, tf.float32)
        decay = FINAL_RATE + (1 - FINAL_RATE) * 0.5 * (1 + tf.cos(math.pi * count / self.total_steps))
        rate = self.learning_rate * tf.minimum(count / WARM_UP_STEPS, 1.0) * decay
        rate *= tf.sqrt(1 - SECOND_DECAY**count) / (1 - FIRST_DECAY**count)
        gradient = gradient if self.amsgrad else tf.clip_by_norm(gradient, LONGEST_GRADIENT)
        first += (1 - FIRST_DECAY) * (gradient - first)
        second += (1 - SECOND_DECAY) * (gradient * gradient - second)
        largest = tf.maximum(largest, second) if self.amsgrad else second
        return tf.stack([variables - rate * first / (tf.sqrt(largest) + EPSILON), first, second, largest])

    def _take_steps(self, state: Array, first_step: Array, *batches: Array) -> tuple[Array, Array]:
        steps = batches[0].shape[0]

        def take_step(index: Array, state: Array, total: Array) -> tuple[Array, Array, Array]:
            both = self._gradient(state[0], first_step + index, *(batch[index] for batch in batches))
            both = self.average(both) if self.average else both
            return index + 1, self._update(state, first_step + index, both[1:]), total + both[0]

        _, state, total = tf.while_loop(
            lambda index, *_: index < steps, take_step, (0, state, 0.0), parallel_iterations=1
        )
        return state, total / steps

    def advance(self, *batches: Array) -> float:
        """Take one step for each entry along the first axis of the `batches`, and return the mean loss."""
        state, loss = self._block(self.state, np.array(self.step, np.int32), *batches)
        self.state, self.step = state.numpy(), self.step + len(batches[0])
        return float(loss)

    def loss(self, draw: int, *batch: Array) -> float:
        """Return the loss on a batch, for one of a fixed series of weight draws."""
        return float(self._compiled_loss(self.state[0], np.array(-1 - draw, np.int32), *batch))
