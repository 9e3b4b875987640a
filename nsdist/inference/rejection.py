"""Independent, equal-weight draws from a prior and its likelihood terms, by rejection.

A draw from the base distribution of a `Space` is kept with probability weight/bound, where the weight is the
Jacobian times the remaining terms. A pilot run finds the bound, and every accepted draw is checked against it.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist import seeds
from nsdist.errors import InputError
from nsdist.inference.likelihood import (
    FIRST_TERM,
    OUTSIDE_PRIOR,
    PASSED,
    THINNED,
    TILTED_AWAY,
    explain_rejections,
    log_likelihood,
)
from nsdist.inference.prior import Space, enter, saturates_where_drawn
from nsdist.inference.terms import compile_terms
from nsdist.inference.tilt import log_tilt, no_tilt
from nsdist.jit import Floats, Record, driver, kernel
from nsdist.physics.model import SATURATION_NAMES, raise_on_nan
from nsdist.physics.quantities import Source
from nsdist.physics.solver import CORE, COUPLINGS, EVERYTHING, SATURATION, STARS, require

PARTITION_SIZE = 128
DRAWS_PER_CALL = 4096
BOUND_MARGIN = math.log(1.5)

# The pilot counts its work in rough microseconds, not by the clock, so that it ends at the same draw everywhere.
PILOT_WORK = 4_000_000
PILOT_FEWEST, PILOT_ENOUGH, PILOT_MOST = 3, 100, 500


@kernel
def _judge(
    model: Record, axes: NDArray[Any], components: NDArray[Any], tilt: Floats, draw: Floats, threshold: float
) -> tuple[float, int]:
    """Return a draw's log weight and its verdict."""
    verdict = enter(model, axes, draw)
    if verdict != PASSED:
        return -math.inf, verdict
    weight = model.log_jacobian
    if not weight > threshold:
        return -math.inf, THINNED
    cheap = 0
    while cheap < components.size and components[cheap].request.source < Source.SATURATION.value:
        cheap += 1
    while cheap > 0 and not components[cheap - 1].is_last:
        cheap -= 1
    for stage, parts in enumerate((COUPLINGS | SATURATION, EVERYTHING)):
        value, verdict = log_likelihood(model, components[cheap:] if stage else components[:cheap], threshold - weight)
        verdict = verdict or require(model, parts)
        if verdict != PASSED:
            return -math.inf, verdict
        weight += value
        if stage == 0:
            if not saturates_where_drawn(model, axes):
                return -math.inf, OUTSIDE_PRIOR
            weight += log_tilt(tilt, model.saturation)
            if not weight > threshold:
                return -math.inf, TILTED_AWAY
    return weight, PASSED


@driver
def _sift(
    workspace: NDArray[Any],
    axes: NDArray[Any],
    components: NDArray[Any],
    tilt: Floats,
    draws: Floats,
    thresholds: Floats,
    accepted: Floats,
    tally: NDArray[np.int64],
) -> tuple[int, float, int]:
    """Fill rows of `accepted` with parameters and saturation. Return their number, top log weight and work."""
    model = workspace[0]
    count, heaviest, work = 0, -math.inf, draws.shape[0] // 4
    for index in range(draws.shape[0]):
        weight, verdict = _judge(model, axes, components, tilt, draws[index], thresholds[index])
        tally[verdict] += 1
        solved = model.solved
        work += (solved & COUPLINGS) + 3 * bool(solved & SATURATION) + 10 * bool(solved & CORE)
        work += 35 * bool(solved & STARS)
        if model.saw_nan:
            break
        if verdict == PASSED:
            heaviest = max(heaviest, weight)
            for column in range(axes.size):
                accepted[count, column] = model.parameters[column]
            for column in range(model.saturation.size):
                accepted[count, axes.size + column] = model.saturation[column]
            count += 1
            if count == accepted.shape[0]:
                break
    return count, heaviest, work


@dataclass
class Sampler:
    space: Space
    seed: int
    tilt: Floats = field(default_factory=no_tilt)

    def __post_init__(self) -> None:
        self.likelihood = compile_terms(self.space.recipe.family, self.space.terms)
        self.tally = np.zeros(FIRST_TERM + len(self.likelihood.names), np.int64)
        self._workspace = self.space.workspace()

    def _sift(self, generator: np.random.Generator, log_bound: float, accepted: Floats) -> tuple[int, float, int]:
        draws = self.space.draw(generator, DRAWS_PER_CALL)
        thresholds = log_bound - generator.standard_exponential(DRAWS_PER_CALL)
        fixed = (self._workspace, self.space.axes, self.likelihood.components, self.tilt)
        outcome = _sift(*fixed, draws, thresholds, accepted, self.tally)
        raise_on_nan(self._workspace)
        return outcome

    def _rows(self, count: int) -> Floats:
        return np.empty((count, len(self.space.axes) + len(SATURATION_NAMES)))

    def find_bound(self) -> float:
        """Return a bound on the log weight, or say which constraint leaves nothing to accept."""
        generator = seeds.generator(self.seed, "bound")
        log_bound, accepted, work = -math.inf, 0, 0
        while accepted < PILOT_MOST and (work < PILOT_WORK or accepted < PILOT_ENOUGH):
            # Few at a time, so that the bound has risen before most of the pilot is counted.
            count, heaviest, cost = self._sift(generator, log_bound, self._rows(16))
            raised = heaviest > log_bound + BOUND_MARGIN
            log_bound, accepted, work = max(log_bound, heaviest), 1 if raised else accepted + count, work + cost
            if work > PILOT_WORK * (1 + accepted / PILOT_FEWEST):
                reason = explain_rejections(self.tally, self.likelihood.names)
                raise InputError(f"{'almost ' * bool(accepted)}no model meets the constraints: {reason}")
        self.tally[:] = 0
        # Weights that are all equal need no margin, and one would only throw accepted models away.
        flat = not self.space.uses_coordinates and log_bound == 0.0
        return log_bound if flat else log_bound + BOUND_MARGIN

    def partition(self, purpose: str, index: int, log_bound: float) -> tuple[Floats, Floats]:
        """Return the parameters and nuclear matter parameters of one partition, which has a seed of its own."""
        rows = self._rows(PARTITION_SIZE)
        generator, filled = seeds.generator(self.seed, purpose, index), 0
        while filled < PARTITION_SIZE:
            count, heaviest, _ = self._sift(generator, log_bound, rows[filled:])
            filled += count
            if heaviest > log_bound:
                # Draws under too low a bound are short of heavy models, so the partition starts again.
                log_bound, filled = heaviest + BOUND_MARGIN, 0
        return rows[:, : len(self.space.axes)], rows[:, len(self.space.axes) :]
