"""The threshold of the direct Urca process, n -> p e nu (Lattimer, Pethick, Prakash and Haensel 1991, PRL 66, 2701).

It runs where the Fermi momenta can close a triangle, k_p + k_e >= k_n. With the electrons' share s = n_e/n_p, that is
a proton fraction among the nucleons of at least 1/[1 + (1 + s^(1/3))^3]: from 1/9 to 0.148, if there are no other
baryons. Hyperons and quarks have direct processes of their own, which start close to their onsets.
"""

import math

from nsdist.compiled.jit import Record
from nsdist.physics.matter.onsets import onset
from nsdist.physics.matter.phases import fraction
from nsdist.physics.matter.records import URCA
from nsdist.physics.matter.star_matter import row_at, solve_local
from nsdist.physics.quantity import DENSITY, quantity
from nsdist.physics.stars.centre import lightest_star_beyond
from nsdist.physics.steps import CORE, STARS
from nsdist.species import ELECTRON, NEUTRON, PROTON


@quantity(
    "1",
    r"Y_\mathrm{DU}",
    "proton fraction above which direct Urca runs",
    CORE,
    DENSITY,
    needs_nucleons=True,
    may_be_absent=True,
)
def direct_urca_fraction(model: Record, at: Record) -> float:
    local = model.local
    if not (solve_local(model, row_at(model, at.density), at.density) and local.thresholds[URCA] > -math.inf):
        return math.nan
    protons, electrons = fraction(local, PROTON), max(fraction(local, ELECTRON), 0.0) * (1.0 - local.quark_share)
    share = electrons / protons if protons else 1.0
    return float((fraction(local, NEUTRON) + protons) / (1.0 + (1.0 + share ** (1 / 3)) ** 3))


@quantity(
    "fm^-3",
    r"n_\mathrm{DU}",
    "density at which direct Urca starts",
    CORE,
    needs_nucleons=True,
    may_be_absent=True,
    cost=20,
)
def direct_urca_density(model: Record, at: Record) -> float:
    return onset(model, URCA, model.table.first_core_row)[0]


@quantity(
    "Msun",
    r"M_\mathrm{DU}",
    "mass of the lightest stable star with direct Urca",
    STARS,
    needs_nucleons=True,
    may_be_absent=True,
    cost=20,
)
def direct_urca_mass(model: Record, at: Record) -> float:
    return lightest_star_beyond(model, onset(model, URCA, model.table.first_core_row)[1])
