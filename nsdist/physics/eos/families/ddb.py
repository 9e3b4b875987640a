"""Meson exchange with couplings that fall exponentially with the density (Malik et al. 2022, ApJ 930, 17).

    G = g exp(1 - x^a)    for sigma and omega,    G = g exp(-a (x - 1))    for rho, which couples through tau/2

Here x = n/n0, and n0 is the model's own saturation density. There x = 1 whatever n0 is, so with Y = (g/meson mass)^2
it is the density at which symmetric matter has

    P = P_Fermi + (1/2 - a_omega) Yv n^2 - (1/2 - a_sigma) Ys ns^2 = 0
"""

import math

from nsdist.compiled.algebra import narrowed, next_trial
from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.eos.families.density_dependent_rmf import densities
from nsdist.physics.eos.family import Coordinates, Family, OwnQuantity, Parameter
from nsdist.physics.matter.density_dependent import Couplings, step_with_couplings, write_strengths
from nsdist.physics.matter.fermi_gas import fermi_gas, fermi_momentum
from nsdist.physics.matter.nucleons import limited_scalar_step
from nsdist.physics.matter.records import HADRON_DENSITY
from nsdist.units import MEV3_PER_INVERSE_FM3

SETTINGS = {"nucleon_mass": 939.0, "sigma_mass": 550.0, "omega_mass": 783.0, "rho_mass": 763.0, "core_density": 0.04}
DENSEST, SEARCH_STEP, SEARCH_STEPS = 0.32, 0.03, 9  # fm^-3
WEAKEST_FIELD = 50.0  # MeV; S at saturation, which is 160 at the least g_sigma of the default prior


@inline
def _pressure_if_saturated(ddb: Record, density: float) -> float:
    """Return P/n in MeV."""
    n, scalar_coupling = density * MEV3_PER_INVERSE_FM3, (ddb.g_sigma / ddb.sigma_mass) ** 2
    momentum, mass = fermi_momentum(0.5 * n), ddb.nucleon_mass
    for _ in range(40):
        energy, scalar, kinetic = fermi_gas(momentum, mass)
        stiffness = 1.0 + scalar_coupling * 3.0 * (2.0 * scalar / mass - n / energy)
        step = limited_scalar_step((2.0 * scalar_coupling * scalar - ddb.nucleon_mass + mass) / stiffness, mass)
        if abs(step) < 1e-8:
            break
        mass -= step
    vector = (0.5 - ddb.a_omega) * (ddb.g_omega / ddb.omega_mass * n) ** 2
    return float(energy + (vector - 2.0 * kinetic - (0.5 - ddb.a_sigma) * scalar_coupling * 4.0 * scalar**2) / n)


def prepare(model: Record, ddb: Record) -> bool:
    """Step down to a density at which the pressure is negative, and then close in on its zero by secants."""
    model.nucleon_mass, model.half_mass_gap = ddb.nucleon_mass, 0.0
    couplings, slopes = (ddb.g_sigma, ddb.g_omega, ddb.g_rho), (ddb.a_sigma, ddb.a_omega, ddb.a_rho)
    if not (min(couplings) > 1e-6 and max(couplings) < 1e3 and min(slopes) >= 0.0 and max(slopes) < 20.0):
        return False
    low = high = DENSEST
    at_low = at_high = _pressure_if_saturated(ddb, high)
    for _ in range(SEARCH_STEPS):
        if not at_low > 0.0:
            break
        high, at_high, low = low, at_low, low - SEARCH_STEP
        at_low = _pressure_if_saturated(ddb, low)
    if not at_low <= 0.0 < at_high:
        return False
    for _ in range(12):
        low, at_low, high = high, at_high, high - at_high * (high - low) / (at_high - at_low)
        if not 0.0 < high < DENSEST:
            return False
        if abs(high - low) < 1e-8:
            ddb.per_density = 1.0 / (high * MEV3_PER_INVERSE_FM3)
            return True
        at_high = _pressure_if_saturated(ddb, high)
    return False


@inline
def _isoscalar(g_per_mass: float, a: float, log_x: float, density: float) -> tuple[float, float]:
    power = math.exp(a * log_x)
    coupling = g_per_mass * g_per_mass * math.exp(2.0 * (1.0 - power))
    return coupling, -2.0 * a * power * coupling / density


@inline
def _couplings(ddb: Record, density: float) -> Couplings:
    x = density * ddb.per_density
    log_x, rho = math.log(x), (ddb.g_rho / ddb.rho_mass) ** 2 * math.exp(-2.0 * ddb.a_rho * (x - 1.0))
    return (
        _isoscalar(ddb.g_sigma / ddb.sigma_mass, ddb.a_sigma, log_x, density),
        (0.0, 0.0),
        _isoscalar(ddb.g_omega / ddb.omega_mass, ddb.a_omega, log_x, density),
        (rho, -2.0 * ddb.a_rho * ddb.per_density * rho),
    )


