"""The meta-model as NSEoS has it (Carreau et al. 2019), written from its equations as a user's family."""

import math

NEUTRON_MASS, PROTON_MASS = 939.5654133, 938.2720813
PARAMETERS = dict.fromkeys(("n0", "E0", "K0", "Q0", "Z0", "J", "L", "Ksym", "Qsym", "Zsym", "k", "k1"))


def energy_density(neutrons, protons, n0, E0, K0, Q0, Z0, J, L, Ksym, Qsym, Zsym, k, k1):
    n = neutrons + protons
    u, d, both = n / n0, (neutrons - protons) / n, k + 3 * k1
    t = 0.3 * 197.3269804**2 * (1.5 * math.pi**2 * n0) ** (2 / 3) / NEUTRON_MASS
    kinetic = (1 + d) ** (5 / 3) * (1 + (k + k1 * d) * u) + (1 - d) ** (5 / 3) * (1 + (k - k1 * d) * u)
    energy, x = t / 2 * u ** (2 / 3) * kinetic, (u - 1) / 3
    for j in range(5):
        free, mass = (1.0, 2.0, -2.0, 8.0, -56.0)[j], (1.0, 5.0, 10.0, -10.0, 40.0)[j]
        scalar = (E0, 0.0, K0, Q0, Z0)[j] - t * (free + mass * k)
        vector = (J, L, Ksym, Qsym, Zsym)[j] - 5 / 9 * t * (free + mass * both)
        energy += (scalar + vector * d * d) * x**j / math.gamma(j + 1) * (1 - (-3 * x) ** (5 - j) * 2 ** (-10 * u))
    return n * energy + neutrons * NEUTRON_MASS + protons * PROTON_MASS
