"""The network of "From NS observations to nuclear matter properties", Table 4, and its predictions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nsdist.bnn.layers import Activation, Array, Namespace, Stack, softplus

SMALLEST_STD = 1e-3  # of a standardised target; it keeps the loss finite
PASSES_AT_ONCE = 50_000  # weight draws times catalogues; more would only use memory


@dataclass(frozen=True)
class PaperNetwork:
    """From the standardised masses, then radii, of a fixed number of stars to an independent Gaussian a target."""

    stars: int
    depth: int
    width: int
    activation: Activation
    targets: int = 6

    @property
    def layers(self) -> Stack:
        return Stack([2 * self.stars, *[self.width] * self.depth, 2 * self.targets], self.activation)

    def __call__(self, xp: Namespace, weights: Array, inputs: Array) -> tuple[Array, Array]:
        """Return the means and standard deviations (..., targets, rows) for inputs (2 stars, rows)."""
        outputs = self.layers(xp, weights, inputs)
        return outputs[..., : self.targets, :], SMALLEST_STD + softplus(xp, outputs[..., self.targets :, :])


class Moments(NamedTuple):
    """The law of total variance over weight draws (the paper's Fig. 1); each is (targets, rows)."""

    mean: Array
    aleatoric_variance: Array
    epistemic_variance: Array


def predictive_moments(network: PaperNetwork, weight_draws: Array, inputs: Array) -> Moments:
    parts, rows = [], max(1, PASSES_AT_ONCE // len(weight_draws))
    for start in range(0, inputs.shape[1], rows):
        mean, std = network(np, weight_draws, inputs[:, start : start + rows])
        parts.append(
            (mean.mean(axis=0, dtype=float), (std**2).mean(axis=0, dtype=float), mean.var(axis=0, dtype=float))
        )
    return Moments(*np.concatenate(parts, axis=-1))


def draw_weights(mean: Array, scale: Array, count: int, generator: np.random.Generator) -> Array:
    """Return (count, weights) draws. `scale` holds standard deviations, or the Cholesky factor of the covariance."""
    noise = generator.standard_normal((count, mean.size), dtype=np.float32)
    return mean + (noise * scale if scale.ndim == 1 else noise @ scale.T)
