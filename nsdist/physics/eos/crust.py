"""What a crust has to provide, and the plain bridge from a tabulated crust to a model's core.

Each shipped table is our own fit to a published one: a few power laws eps(P), with free knots, that meet the
table's two ends. The fit minimises the error in ln eps, weighted towards the layers that hold the thickness.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsdist.compiled.jit import Record, inline
from nsdist.compiled.plug_ins import Kernel, PlugIn, view
from nsdist.errors import within
from nsdist.physics.eos.family import Need
from nsdist.physics.tables.checked import Table, checked_table
from nsdist.physics.workspace import MAX_CRUST_ROWS, on_model

BRIDGE_ROWS = 9


def can_join(crust_energy: float, crust_pressure: float, energy: float, pressure: float, slope: float) -> bool:
    """Whether a bridge to this row, where dP/d eps is `slope`, has a positive sound speed and no spike."""
    return 0.0 < pressure - crust_pressure < max(2.0 * slope, 0.1) * (energy - crust_energy) and energy > crust_energy


def on_bridge(crust_energy: float, crust_pressure: float, energy: float, pressure: float, at: Any) -> Any:
    """Return eps and P, a fraction `at` of the way in eps^(1/3) along the bridge P = p1 + p2 eps^(4/3)."""
    start, end = crust_energy ** (1 / 3), energy ** (1 / 3)
    s = start + at * (end - start)
    return s**3, crust_pressure + (pressure - crust_pressure) * (s**4 - start**4) / (end**4 - start**4)


# Users' tables are joined in plain Python, which needs no compiler.
_can_join, _on_bridge = inline(can_join), inline(on_bridge)


@inline
def lay_tabulated_part(table: Record, crust: Record) -> int:
    """Copy the crust's rows into the model's table, unless they are still there. Return the last one's index."""
    rows = view(crust.rows)
    if table.crust_rows != rows.shape[1]:
        for row in range(rows.shape[1]):
            table.enthalpy[row], table.energy_density[row], table.pressure[row] = (
                rows[0, row],
                rows[1, row],
                rows[2, row],
            )
        table.crust_rows = rows.shape[1]
    table.core_start = table.crust_rows + crust.bridge_rows
    return int(table.crust_rows - 1)


def join_plainly(model: Record, crust: Record) -> int:
    """Bridge with P = p1 + p2 eps^(4/3) (Carriere, Horowitz and Piekarewicz 2003), which ignores mu."""
    table, core = model.table, model.core
    row = lay_tabulated_part(table, crust)
    crust_energy, crust_pressure = table.energy_density[row], table.pressure[row]
    for first in range(model.core_rows - 1):
        energy, pressure, above = core[first].energy_density, core[first].pressure, core[first + 1]
        slope = (above.pressure - pressure) / (above.energy_density - energy)
        if _can_join(crust_energy, crust_pressure, energy, pressure, slope):
            break
    else:
        return -1

    # Simpson's rule for dh = dP/(eps + P), in which dP/ds grows as eps.
    ends, step = (crust_energy, crust_pressure, energy, pressure), 1.0 / (crust.bridge_rows + 1)
    for index in range(crust.bridge_rows + 1):
        weights, mean = 0.0, 0.0
        for weight, at in ((1.0, 0.0), (4.0, 0.5), (1.0, 1.0)):
            energy, pressure = _on_bridge(*ends, (index + at) * step)
            weights, mean = weights + weight * energy, mean + weight * energy / (energy + pressure)
        row += 1
        table.enthalpy[row] = table.enthalpy[row - 1] + (pressure - table.pressure[row - 1]) * mean / weights
        table.energy_density[row], table.pressure[row] = energy, pressure
    return int(first)


@dataclass(frozen=True, eq=False)
class Crust:
    name: str
    energy_density: ArrayLike  # of its tabulated part, in MeV/fm^3
    pressure: ArrayLike
    # It lays the crust into `model.table`, with the log-enthalpy of the row `core_start`, and returns the row of the
    # core that goes there, or -1 if it reaches none.
    join: Kernel = join_plainly
    covered_density: float = 0.0  # fm^-3; up to here it can stand in for uniform matter that is unstable
    # A crust that is computed for each model has these too, and cannot go on a user's table.
    needs: Need | None = None
    settings: Mapping[str, float] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)
    computed_rows: int = 0

    @classmethod
    def of_power_laws(cls, name: str, knots: Sequence[tuple[float, float]]) -> "Crust":
        """Put three intervals on each power law between the knots of (energy density, pressure)."""
        position = np.arange(3 * len(knots) - 2) / 3
        energy, pressure = (np.exp(np.interp(position, np.arange(len(knots)), column)) for column in np.log(knots).T)
        return cls(name, energy, pressure)

    @functools.cached_property
    def table(self) -> Table:
        with within("crust"):
            return checked_table(self.energy_density, self.pressure, max_rows=MAX_CRUST_ROWS)

    def plug_in(self, bridge_rows: int) -> PlugIn:
        return on_model(
            self.join, rows=np.array(self.table), bridge_rows=bridge_rows, **self.settings, **self.constants
        )
