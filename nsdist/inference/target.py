"""What a sampler sees of a model: a weight on a standard normal distribution.

The weight is a plug-in, so each sampler is compiled once, and serves every family and every test distribution alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdist.compiled.jit import Floats, Record, driver, inline
from nsdist.compiled.plug_ins import PLUG_IN, call
from nsdist.inference.verdicts import FIRST_TERM, PASSED
from nsdist.physics.workspace import MAX_PARAMETERS
from nsdist.species import SPECIES_COUNT

MOST_QUANTITIES = 1000  # that are kept of each draw
MOST_VALUES = MAX_PARAMETERS + MOST_QUANTITIES + 2 * SPECIES_COUNT  # with the onsets

# The plug-in `weight` takes this record. It reads the second group, writes the third, and returns the log weight.
QUERY = np.dtype(
    [
        ("weight", PLUG_IN),
        ("dimensions", "i8"),
        ("value_count", "i8"),
        ("point", "f8", MAX_PARAMETERS),
        ("threshold", "f8"),  # a log weight that is not above this may be given as -inf
        ("verdict", "i8"),
        ("work", "i8"),  # in the unit of a step's cost
        ("values", "f8", MOST_VALUES),  # of a point that passed; the parameters come first
    ]
)
WORK_PER_SECOND = 4_000_000


@inline
def log_weight_of(query: Record, point: Floats, threshold: float) -> float:
    for axis in range(query.dimensions):
        query.point[axis] = point[axis]
    query.threshold = threshold
    return float(call(query.weight, query))


@driver
def _evaluate(
    queries: NDArray[Any], points: Floats, thresholds: Floats, rows: Floats, tally: NDArray[np.int64]
) -> tuple[int, int]:
    query, count, work = queries[0], 0, 0
    for index in range(points.shape[0]):
        log_weight = log_weight_of(query, points[index], thresholds[index])
        tally[query.verdict] += 1
        work += query.work
        if query.verdict == PASSED:
            rows[count, 0], rows[count, 1] = index, log_weight
            for column in range(query.value_count):
                rows[count, 2 + column] = query.values[column]
            count += 1
            if count == rows.shape[0]:
                break
    return count, work


class Passed(NamedTuple):
    position: NDArray[np.int64]  # of each point that passed
    log_weight: Floats
    values: Floats
    work: int


@dataclass
class Target:
    queries: NDArray[Any]  # one QUERY
    term_names: list[str]
    # It calls a driver with its arguments, and keeps the weight's state alive.
    run: Callable[..., Any]
    log_scale: float = 0.0  # the log evidence, less the log of the mean weight

    def __post_init__(self) -> None:
        self.dimensions, self.value_count = int(self.queries["dimensions"][0]), int(self.queries["value_count"][0])
        self.tally = np.zeros(FIRST_TERM + len(self.term_names), np.int64)

    def evaluate(self, points: Floats, thresholds: Floats | None = None, most: int | None = None) -> Passed:
        """Find the weights of points in turn, until `most` have passed, and count the verdicts in `tally`."""
        rows = np.empty((most or len(points), 2 + self.value_count))
        thresholds = np.full(len(points), -np.inf) if thresholds is None else thresholds
        count, work = self.run(_evaluate, self.queries, np.ascontiguousarray(points), thresholds, rows, self.tally)
        return Passed(rows[:count, 0].astype(np.int64), rows[:count, 1], rows[:count, 2:], work)

    def log_weights(self, points: Floats) -> Floats:
        log_weights, passed = np.full(len(points), -np.inf), self.evaluate(points)
        log_weights[passed.position] = passed.log_weight
        return log_weights
