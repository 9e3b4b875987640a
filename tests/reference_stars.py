"""A slow, tight integrator that shares nothing with nsdist's, and equations of state in closed form.

It integrates m, P and y in ln P with an adaptive eighth-order rule, with the sound speed in the tidal equation
and the explicit term at each density jump.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import hyp2f1

SOLAR_MASS_KM = 1.4766250380501249
MEV_FM3 = 1.3238333135663825e-6  # in km^-2


@dataclass(frozen=True)
class Phase:
    """Matter from `pressure` upwards: eps(P) and its derivative, in MeV/fm^3."""

    pressure: float
    energy: object
    slope: object


def polytrope(pressure, energy, gamma, mass_density=None):
    """P = K rho^gamma and eps = a rho + P/(gamma - 1), through the point (energy, pressure)."""
    rest = energy - pressure / (gamma - 1) if mass_density is None else mass_density
    return Phase(
        pressure,
        lambda p: rest * (p / pressure) ** (1 / gamma) + p / (gamma - 1),
        lambda p: rest * (p / pressure) ** (1 / gamma) / (gamma * p) + 1 / (gamma - 1),
    )


def constant_sound_speed(pressure, energy, squared_speed):
    return Phase(pressure, lambda p: energy + (p - pressure) / squared_speed, lambda p: 1 / squared_speed)


def reference_polytrope():
    """P = 100 rho^2 and eps = rho + P, where G = c = Msun = 1."""
    unit = 1 / (SOLAR_MASS_KM**2 * MEV_FM3)
    pressure = 1e-18
    return [polytrope(pressure, None, 2.0, mass_density=math.sqrt(pressure * unit / 100))]


def piecewise(*pieces):
    """Stack phases on a soft crust. A piece is (pressure, relative jump in eps, "gamma" or "speed", value)."""
    phases = [polytrope(1e-14, None, 1.34, mass_density=85.0 * (1e-14 / 0.4) ** (1 / 1.34))]
    for pressure, jump, kind, value in pieces:
        energy = phases[-1].energy(pressure) * (1 + jump)
        phases.append((polytrope if kind == "gamma" else constant_sound_speed)(pressure, energy, value))
    return phases


NAMED = {
    "polytrope": reference_polytrope(),
    "hadronic": piecewise((0.4, 0, "gamma", 2.6), (12, 0, "gamma", 3.3), (120, 0, "gamma", 2.2)),
    "twins": piecewise((0.4, 0, "gamma", 3.3), (40, 1.0, "speed", 1.0)),
    "small jump": piecewise((0.4, 0, "gamma", 3.0), (60, 0.15, "speed", 0.7)),
    "two jumps": piecewise((0.4, 0, "gamma", 3.3), (25, 0.4, "speed", 0.9), (200, 0.3, "speed", 1.0)),
    "ends at a jump": piecewise((0.4, 0, "gamma", 3.2), (150, 2.0, "speed", 1 / 3)),
    "mixed phase": piecewise((0.4, 0, "gamma", 3.2), (40, 0, "speed", 0.01), (42, 0, "speed", 0.9)),
    "self-bound": [constant_sound_speed(0.0, 240.0, 1 / 3)],
}


def tabulate(phases, rows=1500, top=2500.0):
    """Return (eps, P), with a row on each side of every boundary between phases."""
    energy, pressure = [], []
    for phase, end in zip(phases, [*(phase.pressure for phase in phases[1:]), top], strict=True):
        start = phase.pressure or 1e-3
        # Half the rows are even in ln P and half in P^(1/4), so that neither crust nor core is short of them.
        share = math.log(end / start) / math.log(top / 1e-14) + (end**0.25 - start**0.25) / top**0.25
        grid = np.geomspace(start, end, max(int(0.5 * rows * share), 8))
        grid = grid if phase.pressure else np.concatenate([[0.0], grid])
        energy.append(phase.energy(grid))
        pressure.append(grid)
    return np.maximum.accumulate(np.concatenate(energy)), np.concatenate(pressure)


def tidal_deformability(compactness, y):
    """Lambda from the exterior solutions P_2^2 and Q_2^2 of x = r/m - 1, the latter as a hypergeometric series."""
    x = 1 / compactness - 1
    series, derivative = hyp2f1(2.5, 3, 3.5, x**-2), 15 / 7 * hyp2f1(3.5, 4, 4.5, x**-2)
    growing, decaying = x**2 - 1, (x**2 - 1) * x**-5 * series
    growing_y = (x + 1) * 2 * x / (x**2 - 1)
    decaying_y = growing_y + (x + 1) * (-5 / x - 2 * derivative / (x**3 * series))
    return growing * (growing_y - y) / (decaying * (y - decaying_y)) / 3


def _slopes(log_pressure, state, phase, offset):
    radius, mass, y = state
    raw = math.exp(log_pressure) - offset
    energy, pressure = phase.energy(raw) * MEV_FM3, raw * MEV_FM3
    metric = 1 / (1 - 2 * mass / radius)
    gravity = metric * (mass + 4 * math.pi * radius**3 * pressure) / radius**2
    dr = -(raw + offset) * MEV_FM3 / ((energy + pressure) * gravity)
    source = 4 * math.pi * metric * (5 * energy + 9 * pressure + (energy + pressure) * phase.slope(raw))
    source -= 6 * metric / radius**2 + 4 * gravity**2
    dy = -(y**2 + y * metric * (1 + 4 * math.pi * radius**2 * (pressure - energy)) + radius**2 * source) / radius
    return dr, 4 * math.pi * radius**2 * energy * dr, dy * dr


def star(phases, central_pressure):
    """Return the mass (Msun), radius (km) and Lambda."""
    inside = [phase for phase in phases if phase.pressure < central_pressure * (1 - 1e-6)][::-1]
    offset = 0.0 if phases[0].pressure else 1.0  # lets ln(P + offset) reach a surface at P = 0
    energy, pressure = inside[0].energy(central_pressure) * MEV_FM3, central_pressure * MEV_FM3
    drop = 1e-9
    radius = math.sqrt(drop * pressure / (2 * math.pi * (energy + pressure) * (energy / 3 + pressure)))
    state = [radius, 4 / 3 * math.pi * radius**3 * energy, 2.0]
    start = central_pressure * (1 - drop)
    for phase, outer in itertools.zip_longest(inside, inside[1:]):
        span = (math.log(start + offset), math.log(phase.pressure + offset))
        solution = solve_ivp(_slopes, span, state, "DOP853", args=(phase, offset), rtol=1e-10, atol=1e-30)
        radius, mass, y = solution.y[:, -1]
        start = phase.pressure
        jump = (phase.energy(start) - (outer.energy(start) if outer else 0.0)) * MEV_FM3
        state = [radius, mass, y - jump / (mass / (4 * math.pi * radius**3) + start * MEV_FM3)]
    radius, mass, y = state
    return mass / SOLAR_MASS_KM, radius, tidal_deformability(mass / radius, y)


def power_laws(energy, pressure):
    """Return a table as one phase for each interval."""
    exponents = np.diff(np.log(energy)) / np.diff(np.log(pressure))
    return [
        Phase(
            p0, lambda p, e0=e0, p0=p0, k=k: e0 * (p / p0) ** k, lambda p, e0=e0, p0=p0, k=k: k * e0 / p * (p / p0) ** k
        )
        for e0, p0, k in zip(energy, pressure, exponents, strict=False)
    ]
