"""Spherical clusters of nucleons in a lattice, among electrons and any dripped neutrons: the compressible liquid drop.

Clusters of radius R, density n_i and proton density n_p = y n_i fill a share f of the volume, and a gas of neutrons
fills the rest. With the family's own bulk energy for both (Carreau et al. 2019, EPJA 55, 188),

    eps = f [eps_bulk + w + C] + (1 - f) eps_gas + eps_leptons,    f n_p = n_e + n_mu
    w = 3 sigma/R + 6 sigma_c/R^2,    C = (4 pi/3) e^2 n_p^2 R^2 eta,    eta = 0.6 - 0.895929 f^(1/3) + 0.3 f

That is least, at a given mu_n, where

    3 sigma/R + 12 sigma_c/R^2 = 2 C
    mu_n,bulk - (y/n_i) dw/dy = mu_n
    mu_p,bulk - mu_n,bulk + (dw/dy)/n_i + 2 C/n_p + mu_e = 0
    eps_bulk - mu_n n_i + mu_e n_p + w + C (1 + d ln eta/d ln f) + P_gas = 0

and the pressure is P_gas + P_leptons + f C d ln eta/d ln f.
"""

import math
from typing import NamedTuple

from nsdist.compiled.algebra import eliminate
from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.fermi_gas import number_density
from nsdist.physics.matter.phases import add_leptons, clear, leptons, set_state
from nsdist.physics.matter.records import COORDINATE, ELECTRON_POTENTIAL
from nsdist.physics.matter.surface import tensions
from nsdist.physics.matter.uniform import rest_mass, solve_nucleons, start_cold
from nsdist.physics.workspace import FIELDS, on_model
from nsdist.species import NEUTRON, PROTON
from nsdist.units import COULOMB_CONSTANT, ELECTRON_MASS, MEV3_PER_INVERSE_FM3

# After the family's fields in the cluster, the unknowns are its two Fermi momenta and one more. In the outer crust
# that is mu_n, and the coordinate is the electron momentum. In the inner crust it is the electron momentum, and the
# coordinate is the momentum of the gas.
NEUTRON_MOMENTUM, PROTON_MOMENTUM, THIRD = FIELDS, FIELDS + 1, FIELDS + 2
MADELUNG = 0.895929  # of a body-centred cubic lattice
DIFFERENCE, LARGEST_STEP, LARGEST_MOMENTUM = 1e-2, 15.0, 500.0  # MeV
SLOW = 0.3  # a step that is more than this share of the last one calls for a fresh Jacobian

Three = tuple[float, float, float]


class Drop(NamedTuple):
    """In MeV and fm."""

    share: float  # f
    radius: float
    surface: float  # w
    surface_slope: float  # dw/dy
    coulomb: float  # C
    lattice: float  # C d ln eta/d ln f


@inline
def _drop(model: Record, kn: float, kp: float, ke: float) -> Drop:
    protons = number_density(kp)
    electrons, muons, _, _ = leptons(math.sqrt(ke * ke + ELECTRON_MASS**2))
    share = (electrons + muons) / protons
    root = share ** (1 / 3) if muons else ke / kp
    sigma, curvature, sigma_slope, curvature_slope = tensions(model.drop, protons / (protons + number_density(kn)))
    eta = 0.6 - MADELUNG * root + 0.3 * share
    charging = 4.0 / 3.0 * math.pi * COULOMB_CONSTANT * (protons * (1.0 / MEV3_PER_INVERSE_FM3)) ** 2
    radius = (1.5 * sigma / (charging * eta)) ** (1 / 3)
    bend = 4.0 * curvature / (sigma * radius)  # in units of that radius, the first equation is x^4 = x + bend
    x = 1.0 + bend * (1 / 3) / (1.0 + 0.55 * bend)
    for _ in range(3):
        x -= (x * x * x * x - x - bend) / (4.0 * x * x * x - 1.0)
    radius *= x if bend > -0.4 else math.nan
    inverse, coulomb = 1.0 / radius, charging * radius * radius
    surface, slope = sigma + 2.0 * curvature * inverse, sigma_slope + 2.0 * curvature_slope * inverse
    lattice = coulomb * (0.3 * share - MADELUNG * root * (1 / 3))
    return Drop(share, radius, 3.0 * surface * inverse, 3.0 * slope * inverse, coulomb * eta, lattice)


