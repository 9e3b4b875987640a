"""Users' tables as a family: one, which has no parameters, or a set, whose one parameter is a table's index.

A table is used whole: its first row is the surface.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nsdist.compiled.jit import Floats, Record
from nsdist.compiled.plug_ins import view
from nsdist.physics.eos.family import Family, Parameter
from nsdist.physics.stars.sequence import FEWEST_STARS
from nsdist.physics.tables.checked import Table, stars_of
from nsdist.physics.tables.plausible import star_table
from nsdist.physics.workspace import MAX_CORE_ROWS
from nsdist.units import IRON_MASS_PER_NUCLEON

VACUUM = 1e-30  # MeV/fm^3; it stands for no energy density, so that the surface has a chemical potential
SET_OF_TABLES = "tables"


class Stacked(NamedTuple):
    """Tables, one after another."""

    matter: Floats  # (rows, 3): the baryon density, the energy density and the pressure
    row_count: NDArray[np.int64]
    acausal_from: Floats  # below this energy density, or if it is NaN, sound passes light only by rounding


def prepare(model: Record, tables: Record) -> bool:
    model.nucleon_mass, model.is_bare = IRON_MASS_PER_NUCLEON, True
    return bool(0 <= tables.table < view(tables.acausal_from).size)


def fill(model: Record, tables: Record) -> bool:
    table, start, core = int(tables.table), view(tables.start), model.core
    rows = view(tables.matter)[start[table] : start[table + 1]]
    for index in range(len(rows)):
        row, below = core[index], core[max(index - 1, 0)]
        row.density, row.energy_density, row.pressure = rows[index]
        row.proton_fraction, row.phase.address = np.nan, 0
        slope = (row.pressure - below.pressure) / (row.energy_density - below.energy_density) if index else 0.0
        row.fastest = slope if row.energy_density > view(tables.acausal_from)[table] else min(slope, 1.0)
    model.core_rows = len(rows)
    return True


def _kept_rows(table: Table, density: Floats) -> NDArray[np.intp]:
    """Return rows of rising density. Those of a long table are spread evenly in the logarithms, and keep its jumps."""
    kept = np.append(True, np.diff(np.maximum.accumulate(density)) > 1e-12 * density[1:])
    if kept.sum() > MAX_CORE_ROWS:
        steps = np.minimum(np.diff(np.log((table.energy_density + VACUUM) * (table.pressure + VACUUM))), 1.0)
        is_marked = np.diff(np.floor(np.cumsum(steps) * (MAX_CORE_ROWS / 4 / steps.sum())), prepend=-1) > 0
        kept &= np.append(True, is_marked) | np.append(is_marked, True)
    return np.flatnonzero(kept)


def matter_rows(table: Table, surface_potential: float = IRON_MASS_PER_NUCLEON) -> Floats:
    """The baryon density is (eps + P)/mu, where mu grows as exp(h)."""
    energy = np.maximum(table.energy_density, VACUUM)
    density = (energy + table.pressure) * np.exp(-table.enthalpy) / surface_potential
    return np.column_stack([density, energy, table.pressure])[_kept_rows(table, density)]


def _family(name: str, tables: Stacked, *parameters: Parameter) -> Family:
    start = np.append(0, np.cumsum(tables.row_count))
    return Family(
        name=name,
        parameters=parameters,
        constants={"table": 0.0, "matter": tables.matter, "start": start, "acausal_from": tables.acausal_from},
        crust="bps",
        prepare=prepare,
        fill=fill,
        filled_rows=int(tables.row_count.max(initial=0)),
    )


def family_of_table(energy_density: ArrayLike, pressure: ArrayLike) -> Family:
    rows = matter_rows(table := star_table(energy_density, pressure))
    return _family(
        "table", Stacked(rows, np.array([len(rows)]), np.array([stars_of(table, FEWEST_STARS).acausal_from]))
    )


def family_of_tables(tables: Stacked | None = None) -> Family:
    """Without any tables, it still shows which quantities a set has."""
    tables = tables or Stacked(np.empty((0, 3)), np.empty(0, np.int64), np.empty(0))
    return _family(SET_OF_TABLES, tables, Parameter("table", "", (0.0, max(tables.row_count.size, 1.0))))
