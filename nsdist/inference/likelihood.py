"""The one compiled likelihood, and the count of what rejects models."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.inference.terms import BOX
from nsdist.jit import Record, inline, kernel
from nsdist.physics.quantities import value_of
from nsdist.physics.solver import require
from nsdist.physics.status import Status

# A verdict is PASSED, a failed `Status`, one of the next three, or FIRST_TERM plus the index of a term.
PASSED = 0
OUTSIDE_PRIOR, THINNED, TILTED_AWAY, FIRST_TERM = range(max(Status) + 1, max(Status) + 5)


@inline
def _log_component(model: Record, component: Record) -> float:
    value = value_of(model, component.request)
    if component.shape == BOX:
        return float(component.log_height) if component.lower <= value <= component.upper else -math.inf
    if math.isnan(value):
        return -math.inf  # the model has no such star, or no matter at that density
    pull = (value - component.centre) / (component.lower if value < component.centre else component.upper)
    return float(component.log_height - 0.5 * pull * pull)


@kernel
def log_likelihood(model: Record, components: NDArray[Any], floor: float) -> tuple[float, int]:
    """Return ln L, less `Likelihood.log_bound`, and a verdict. The model must have been loaded.

    No term adds more than zero, so the sum stops, as -inf, once it is no longer above `floor`. A sampler that
    draws its threshold first thus never solves the stars of a model that it is going to reject anyway.
    """
    total, term = 0.0, -math.inf
    for index in range(components.size):
        component = components[index]
        status = require(model, component.request.needs)
        if status != Status.USABLE.value:
            return -math.inf, status
        part = _log_component(model, component)
        if term == -math.inf or part == -math.inf:
            term = max(term, part)
        else:
            term = max(term, part) + math.log1p(math.exp(-abs(term - part)))
        if component.is_last:
            total, term = total + term, -math.inf
            if math.isnan(total):
                model.saw_nan = True
            if not total > floor:
                return -math.inf, FIRST_TERM + component.term
    return total, PASSED


def verdict_names(term_names: list[str]) -> list[str]:
    """Return what each verdict means, in words."""
    statuses = [f"status {status.name.lower()}" for status in Status if status > Status.USABLE]
    others = ["the prior box", "the prior density", "population.tilt"]
    return ["accepted", *statuses, *others, *(f"terms.{name}" for name in term_names)]


def explain_rejections(tally: NDArray[np.int64], term_names: list[str]) -> str:
    """Say which constraint stops the draws: the last term that any of them reached, and then all the counts."""
    names = verdict_names(term_names)
    rejecting = [verdict for verdict in np.argsort(-tally, kind="stable") if verdict != PASSED and tally[verdict]]
    last = max(rejecting, key=lambda verdict: (verdict * (verdict >= FIRST_TERM), verdict != THINNED))
    counts = ", ".join(f"{tally[verdict]:,} by {names[verdict]}" for verdict in rejecting)
    return f"{names[last]} rejects the draws that get furthest. Of {tally.sum():,} draws, rejected: {counts}"