@kernel
def _imbalance(model: Record, at: Three, is_inner: bool, gas: tuple[float, float]) -> Three:
    """Return the last three equations, in MeV, or NaN. `gas` is its mu_n and its pressure."""
    (kn, kp, third), point = at, model.point
    ke, mu_n = (third, gas[0]) if is_inner else (model.local.unknowns[COORDINATE], third)
    if not (
        0.0 < ke < kp < 1.1 * kn < LARGEST_MOMENTUM
        and solve_nucleons(model, kn, kp, min(10.0 * model.local.tolerance, 0.03))
    ):
        return math.nan, math.nan, math.nan
    drop, mu_e = _drop(model, kn, kp, ke), math.sqrt(ke * ke + ELECTRON_MASS**2)
    per_nucleon, y = MEV3_PER_INVERSE_FM3 / point.density, number_density(kp) / point.density
    finite = drop.surface + drop.coulomb + drop.lattice + gas[1] * (1.0 / MEV3_PER_INVERSE_FM3)
    return (
        point.neutron_potential - y * per_nucleon * drop.surface_slope - mu_n,
        point.proton_potential
        - point.neutron_potential
        + per_nucleon * (drop.surface_slope + 2.0 * drop.coulomb / y)
        + mu_e,
        point.energy_density / point.density - mu_n + mu_e * y + per_nucleon * finite,
    )


@inline
def _balance(model: Record, is_inner: bool, gas: tuple[float, float]) -> bool:
    """Solve the three unknowns by Broyden's method. A row may start from the Jacobian of the row before it."""
    unknowns, drop = model.local.unknowns, model.drop
    jacobian, system, last_size = drop.jacobian, drop.system, math.inf
    at = (unknowns[NEUTRON_MOMENTUM], unknowns[PROTON_MOMENTUM], unknowns[THIRD])
    values, is_stale = _imbalance(model, at, is_inner, gas), not drop.has_jacobian
    for _ in range(20):
        for column in range(3 if is_stale else 0):
            shift = (DIFFERENCE * (column == 0), DIFFERENCE * (column == 1), DIFFERENCE * (column == 2))
            moved = _imbalance(model, (at[0] + shift[0], at[1] + shift[1], at[2] + shift[2]), is_inner, gas)
            for row in range(3):
                jacobian[row, column] = (moved[row] - values[row]) * (1.0 / DIFFERENCE)
        for row in range(3):
            system[row, 0], system[row, 1], system[row, 2] = jacobian[row, 0], jacobian[row, 1], jacobian[row, 2]
            system[row, 3] = -values[row]
        eliminate(system, 3, 4)
        size = math.sqrt(system[0, 3] ** 2 + system[1, 3] ** 2 + system[2, 3] ** 2)
        if not size < math.inf:
            break
        share = min(1.0, LARGEST_STEP / size)
        step = (share * system[0, 3], share * system[1, 3], share * system[2, 3])
        at = (at[0] + step[0], at[1] + step[1], at[2] + step[2])
        if size < model.local.tolerance:
            unknowns[NEUTRON_MOMENTUM], unknowns[PROTON_MOMENTUM], unknowns[THIRD] = at
            return True
        before, values = values, _imbalance(model, at, is_inner, gas)
        is_stale, last_size = size > SLOW * last_size, size
        for row in range(3):
            surprise = (values[row] - (1.0 - share) * before[row]) / (share * size) ** 2
            for column in range(3):
                jacobian[row, column] += surprise * step[column]
    return False


def clusters(model: Record, phase: Record) -> bool:
    local, point, unknowns = model.local, model.point, model.local.unknowns
    is_inner, gas, gas_density = bool(phase.is_inner), (rest_mass(model, 0.0), 0.0), 0.0
    if is_inner and unknowns[COORDINATE] > 0.0:
        start_cold(model)
        if not solve_nucleons(model, unknowns[COORDINATE], 0.0, local.tolerance):
            return False
        gas, gas_density = (
            (point.neutron_potential, point.neutron_potential * point.density - point.energy_density),
            point.density,
        )
    for field in range(FIELDS):
        point.fields[field] = unknowns[field]
    if not _balance(model, is_inner, gas):
        return False
    for field in range(FIELDS):
        unknowns[field] = point.fields[field]
    kn, kp = unknowns[NEUTRON_MOMENTUM], unknowns[PROTON_MOMENTUM]
    ke, mu_n = (unknowns[THIRD], gas[0]) if is_inner else (unknowns[COORDINATE], unknowns[THIRD])
    drop, unknowns[ELECTRON_POTENTIAL] = _drop(model, kn, kp, ke), math.sqrt(ke * ke + ELECTRON_MASS**2)
    clear(local)
    pressure = gas[1] + add_leptons(local) + drop.share * drop.lattice * MEV3_PER_INVERSE_FM3
    local.densities[NEUTRON] = gas_density + drop.share * (number_density(kn) - gas_density)
    local.densities[PROTON] = drop.share * number_density(kp)
    local.thresholds[NEUTRON], local.thresholds[PROTON] = kn, kp
    set_state(local, local.densities[NEUTRON] + local.densities[PROTON], mu_n, pressure)
    volume = 4.0 / 3.0 * math.pi * drop.radius**3 / MEV3_PER_INVERSE_FM3
    local.cluster_radius, local.cluster_charge = drop.radius, volume * number_density(kp)
    local.cluster_mass_number = local.cluster_charge + volume * number_density(kn)
    return bool(0.0 < drop.share < 1.0 and drop.radius > 0.0)


OUTER_CRUST, INNER_CRUST = on_model(clusters, is_inner=0), on_model(clusters, is_inner=1)
