"""Where the crust ends, its clusters, and how much of a star it is.

Uniform matter in beta equilibrium is unstable below its thermodynamic spinodal, where the nucleons' matrix
d mu_i/d n_j is singular. That is the base of a tabulated crust. The liquid drop finds its own.
"""

import math

from nsdist.compiled.algebra import narrowed, next_trial
from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.equilibrium import equilibrate, potential
from nsdist.physics.matter.fermi_gas import THREE_PI2, fermi_momentum, number_density
from nsdist.physics.matter.star_matter import row_at, solve_local
from nsdist.physics.matter.uniform import solve_nucleons, start_cold
from nsdist.physics.quantity import DENSITY, MASS, quantity
from nsdist.physics.stars.centre import enthalpy_at
from nsdist.physics.stars.curve import star_of_mass
from nsdist.physics.stars.enthalpy import enthalpy_density_between
from nsdist.physics.stars.grid import TO_GEOMETRIC
from nsdist.physics.steps import CORE, SATURATION, STARS
from nsdist.units import KM_PER_SOLAR_MASS

SEARCH_STEP, DIFFERENCE = 0.008, 1e-4  # fm^-3, and a share of the density
# Of the spinodal density. Clusters that end below this give way to matter that is not uniform either.
LEAST_SHARE = 0.6
LAYER = 0.002  # in the log-enthalpy; about 100 m
OF_NUCLEONS = {"needs_nucleons": True, "may_be_absent": True, "cost": 40}

Matter = tuple[float, float, float]  # the density, the pressure and mu_n


@kernel
def _stiffness(model: Record, density: float, electron_momentum: float) -> tuple[float, float, Matter]:
    """Return n d2 eps/dn^2 in MeV with the protons following, the electron momentum, and the matter."""
    point = model.point
    energy, pressure, _, momentum = equilibrate(model, density, electron_momentum, 1e-8)
    kp, nucleons, mu = point.proton_momentum, point.density, point.neutron_potential
    gain = kp * kp * (3.0 / THREE_PI2)
    following = point.neutron_slope**2 / ((point.proton_slope - point.neutron_slope) * gain) if kp else 0.0
    kn = fermi_momentum(nucleons * (1.0 + DIFFERENCE) - number_density(kp))
    if math.isnan(energy) or not solve_nucleons(model, kn, kp, 1e-6):
        return math.nan, momentum, (math.nan, math.nan, math.nan)
    stiffness = (point.neutron_potential - mu) / DIFFERENCE - nucleons * following
    return stiffness, momentum, (density, pressure, (energy + pressure) / density)


@kernel
def _spinodal(model: Record) -> Matter:
    """Step down from saturation to the first unstable matter."""
    start_cold(model)
    high = model.saturation[0]
    at_high, momentum, matter = _stiffness(model, high, 100.0) if model.matter.address else (0.0, 0.0, (0.0, 0.0, 0.0))
    while at_high > 0.0 and high > SEARCH_STEP:
        at_low, momentum, matter = _stiffness(model, high - SEARCH_STEP, momentum)
        bracket = (high, at_high, high - SEARCH_STEP, at_low)
        for _ in range(12 if at_low <= 0.0 else 0):
            value, momentum, matter = _stiffness(model, next_trial(bracket), momentum)
            if not abs(value) > 1e-3:
                return matter
            bracket = narrowed(bracket, matter[0], value)
        if at_low <= 0.0:
            return matter
        high, at_high = high - SEARCH_STEP, at_low
    return math.nan, math.nan, math.nan


@inline
def _base(model: Record) -> Matter:
    spinodal, row = _spinodal(model), model.core[model.drop.base_row]
    if not model.has_clusters or row.density < LEAST_SHARE * spinodal[0]:
        return spinodal
    return row.density, row.pressure, potential(row)


