"""The crust that a model's own energy gives, in the liquid drop of `matter.clusters`.

It ends where uniform matter has the lower energy, or else where the clusters lose their solution. If the core starts
far above that, a matched bridge leads to it.
"""

import dataclasses
import math

import numpy as np

from nsdist.compiled.algebra import narrowed, next_trial
from nsdist.compiled.jit import Record, inline, kernel
from nsdist.compiled.plug_ins import Scratch, call, view
from nsdist.physics.eos.crust import BRIDGE_ROWS
from nsdist.physics.eos.crusts import matched
from nsdist.physics.eos.family import NUCLEONS
from nsdist.physics.matter.clusters import INNER_CRUST, NEUTRON_MOMENTUM, OUTER_CRUST, PROTON_MOMENTUM, THIRD
from nsdist.physics.matter.equilibrium import append_row, equilibrate, is_stable, potential
from nsdist.physics.matter.fermi_gas import fermi_momentum
from nsdist.physics.matter.masses import GROUPS
from nsdist.physics.matter.phases import aim, extrapolate, keep_row, solve_along
from nsdist.physics.matter.records import COORDINATE, UNKNOWNS
from nsdist.physics.matter.surface import TERMS, fit_surface
from nsdist.physics.matter.uniform import rest_mass, start_cold
from nsdist.physics.status import Status
from nsdist.units import IRON_MASS_PER_NUCLEON, MEV3_PER_INVERSE_FM3

# Momenta in MeV. Power laws between such rows follow the pressure to 1%, and the layer above the first is 0.4 m thick.
SURFACE_MOMENTUM, OUTER_STEP = 0.15, 0.33
FIRST_GAS_STEP, GAS_STEP, GAS_STEP_GROWTH, SHORTEST_GAS_STEP = 18.0, 4.5, 0.045, 0.4
TOLERANCE = 5e-3  # MeV
OUTER_ROWS, INNER_ROWS = 25, 45
LIGHTEST_UNIFORM, DENSEST_JOIN = 0.01, 0.2  # fm^-3; no crust ends outside these
NEAR, BRIDGE_STEP = 1.001, 0.25  # a ratio of densities that is too close for two rows, and a step in ln n
EXPONENTS = (2.0, 5.0)

_exponent, _on_bridge = inline(matched.matching_exponent), inline(matched.on_matched_bridge)


@inline
def _follow_outer_crust(model: Record, crust: Record) -> bool:
    """Append the rows up to neutron drip, and leave `model.local` there."""
    local, unknowns, first = model.local, model.local.unknowns, model.core_rows
    for unknown in range(UNKNOWNS):
        unknowns[unknown] = 0.0
    density = 1.05 * model.saturation[0] * MEV3_PER_INVERSE_FM3
    unknowns[NEUTRON_MOMENTUM], unknowns[PROTON_MOMENTUM] = (
        fermi_momentum(0.55 * density),
        fermi_momentum(0.45 * density),
    )
    unknowns[THIRD], unknowns[COORDINATE], local.tolerance = IRON_MASS_PER_NUCLEON, SURFACE_MOMENTUM, 0.1 * TOLERANCE
    drip = rest_mass(model, 0.0)
    if not (call(crust.outer, model) and unknowns[THIRD] < drip and local.pressure > 0.0):
        return False
    keep_row(model, crust.outer)
    model.core[first].trend[COORDINATE], model.drop.has_jacobian = 1.0, True
    for _ in range(OUTER_ROWS - 1):
        row = model.core[model.core_rows - 1]
        extrapolate(model, first, OUTER_STEP * row.unknowns[COORDINATE], False)
        if row.unknowns[THIRD] + 1.2 * row.trend[THIRD] > drip:
            along = (drip - row.unknowns[THIRD]) / row.trend[THIRD]
            for unknown in range(UNKNOWNS):
                unknowns[unknown] = row.unknowns[unknown] + along * row.trend[unknown]
            unknowns[THIRD], unknowns[COORDINATE], model.drop.has_jacobian = unknowns[COORDINATE], 0.0, False
            if not (call(crust.inner, model) and local.density > row.density):
                return False
            aim(row, local)
            row.trend[THIRD], row.trend[COORDINATE] = (
                drip - row.unknowns[THIRD],
                unknowns[THIRD] - row.unknowns[COORDINATE],
            )
            return True
        if not solve_along(model, row, 1.0, TOLERANCE):
            return False
        aim(row, local)
        keep_row(model, crust.outer)
    return False


@kernel
def _gain(model: Record) -> float:
    """Return the energy per baryon of uniform matter, less that of the clusters in `model.local`."""
    local = model.local
    if local.density < LIGHTEST_UNIFORM:
        return 1.0
    start_cold(model)
    energy = equilibrate(model, local.density, 0.8 * local.unknowns[THIRD], 1e-5)[0]
    return float((energy - local.energy_density) / local.density)


