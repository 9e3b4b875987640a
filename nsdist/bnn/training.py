"""Variational training on TensorFlow Probability.

The loss is Eq. 4 of "From NS observations to nuclear matter properties": the Kullback-Leibler divergence of a
Gaussian over the weights from a standard normal prior, divided by the number of training rows, less the mean
log-likelihood of a batch. The optimiser is Adam with AMSGrad, as in the paper, at a rate that decays. The default
network's matrices take orthogonal steps instead, which reach the same loss in fewer steps.

The networks are tiny, so dispatch is the cost. All the weights are one vector, and a whole block of steps is one
XLA loop. Ranks that share a network each take a block on their own part of the batches, and then average their states
(Stich 2019, "Local SGD converges fast and communicates little"). That spares an allreduce in every step.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Literal

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from nsdist.bnn.catalogue import CatalogueNetwork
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
ORTHOGONAL_STEPS, ORTHOGONAL_SCALE = 4, 0.4

LogLikelihood = Callable[..., Array]  # (weights, *batch) -> the mean over the batch
Average = Callable[[Array], Array]  # the mean of an array over the ranks


def paper_log_likelihood(network: PaperNetwork) -> LogLikelihood:
    def log_likelihood(weights: Array, inputs: Array, targets: Array) -> Array:
        mean, std = network(TENSORFLOW, weights, tf.transpose(inputs))
        return tf.reduce_sum(tfd.Normal(mean, std).log_prob(tf.transpose(targets))) / inputs.shape[0]

    return log_likelihood


def catalogue_log_likelihood(network: CatalogueNetwork, curve: Array, membership: Array) -> LogLikelihood:
    def log_likelihood(weights: Array, stars: Array, targets: Array) -> Array:
        mixture = network(TENSORFLOW, weights, stars, curve, membership)
        return tf.reduce_mean(
            mixture.log_density(TENSORFLOW, tf.transpose(tf.reshape(targets, (-1, targets.shape[-1]))))
        )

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

    def draw_and_divergence(self, variables: Array, noise: Array) -> tuple[Array, Array]:
        """Return the weights that go with standard normal `noise`, and the exact divergence from the prior."""
        mean, scale = self.mean_and_scale(variables)
        if self.covariance == "diagonal":
            posterior = tfd.Independent(tfd.Normal(mean, scale), 1)
            prior = tfd.Independent(tfd.Normal(tf.zeros(self.size), 1.0), 1)
        else:
            posterior, prior = tfd.MultivariateNormalTriL(mean, scale), tfd.MultivariateNormalDiag(tf.zeros(self.size))
        offset = scale * noise if self.covariance == "diagonal" else tf.linalg.matvec(scale, noise)
        return mean + offset, tfd.kl_divergence(posterior, prior)


def _orthogonal(matrix: Array) -> Array:
    """Return it with every singular value near one, by Newton-Schulz steps, and then as large as a step of Adam.

    That is Muon (Jordan et al. 2024), with the scale of Liu et al. 2025, "Muon is scalable for LLM training".
    """
    is_tall = matrix.shape[0] > matrix.shape[1]
    x = tf.transpose(matrix) if is_tall else matrix
    x /= tf.norm(x) + EPSILON
    for _ in range(ORTHOGONAL_STEPS):
        gram = tf.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + tf.matmul(2.0315 * tf.matmul(gram, gram) - 4.775 * gram, x)
    return ORTHOGONAL_SCALE * math.sqrt(max(matrix.shape)) * (tf.transpose(x) if is_tall else x)


class Trainer:
    """Takes blocks of steps. Its whole state is the array `state` and the number `step`.

    Parameters
    ----------
    training_rows
        The size of the training set over all ranks, which divides the KL term.
    seed
        With the step, it fixes the draw of the weights.
    average
        Averages the state over the ranks, after each block.
    amsgrad
        As in the paper. A mixture's rare long gradients would freeze it, so without it they are clipped.
    matrices
        The start and the shape of those among the weights whose steps are made orthogonal, as in Muon.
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
        amsgrad: bool = True,
        matrices: Sequence[tuple[int, int, int]] = (),
    ) -> None:
        self.amsgrad, self.matrices = amsgrad, matrices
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
        self._block = tf.function(self._take_steps, jit_compile=True, autograph=False)
        self._compiled_loss = tf.function(self._loss, jit_compile=True, autograph=False)

    def _loss(self, variables: Array, noise: Array, *batch: Array) -> Array:
        weights, divergence = self.posterior.draw_and_divergence(variables, noise)
        return divergence / self.training_rows - self.log_likelihood(weights, *batch)

    def _loss_and_gradient(self, variables: Array, *batch: Array) -> tuple[Array, Array]:
        with tf.GradientTape() as tape:
            tape.watch(variables)
            loss = self._loss(variables, *batch)
        return loss, tape.gradient(loss, variables)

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
        step, parts, done = first / (tf.sqrt(largest) + EPSILON), [], 0
        for start, rows, columns in self.matrices:
            ahead = (first + (1 - FIRST_DECAY) * (gradient - first))[start : start + rows * columns]
            parts += [step[done:start], tf.reshape(_orthogonal(tf.reshape(ahead, (rows, columns))), [-1])]
            done = start + rows * columns
        return tf.stack([variables - rate * tf.concat([*parts, step[done:]], 0), first, second, largest])

    def _take_steps(self, state: Array, first_step: Array, *batches: Array) -> tuple[Array, Array]:
        steps = batches[0].shape[0]

        def take_step(index: Array, state: Array, total: Array) -> tuple[Array, Array, Array]:
            loss, gradient = self._loss_and_gradient(state[0], *(batch[index] for batch in batches))
            return index + 1, self._adam(state, first_step + index, gradient), total + loss

        _, state, total = tf.while_loop(
            lambda index, *_: index < steps, take_step, (0, state, 0.0), parallel_iterations=1
        )
        return state, total / steps

    def _noise(self, series: int, index: int, draws: int) -> Array:
        """NumPy draws it several times faster than XLA does on a CPU."""
        generator = np.random.default_rng([self.seed, series, index])
        return generator.standard_normal((draws, self.posterior.size), np.float32)

    def advance(self, *batches: Array) -> float:
        """Take one step for each entry along the first axis of the `batches`, and return the mean loss."""
        noise = self._noise(0, self.step, len(batches[0]))
        state, loss = self._block(self.state, np.array(self.step, np.int32), noise, *batches)
        both = np.append(state.numpy(), loss.numpy())
        both = self.average(both) if self.average else both
        self.state, self.step = both[:-1].reshape(self.state.shape), self.step + len(batches[0])
        return float(both[-1])

    def loss(self, draw: int, *batch: Array) -> float:
        """Return the loss on a batch, for one of a fixed series of weight draws."""
        return float(self._compiled_loss(self.state[0], self._noise(1, draw, 1)[0], *batch))
