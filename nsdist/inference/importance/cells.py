"""A population's stars on one grid in mass, so that a likelihood can be summed over models in SIMD lanes.

Each cell keeps how much of it a model's curve covers, and the mean and variance of the radius there. The variance
is added to a measurement's own, so a steep curve or a small error cannot slip between two cells. Twins are a second
layer of cells, and share their mass equally.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.compiled.jit import Floats, Record, driver, inline
from nsdist.physics.stars.curve import CURVE, LOG_TIDAL, MASS, RADIUS
from nsdist.physics.stars.stored_curves import Singles, curve_columns, load_curve
from nsdist.physics.stars.track import TRACK, lay_track

CELL = 0.02  # solar masses
MODELS_AT_ONCE = 256  # a block is built model by model, and then turned so that models lie along rows


@inline
def _deposit(sums: Floats, lowest: float, start: Floats, end: Floats, observables: int) -> None:
    """Add a piece of a track to `sums` (cells, 5): its length in mass, and two moments of each observable."""
    first, last = (start[MASS] - lowest) / CELL, (end[MASS] - lowest) / CELL
    if not last > first:
        return
    for cell in range(max(math.floor(first), 0), min(math.ceil(last), sums.shape[0])):
        low, high = max(first, cell), min(last, cell + 1)
        sums[cell, 0] += high - low
        for index in range(observables):
            column = LOG_TIDAL if index else RADIUS
            slope = (end[column] - start[column]) / (last - first)
            middle = start[column] + slope * (0.5 * (low + high) - first)
            if index:  # a chord in the tidal deformability itself would lie 0.4% too high
                middle = math.exp(middle)
                slope *= middle
            sums[cell, 1 + 2 * index] += (high - low) * middle
            sums[cell, 2 + 2 * index] += (high - low) * (middle * middle + (slope * (high - low)) ** 2 * (1 / 12))


@inline
def lay_cells(track: Record, lowest: float, sums: Floats, out: Singles, model: int) -> None:
    """Write one model of `Cells.values`. `sums` (layers, cells, 5) is room to work in."""
    layers, cells = sums.shape[0], sums.shape[1]
    for layer in range(layers):
        for cell in range(cells):
            for index in range(5):
                sums[layer, cell, index] = 0.0
    for branch in range(track.branches):
        for point in range(track.start[branch], track.start[branch + 1] - 1):
            _deposit(sums[branch % layers], lowest, track.points[point], track.points[point + 1], out.shape[0] // 2)
    for cell in range(cells):
        covered = sums[0, cell, 0] + sums[layers - 1, cell, 0] * (layers - 1)
        for layer in range(layers):
            length, row = sums[layer, cell, 0], layer * cells + cell
            inverse = 1.0 / max(length, 1e-30)
            out[0, row, model] = length / max(covered, 1.0)
            for index in range(1, out.shape[0], 2):
                mean = sums[layer, cell, index] * inverse
                out[index, row, model] = mean
                out[index + 1, row, model] = max(sums[layer, cell, index + 1] * inverse - mean * mean, 0.0)


@driver
def _fill(workspace: NDArray[Any], columns: tuple[Any, ...], lowest: float, sums: Floats, out: Singles) -> None:
    curve, track = workspace[0].curve, workspace[0].track
    for model in range(out.shape[2]):
        load_curve(curve, columns[0][model], columns[1][model], columns[2][model], columns[3][model], columns[4][model])
        lay_track(curve, track, lowest)
        lay_cells(track, lowest, sums, out, model)


@dataclass(frozen=True)
class Cells:
    lowest_mass: float
    layers: int
    # (share of the cell, then the mean and variance of each observable; rows; models). A row is a cell of a layer.
    values: Singles
    highest_mass: float = math.inf

    @classmethod
    def of(cls, curves: Mapping[str, NDArray[Any]], lowest_mass: float) -> "Cells":
        """`curves` has the CURVE_VARIABLES, and the tidal deformabilities if those are wanted too."""
        mass, branch, has_tides = curves["curve_mass"], curves["curve_branch"], "curve_tidal_deformability" in curves
        cells, layers = max(1, math.ceil((np.nanmax(mass) - lowest_mass) / CELL)), 1 + int(branch.max() > 0)
        values = np.empty((5 if has_tides else 3, layers * cells, len(mass)), np.float32)
        workspace, sums = np.zeros(1, [("curve", CURVE), ("track", TRACK)]), np.empty((layers, cells, 5))
        for start in range(0, len(mass), MODELS_AT_ONCE):
            part = slice(start, start + MODELS_AT_ONCE)
            block = np.empty((*values.shape[:2], len(mass[part])), np.float32)
            _fill(workspace, curve_columns(curves, part), float(lowest_mass), sums, block)
            values[:, :, part] = block
        return cls(lowest_mass, layers, values)

    def up_to(self, highest_mass: float | None) -> "Cells":
        """Return the cells of a prior on masses that ends here, if the model does not end first."""
        if highest_mass is None:
            return self
        inside = np.clip((highest_mass - self.lower_edges) / CELL, 0, 1).round(9)
        values = np.ascontiguousarray(self.values[:, inside > 0])
        values[0] = np.minimum(values[0], inside[inside > 0, None])
        return Cells(self.lowest_mass, self.layers, values, highest_mass)

    def of_models(self, index: Any) -> "Cells":
        return replace(self, values=np.ascontiguousarray(self.values[:, :, index]))

    @property
    def lower_edges(self) -> Floats:
        return np.tile(self.lowest_mass + CELL * np.arange(self.values.shape[1] // self.layers), self.layers)

    @property
    def mass_range(self) -> Floats:
        """From the lowest mass to each model's maximum."""
        return CELL * self.values[0].sum(axis=0, dtype=float)
