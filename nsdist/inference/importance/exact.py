"""The exact posterior: each model of a population, weighted by the likelihood of the stars.

This is importance weighting, with the population as the proposal. Each star's true mass is integrated out, under either
prior of `likelihoods.mass_prior`:

    L = integral of N(M | measured) N(R(M) | measured) dM

It is the integral of `likelihoods.mass_radius` along the same track of stars, summed for thousands of models at once.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from nsdist.compiled.jit import Floats, driver, inline, plain_or_inline
from nsdist.inference.importance.cells import CELL, Cells
from nsdist.likelihoods.mass_prior import MassPriorName
from nsdist.physics.stars.stored_curves import Singles

NEGLIGIBLE = 1e-7  # a cell's weight, relative to the heaviest one's

# The columns of a measured star. An error has two sides, and an infinite one means that nothing was measured.
MASS, MASS_BELOW, MASS_ABOVE, RADIUS, RADIUS_BELOW, RADIUS_ABOVE, CORRELATION, TIDAL, TIDAL_BELOW, TIDAL_ABOVE = range(
    10
)

LEAST_LIKELIHOOD = np.float32(1e-35)
_ONE, _HALF, _TINY = np.float32(1), np.float32(0.5), np.float32(1e-12)


def measured(
    mass: Floats,
    radius: Floats,
    mass_error: Floats,
    radius_error: Floats,
    mass_skew: Any = 0.0,
    radius_skew: Any = 0.0,
    correlation: Any = 0.0,
    tidal_deformability: Any = 0.0,
    tidal_error: Any = np.inf,
    tidal_skew: Any = 0.0,
) -> Floats:
    """Return mock stars as rows (..., 10)."""

    def sides(error: Any, skew: Any) -> tuple[Any, Any]:
        return error * (1 - skew), error * (1 + skew)

    columns = (mass, *sides(mass_error, mass_skew), radius, *sides(radius_error, radius_skew), correlation)
    return np.stack(
        np.broadcast_arrays(*columns, tidal_deformability, *sides(tidal_error, tidal_skew)), -1, dtype=float
    )


@plain_or_inline
def gaussian(square: Any) -> Any:
    """Return exp(-square/2) as a power of a short series. A call to exp would keep the loop over models scalar."""
    t = np.minimum(square, np.float32(160)) * np.float32(-1 / 256)
    series = t * (_HALF + t * (np.float32(1 / 6) + t * (np.float32(1 / 24) + t * np.float32(1 / 120))))
    value = _ONE + t * (_ONE + series)
    for _ in range(7):
        value *= value
    return value * np.float32(square < np.float32(120))


@plain_or_inline
def _overlap(offset: Any, variance: Any, errors: tuple[np.float32, ...], shift: Any) -> Any:
    """Return a measurement's likelihood, with a peak of 1, for a cell of this variance.

    `errors` has those below and above, and the part of the variance that a correlation leaves. It also shifts the pull.
    """
    error = errors[0] + (errors[1] - errors[0]) * np.float32(offset >= 0)
    own, offset = error * error * errors[2] + _TINY, offset - shift * error
    inverse = _ONE / (own + variance)
    return np.sqrt(own * inverse) * gaussian(offset * offset * inverse)


def mass_weights(lower_edges: Floats, stars: Floats) -> Singles:
    """Return (stars, 2, rows): each row's share of a star's mass, and how far the correlation moves the pull there."""
    cells = len(np.unique(lower_edges))
    mass, below, above = (stars[:, column, None].astype(np.float32) for column in (MASS, MASS_BELOW, MASS_ABOVE))
    offset = np.append(lower_edges[:cells], lower_edges[-1] + CELL).astype(np.float32) - mass
    below, above, is_above = np.maximum(below, 1e-6), np.maximum(above, 1e-6), offset >= 0
    side = np.where(is_above, above, below)
    size, share = np.minimum(np.abs(offset / side), 12.0), side / (below + above)
    # Only tails are subtracted, and the step between the two sides is added apart, so that rounding spares them.
    tail, crossing = np.where(is_above, -2 * share, 2 * share) * ndtr(-size), np.diff(is_above)
    weights = np.maximum(np.diff(tail) + crossing, 0)
    shifts = np.zeros_like(weights)
    if stars[:, CORRELATION].any():
        moments = np.diff(-share * np.exp(-0.5 * size**2)) + crossing * (above - below) / (above + below)
        shifts[:] = stars[:, CORRELATION, None] * np.clip(
            math.sqrt(2 / math.pi) * moments / np.maximum(weights, 1e-30), -9, 9
        )
    weights *= weights > NEGLIGIBLE * weights.max(axis=1, keepdims=True)
    return np.tile(np.stack([weights, shifts], axis=1), len(lower_edges) // cells)


@plain_or_inline
def _errors(star: Floats, value: int, narrowing: float) -> tuple[np.float32, ...]:
    return np.float32(min(star[value + 1], 1e8)), np.float32(min(star[value + 2], 1e8)), np.float32(narrowing)


@inline
def add_likelihood(cells: Singles, star: Floats, in_mass: Singles, total: Singles) -> None:
    """Add one star's, for each model, given its `mass_weights`."""
    radius, errors = np.float32(star[RADIUS]), _errors(star, RADIUS, 1.0 - star[CORRELATION] ** 2)
    tidal, tidal_errors = np.float32(star[TIDAL]), _errors(star, TIDAL, 1.0)
    for row in range(cells.shape[1]):
        weight, shift = in_mass[0, row], in_mass[1, row]
        if weight == 0:
            continue
        share, mean, variance = cells[0, row], cells[1, row], cells[2, row]
        if star[TIDAL_BELOW] == math.inf:
            for model in range(total.size):
                total[model] += weight * share[model] * _overlap(mean[model] - radius, variance[model], errors, shift)
            continue
        tidal_mean, tidal_variance = cells[3, row], cells[4, row]
        for model in range(total.size):
            both = _overlap(tidal_mean[model] - tidal, tidal_variance[model], tidal_errors, np.float32(0))
            both *= _overlap(mean[model] - radius, variance[model], errors, shift)
            total[model] += weight * share[model] * both