def matter(model: Record, ddb: Record) -> bool:
    return step_with_couplings(model, ddb, _couplings(ddb, model.point.density))


def mesons(model: Record, ddb: Record) -> bool:
    write_strengths(
        model.mean_field, _couplings(ddb, model.local.unknowns[HADRON_DENSITY] * MEV3_PER_INVERSE_FM3), ddb.omega_mass
    )
    return True


@inline
def _terms_at(ddb: Record, n: float, e0: float, field: float) -> tuple[float, float, float]:
    """Return P/n, Ys and Yv of symmetric matter that has the field S and the energy E0."""
    energy, scalar, kinetic = fermi_gas(fermi_momentum(0.5 * n), ddb.nucleon_mass - field)
    attraction = 2.0 * scalar * field
    repulsion = 2.0 * (n * (ddb.nucleon_mass + e0) - 2.0 * kinetic) - attraction
    pressure = n * energy - 2.0 * kinetic + (0.5 - ddb.a_omega) * repulsion - (0.5 - ddb.a_sigma) * attraction
    return pressure / n, 0.5 * field / scalar, repulsion / (n * n)


@kernel
def _isoscalar_couplings(ddb: Record, n0: float, e0: float) -> tuple[float, float, float]:
    """Return g_sigma, g_omega and S, or NaN."""
    n, low, high = n0 * MEV3_PER_INVERSE_FM3, WEAKEST_FIELD, 0.9 * ddb.nucleon_mass
    bracket = (low, _terms_at(ddb, n, e0, low)[0], high, _terms_at(ddb, n, e0, high)[0])
    for _ in range(60 if bracket[1] < 0.0 < bracket[3] else 0):
        field = next_trial(bracket)
        pressure, scalar, vector = _terms_at(ddb, n, e0, field)
        if abs(pressure) < 1e-10:
            return ddb.sigma_mass * math.sqrt(scalar), ddb.omega_mass * math.sqrt(vector), field
        bracket = narrowed(bracket, field, pressure)
    return math.nan, math.nan, math.nan


def couplings_from_saturation(model: Record, ddb: Record) -> float:
    """Find the three couplings from n0, E0 and Jsym = k^2/(6 E_Fermi) + Yr n0/8. The Jacobian is triangular."""
    if not ddb.n0 > 0.0:
        return -math.inf
    n, dn, de = ddb.n0 * MEV3_PER_INVERSE_FM3, 1e-6, 1e-4
    sigma, omega, field = _isoscalar_couplings(ddb, ddb.n0, ddb.E0)
    denser, looser = _isoscalar_couplings(ddb, ddb.n0 + dn, ddb.E0), _isoscalar_couplings(ddb, ddb.n0, ddb.E0 + de)
    area = abs((denser[0] - sigma) * (looser[1] - omega) - (denser[1] - omega) * (looser[0] - sigma)) / (dn * de)
    momentum = fermi_momentum(0.5 * n)
    potential_symmetry = ddb.Jsym - momentum**2 / (6.0 * math.hypot(momentum, ddb.nucleon_mass - field))
    if not (area > 0.0 and potential_symmetry > 0.0):
        return -math.inf
    ddb.g_sigma, ddb.g_omega, ddb.g_rho = sigma, omega, ddb.rho_mass * math.sqrt(8.0 * potential_symmetry / n)
    return math.log(area * ddb.g_rho / (2.0 * potential_symmetry))


FAMILY = Family(
    name="ddb",
    parameters=(
        Parameter("g_sigma", "1", (6.5, 13.49), r"g_\sigma"),
        Parameter("g_omega", "1", (7.5, 14.5), r"g_\omega"),
        Parameter("g_rho", "1", (5.0, 12.55), r"g_\rho"),
        Parameter("a_sigma", "1", (0.0, 0.3), r"a_\sigma"),
        Parameter("a_omega", "1", (0.0, 0.298), r"a_\omega"),
        Parameter("a_rho", "1", (0.0, 1.3), r"a_\rho"),
    ),
    settings=SETTINGS,
    constants=dict.fromkeys(("per_density", "dirac_mass", "n0", "E0", "Jsym"), 0.0),
    crust="matched",
    densities=densities,
    prepare=prepare,
    matter=matter,
    mesons=mesons,
    quantities={"dirac_mass": OwnQuantity("MeV", "M^*", "dirac_mass")},
    coordinates=Coordinates(
        ("n0", "E0", "Jsym", "a_sigma", "a_omega", "a_rho"), couplings_from_saturation, lambda _: True
    ),
)
