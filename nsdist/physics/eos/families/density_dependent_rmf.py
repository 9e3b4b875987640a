"""Meson exchange with couplings that depend on the density (Typel and Wolter 1999, NPA 656, 331).

With x = n/n_ref, each coupling is Y = (G/meson mass)^2, where

    G = g a [1 + b (x + d)^2]/[1 + c (x + d)^2]       for sigma and omega
    G = g [A exp(-B (x - 1)) - C (x - D)]             for rho, which couples through tau/2, and delta

A parameter is the ratio b/c, on which the matter depends more simply than on b.
"""

import math
from collections.abc import Mapping

from nsdist.compiled.jit import Floats, Record, inline
from nsdist.errors import InputError
from nsdist.physics.eos.family import Family, OwnQuantity, Parameter, core_densities
from nsdist.physics.matter.density_dependent import Couplings, step_with_couplings, write_strengths
from nsdist.physics.matter.records import HADRON_DENSITY
from nsdist.units import MEV3_PER_INVERSE_FM3

SETTINGS = {
    "neutron_mass": 939.0,  # MeV
    "proton_mass": 939.0,
    "sigma_mass": 550.0,
    "omega_mass": 783.0,
    "rho_mass": 763.0,
    "delta_mass": 980.0,
    "reference_density": 0.152,  # fm^-3
    "core_density": 0.04,
    # Zero stands for the usual conditions: G(1) = g fixes a, and G''(0) = 0 fixes d.
    "a_sigma": 0.0,
    "a_omega": 0.0,
    "d_sigma": 0.0,
    "d_omega": 0.0,
    "A_rho": 1.0,
    "C_rho": 0.0,
    "D_rho": 0.0,
    "g_delta": 0.0,
    "A_delta": 1.0,
    "B_delta": 0.0,
    "C_delta": 0.0,
    "D_delta": 0.0,
}


def densities(settings: Mapping[str, float]) -> Floats:
    for name in (name for name in settings if name.endswith(("_mass", "reference_density"))):
        if settings[name] <= 0:
            raise InputError(f"{name} is {settings[name]}, but must be above 0")
    return core_densities(settings)


@inline
def _shape(out: Floats, g_per_mass: float, ratio: float, c: float, a: float, d: float) -> None:
    """Fill in g a/mass, b, c and d."""
    d = d or 1.0 / math.sqrt(3.0 * c)
    a = a or (1.0 + c * (1.0 + d) ** 2) / (1.0 + ratio * c * (1.0 + d) ** 2)
    out[0], out[1], out[2], out[3] = g_per_mass * a, ratio * c, c, d


def prepare(model: Record, dd: Record) -> bool:
    model.nucleon_mass = 0.5 * (dd.neutron_mass + dd.proton_mass)
    model.half_mass_gap = 0.5 * (dd.neutron_mass - dd.proton_mass)
    positive = (dd.g_sigma, dd.g_omega, dd.g_rho, dd.ratio_sigma, dd.c_sigma, dd.ratio_omega, dd.c_omega)
    if not (min(positive) > 1e-6 and max(positive) < 1e3 and -1.0 < dd.B_rho < 20.0):
        return False
    _shape(dd.sigma_shape, dd.g_sigma / dd.sigma_mass, dd.ratio_sigma, dd.c_sigma, dd.a_sigma, dd.d_sigma)
    _shape(dd.omega_shape, dd.g_omega / dd.omega_mass, dd.ratio_omega, dd.c_omega, dd.a_omega, dd.d_omega)
    return True


@inline
def _rational(shape: Floats, x: float, per_density: float) -> tuple[float, float]:
    height, b, c, shifted = shape[0], shape[1], shape[2], x + shape[3]
    inverse = 1.0 / (1.0 + c * shifted * shifted)
    root = height * (1.0 + b * shifted * shifted) * inverse
    slope = 2.0 * height * (b - c) * shifted * inverse * inverse
    return root * root, 2.0 * root * slope * per_density


@inline
def _exponential(g: float, a: float, b: float, c: float, d: float, x: float, per_density: float) -> tuple[float, float]:
    if g == 0.0:
        return 0.0, 0.0
    decay = a * math.exp(-b * (x - 1.0))
    root = g * (decay - c * (x - d))
    return root * root, -2.0 * root * g * (b * decay + c) * per_density


@inline
def _couplings(dd: Record, density: float) -> Couplings:
    per_density = 1.0 / (dd.reference_density * MEV3_PER_INVERSE_FM3)
    x = density * per_density
    return (
        _rational(dd.sigma_shape, x, per_density),
        _exponential(dd.g_delta / dd.delta_mass, dd.A_delta, dd.B_delta, dd.C_delta, dd.D_delta, x, per_density),
        _rational(dd.omega_shape, x, per_density),
        _exponential(dd.g_rho / dd.rho_mass, dd.A_rho, dd.B_rho, dd.C_rho, dd.D_rho, x, per_density),
    )


def matter(model: Record, dd: Record) -> bool:
    return step_with_couplings(model, dd, _couplings(dd, model.point.density))


def mesons(model: Record, dd: Record) -> bool:
    write_strengths(
        model.mean_field, _couplings(dd, model.local.unknowns[HADRON_DENSITY] * MEV3_PER_INVERSE_FM3), dd.omega_mass
    )
    return True


FAMILY = Family(
    name="density-dependent-rmf",
    parameters=(
        Parameter("g_sigma", "1", (8.0, 13.0), r"g_\sigma"),
        Parameter("g_omega", "1", (9.0, 15.5), r"g_\omega"),
        Parameter("g_rho", "1", (5.0, 11.0), r"g_\rho"),
        Parameter("ratio_sigma", "1", (0.45, 0.9), r"(b/c)_\sigma"),
        Parameter("c_sigma", "1", (0.2, 2.5), r"c_\sigma"),
        Parameter("ratio_omega", "1", (0.45, 0.9), r"(b/c)_\omega"),
        Parameter("c_omega", "1", (0.2, 2.5), r"c_\omega"),
        Parameter("B_rho", "1", (0.0, 1.0), r"B_\rho"),
    ),
    settings=SETTINGS,
    constants={"sigma_shape": (0.0,) * 4, "omega_shape": (0.0,) * 4, "dirac_mass": 0.0},
    crust="matched",
    densities=densities,
    prepare=prepare,
    matter=matter,
    mesons=mesons,
    quantities={"dirac_mass": OwnQuantity("MeV", "M^*", "dirac_mass")},
)
