"""The nonlinear relativistic mean-field model of Malik, Ferreira, Albino and Providencia 2023 (PRD 107, 103018).

With S = g_sigma sigma, W = g_omega omega, R = g_rho rho, A = (meson mass/coupling)^2, a Dirac mass m - S and
n3 = (n_p - n_n)/2, the energy density is stationary in S, W and R:

    eps = eps_Fermi + As S^2/2 + b m S^3/3 + c S^4/4
          + W n - Aw W^2/2 - xi W^4/24 + R n3 - Ar R^2/2 - Lambda_omega W^2 R^2

The settings a1, a1p, a2 and a2p add 2 a1 S + a1p S^2 to Aw, and 2 a2 S + a2p S^2 to Ar (Dhiman et al. 2007).
The rho meson couples through g_rho tau/2. The prior and the masses are reconstructed: see docs/methods.md.
"""

import math
from collections.abc import Mapping

from nsdist.compiled.jit import Floats, Record
from nsdist.errors import InputError
from nsdist.physics.eos.family import Coordinates, Family, OwnQuantity, Parameter, core_densities
from nsdist.physics.matter.fermi_gas import fermi_gas, fermi_momentum
from nsdist.physics.matter.nucleons import limited_scalar_step, nucleons
from nsdist.physics.matter.records import OMEGA, RHO, SIGMA
from nsdist.units import MEV3_PER_INVERSE_FM3

POSITIVE = {
    "nucleon_mass": 939.0,  # MeV
    "sigma_mass": 500.0,
    "omega_mass": 782.5,
    "rho_mass": 763.0,
    "core_density": 0.04,  # fm^-3; uniform matter starts here
}
MIXING = dict.fromkeys(("a1", "a1p", "a2", "a2p"), 0.0)
SETTINGS = POSITIVE | MIXING


def densities(settings: Mapping[str, float]) -> Floats:
    for name in POSITIVE:
        if settings[name] <= 0:
            raise InputError(f"{name} is {settings[name]}, but must be above 0")
    return core_densities(settings)


def prepare(model: Record, rmf: Record) -> bool:
    model.nucleon_mass = rmf.nucleon_mass
    couplings, others = (rmf.g_sigma, rmf.g_omega, rmf.g_rho), (rmf.b, rmf.c, rmf.xi, rmf.Lambda_omega)
    # These limits are far beyond any model, and short of overflow.
    if min(couplings) < 1e-6 or max(max(couplings), max(others), -min(others)) > 1e6:
        return False
    rmf.a_sigma, rmf.a_omega = (rmf.sigma_mass / rmf.g_sigma) ** 2, (rmf.omega_mass / rmf.g_omega) ** 2
    rmf.a_rho = (rmf.rho_mass / rmf.g_rho) ** 2
    return True


