"""Hyperons, quarks and clusters by other means than the package's: SciPy's root finder and minimiser, on densities."""

import numpy as np
from scipy import integrate, optimize

HBAR_C = 197.3269804
LEPTONS = (0.51099895, 105.6583755)
# mass, charge, isospin, spin states, multiplet
BARYONS = {
    "n": (939, 0, -0.5, 2, "N"), "p": (939, 1, 0.5, 2, "N"), "Lambda": (1115.683, 0, 0, 2, "Lambda"),
    "Sigma-": (1197.449, -1, -1, 2, "Sigma"), "Sigma0": (1192.642, 0, 0, 2, "Sigma"),
    "Sigma+": (1189.37, 1, 1, 2, "Sigma"), "Xi-": (1321.71, -1, -0.5, 2, "Xi"), "Xi0": (1314.86, 0, 0.5, 2, "Xi"),
    "Delta-": (1232, -1, -1.5, 4, "Delta"), "Delta0": (1232, 0, -0.5, 4, "Delta"),
    "Delta+": (1232, 1, 0.5, 4, "Delta"), "Delta++": (1232, 2, 1.5, 4, "Delta"),
}  # fmt: skip
# x_omega and x_phi
SU6 = {
    "N": (1, 0),
    "Lambda": (2 / 3, -(2**0.5) / 3),
    "Sigma": (2 / 3, -(2**0.5) / 3),
    "Xi": (1 / 3, -(8**0.5) / 3),
    "Delta": (1, 0),
}


def gas(energy, mass, states):
    """Return the density, the scalar density and the pressure, by quadrature."""
    top = np.sqrt(np.where(energy > np.abs(mass), energy**2 - mass**2, 0))
    points, weights = np.polynomial.legendre.leggauss(40)
    k = top[..., None] * (points + 1) / 2
    measure, e = states[..., None] * k**2 / (4 * np.pi**2) * weights * top[..., None], np.hypot(k, mass[..., None])
    return measure.sum(-1), (measure * mass[..., None] / e).sum(-1), (measure * k**2 / e).sum(-1) / 3


class NonlinearMatter:
    """The nonlinear model at its default masses. The pressure is that of the Lagrangian, and owes nothing to eps."""

    def __init__(self, couplings, potentials, saturation_density):
        g_sigma, g_omega, g_rho, self.b, self.c, self.xi, self.mixing = couplings
        self.stiffness = (np.array([500, 782.5, 763, 1020]) / [g_sigma, g_omega, g_rho, g_omega]) ** 2
        self.names = ["n", "p"]
        self.couple({})
        s, w = self.solve(saturation_density, [300, 250, 0, 0, 930, 0], symmetric=True)[:2]
        self.names = [name for name, row in BARYONS.items() if row[4] in ("N", *potentials)]
        self.couple({name: (SU6[name][0] * w - depth) / s for name, depth in potentials.items()})

    def couple(self, x_sigma):
        rows = [BARYONS[name] for name in self.names]
        self.mass, self.charge, self.isospin, self.states = np.array([row[:4] for row in rows], float).T
        self.x_omega, self.x_phi = np.array([SU6[row[4]] for row in rows]).T
        self.x_sigma = np.array([x_sigma.get(row[4], 1.0) for row in rows])

    def gases(self, unknowns):
        s, w, r, phi, mu_n, mu_e = unknowns
        energy = mu_n - self.charge * mu_e - self.x_omega * w - self.isospin * r - self.x_phi * phi
        leptons = gas(np.full(2, abs(mu_e)), np.array(LEPTONS), np.full(2, 2.0))
        return gas(energy, self.mass - self.x_sigma * s, self.states), leptons

    def solve(self, density, start, symmetric=False):
        def residuals(unknowns):
            (s, w, r, phi, _, mu_e), ((n, scalar, _), leptons) = unknowns, self.gases(unknowns)
            a_s, a_w, a_r, a_phi = self.stiffness
            return 1e-6 * np.array([
                a_s * s + self.b * 939 * s**2 + self.c * s**3 - self.x_sigma @ scalar,
                a_w * w + self.xi * w**3 / 6 + 2 * self.mixing * w * r**2 - self.x_omega @ n,
                a_r * r + 2 * self.mixing * w**2 * r - self.isospin @ n,
                a_phi * phi - self.x_phi @ n,
                n.sum() - density * HBAR_C**3,
                1e4 * mu_e if symmetric else self.charge @ n - np.sign(mu_e) * leptons[0].sum(),
            ])  # fmt: skip

        found = optimize.root(residuals, start, method="lm", tol=1e-13)
        assert np.abs(found.fun).max() < 1e-8
        return found.x

    def table(self, densities):
        """Return P, the fractions and S, followed up through closely spaced densities from 0.12 fm^-3."""
        unknowns, rows = self.solve(0.12, [250, 200, -30, 0, 960, 100]), []
        for density in densities:
            s, w, r, phi, *_ = unknowns = self.solve(density, unknowns)
            (n, _, pressure), leptons = self.gases(unknowns)
            mesons = (
                self.stiffness @ [-(s**2), w**2, r**2, phi**2] / 2 + self.xi * w**4 / 24 + self.mixing * (w * r) ** 2
            )
            total = pressure.sum() + leptons[2].sum() + mesons - self.b * 939 * s**3 / 3 - self.c * s**4 / 4
            rows.append([total / HBAR_C**3, *n / n.sum(), s])
        return np.array(rows)[:, 0], np.array(rows)[:, 1:-1], np.array(rows)[:, -1]


def least_cell_energy(bulk, surface, density, start):
    """Minimise a liquid drop's eps over n_i, y, the gas density and R. Return that, and the cluster's A and Z."""
    s0, s1, s2, s3 = surface

    def cell(variables):
        cluster, y, outside, radius = variables * start
        if (share := (density - outside) / (cluster - outside)) <= 0:
            return np.inf, np.nan, np.nan
        w, volume = 1 / (1 + s1 * (y**-3 + (1 - y) ** -3 - 16)), 4 / 3 * np.pi * radius**3
        charge = cluster * y * volume
        finite = 4 * np.pi * radius * w * (radius * s0 + 2 * (s2 + s3 * y))
        finite += 1.43996455 * charge**2 / radius * (0.6 - 0.895929 * share ** (1 / 3) + 0.3 * share)
        momentum = HBAR_C * (3 * np.pi**2 * share * cluster * y) ** (1 / 3)
        electrons = integrate.quad(lambda k: k**2 * np.hypot(k, LEPTONS[0]), 0, momentum)[0] / (np.pi**2 * HBAR_C**3)
        nucleons = share * bulk(cluster * (1 - y), cluster * y) + (1 - share) * bulk(outside, 0.0)
        return (nucleons + share * finite / volume + electrons) / density, cluster * volume, charge

    options = {"xatol": 1e-6, "fatol": 1e-12, "maxfev": 4000}
    best = optimize.minimize(lambda x: cell(x)[0], np.ones(4), method="Nelder-Mead", options=options).x
    return cell(best)[0] * density, *cell(best)[1:]
