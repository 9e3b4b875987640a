"""Nonlinear RMF matter by general-purpose root finding, sharing no code with nsdist.

Pressure and chemical potentials are never differentiated by hand here: the nuclear matter parameters come from
a Chebyshev fit to energies.
"""

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.optimize import brentq, fsolve

HBAR_C = 197.3269804593
MASSES = (500.0, 782.5, 763.0)
NUCLEON, ELECTRON, MUON = 939.0, 0.51099895, 105.6583755


def momentum(density):
    return HBAR_C * np.cbrt(3 * np.pi**2 * density)


def gas(density, mass):
    """Return the Fermi energy (MeV), scalar density (fm^-3) and energy density (MeV/fm^3)."""
    k = momentum(density)
    energy, angle = np.hypot(k, mass), np.arcsinh(k / mass)
    scalar = mass * (k * energy - mass**2 * angle) / (2 * np.pi**2)
    return (
        energy,
        scalar / HBAR_C**3,
        (k * energy * (2 * k**2 + mass**2) - mass**4 * angle) / (8 * np.pi**2 * HBAR_C**3),
    )


def nonlinear_rmf(parameters):
    """Return the function (n_n, n_p) -> (eps, mu_n, mu_p)."""
    a_s, a_w, a_r = ((mass / coupling) ** 2 for mass, coupling in zip(MASSES, parameters[:3], strict=True))
    b, c, xi, mixing = parameters[3:]

    def matter(neutrons, protons):
        density, isospin = (neutrons + protons) * HBAR_C**3, (protons - neutrons) / 2 * HBAR_C**3

        def scalar_equation(s):
            source = (gas(neutrons, NUCLEON - s)[1] + gas(protons, NUCLEON - s)[1]) * HBAR_C**3
            return a_s * s + b * NUCLEON * s**2 + c * s**3 - source

        def rho(w):
            return isospin / (a_r + 2 * mixing * w**2)

        scan = np.linspace(0, NUCLEON - 1e-3, 200)
        s = brentq(scalar_equation, 0, scan[np.argmax(scalar_equation(scan) > 0)], xtol=1e-13)
        w = brentq(lambda w: a_w * w + xi * w**3 / 6 + 2 * mixing * rho(w) ** 2 * w - density, 0, 1e4, xtol=1e-13)
        r, neutron, proton = rho(w), gas(neutrons, NUCLEON - s), gas(protons, NUCLEON - s)
        fields = a_s * s**2 / 2 + b * NUCLEON * s**3 / 3 + c * s**4 / 4
        fields += a_w * w**2 / 2 + xi * w**4 / 8 + a_r * r**2 / 2 + 3 * mixing * w**2 * r**2
        return neutron[2] + proton[2] + fields / HBAR_C**3, neutron[0] + w - r / 2, proton[0] + w + r / 2

    return matter


def beta_equilibrium(matter, density):
    """Return eps, P and the proton fraction."""

    def leptons(potential):
        return [max(potential**2 - mass**2, 0) ** 1.5 / (3 * np.pi**2 * HBAR_C**3) for mass in (ELECTRON, MUON)]

    def net_charge(protons):
        _, neutron, proton = matter(density - protons, protons)
        return protons - sum(leptons(max(neutron - proton, 0)))

    protons = brentq(net_charge, 0, density / 2, xtol=1e-15)
    energy, neutron, proton = matter(density - protons, protons)
    energy += sum(gas(*species)[2] for species in zip(leptons(max(neutron - proton, 0)), (ELECTRON, MUON), strict=True))
    return energy, neutron * density - energy, protons / density


def saturation(matter, nucleon=NUCLEON):
    """Return n0, E0, K0, Q0, Jsym, Lsym, Ksym and Qsym."""

    def symmetry(density, d=2e-3):
        def by_difference(d):
            _, neutron, proton = matter(density * (1 + d) / 2, density * (1 - d) / 2)
            return (neutron - proton) / (4 * d)

        return (4 * by_difference(d) - by_difference(2 * d)) / 3

    def fit(function):
        return Chebyshev.interpolate(np.vectorize(function), 12, [0.125, 0.185])

    energy, symmetric = fit(lambda n: matter(n / 2, n / 2)[0] / n - nucleon), fit(symmetry)
    n0 = fsolve(energy.deriv(), 0.155)[0]
    series = [
        [f.deriv(k)(n0) * (3 * n0) ** k for k in orders] for f, orders in ((energy, (0, 2, 3)), (symmetric, range(4)))
    ]
    return np.array([n0, *series[0], *series[1]])


def point_coupling(curvatures):
    """Return (n_n, n_p) -> (eps, mu_n, mu_p). The potentials are differences of eps, so none needs a rearrangement."""
    table_1 = [
        (4.06895e-4, -1.31629e-10, 1.94990e-16),
        (3.07785e-4, -1.01883e-10, 1.40885e-16),
        (3.42884e-5, -3.31735e-11, 3.20949e-17),
    ]

    def coupling(channel, density):
        value, slope, first = table_1[channel]
        segments = [(0.1, 0.16, first), (0.16, 0.32, 1e-16 * curvatures[channel])]
        for start, end, curvature in [*segments, (0.32, np.inf, 1e-16 * curvatures[3 + channel])]:
            growth = np.exp(curvature / slope * (min(density, end) - start) * HBAR_C**3)
            value, slope = value + slope**2 / curvature * (growth - 1), slope * growth
            if density <= end:
                return value * HBAR_C**3

    def energy(neutrons, protons):
        density = neutrons + protons
        scalar, vector, isovector = (coupling(channel, density) for channel in range(3))
        mass = brentq(lambda m: m - 938.5 + scalar * (gas(neutrons, m)[1] + gas(protons, m)[1]), 1, 3000, xtol=1e-13)
        fields = (938.5 - mass) ** 2 / scalar + vector * density**2 + isovector * (neutrons - protons) ** 2
        return gas(neutrons, mass)[2] + gas(protons, mass)[2] + fields / 2

    def matter(n, p, step=2e-6):
        by_neutrons = (energy(n + step, p) - energy(max(n - step, 0), p)) / (step + min(n, step))
        by_protons = (energy(n, p + step) - energy(n, max(p - step, 0))) / (step + min(p, step))
        return energy(n, p), by_neutrons, by_protons

    return matter
