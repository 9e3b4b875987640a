"""The records of matter that is more than nucleons: hyperons, quarks, their mixture, and the clusters of a crust.

They are parts of the workspace, since several segments and their phases share each one.
"""

import numpy as np

from nsdist.species import SPECIES_COUNT

# A phase's unknowns. The first six are its own. It solves for all but the coordinate, which says where it is: usually
# that is the baryon density, but it may be anything that rises with it.
ELECTRON_POTENTIAL, QUARK_POTENTIAL, HADRON_DENSITY, QUARK_SHARE, COORDINATE, UNKNOWNS = range(6, 12)

# A threshold is in MeV, and above 0 where its species is present. After the species come two more: direct Urca, and
# the phase itself.
URCA, ROOM, THRESHOLDS = SPECIES_COUNT, SPECIES_COUNT + 1, SPECIES_COUNT + 2

# Neutral matter at one place in a star. A phase's kernel starts from the unknowns, and writes all but the tolerance.
LOCAL = np.dtype(
    [
        ("unknowns", "f8", UNKNOWNS),
        ("tolerance", "f8"),  # MeV; the largest last step
        ("density", "f8"),  # fm^-3
        ("energy_density", "f8"),  # MeV/fm^3
        ("pressure", "f8"),
        ("quark_share", "f8"),  # of the volume
        ("densities", "f8", SPECIES_COUNT),  # MeV^3, averaged over the volume
        ("thresholds", "f8", THRESHOLDS),
        ("cluster_mass_number", "f8"),  # NaN in uniform matter
        ("cluster_charge", "f8"),
        ("cluster_radius", "f8"),  # fm
    ]
)

# One Newton step of hadrons at a given density and mu_e, in powers of MeV. Values hold after the step, to first
# order, and each slope is a derivative by mu_e.
HADRON_STEP = np.dtype(
    [
        ("steps", "f8", ELECTRON_POTENTIAL),
        ("slopes", "f8", ELECTRON_POTENTIAL),
        ("denser_steps", "f8", ELECTRON_POTENTIAL),  # these two are a mixed phase's to work in
        ("system", "f8", (3, 4)),
        ("free_energy", "f8"),  # eps + mu_e times the charge density, in a form that is stationary in the unknowns
        ("potential", "f8"),  # mu_n
        ("potential_slope", "f8"),
        ("charge", "f8"),
        ("charge_slope", "f8"),
    ]
)

# The mean field's own unknowns: mu_n less the rearrangement term, and each meson field times its coupling. In this
# order their linear system needs no pivoting.
KINETIC, PHI, RHO, OMEGA, DELTA, SIGMA = range(6)
WIDTH = 8  # of its rows, so that each is a whole number of SIMD vectors

BARYON = np.dtype(
    [
        ("species", "i8"),
        ("mass", "f8"),
        ("spin_states", "f8"),
        ("potential", "f8"),  # in saturated symmetric matter; NaN where only the coupling to sigma is given
        ("vector", "f8", WIDTH),  # the derivatives of its Fermi energy by the unknowns
        ("scalar", "f8", WIDTH),  # and those of its Dirac mass, with the sign reversed
    ]
)

MEAN_FIELD = np.dtype(
    [
        ("baryon_count", "i8"),
        ("is_tabulated", "i8"),
        ("baryons", BARYON, SPECIES_COUNT),
        # A family's `mesons` kernel writes those of the next six that are not zero, at the density and the fields of
        # `model.local`. A strength is (coupling/meson mass)^2, with the sign of the meson's term in the energy.
        ("omega_mass", "f8"),
        ("strengths", "f8", WIDTH),
        ("strength_slopes", "f8", WIDTH),  # by the density
        ("self_energy", "f8"),  # the terms of eps in which the mesons couple to each other
        ("self_gradient", "f8", WIDTH),
        ("self_hessian", "f8", (WIDTH, WIDTH)),
        ("gradient", "f8", WIDTH),  # of the Fermi gases' pressure, by the unknowns
        ("hessian", "f8", (WIDTH, WIDTH)),
        ("direction", "f8", WIDTH),
        ("system", "f8", (WIDTH, WIDTH)),
    ]
)

# In powers of MeV.
BAG = np.dtype([("constant", "f8"), ("vector_coupling", "f8"), ("masses", "f8", 3)])

DROP = np.dtype(
    [
        ("exponent", "f8"),
        ("surface", "f8", 4),  # the constants that `matter.surface` describes
        ("system", "f8", (4, 5)),
        ("jacobian", "f8", (3, 3)),
        ("has_jacobian", "i8"),
        ("base_row", "i8"),  # the last row of the core that holds clusters
    ]
)