def matter(model: Record, rmf: Record) -> bool:
    point, bm, c, xi, mixing = model.point, rmf.b * rmf.nucleon_mass, rmf.c, rmf.xi, rmf.Lambda_omega
    s, w, r = point.fields[0], point.fields[1], point.fields[2]
    dirac_mass = model.nucleon_mass - s
    if not dirac_mass > 0.0:
        return False
    neutrons, protons, isospin, isospin_slope = nucleons(point, dirac_mass, dirac_mass)
    w_mixing, r_mixing = rmf.a1 + rmf.a1p * s, rmf.a2 + rmf.a2p * s
    a_s = rmf.a_sigma
    a_w, a_r = rmf.a_omega + s * (rmf.a1 + w_mixing), rmf.a_rho + s * (rmf.a2 + r_mixing)

    # Newton's equations are solved for W and R first, and then for S with those two following it.
    w_stiffness = a_w + 0.5 * xi * w * w + 2.0 * mixing * r * r
    r_stiffness = a_r + 2.0 * mixing * w * w
    cross, sw, sr = 4.0 * mixing * w * r, 2.0 * w * w_mixing, 2.0 * r * r_mixing
    determinant = w_stiffness * r_stiffness - cross * cross
    inverse = 1.0 / determinant
    w_by_s, r_by_s = (cross * sr - r_stiffness * sw) * inverse, (cross * sw - w_stiffness * sr) * inverse
    s_stiffness = a_s + s * (2.0 * bm + 3.0 * c * s) + neutrons.scalar_by_mass + protons.scalar_by_mass
    s_stiffness -= rmf.a1p * w * w + rmf.a2p * r * r + sw * w_by_s + sr * r_by_s
    # Where a stiffness is not positive, the solution that grew out of the vacuum has ended.
    if not (s_stiffness > 0.0 and r_stiffness > 0.0 and determinant > 0.0):
        return False
    inverse_s = 1.0 / s_stiffness
    s_source = neutrons.scalar_density + protons.scalar_density - s * (a_s + s * (bm + c * s))
    w_source = point.density - w * (a_w + xi * w * w * (1 / 6) + 2.0 * mixing * r * r)
    r_source = isospin - r_stiffness * r
    dw = (r_stiffness * w_source - cross * r_source) * inverse
    # From a cold start the first R would ignore the mixing, and overshoot to where the determinant is negative.
    dr = (w_stiffness * r_source - cross * w_source) * inverse if abs(dw) < 0.2 * w else -0.5 * r
    ds = limited_scalar_step((s_source + sw * (0.5 * w + dw) + sr * (0.5 * r + dr)) * inverse_s, dirac_mass)
    dw, dr = dw + w_by_s * ds, dr + r_by_s * ds
    w_slope, r_slope = -cross * isospin_slope * inverse, w_stiffness * isospin_slope * inverse
    s_slope = (neutrons.scalar_slope + protons.scalar_slope + sw * w_slope + sr * r_slope) * inverse_s
    w_slope, r_slope = w_slope + w_by_s * s_slope, r_slope + r_by_s * s_slope

    point.energy_density = (
        neutrons.energy_density
        + protons.energy_density
        + s * s * (0.5 * a_s + s * (bm * (1 / 3) + 0.25 * c * s))
        + w * (point.density - w * (0.5 * a_w + xi * w * w * (1 / 24)))
        + r * (isospin - 0.5 * r_stiffness * r)
    )
    point.neutron_potential = neutrons.energy - neutrons.by_mass * ds + w + dw - 0.5 * (r + dr)
    point.proton_potential = protons.energy - protons.by_mass * ds + w + dw + 0.5 * (r + dr)
    point.neutron_slope = neutrons.slope - neutrons.by_mass * s_slope + w_slope - 0.5 * r_slope
    point.proton_slope = protons.slope - protons.by_mass * s_slope + w_slope + 0.5 * r_slope
    point.fields[0], point.fields[1], point.fields[2] = s + ds, w + dw, r + dr
    point.field_slopes[0], point.field_slopes[1], point.field_slopes[2] = s_slope, w_slope, r_slope
    point.largest_step = max(abs(ds), abs(dw), abs(dr))
    rmf.dirac_mass = dirac_mass - ds
    return True


def mesons(model: Record, rmf: Record) -> bool:
    field, unknowns = model.mean_field, model.local.unknowns
    s, w, r = unknowns[SIGMA], unknowns[OMEGA], unknowns[RHO]
    field.omega_mass, field.strengths[SIGMA] = rmf.omega_mass, 1.0 / rmf.a_sigma
    field.strengths[OMEGA], field.strengths[RHO] = -1.0 / rmf.a_omega, -1.0 / rmf.a_rho
    bm, c, xi, mixing = rmf.b * rmf.nucleon_mass, rmf.c, rmf.xi, rmf.Lambda_omega
    w_mixing, r_mixing = rmf.a1 + rmf.a1p * s, rmf.a2 + rmf.a2p * s
    a_w, a_r = s * (rmf.a1 + w_mixing), s * (rmf.a2 + r_mixing) + 2.0 * mixing * w * w
    field.self_energy = (
        s**3 * (bm * (1 / 3) + 0.25 * c * s) - w * w * (0.5 * a_w + xi * w * w * (1 / 24)) - 0.5 * a_r * r * r
    )
    gradient, hessian, a_w = field.self_gradient, field.self_hessian, a_w + 2.0 * mixing * r * r
    gradient[SIGMA] = s * s * (bm + c * s) - w_mixing * w * w - r_mixing * r * r
    gradient[OMEGA], gradient[RHO] = -w * (a_w + xi * w * w * (1 / 6)), -a_r * r
    hessian[SIGMA, SIGMA] = s * (2.0 * bm + 3.0 * c * s) - rmf.a1p * w * w - rmf.a2p * r * r
    hessian[OMEGA, OMEGA], hessian[RHO, RHO] = -a_w - 0.5 * xi * w * w, -a_r
    hessian[SIGMA, OMEGA] = hessian[OMEGA, SIGMA] = -2.0 * w_mixing * w
    hessian[SIGMA, RHO] = hessian[RHO, SIGMA] = -2.0 * r_mixing * r
    hessian[OMEGA, RHO] = hessian[RHO, OMEGA] = -4.0 * mixing * w * r
    return True


