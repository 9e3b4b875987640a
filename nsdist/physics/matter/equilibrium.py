"""Neutral matter of nucleons, electrons and muons in beta equilibrium.

    mu_n - mu_p = mu_e = mu_mu,    n_p = n_e + n_mu,    P = mu_n n - eps

One Newton iteration moves the family's fields and the electron momentum together. Each density starts from an
extrapolation of the last four, so one iteration is usually enough and the solution stays on one branch.
"""

import math

from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.fermi_gas import THREE_PI2, fermi_gas
from nsdist.physics.matter.records import ELECTRON_POTENTIAL
from nsdist.physics.matter.uniform import start_cold
from nsdist.physics.status import Status
from nsdist.physics.workspace import FIELDS, MAX_CORE_ROWS, step_fields
from nsdist.units import ELECTRON_MASS, MEV3_PER_INVERSE_FM3, MUON_MASS

# The largest last step, relative to the neutron momentum. What is left over is of second order in it.
TABLE_TOLERANCE = 1e-4
# Causal stars peak before the chemical potential has grown by a factor of 2.3. The rest is for acausal ones.
LARGEST_POTENTIAL_RATIO = 3.3
# From one row to the next. It takes twice the speed of light, and the table would no longer resolve the matter.
LARGEST_POTENTIAL_STEP = 1.3
HIGHEST_DENSITY = 4.0  # fm^-3; far beyond the centre of any star of a solar mass or more
SOUND_STEP = 1e-5  # of the density; the sound speed is dP/d eps over this step

EXTRAPOLATION = ((1.0, 0.0, 0.0, 0.0), (2.0, -1.0, 0.0, 0.0), (3.0, -3.0, 1.0, 0.0), (4.0, -6.0, 4.0, -1.0))


@kernel
def equilibrate(
    model: Record, density: float, electron_momentum: float, tolerance: float
) -> tuple[float, float, float, float]:
    """Return eps, P, the proton fraction and the electron momentum, or NaN. The fields start where they are."""
    point = model.point
    point.density = density * MEV3_PER_INVERSE_FM3
    total_cubed = THREE_PI2 * point.density
    ke = electron_momentum
    for _ in range(40):
        electron_potential, _, electron_energy = fermi_gas(ke, ELECTRON_MASS)
        kmu = math.sqrt(max(ke * ke - (MUON_MASS**2 - ELECTRON_MASS**2), 0.0))
        protons_cubed = ke * ke * ke + kmu * kmu * kmu
        if not protons_cubed < total_cubed:
            break
        kp = protons_cubed ** (1 / 3) if kmu > 0.0 else ke
        point.proton_momentum, point.neutron_momentum = kp, (total_cubed - protons_cubed) ** (1 / 3)
        if not step_fields(model):
            break
        proton_by_electron = ke * (ke + kmu) / (kp * kp) if kmu > 0.0 else 1.0
        excess = point.neutron_potential - point.proton_potential - electron_potential
        stiffness = (point.proton_slope - point.neutron_slope) * proton_by_electron + ke / electron_potential
        # With no protons the slope vanishes, and the excess itself is the electron momentum to try.
        step = excess / max(stiffness, 1.0)
        step = min(max(step, -ke), 0.15 * point.neutron_momentum)
        proton_step = proton_by_electron * step
        for field in range(FIELDS):
            point.fields[field] += point.field_slopes[field] * proton_step
        ke += step
        if max(point.largest_step, abs(step)) < tolerance * point.neutron_momentum:
            energy = point.energy_density + electron_energy + fermi_gas(kmu, MUON_MASS)[2]
            energy *= 1.0 / MEV3_PER_INVERSE_FM3
            potential = point.neutron_potential + point.neutron_slope * proton_step
            return energy, potential * density - energy, (kp + proton_step) ** 3 / total_cubed, ke
    return math.nan, math.nan, math.nan, math.nan


@inline
def potential(row: Record) -> float:
    """Return the baryon chemical potential in MeV."""
    return float((row.energy_density + row.pressure) / row.density)


@inline
def _mean_potential(low: Record, high: Record) -> float:
    return float((high.energy_density - low.energy_density) / (high.density - low.density))


@inline
def is_stable(low: Record, high: Record) -> bool:
    """Whether mu rises between two rows. A step onto another branch of the field equations fails this too."""
    return potential(low) < _mean_potential(low, high) < potential(high)


@inline
def _potential_series(low: Record, high: Record) -> tuple[float, float, float]:
    """Return mu as a quadratic in the fraction of the way between two rows, from the cubic through eps and mu."""
    mean, mu_low, mu_high = _mean_potential(low, high), potential(low), potential(high)
    return mu_low, 6.0 * mean - 4.0 * mu_low - 2.0 * mu_high, 3.0 * (mu_low + mu_high) - 6.0 * mean


@inline
def squared_sound_speed(low: Record, high: Record, fraction: float) -> float:
    """Return cs^2 = d ln mu/d ln n, at a fraction of the way in density between two rows."""
    start, linear, quadratic = _potential_series(low, high)
    mu = start + fraction * (linear + fraction * quadratic)
    return float((low.density / (high.density - low.density) + fraction) * (linear + 2.0 * fraction * quadratic) / mu)


