"""The matter at a star's centre."""

import math

from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.equilibrium import potential, squared_sound_speed
from nsdist.physics.stars import curve as curves
from nsdist.physics.stars.enthalpy import enthalpy_density_between, row_below


@kernel
def core_interval(model: Record, enthalpy: float) -> tuple[int, float, float]:
    """Return the core row below a log-enthalpy, the fraction of the way to the next in density, and eps there.

    The density is n = (eps + P)/mu, where mu grows as exp(h). The row is negative in the crust and the bridge.
    """
    table = model.table
    row = row_below(table.enthalpy[: table.rows], enthalpy)
    a, b, c = enthalpy_density_between(table.enthalpy, table.energy_density, table.pressure, row)
    t = enthalpy - table.enthalpy[row]
    enthalpy_density = a + t * (b + t * c)
    energy_density = enthalpy_density - table.pressure[row] - t * (a + t * (0.5 * b + t * c * (1 / 3)))
    index = row + model.core_rows - table.rows
    if index < table.first_core_row:
        return -1, math.nan, energy_density
    low, high = model.core[index].density, model.core[index + 1].density
    return index, low * (enthalpy_density / a * math.exp(-t) - 1.0) / (high - low), energy_density


@kernel
def matter_at_centre(model: Record, enthalpy: float) -> tuple[float, float, float]:
    """Return the density, energy density and squared sound speed at a star's central log-enthalpy."""
    index, fraction, energy_density = core_interval(model, enthalpy)
    if index < 0:
        return math.nan, energy_density, math.nan
    low, high = model.core[index], model.core[index + 1]
    density = low.density + fraction * (high.density - low.density)
    return density, energy_density, squared_sound_speed(low, high, fraction)


@inline
def enthalpy_at(model: Record, mu: float) -> float:
    """Return the log-enthalpy at which the baryon chemical potential is `mu`."""
    table = model.table
    return float(table.enthalpy[table.core_start] + math.log(mu / potential(model.core[table.first_core_row])))


@kernel
def lightest_star_beyond(model: Record, mu: float) -> float:
    """Return the least mass of the stable stars whose centres pass a baryon chemical potential; infinity if none do."""
    curve, enthalpy, lightest = model.sequence.curve, enthalpy_at(model, mu), math.inf
    if enthalpy <= 0.0:
        return 0.0
    for star in range(curve.count):
        # A branch that ends on a jump holds none of the matter beyond it.
        if curve.enthalpy[star] > enthalpy + 1e-9 and curve.branch[star] != curves.UNSTABLE:
            if star == 0 or curve.branch[star - 1] != curve.branch[star]:
                lightest = min(lightest, curve.differences[star, 0, curves.MASS])
            elif curve.enthalpy[star - 1] <= enthalpy + 1e-9:
                first = curves.stencil(curve, star - 1)
                lightest = min(lightest, curves.evaluate(curve, first, curves.MASS, enthalpy)[0])
    return lightest
