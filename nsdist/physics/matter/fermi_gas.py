"""The free Fermi gas of one species, with hbar = c = 1.

With two spin states, the Fermi momentum k and E = sqrt(k^2 + m^2), as in Glendenning 2000, "Compact Stars", chapter 4:

    n = k^3/(3 pi^2),    n_S = m [k E - m^2 ln((k + E)/m)]/(2 pi^2),    eps = (3 n E + m n_S)/4
"""

import math
from typing import NamedTuple

from nsdist.compiled.jit import inline

THREE_PI2 = 3.0 * math.pi**2


@inline
def fermi_momentum(density: float) -> float:
    return float((THREE_PI2 * density) ** (1 / 3))


@inline
def number_density(momentum: float) -> float:
    return momentum * momentum * momentum * (1.0 / THREE_PI2)


@inline
def _scalar_per_mass(momentum: float, energy: float, mass: float) -> float:
    return (momentum * energy - mass * mass * math.log((momentum + energy) / mass)) * (1.5 / THREE_PI2)


@inline
def fermi_gas(momentum: float, mass: float) -> tuple[float, float, float]:
    """Return the Fermi energy, the scalar density and the energy density, rest mass included."""
    if momentum == 0.0:
        return mass, 0.0, 0.0
    energy = math.sqrt(momentum * momentum + mass * mass)
    scalar = mass * _scalar_per_mass(momentum, energy, mass)
    return energy, scalar, 0.25 * (3.0 * number_density(momentum) * energy + mass * scalar)


class Gas(NamedTuple):
    density: float
    scalar_per_mass: float  # n_S/m
    pressure: float
    susceptibility: float  # dn/dE


@inline
def gas_at(energy: float, mass: float, spin_states: float) -> Gas:
    """Return the gas that has a given Fermi energy. It is empty if that is below the mass."""
    mass = max(abs(mass), 1e-9)
    if not energy > mass:
        return Gas(0.0, 0.0, 0.0, 0.0)
    momentum, weight = math.sqrt(energy * energy - mass * mass), 0.5 * spin_states
    density, scalar = weight * number_density(momentum), weight * _scalar_per_mass(momentum, energy, mass)
    pressure = 0.25 * (density * energy - mass * mass * scalar)
    return Gas(density, scalar, pressure, weight * momentum * energy * (3.0 / THREE_PI2))
