"""Proposals that learn a distribution's shape: a mixture of Student's t, beside the standard normal prior.

Heavy tails and the prior's own share keep the ratio of target to proposal bounded, so no chain sticks.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np

from nsdist.jit import Floats, driver, inline, kernel

COMPONENTS = 12
FREEDOM = 10.0
PRIOR_SHARE = 0.03
POINTS_PER_COMPONENT = 15  # for each dimension

# The random numbers of one proposal: these, and then a standard normal one for each dimension.
COMPONENT_CHOICE, SIZE_CHOICE, TAIL, FIRST_NORMAL = range(4)


class Shapes(NamedTuple):
    """One mixture for each rung of a ladder."""

    share: Floats  # (rungs, COMPONENTS)
    centre: Floats  # (rungs, COMPONENTS, dimensions)
    factor: Floats  # (rungs, COMPONENTS, dimensions, dimensions): the Cholesky factor of the scale matrix


def prior_shape(dimensions: int) -> tuple[Floats, Floats, Floats]:
    return np.eye(COMPONENTS)[0], np.zeros((COMPONENTS, dimensions)), np.tile(np.eye(dimensions), (COMPONENTS, 1, 1))


def learn_shape(points: Floats, most_components: int) -> tuple[Floats, Floats, Floats]:
    """Return one rung's part of `Shapes`, fitted to the points that chains have visited."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    # A component would collapse onto a point at which a chain stood still.
    points, dimensions = np.unique(points, axis=0), points.shape[1]
    share, centre, factor = prior_shape(dimensions)
    if len(points) < 3 * dimensions:
        return share, centre, factor
    count = int(np.clip(len(points) // (POINTS_PER_COMPONENT * dimensions), 1, most_components))
    mean, covariance = points.mean(axis=0), np.atleast_2d(np.cov(points.T))
    whitening = np.linalg.cholesky(covariance + 1e-12 * np.diag(covariance.diagonal()))
    mixture = GaussianMixture(count, max_iter=25, tol=3e-3, init_params="k-means++", reg_covar=1e-5, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(np.linalg.solve(whitening, (points - mean).T).T)
    share[:count], centre[:count] = mixture.weights_, mean + mixture.means_ @ whitening.T
    factor[:count] = whitening @ np.linalg.cholesky(mixture.covariances_)
    return share, centre, factor


def random_numbers(generator: np.random.Generator, shape: tuple[int, ...], dimensions: int) -> Floats:
    tail = np.sqrt(FREEDOM / generator.chisquare(FREEDOM, (*shape, 1)))
    return np.concatenate([generator.random((*shape, 2)), tail, generator.standard_normal((*shape, dimensions))], -1)


@inline
def _move(shapes: Shapes, rung: int, noise: Floats, start: Floats, size: float, out: Floats) -> None:
    """Step from `start` in the shape of a random component; an empty `start` stands for that component's centre."""
    component, left = 0, noise[COMPONENT_CHOICE] - shapes.share[rung, 0]
    while left > 0.0 and component + 1 < COMPONENTS:
        component += 1
        left -= shapes.share[rung, component]
    for row in range(out.size):
        step = 0.0
        for column in range(row + 1):
            step += shapes.factor[rung, component, row, column] * noise[FIRST_NORMAL + column]
        out[row] = (start[row] if start.size else shapes.centre[rung, component, row]) + size * step


@kernel
def propose_step(shapes: Shapes, rung: int, noise: Floats, start: Floats, out: Floats) -> None:
    """Take a random-walk step. It is symmetric, since neither its shape nor its size depends on the start."""
    _move(shapes, rung, noise, start, noise[SIZE_CHOICE] * 3.0 / math.sqrt(out.size), out)


@kernel
def propose_afresh(shapes: Shapes, rung: int, noise: Floats, out: Floats) -> None:
    if noise[SIZE_CHOICE] < PRIOR_SHARE:
        for axis in range(out.size):
            out[axis] = noise[FIRST_NORMAL + axis]
    else:
        _move(shapes, rung, noise, out[:0], noise[TAIL], out)


@inline
def half_square(point: Floats) -> float:
    total = 0.0
    for axis in range(point.size):
        total += point[axis] * point[axis]
    return 0.5 * total


@kernel
def log_density_ratio(shapes: Shapes, rung: int, point: Floats, scratch: Floats) -> float:
    """Return the log of the density of `propose_afresh` over that of the standard normal prior."""
    dimensions, total = point.size, 0.0
    for component in range(COMPONENTS):
        height, factor = shapes.share[rung, component], shapes.factor[rung, component]
        if height == 0.0:
            continue
        for row in range(dimensions):
            rest = point[row] - shapes.centre[rung, component, row]
            for column in range(row):
                rest -= factor[row, column] * scratch[column]
            inverse = 1.0 / factor[row, row]
            scratch[row], height = rest * inverse, height * inverse
        total += height * (1.0 + half_square(scratch) * (2.0 / FREEDOM)) ** (-0.5 * (FREEDOM + dimensions))
    log_norm = math.lgamma(0.5 * (FREEDOM + dimensions)) - math.lgamma(0.5 * FREEDOM)
    log_norm -= 0.5 * dimensions * math.log(0.5 * FREEDOM)
    return math.log(PRIOR_SHARE + (1.0 - PRIOR_SHARE) * total * math.exp(log_norm + half_square(point)))


@driver
def _draw(shapes: Shapes, noise: Floats, points: Floats) -> None:
    for index in range(points.shape[0]):
        propose_afresh(shapes, 0, noise[index], points[index])


@driver
def _log_density_ratios(shapes: Shapes, points: Floats, scratch: Floats, ratios: Floats) -> None:
    for index in range(points.shape[0]):
        ratios[index] = log_density_ratio(shapes, 0, points[index], scratch)


def draw_from_coldest(shapes: Shapes, generator: np.random.Generator, count: int) -> Floats:
    points = np.empty((count, shapes.centre.shape[-1]))
    _draw(shapes, random_numbers(generator, (count,), points.shape[1]), points)
    return points


def log_density_ratios_of_coldest(shapes: Shapes, points: Floats) -> Floats:
    ratios = np.empty(len(points))
    _log_density_ratios(shapes, np.array(points, order="C"), np.empty(points.shape[1]), ratios)
    return ratios