@quantity("fm^-3", r"n_\mathrm{cc}", "density of the thermodynamic spinodal of star matter", SATURATION, **OF_NUCLEONS)
def crust_core_density(model: Record, at: Record) -> float:
    return _spinodal(model)[0]


@quantity("MeV/fm^3", r"P_\mathrm{cc}", "pressure at that spinodal", SATURATION, **OF_NUCLEONS)
def crust_core_pressure(model: Record, at: Record) -> float:
    return _spinodal(model)[1]


@quantity(
    "fm^-3", r"n_\mathrm{base}", "density at which the liquid drop ends, or else the spinodal's", CORE, **OF_NUCLEONS
)
def crust_base_density(model: Record, at: Record) -> float:
    return _base(model)[0]


@quantity("MeV/fm^3", r"P_\mathrm{base}", "pressure at the base of the crust", CORE, **OF_NUCLEONS)
def crust_base_pressure(model: Record, at: Record) -> float:
    return _base(model)[1]


@kernel
def _crust_of_star(model: Record, mass: float) -> tuple[float, float]:
    """Return the thickness and the mass above the base, by midpoint steps inwards from the surface:

    dr/dh = -r (r - 2m)/(m + 4 pi r^3 P),    dm = 4 pi r^2 eps dr
    """
    table, radius = model.table, star_of_mass(model.sequence.curve, mass)[0]
    base = enthalpy_at(model, _base(model)[2])
    if math.isnan(radius + base):
        return math.nan, math.nan
    r, m = radius, mass * KM_PER_SOLAR_MASS
    for row in range(table.rows - 1):
        width = min(table.enthalpy[row + 1], base) - table.enthalpy[row]
        a, b, c = enthalpy_density_between(table.enthalpy, table.energy_density, table.pressure, row)
        layers, low = max(math.ceil(width / LAYER), 0), table.pressure[row]
        for layer in range(layers):
            t, step = (layer + 1) * width / layers, width / layers
            high = table.pressure[row] + t * (a + t * (0.5 * b + t * c * (1 / 3)))
            pressure = 0.5 * TO_GEOMETRIC * (low + high)
            energy, dr, dm = TO_GEOMETRIC * (high - low) / step - pressure, 0.0, 0.0
            for _ in range(2):
                middle, inside = r - 0.5 * dr, m - 0.5 * dm
                dr = step * middle * (middle - 2.0 * inside) / (inside + middle**3 * pressure)
                dm = middle * middle * energy * dr
            r, m, low = r - dr, m - dm, high
    return radius - r, mass - m / KM_PER_SOLAR_MASS


@quantity("km", r"\Delta R", "thickness of the crust", STARS, MASS, **OF_NUCLEONS)
def crust_thickness(model: Record, at: Record) -> float:
    return _crust_of_star(model, at.mass)[0]


@quantity("Msun", r"\Delta M", "mass of the crust", STARS, MASS, **OF_NUCLEONS)
def crust_mass(model: Record, at: Record) -> float:
    return _crust_of_star(model, at.mass)[1]


@inline
def _has_clusters_at(model: Record, density: float) -> bool:
    return bool(model.has_clusters) and solve_local(model, row_at(model, density), density)


@quantity("1", "A", "nucleons in a cluster of the liquid drop", CORE, DENSITY, **OF_NUCLEONS)
def cluster_mass_number(model: Record, at: Record) -> float:
    return model.local.cluster_mass_number if _has_clusters_at(model, at.density) else math.nan


@quantity("1", "Z", "protons in a cluster of the liquid drop", CORE, DENSITY, **OF_NUCLEONS)
def cluster_charge(model: Record, at: Record) -> float:
    return model.local.cluster_charge if _has_clusters_at(model, at.density) else math.nan


@quantity("fm", r"R_\mathrm{cl}", "radius of a cluster of the liquid drop", CORE, DENSITY, **OF_NUCLEONS)
def cluster_radius(model: Record, at: Record) -> float:
    return model.local.cluster_radius if _has_clusters_at(model, at.density) else math.nan
