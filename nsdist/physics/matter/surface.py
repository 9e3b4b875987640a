"""The surface of a nuclear cluster, fitted for each model to measured masses (Carreau et al. 2019, EPJA 55, 188).

A cluster of radius R and proton fraction y has the energy 4 pi R^2 sigma + 8 pi R sigma_c, with

    sigma = s0 w,    sigma_c = (s2 + s3 y) w,    1/w = 1 + s1 [y^-p + (1 - y)^-p - 2^(p + 1)]

That paper's b_s is 1/s1 - 2^(p + 1). The masses fix the four constants, but not the exponent p. They are fitted by
least squares in the energy per nucleon, with each nucleus at the density n0 [1 - 3 Lsym d^2/(K0 + Ksym d^2)].
"""

import math

from nsdist.compiled.algebra import eliminate
from nsdist.compiled.jit import Floats, Record, inline, kernel
from nsdist.physics.matter.fermi_gas import fermi_momentum
from nsdist.physics.matter.uniform import rest_mass, solve_nucleons, start_cold
from nsdist.physics.workspace import SATURATION_NAMES
from nsdist.units import COULOMB_CONSTANT, MEV3_PER_INVERSE_FM3

N0, E0, K0, LSYM, KSYM = map(SATURATION_NAMES.index, ("n0", "E0", "K0", "Lsym", "Ksym"))
FIRST_GUESS = (1.05, 0.03, 0.45, -0.7)
# A small symmetry energy would ask for a surface that grows with the asymmetry, and then has a pole.
LEAST_SOFTENING = 1e-4
ASYMMETRY_STEP = 0.05  # in d^2; the bulk energy is a parabola through three such points
THINNEST = 0.5  # of n0
TERMS = 4  # that are kept of each nucleus


@inline
def _isospin_term(exponent: float, y: float) -> tuple[float, float]:
    """Return the bracket in 1/w, and its derivative by y."""
    if exponent == 3.0:  # the usual one, without three powers
        protons, neutrons, symmetric = 1.0 / (y * y * y), 1.0 / (1.0 - y) ** 3, 16.0
    else:
        protons, neutrons, symmetric = y**-exponent, (1.0 - y) ** -exponent, 2.0 ** (exponent + 1.0)
    return protons + neutrons - symmetric, exponent * (neutrons / (1.0 - y) - protons / y)


@inline
def tensions(drop: Record, y: float) -> tuple[float, float, float, float]:
    """Return sigma (MeV/fm^2) and sigma_c (MeV/fm), and the derivative of each by y."""
    s, (term, term_slope) = drop.surface, _isospin_term(drop.exponent, y)
    w = 1.0 / (1.0 + s[1] * term)
    slope, curvature = -w * w * s[1] * term_slope, s[2] + s[3] * y
    return s[0] * w, curvature * w, s[0] * slope, curvature * slope + s[3] * w


@inline
def _density(model: Record, squared: float) -> float:
    values = model.saturation
    loss = 3.0 * values[LSYM] * squared / max(values[K0] + values[KSYM] * squared, 1.0)
    return float(values[N0] * max(1.0 - loss, THINNEST))


@inline
def _bulk_energy(model: Record, squared: float) -> float:
    density, y = _density(model, squared) * MEV3_PER_INVERSE_FM3, 0.5 * (1.0 - math.sqrt(squared))
    if not solve_nucleons(model, fermi_momentum((1.0 - y) * density), fermi_momentum(y * density), 1e-3):
        return math.nan
    return float(model.point.energy_density / model.point.density - rest_mass(model, y))


@kernel
def fit_surface(model: Record, nuclei: Floats, terms: Floats) -> bool:
    """Fit `model.drop.surface` by Gauss-Newton steps. `nuclei` is `masses.GROUPS`, and `terms` is room to work in."""
    drop, system, s = model.drop, model.drop.system, model.drop.surface
    start_cold(model)
    e0, e1, e2 = model.saturation[E0], _bulk_energy(model, ASYMMETRY_STEP), _bulk_energy(model, 2.0 * ASYMMETRY_STEP)
    for index in range(len(nuclei)):
        protons, mass_number = nuclei[index, 0], nuclei[index, 0] + nuclei[index, 1]
        y = protons / mass_number
        t = (1.0 - 2.0 * y) ** 2 / ASYMMETRY_STEP
        radius = (0.75 / math.pi * mass_number / _density(model, t * ASYMMETRY_STEP)) ** (1 / 3)
        bulk = e0 + t * (e1 - e0 + 0.5 * (t - 1.0) * (e2 - 2.0 * e1 + e0))
        at = TERMS * index
        terms[at] = -nuclei[index, 2] - bulk - 0.6 * COULOMB_CONSTANT * protons * y / radius
        terms[at + 1], terms[at + 2] = (
            4.0 * math.pi * radius * radius / mass_number,
            8.0 * math.pi * radius / mass_number,
        )
        terms[at + 3] = _isospin_term(drop.exponent, y)[0]
    for index in range(4):
        s[index] = FIRST_GUESS[index]
    s[1] *= 2.0 ** (3.0 - drop.exponent) * 12.0 / (drop.exponent * (drop.exponent + 1.0))
    is_held = False
    for _ in range(30):
        system[:, :] = 0.0
        for index in range(len(nuclei)):
            at, y = TERMS * index, nuclei[index, 0] / (nuclei[index, 0] + nuclei[index, 1])
            w = 1.0 / (1.0 + s[1] * terms[at + 3])
            energy = w * (s[0] * terms[at + 1] + (s[2] + s[3] * y) * terms[at + 2])
            softening = 0.0 if is_held else -energy * w * terms[at + 3]
            slopes = (w * terms[at + 1], softening, w * terms[at + 2], w * y * terms[at + 2], terms[at] - energy)
            for row in range(4):
                for column in range(5):
                    system[row, column] += nuclei[index, 3] * slopes[row] * slopes[column]
        system[1, 1] += 1.0 if is_held else 0.0
        eliminate(system, 4, 5)
        largest = 0.0
        for index in range(4):
            s[index] += system[index, 4]
            largest = max(largest, abs(system[index, 4]))
        if s[1] < LEAST_SOFTENING:
            s[1], is_held = LEAST_SOFTENING, s[1] - system[1, 4] < 1.001 * LEAST_SOFTENING
        elif largest < 1e-4:
            return bool(s[0] > 0.0)
    return False