@driver
def _likelihoods(cells: Singles, stars: Floats, in_mass: Singles, out: Singles) -> None:
    for index in range(stars.shape[0]):
        add_likelihood(cells, stars[index], in_mass[index], out[index])


def _likelihoods_by_numpy(cells: Singles, stars: Floats, in_mass: Singles, out: Singles) -> None:
    for star, (weights, shifts), total in zip(stars, in_mass, out, strict=True):
        (share, *moments), errors = cells[:, weights > 0], _errors(star, RADIUS, 1.0 - star[CORRELATION] ** 2)
        share = share * _overlap(moments[0] - np.float32(star[RADIUS]), moments[1], errors, shifts[weights > 0, None])
        if star[TIDAL_BELOW] < math.inf:
            share *= _overlap(
                moments[2] - np.float32(star[TIDAL]), moments[3], _errors(star, TIDAL, 1.0), np.float32(0)
            )
        total[:] = weights[weights > 0] @ share


def log_likelihoods(cells: Cells, stars: Floats, *, compiled: bool = True) -> Singles:
    """Return (stars, models) under the fixed mass prior. A star that a model fits perfectly gives 0.

    For one catalogue and a thousand models, NumPy is quicker than loading the kernel.
    """
    if cells.values.shape[0] == 3 and np.isfinite(stars[:, TIDAL_BELOW]).any():
        raise ValueError("these cells hold no tidal deformabilities")
    out, add = (
        np.zeros((len(stars), cells.values.shape[2]), np.float32),
        _likelihoods if compiled else _likelihoods_by_numpy,
    )
    add(cells.values, np.array(stars, order="C"), mass_weights(cells.lower_edges, stars), out)
    return np.log(np.maximum(out, LEAST_LIKELIHOOD, out=out), out=out)


@dataclass(frozen=True)
class CatalogueLikelihood:
    """A population against one catalogue."""

    each: Singles  # the log likelihood of each star, (stars, models), under the fixed mass prior
    log_range: Floats  # of each model's masses
    terms: Floats | float = 0.0  # the log likelihood of any other terms, under the same prior
    stars_in_terms: int = 0

    def log_weights(self, prior: MassPriorName = "to-max-mass") -> Floats:
        stars = (len(self.each) + self.stars_in_terms) * (prior == "to-max-mass")
        return self.each.sum(axis=0, dtype=float) + np.maximum(self.terms, -1e6) - stars * self.log_range


def log_mass_range(cells: Cells) -> Floats:
    return np.log(np.maximum(cells.mass_range, 1e-6))