@inline
def _follow_inner_crust(model: Record, crust: Record) -> None:
    local, first = model.local, model.core_rows
    keep_row(model, crust.inner)
    model.core[first].trend[COORDINATE], step, gain, lost_at = 1.0, FIRST_GAS_STEP, 1.0, 0.0
    for _ in range(2 * INNER_ROWS):
        row = model.core[model.core_rows - 1]
        if gain < 0.0 or step < SHORTEST_GAS_STEP or model.core_rows - first == INNER_ROWS:
            break
        extrapolate(model, first, step, False)
        is_solved = solve_along(model, row, 1.0, TOLERANCE) and row.density < local.density < matched.DENSEST_JOIN
        model.drop.has_jacobian = is_solved
        if not is_solved:
            lost_at, step = row.unknowns[COORDINATE] + step, 0.4 * step
            continue
        aim(row, local)
        before, gain = gain, _gain(model)
        bracket = (0.0, before, 1.0, gain)
        for _ in range(3 if gain < 0.0 else 0):
            along = next_trial(bracket)
            if not solve_along(model, row, along, TOLERANCE):
                return
            bracket = narrowed(bracket, along, _gain(model))
        usual, room = GAS_STEP + GAS_STEP_GROWTH * local.unknowns[COORDINATE], lost_at - local.unknowns[COORDINATE]
        if local.density > NEAR * row.density and is_stable(row, local):
            aim(row, local)
            keep_row(model, crust.inner)
            step = min(usual, max(0.6 * room, SHORTEST_GAS_STEP)) if room > 0.0 else usual
        else:  # the gas is unstable here, and the crust jumps across it
            step += usual


@inline
def _bridge(model: Record, base: Record, top: Record) -> None:
    """Fill a wide gap between the clusters and the core as the matched crust does."""
    ends = (base.density, potential(base), base.pressure), (top.density, potential(top), top.pressure)
    rows = min(int(math.log(top.density / base.density) / BRIDGE_STEP), BRIDGE_ROWS)
    for index in range(rows):
        density, mu, pressure = _on_bridge(*ends, _exponent(*ends), (index + 1) / (rows + 1))
        append_row(model, density, mu * density - pressure, pressure, math.nan)


@inline
def _put_under_core(model: Record, core_rows: int) -> int:
    """Move the crust's rows, which follow the core's, before the first of those that they can be joined to."""
    core, table = model.core, model.table
    base, first = core[model.core_rows - 1], model.first_stable_row
    while first < core_rows - 1 and not (core[first].density > NEAR * base.density and is_stable(base, core[first])):
        first += 1
    if first >= core_rows - 1 or (first > 0 and core[first].density > DENSEST_JOIN):
        model.core_rows = core_rows
        return -1
    base.phase.address, base.proton_fraction = 0, math.nan
    _bridge(model, base, core[first])
    count = model.core_rows - core_rows
    for index in range(first, core_rows):
        core[model.core_rows + index - first] = core[index]
    model.core_rows = count + core_rows - first
    for index in range(model.core_rows):
        core[index] = core[core_rows + index]
    for index in range(count + 1):
        table.enthalpy[index] = math.log(potential(core[index]) / potential(core[0]))
        table.energy_density[index], table.pressure[index] = core[index].energy_density, core[index].pressure
    table.crust_rows = table.core_start = count
    model.has_clusters = True
    return int(count)


def join(model: Record, crust: Record) -> int:
    core_rows, drop = model.core_rows, model.drop
    drop.exponent, drop.has_jacobian = crust.surface_exponent, False
    if not EXPONENTS[0] <= drop.exponent <= EXPONENTS[1]:
        model.core_end = Status.INVALID_PARAMETERS.value
        return -1
    if core_rows < 2:
        return -1
    if not (fit_surface(model, view(crust.nuclei), view(crust.terms)) and _follow_outer_crust(model, crust)):
        model.core_rows, model.core_end = core_rows, Status.NO_CLUSTERS.value
        return -1
    _follow_inner_crust(model, crust)
    drop.base_row, drop.has_jacobian = model.core_rows - core_rows - 1, False
    return _put_under_core(model, core_rows)


CRUST = dataclasses.replace(
    matched.CRUST,
    name="liquid-drop",
    join=join,
    needs=NUCLEONS,
    settings={"surface_exponent": 3.0},
    constants={
        "nuclei": np.array(GROUPS),
        "terms": Scratch(TERMS * len(GROUPS)),
        "outer": OUTER_CRUST,
        "inner": INNER_CRUST,
    },
    computed_rows=OUTER_ROWS + INNER_ROWS + BRIDGE_ROWS,
)