def couplings_from_saturation(model: Record, rmf: Record) -> float:
    """Find g_sigma, g_rho, b and c from n0, E0, K0 and Jsym, in closed form.

    E0, n0 and K0 fix the scalar potential U and its first two derivatives at the saturation value of S, and U
    is linear in As, b and c. The map is triangular in those three derivatives, which gives the Jacobian.
    """
    n, e0, k0, j = rmf.n0 * MEV3_PER_INVERSE_FM3, rmf.E0, rmf.K0, rmf.Jsym
    mass, g_omega, xi, mixing = rmf.nucleon_mass, rmf.g_omega, rmf.xi, rmf.Lambda_omega
    if not (n > 0.0 and k0 > 0.0 and g_omega > 0.0):
        return -math.inf
    a_w = (rmf.omega_mass / g_omega) ** 2
    w = n / a_w
    for _ in range(30):
        step = (w * (a_w + xi * w * w * (1 / 6)) - n) / (a_w + 0.5 * xi * w * w)
        w -= step
        if abs(step) < 1e-6:
            break
    k = fermi_momentum(0.5 * n)
    energy = mass + e0 - w
    if not energy > k:
        return -math.inf
    dirac_mass = math.sqrt(energy * energy - k * k)
    s = mass - dirac_mass
    _, scalar, kinetic = fermi_gas(k, dirac_mass)
    s_by_density = energy / dirac_mass * (1.0 / (a_w + 0.5 * xi * w * w) + (k * k / energy - k0 / 3.0) / (3.0 * n))
    u0 = n * (mass + e0) - 2.0 * kinetic - w * w * (0.5 * a_w + 0.125 * xi * w * w)
    u1 = 2.0 * scalar * s
    u2 = s * s * (dirac_mass / (energy * s_by_density) - 3.0 * (2.0 * scalar / dirac_mass - n / energy))
    a_s = (u2 - 6.0 * u1 + 12.0 * u0) / s**2
    potential_symmetry = j - k * k / (6.0 * energy)
    a_r = n / (8.0 * potential_symmetry) - 2.0 * mixing * w * w
    if not (s > 0.0 and s_by_density > 0.0 and a_s > 0.0 and potential_symmetry > 0.0 and a_r > 0.0):
        return -math.inf

    g_sigma, g_rho = rmf.sigma_mass / math.sqrt(a_s), rmf.rho_mass / math.sqrt(a_r)
    rmf.g_sigma, rmf.g_rho = g_sigma, g_rho
    rmf.b = (-3.0 * u2 + 15.0 * u1 - 24.0 * u0) / (mass * s**3)
    rmf.c = (2.0 * u2 - 8.0 * u1 + 12.0 * u0) / s**4
    scalar_part = 12.0 * k0 / (81.0 * rmf.n0 * mass * (s_by_density * s * s) ** 3) * g_sigma / (2.0 * a_s)
    rho_part = n / (8.0 * potential_symmetry**2) * g_rho / (2.0 * a_r)
    return math.log(scalar_part * rho_part)


FAMILY = Family(
    name="nonlinear-rmf",
    parameters=(
        Parameter("g_sigma", "1", (6.5, 15.5), r"g_\sigma"),
        Parameter("g_omega", "1", (6.5, 15.5), r"g_\omega"),
        Parameter("g_rho", "1", (5.5, 16.5), r"g_\rho"),
        Parameter("b", "1", (0.0005, 0.009), "b"),
        Parameter("c", "1", (-0.005, 0.005), "c"),
        Parameter("xi", "1", (0.0, 0.04), r"\xi"),
        Parameter("Lambda_omega", "1", (0.0, 0.12), r"\Lambda_\omega"),
    ),
    settings=SETTINGS,
    constants=dict.fromkeys(("a_sigma", "a_omega", "a_rho", "dirac_mass", "n0", "E0", "K0", "Jsym"), 0.0),
    crust="matched",
    densities=densities,
    prepare=prepare,
    matter=matter,
    mesons=mesons,
    quantities={"dirac_mass": OwnQuantity("MeV", "M^*", "dirac_mass")},
    coordinates=Coordinates(
        ("n0", "E0", "K0", "Jsym", "g_omega", "xi", "Lambda_omega"),
        couplings_from_saturation,
        lambda settings: not any(settings[name] for name in MIXING),
    ),
)
