"""The shipped crusts, and the bridge from a crust to the core.

Each shipped crust is our own fit to a published table: a few power laws eps(P), with free knots, that meet the
table's two ends. The fit minimises the error in ln eps, weighted towards the layers that hold the thickness.
"""

import math

import numpy as np

from nsdist.jit import Floats, Record, kernel
from nsdist.physics.matter.equilibrium import potential
from nsdist.physics.model import BRIDGE_ROWS

# Knots of (energy density, pressure), in MeV/fm^3.
CRUSTS = {
    # The outer crust up to neutron drip: Baym, Pethick and Sutherland 1971, ApJ 170, 299.
    "bps": (
        (5.85641e-09, 6.08173e-15),
        (1.84590e-07, 2.33922e-12),
        (2.82835e-06, 1.67314e-10),
        (8.72128e-05, 2.08429e-08),
        (1.00545e-02, 9.70365e-06),
        (7.38830e-02, 1.23417e-04),
        (2.41156e-01, 4.87150e-04),
    ),
    # DD-ME2 up to 0.1 fm^-3: Xia et al. 2022, the CompOSE table XMLSLZ(DDME2), from LALSimulation's copy.
    "ddme2": (
        (9.30413e-09, 1.04462e-14),
        (5.63448e-08, 3.04856e-13),
        (3.80071e-06, 2.50549e-10),
        (4.86567e-05, 9.09891e-09),
        (9.07557e-04, 4.50526e-07),
        (1.03213e-02, 1.03535e-05),
        (5.80324e-02, 8.79940e-05),
        (1.79121e-01, 3.27729e-04),
        (5.68991e-01, 5.89410e-04),
        (1.55202e00, 1.46950e-03),
        (8.74078e00, 1.27981e-02),
        (2.13946e01, 4.75848e-02),
        (7.83431e01, 5.34229e-01),
        (9.49014e01, 7.99895e-01),
    ),
}


def shipped_crust(name: str) -> tuple[Floats, Floats]:
    """Return a shipped crust's energy density and pressure, with three intervals on each power law."""
    knots = np.log(CRUSTS[name])
    position = np.arange(3 * len(knots) - 2) / 3
    energy_density, pressure = (np.exp(np.interp(position, np.arange(len(knots)), column)) for column in knots.T)
    return energy_density, pressure


@kernel
def join_crust(model: Record) -> bool:
    """Append a bridge and the core to the crust in `model.table`. Return false if no core lies above the crust.

    The bridge is P = p1 + p2 eps^(4/3), from the crust's last row to the first core row that is above it in
    both energy density and pressure.
    """
    table, core = model.table, model.core
    row = table.crust_rows - 1
    crust_energy, crust_pressure = table.energy_density[row], table.pressure[row]
    first = 0
    while first < model.core_rows and (
        core[first].energy_density <= crust_energy or core[first].pressure <= crust_pressure
    ):
        first += 1
    if first + 1 >= model.core_rows:
        return False

    # In s = eps^(1/3), the bridge has dh = 4 p2 ds/(1 + P/eps), which Simpson's rule integrates.
    s, end = crust_energy ** (1 / 3), core[first].energy_density ** (1 / 3)
    step = (end - s) / (BRIDGE_ROWS + 1)
    p2 = (core[first].pressure - crust_pressure) / (end**4 - s**4)
    p1 = crust_pressure - p2 * s**4
    for _ in range(BRIDGE_ROWS + 1):
        mean = 0.0
        for weight, at in ((1 / 6, s), (4 / 6, s + 0.5 * step), (1 / 6, s + step)):
            mean += weight * at**3 / (at**3 + p1 + p2 * at**4)
        s += step
        row += 1
        table.enthalpy[row] = table.enthalpy[row - 1] + 4.0 * p2 * step * mean
        table.energy_density[row], table.pressure[row] = s**3, p1 + p2 * s**4

    offset = table.enthalpy[row] - math.log(potential(core[first]))
    for index in range(first, model.core_rows):
        table.enthalpy[row] = offset + math.log(potential(core[index]))
        table.energy_density[row], table.pressure[row] = core[index].energy_density, core[index].pressure
        row += 1
    table.rows, table.first_core_row = row, first
    return True
