"""Nucleon matter of fixed composition, and the nuclear matter parameters.

With e the energy per nucleon, d = (n_n - n_p)/n and x = (n - n0)/(3 n0):

    e(n, 0) = E0 + K0 x^2/2 + Q0 x^3/6
    (1/2) d^2 e/dd^2 at d = 0  =  Jsym + Lsym x + Ksym x^2/2 + Qsym x^3/6
"""

import math

from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.fermi_gas import fermi_momentum, number_density
from nsdist.physics.workspace import FIELDS, step_fields
from nsdist.units import MEV3_PER_INVERSE_FM3

SYMMETRIC, NEUTRON = 0.5, 0.0  # proton fractions

# The fields must be this good, in MeV, because third differences of the symmetry energy magnify their error.
TOLERANCE = 1e-10
STENCIL_STEP = 0.005  # relative to the density
LOWEST_SATURATION, HIGHEST_SATURATION = 0.05, 0.4  # fm^-3


@inline
def start_cold(model: Record) -> None:
    for field in range(FIELDS):
        model.point.fields[field] = 0.0


@inline
def rest_mass(model: Record, proton_fraction: float) -> float:
    return float(model.nucleon_mass + (1.0 - 2.0 * proton_fraction) * model.half_mass_gap)


@inline
def relax_fields(model: Record, tolerance: float) -> bool:
    """Solve the family's fields at `model.point`, from where they are."""
    for _ in range(40):
        if not step_fields(model):
            break
        if model.point.largest_step < tolerance:
            return True
    return False


@inline
def solve_nucleons(model: Record, neutron_momentum: float, proton_momentum: float, tolerance: float) -> bool:
    point = model.point
    point.neutron_momentum, point.proton_momentum = neutron_momentum, proton_momentum
    point.density = number_density(neutron_momentum) + number_density(proton_momentum)
    return relax_fields(model, tolerance)


@kernel
def uniform_matter(model: Record, density: float, proton_fraction: float) -> tuple[float, float]:
    """Return the energy per nucleon (MeV, without rest mass) and the pressure (MeV/fm^3), or NaN.

    `proton_fraction` is SYMMETRIC or NEUTRON. The fields start from where they are.
    """
    point = model.point
    point.density = density * MEV3_PER_INVERSE_FM3
    point.neutron_momentum = fermi_momentum((1.0 - proton_fraction) * point.density)
    point.proton_momentum = point.neutron_momentum if proton_fraction == SYMMETRIC else 0.0
    if not relax_fields(model, TOLERANCE):
        return math.nan, math.nan
    energy = point.energy_density / point.density
    potential = (1.0 - proton_fraction) * point.neutron_potential + proton_fraction * point.proton_potential
    return energy - rest_mass(model, proton_fraction), (potential - energy) * density


@inline
def has_nucleons_at(model: Record, density: float) -> bool:
    return bool(model.matter.address and density <= model.last_nucleon_density)


@inline
def nucleon_matter(model: Record, density: float, proton_fraction: float) -> tuple[float, float]:
    """Return what `uniform_matter` does from a cold start, and NaN where the family has no nucleon matter."""
    if not has_nucleons_at(model, density):
        return math.nan, math.nan
    start_cold(model)
    return uniform_matter(model, density, proton_fraction)


@kernel
def symmetric_matter(model: Record, density: float) -> tuple[float, float]:
    """Return the slope de/dn (MeV fm^3) and the symmetry energy (MeV) of symmetric matter, or NaN.

    The symmetry energy is S = (k_p/12) d(mu_p - mu_n)/dk_p, at fixed density.
    """
    pressure = uniform_matter(model, density, SYMMETRIC)[1]
    point = model.point
    symmetry_energy = point.proton_momentum * (point.proton_slope - point.neutron_slope) * (1 / 12)
    return pressure / (density * density), symmetry_energy if math.isfinite(pressure) else math.nan


@kernel
def expand_symmetric_matter(model: Record, density: float) -> tuple[float, float, float, float, float, float]:
    """Return K, Q, J, L, Ksym and Qsym about `density`, from differences over seven points."""
    # Weights of the first, second and third derivatives, for the points 1, 2 and 3 steps above the centre.
    first, second, third = (3 / 4, -3 / 20, 1 / 60), (3 / 2, -3 / 20, 1 / 90), (-13 / 8, 1.0, -1 / 8)
    slope, symmetry = symmetric_matter(model, density)
    k = q = l_sym = k_sym = q_sym = 0.0
    for index in range(3):
        offset = (index + 1) * STENCIL_STEP * density
        slope_above, above = symmetric_matter(model, density + offset)
        slope_below, below = symmetric_matter(model, density - offset)
        k += first[index] * (slope_above - slope_below)
        q += second[index] * (slope_above + slope_below - 2.0 * slope)
        l_sym += first[index] * (above - below)
        k_sym += second[index] * (above + below - 2.0 * symmetry)
        q_sym += third[index] * (above - below)
    per_x = 3.0 / STENCIL_STEP
    return (
        3.0 * density * k * per_x,
        3.0 * density * q * per_x**2,
        symmetry,
        l_sym * per_x,
        k_sym * per_x**2,
        q_sym * per_x**3,
    )


@kernel
def find_saturation(model: Record) -> bool:
    """Fill `model.saturation`, and return whether symmetric matter is bound at a minimum of its energy."""
    start_cold(model)
    previous, density = 0.15, 0.155
    previous_slope = symmetric_matter(model, previous)[0]
    for _ in range(50):
        slope = symmetric_matter(model, density)[0]
        if not (math.isfinite(slope + previous_slope) and LOWEST_SATURATION < density < HIGHEST_SATURATION):
            return False
        curvature = (slope - previous_slope) / (density - previous)
        step = -slope / curvature if curvature > 0.0 else -math.copysign(1.0, slope)
        previous, previous_slope = density, slope
        density += min(max(step, -0.02), 0.02)
        if abs(step) < 1e-7:
            values = model.saturation
            values[0], values[1] = density, uniform_matter(model, density, SYMMETRIC)[0]
            values[2], values[3], values[4], values[5], values[6], values[7] = expand_symmetric_matter(model, density)
            return bool(values[1] < 0.0 < values[2] and math.isfinite(values[7]))
    return False


@kernel
def least_neutron_pressure_slope(model: Record, highest_density: float) -> float:
    """Return the least dP/dn (MeV) of neutron matter, over 16 equal intervals from zero to `highest_density`."""
    start_cold(model)
    step = highest_density / 16
    least, previous = math.inf, 0.0
    for index in range(1, 17):
        pressure = uniform_matter(model, index * step, NEUTRON)[1]
        if math.isnan(pressure):
            return math.nan
        least, previous = min(least, (pressure - previous) / step), pressure
    return least
