"""Neutrons and protons of one Dirac mass: the part that all mean-field families have in common."""

import math
from typing import NamedTuple

from nsdist.jit import Record, inline
from nsdist.physics.matter.fermi_gas import fermi_gas, number_density


class Nucleons(NamedTuple):
    """In powers of MeV. A slope is a derivative by the proton momentum, at fixed density and Dirac mass."""

    neutron_energy: float
    proton_energy: float
    neutron_slope: float
    proton_slope: float
    neutron_by_mass: float  # the derivative of the Fermi energy by the Dirac mass
    proton_by_mass: float
    energy_density: float
    scalar_density: float
    scalar_slope: float
    scalar_by_mass: float
    isospin_density: float  # (n_p - n_n)/2
    isospin_slope: float


@inline
def nucleons(point: Record, dirac_mass: float) -> Nucleons:
    kn, kp = point.neutron_momentum, point.proton_momentum
    en, scalar_n, kinetic_n = fermi_gas(kn, dirac_mass)
    ep, scalar_p, kinetic_p = fermi_gas(kp, dirac_mass)
    protons = number_density(kp)
    inverse_en, inverse_ep = 1.0 / en, 1.0 / ep
    scalar = scalar_n + scalar_p
    proton_gain = kp * kp * (1.0 / math.pi**2)
    return Nucleons(
        en,
        ep,
        -kp * kp * inverse_en / kn,
        kp * inverse_ep,
        dirac_mass * inverse_en,
        dirac_mass * inverse_ep,
        kinetic_n + kinetic_p,
        scalar,
        proton_gain * dirac_mass * (inverse_ep - inverse_en),
        3.0 * (scalar / dirac_mass - (point.density - protons) * inverse_en - protons * inverse_ep),
        protons - 0.5 * point.density,
        proton_gain,
    )


@inline
def limited_scalar_step(step: float, dirac_mass: float) -> float:
    """Shorten a step in the scalar field, so that Newton's method stays on the branch that starts in vacuum."""
    return min(max(step, -200.0), 200.0, 0.5 * dirac_mass)
