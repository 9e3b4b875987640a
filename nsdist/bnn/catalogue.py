"""The default network: from any catalogue of stars, each with its own errors, to a joint posterior.

Every star goes through the same encoder, which gives a value and a precision for each of a few summaries. They
combine as independent measurements do, so the order of the stars cannot matter and each adds what it knows. A head
turns the summaries into a mixture of correlated Gaussians over the whitened targets.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nsdist.bnn.layers import Array, Namespace, Stack, softplus
from nsdist.simulation.mocks import typical_tides

COMPONENTS = 5
USUAL_STARS, MOST_STARS = 40, 100
# The largest errors in training. That of a tidal deformability is a share of `typical_tides`.
LARGEST_MASS_ERROR, LARGEST_RADIUS_ERROR, LARGEST_TIDAL_ERROR = 0.7, 4.0, 4.0
LARGEST_SKEW, LARGEST_CORRELATION, LEAST_TIDAL_ERROR = 0.6, 0.95, 0.05
UNMEASURED_RADIUS, UNMEASURED_ERROR = 12.0, 30.0  # the second serves a tidal deformability too

# The rows of an array of stars. PRESENT is 0 for the padding of a short catalogue. Plain stars end with that row.
MASS, RADIUS, MASS_ERROR, RADIUS_ERROR, PRESENT = range(5)
MASS_SKEW, RADIUS_SKEW, CORRELATION, TIDAL, TIDAL_ERROR, TIDAL_SKEW = range(5, 11)
# The population's typical radius is a cubic in the mass, held level outside these masses.
CURVE_MASSES = (0.9, 2.2)


@functools.cache
def _selectors(dimensions: int) -> tuple[Array, Array, Array]:
    """Return matrices that spread offsets over each triangle, gather its rows, and add up each component."""
    row, column = np.tril_indices(dimensions, -1)
    parts = (np.eye(dimensions)[column], np.eye(dimensions)[row].T, np.ones((1, dimensions)))
    spread, gather, total = (np.kron(np.eye(COMPONENTS), part).astype(np.float32) for part in parts)
    return spread, gather, total


class Mixture(NamedTuple):
    """Each array is (..., components times its size, catalogues). A triangular matrix whitens each component.

    Each component also has the log odds of every target that is 0 or 1.
    """

    logit: Array
    centre: Array
    diagonal: Array
    triangle: Array
    odds: Array

    def log_density(self, xp: Namespace, targets: Array) -> Array:
        dimensions, flags = self.centre.shape[-2] // COMPONENTS, self.odds.shape[-2] // COMPONENTS
        spread, gather, total = _selectors(dimensions)
        offset = xp.concatenate([targets[..., :dimensions, :]] * COMPONENTS, -2) - self.centre
        white = self.diagonal * offset + xp.matmul(gather, self.triangle * xp.matmul(spread, offset))
        parts = xp.matmul(total, xp.log(self.diagonal) - 0.5 * white * white)
        if flags:
            signs = 1.0 - 2.0 * xp.concatenate([targets[..., dimensions:, :]] * COMPONENTS, -2)
            parts -= xp.matmul(_selectors(flags)[2], softplus(xp, signs * self.odds))
        mixed = xp.logsumexp(self.logit + parts, -2) - xp.logsumexp(self.logit, -2)
        return mixed - 0.5 * dimensions * math.log(2 * math.pi)

    def gaussians(self, factor: Array) -> tuple[Array, Array, Array]:
        """Return the shares, and the means and covariance factors after multiplying by `factor`.

        Their axes are (draws, components), then (targets) and (targets, targets), then the catalogues.
        """
        (draws, _, count), dimensions = self.logit.shape, len(factor)
        centre, diagonal, triangle = (
            part.reshape(draws, COMPONENTS, part.shape[1] // COMPONENTS, count) for part in self[1:4]
        )
        share = np.exp(self.logit - self.logit.max(axis=1, keepdims=True))
        inverse = np.zeros((draws, COMPONENTS, dimensions, dimensions, count), np.float32)
        for row in range(dimensions):
            inverse[:, :, row, row] = 1.0
            for column, entry in enumerate(range(row * (row - 1) // 2, row * (row + 1) // 2)):
                inverse[:, :, row, : column + 1] -= triangle[:, :, entry, None] * inverse[:, :, column, : column + 1]
            inverse[:, :, row, : row + 1] /= diagonal[:, :, row, None]
        factors = (factor @ inverse.reshape(draws, COMPONENTS, dimensions, -1)).reshape(inverse.shape)
        return share / share.sum(axis=1, keepdims=True), factor @ centre, factors


@dataclass(frozen=True)
class CatalogueNetwork:
    width: int
    dimensions: int = 6  # the targets that are numbers
    flags: int = 0  # and those that are 0 or 1
    is_plain: bool = True  # it takes only masses and radii, with equal and uncorrelated errors

    @property
    def edges(self) -> list[int]:
        """Of the parts of a `Mixture`, among the head's outputs."""
        sizes = [0, 1, self.dimensions, self.dimensions, self.dimensions * (self.dimensions - 1) // 2, self.flags]
        return [COMPONENTS * int(edge) for edge in np.cumsum(sizes)]

    @property
    def encoder(self) -> Stack:
        return Stack([8 if self.is_plain else 16, self.width, self.width, 2 * (self.width // 2)], "silu")

    @property
    def head(self) -> Stack:
        return Stack([2 * (self.width // 2) + 1, 2 * self.width, 2 * self.width, self.edges[-1]], "silu")

    @property
    def size(self) -> int:
        return self.encoder.size + self.head.size

    @property
    def matrices(self) -> list[tuple[int, int, int]]:
        """Those between hidden layers, and the last."""
        return self.encoder.matrices()[1:] + self.head.matrices(self.encoder.size)

    def initial_weights(self, generator: np.random.Generator) -> Array:
        head, outputs = self.head.initial_weights(generator), self.edges[-1]
        head[-outputs * (2 * self.width + 1) :] *= 0.1  # so that it starts near the prior
        head[-outputs:][self.edges[1] : self.edges[2]] = generator.normal(0, 0.4, COMPONENTS * self.dimensions)
        return np.concatenate([self.encoder.initial_weights(generator), head])

    @staticmethod
    def _further_features(xp: Namespace, stars: Array, trust: Array, mass_trust: Array) -> list[Array]:
        typical = typical_tides(xp.minimum(xp.maximum(stars[MASS], 0.8), 2.6))
        error = stars[TIDAL_ERROR] / typical
        excess, tidal_trust = (
            2.0 * (stars[TIDAL] + stars[TIDAL_SKEW] * stars[TIDAL_ERROR]) / typical - 2.0,
            1.0 / (1.0 + 4.0 * error**2),
        )
        excess *= tidal_trust**0.5
        excess /= 1.0 + 0.15 * xp.abs(excess)  # a wrong mass can make it many times the typical one
        return [
            excess,
            excess * tidal_trust**0.5,
            2.0 * tidal_trust,
            0.5 * xp.log(1.0 + 1.0 / (error + 0.03)),
            3.0 * stars[TIDAL_SKEW] * tidal_trust**0.5,
            3.0 * stars[MASS_SKEW] * (1.0 - mass_trust) ** 0.5,
            6.0 * stars[RADIUS_SKEW] * (trust * (1.0 - trust)) ** 0.5,
            3.0 * stars[CORRELATION] * (trust * (1.0 - mass_trust)) ** 0.5,
        ]

    def _features(self, xp: Namespace, stars: Array, curve: Array) -> Array:
        """`curve` has the cubic's coefficients, highest first, and then the spread of the radii about it."""
        mass, mass_error, radius_error = stars[MASS], stars[MASS_ERROR], stars[RADIUS_ERROR]
        held = xp.minimum(xp.maximum(mass, CURVE_MASSES[0]), CURVE_MASSES[1])
        excess = (stars[RADIUS] - (((curve[0] * held + curve[1]) * held + curve[2]) * held + curve[3])) / curve[4]
        trust, mass_trust = 1.0 / (1.0 + (radius_error / curve[4]) ** 2), 1.0 / (1.0 + (mass_error / 0.2) ** 2)
        return xp.stack(
            [
                2.5 * (mass - 1.6),
                excess * trust**0.5,
                excess * trust,
                2.0 * trust - 1.0,
                2.0 * mass_trust - 1.0,
                xp.log(radius_error + 0.1),
                0.7 * xp.log(mass_error + 0.02) + 1.4,
                softplus(xp, (mass - 2.0) / (mass_error + 0.05)),  # how surely it bounds the maximum mass
                *([] if self.is_plain else self._further_features(xp, stars, trust, mass_trust)),
            ]
        )

    def __call__(self, xp: Namespace, weights: Array, stars: Array, curve: Array, membership: Array) -> Mixture:
        """Return the mixtures of the catalogues in `stars`, which is (kinds of value, rows, slots).

        A row may hold several catalogues: `membership` (slots, catalogues in a row) says which has each slot.
        """
        draws, half, slots = tuple(weights.shape[:-1]), self.width // 2, stars.shape[-1]
        flat = xp.reshape(stars, (stars.shape[0], -1))
        encoded = self.encoder(xp, weights[..., : self.encoder.size], self._features(xp, flat, curve))
        precision = flat[PRESENT] * xp.exp(6.0 * xp.tanh(encoded[..., half:, :] / 6.0) - 1.5)

        def total(values: Array, *shape: int) -> Array:
            return xp.reshape(xp.matmul(xp.reshape(values, (-1, slots)), membership), (*shape, -1))

        known = 1.0 + total(precision, *draws, half)
        summaries = total(precision * encoded[..., :half, :], *draws, half) / known
        count = xp.log(total(flat[PRESENT], 1)) - 2.0 + 0.0 * known[..., :1, :]
        inputs = xp.concatenate([2.0 * summaries, xp.log(known) - 0.8, count], -2)
        outputs = self.head(xp, weights[..., self.encoder.size :], inputs)
        logit, centre, diagonal, triangle, odds = (outputs[..., self.edges[i] : self.edges[i + 1], :] for i in range(5))
        return Mixture(logit, centre, xp.exp(5.0 * xp.tanh(diagonal / 5.0)), 2.0 * triangle, 2.0 * odds)
