"""Whether a population can produce a catalogue.

Each star is compared with what the others predict for it. A residual is the normal score of its place in that
prediction, so for stars from the population it is a standard normal whatever the errors and the number of stars.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, chdtri, ndtr, ndtri

from nsdist.compiled.jit import Floats
from nsdist.inference.importance import exact
from nsdist.inference.importance.cells import CELL, Cells
from nsdist.inference.importance.exact import CatalogueLikelihood, log_likelihoods, mass_weights
from nsdist.statistics import normalised, resample

# How often a catalogue from the population is flagged for a radius or tidal deformability, a mass, or as a whole.
FALSE_RADIUS, FALSE_MASS, FALSE_CATALOGUE = 0.009, 0.002, 0.003
MODELS_DRAWN = 200
LARGEST_SCORE = 8.0

# The quick check has a few hundred models, none of which need fit closely.
QUICK_MODELS, QUICK_FALSE_RATE, QUICK_WORST_STAR = 384, 1e-4, 25.0


@dataclass(frozen=True)
class Check:
    residual: Floats  # of each star's radius, or of its tidal deformability if that is the worse; negative if low
    mass_residual: Floats

    @property
    def in_tension(self) -> np.ndarray:
        limits = [-ndtri(0.5 * rate / self.residual.size) for rate in (FALSE_RADIUS, FALSE_MASS)]
        return (np.abs(self.residual) > limits[0]) | (np.abs(self.mass_residual) > limits[1])

    @property
    def chi_square(self) -> float:
        return float(np.sum(self.residual**2))

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.residual.size, self.chi_square))

    @property
    def is_flagged(self) -> bool:
        return bool(self.in_tension.any() or self.p_value < FALSE_CATALOGUE)


def _score(weights: Floats, offset: Floats, variance: Floats | float, below: float, above: float) -> float:
    """Return the normal score of a measurement that lies `offset` above each of some weighted predictions."""
    tail = np.sum(weights * ndtr(offset / np.sqrt(np.where(offset > 0, below, above) ** 2 + variance + 1e-12)))
    return float(np.clip(ndtri(min(tail / weights.sum(), 1.0)), -LARGEST_SCORE, LARGEST_SCORE))


def check(cells: Cells, stars: Floats, likelihood: CatalogueLikelihood) -> Check:
    scores, total = np.zeros((2, len(stars))), likelihood.log_weights()
    for index, star in enumerate(stars):
        drawn = resample(normalised(total - likelihood.each[index] + likelihood.log_range), MODELS_DRAWN)
        shares = cells.values[0][:, drawn] * np.exp(-likelihood.log_range[drawn])
        offsets = star[exact.MASS] - (cells.lower_edges + 0.5 * CELL)
        scores[1, index] = _score(shares.sum(axis=1), offsets, CELL**2 / 12, *star[exact.MASS + 1 : exact.MASS + 3])

        in_mass, shifts = mass_weights(cells.lower_edges, star[None])[0]
        rows = np.flatnonzero(in_mass > 1e-4 * in_mass.max())
        weights, (_, *moments) = in_mass[rows, None] * shares[rows], cells.values[:, rows[:, None], drawn]
        if not weights.sum() > 0:
            continue  # no model has a star of its mass, and that score says so
        narrowing = np.sqrt(1 - star[exact.CORRELATION] ** 2)
        found = []
        if np.isfinite(star[exact.RADIUS_BELOW]):
            side = np.where(shifts[rows, None] < 0, star[exact.RADIUS_BELOW], star[exact.RADIUS_ABOVE])
            errors = narrowing * star[exact.RADIUS + 1 : exact.RADIUS + 3]
            found.append(
                _score(weights, star[exact.RADIUS] + side * shifts[rows, None] - moments[0], moments[1], *errors)
            )
        if np.isfinite(star[exact.TIDAL_BELOW]):
            found.append(_score(weights, star[exact.TIDAL] - moments[2], moments[3], *star[exact.TIDAL + 1 :]))
        scores[0, index] = max(found, key=abs)
    return Check(*scores)


def roughly_fit(cells: Cells, catalogues: Floats, present: np.ndarray) -> np.ndarray:
    """Return whether any model comes near each of (catalogues, stars). It is far quicker than `check`."""
    squares = np.zeros((*present.shape, cells.values.shape[2]), np.float32)
    squares[present] = -2 * log_likelihoods(cells, catalogues[present])
    totals = squares.sum(axis=1)
    best, every = np.argmin(totals, axis=1), np.arange(len(totals))
    is_near = totals[every, best] < chdtri(2 * present.sum(axis=1), QUICK_FALSE_RATE)
    return is_near & (squares[every, :, best].max(axis=1) < QUICK_WORST_STAR)