@inline
def between(low: Record, high: Record, density: float) -> tuple[float, float, float]:
    """Return eps and P at a density between two rows, and NaN for the proton fraction."""
    start, linear, quadratic = _potential_series(low, high)
    t = (density - low.density) / (high.density - low.density)
    energy = low.energy_density + (density - low.density) * (start + t * (0.5 * linear + t * quadratic * (1 / 3)))
    return energy, density * (start + t * (linear + t * quadratic)) - energy, math.nan


@kernel
def fill_core(model: Record) -> None:
    """Solve the rows of `model.core` in turn, and stop where matter has no solution or turns unstable.

    Rows that the crust covers are only stepping stones, and need not be stable.
    """
    core, point = model.core, model.point
    unchecked = max(model.crust_top, model.mended_density * model.nucleon_mass)
    start_cold(model)
    electron_momentum = 30.0
    model.core_rows, model.first_stable_row, model.core_end = 0, 0, Status.NO_MASS_PEAK.value
    for index in range(model.core_densities):
        row = core[index]
        row.density = model.densities[index]
        # A row just short of the last would leave an interval that is mostly rounding error.
        is_last = row.density * (1.0 + 5e-3) > model.last_density
        if is_last:
            row.density = model.last_density
        if index > 0:
            a, b, c, d = EXTRAPOLATION[min(index, 4) - 1]
            first, second = core[index - 1].unknowns, core[max(index - 2, 0)].unknowns
            third, fourth = core[max(index - 3, 0)].unknowns, core[max(index - 4, 0)].unknowns
            for unknown in range(FIELDS + 1):
                row.unknowns[unknown] = (
                    a * first[unknown] + b * second[unknown] + c * third[unknown] + d * fourth[unknown]
                )
            electron_momentum = start_from(point, row)
        energy, pressure, fraction, momentum = equilibrate(model, row.density, electron_momentum, TABLE_TOLERANCE)
        if math.isnan(pressure) and index > 0:
            # An extrapolation over a kink can leave the physical range. The last solution is inside it.
            start = start_from(point, core[index - 1])
            energy, pressure, fraction, momentum = equilibrate(model, row.density, start, TABLE_TOLERANCE)
        if math.isnan(pressure):
            model.core_end = Status.NO_FIELD_SOLUTION.value
            return
        row.energy_density, row.pressure, row.proton_fraction, row.fastest = energy, pressure, fraction, math.nan
        for field in range(FIELDS):
            row.unknowns[field] = point.fields[field]
        row.unknowns[FIELDS], row.unknowns[ELECTRON_POTENTIAL] = momentum, math.sqrt(momentum**2 + ELECTRON_MASS**2)
        row.is_kink, row.phase.address = model.is_kink[index], 0
        stable = pressure > 0.0 or energy <= unchecked
        if index > 0 and core[index - 1].energy_density > unchecked:
            stable = is_stable(core[index - 1], row)
            if stable and potential(row) > LARGEST_POTENTIAL_STEP * potential(core[index - 1]):
                return
        if not stable and row.density < model.covered_density:
            model.first_stable_row = index
        elif not stable:
            model.core_end = Status.UNSTABLE_MATTER.value
            return
        model.core_rows = index + 1
        if is_last or potential(row) > LARGEST_POTENTIAL_RATIO * model.nucleon_mass:
            return


@inline
def drop_dips(model: Record) -> None:
    """Drop the rows, below `mended_density`, whose pressure is no higher than before. That leaves a jump in density."""
    kept, highest, model.first_dropped_density = 0, 0.0, math.nan
    for index in range(model.core_rows if model.mended_density else 0):
        if model.core[index].pressure > highest:
            model.core[kept], highest = model.core[index], model.core[index].pressure
            kept += 1
        elif kept and math.isnan(model.first_dropped_density):
            model.first_dropped_density = model.core[index].density
    if model.mended_density:
        model.core_rows = kept


@kernel
def append_row(model: Record, density: float, energy_density: float, pressure: float, fastest: float) -> bool:
    """Add a row of matter whose composition is unknown, and return whether more are wanted.

    `fastest` is the largest cs^2 since the row before. NaN has it interpolated, which suits smooth matter.
    """
    if model.core_rows == MAX_CORE_ROWS:
        raise IndexError("the segments have more rows than the core has room for")
    row = model.core[model.core_rows]
    row.fastest, row.is_kink, row.phase.address = fastest, False, 0
    row.density, row.energy_density, row.pressure, row.proton_fraction = density, energy_density, pressure, math.nan
    if math.isnan(density + energy_density + pressure):
        raise FloatingPointError("a row of the core")
    if model.core_rows > 0 and potential(row) > LARGEST_POTENTIAL_STEP * potential(model.core[model.core_rows - 1]):
        return False
    model.core_rows += 1
    return bool(potential(row) <= LARGEST_POTENTIAL_RATIO * model.nucleon_mass and density < HIGHEST_DENSITY)


@inline
def start_from(point: Record, row: Record) -> float:
    for field in range(FIELDS):
        point.fields[field] = row.unknowns[field]
    return float(max(row.unknowns[FIELDS], 0.0))


@inline
def drop_rows_from(model: Record, density: float) -> None:
    """Make way for other matter from this density on. A row just below it would leave an interval of rounding error."""
    while model.core_rows > 1 and model.core[model.core_rows - 1].density > density * (1.0 - 1e-3):
        model.core_rows -= 1
    model.core_end, model.last_density = Status.NO_MASS_PEAK.value, min(model.last_density, density)
