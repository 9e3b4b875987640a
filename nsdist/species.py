"""The particles of dense matter. Masses are the Particle Data Group's; a model gives its nucleons and quarks theirs."""

import math
from typing import NamedTuple

from nsdist.units import ELECTRON_MASS, MUON_MASS


class Species(NamedTuple):
    name: str
    symbol: str  # in TeX
    multiplet: str  # its members share their couplings to the mesons
    mass: float  # MeV
    charge: float
    isospin: float  # the third component
    spin_states: int
    compose_index: int  # its number in CompOSE's tables


SPECIES = (
    Species("n", "n", "nucleon", math.nan, 0, -1 / 2, 2, 10),
    Species("p", "p", "nucleon", math.nan, 1, 1 / 2, 2, 11),
    Species("e", "e", "lepton", ELECTRON_MASS, -1, 0, 2, 0),
    Species("mu", r"\mu", "lepton", MUON_MASS, -1, 0, 2, 1),
    Species("Lambda", r"\Lambda", "Lambda", 1115.683, 0, 0, 2, 100),
    Species("Sigma-", r"\Sigma^-", "Sigma", 1197.449, -1, -1, 2, 110),
    Species("Sigma0", r"\Sigma^0", "Sigma", 1192.642, 0, 0, 2, 111),
    Species("Sigma+", r"\Sigma^+", "Sigma", 1189.37, 1, 1, 2, 112),
    Species("Xi-", r"\Xi^-", "Xi", 1321.71, -1, -1 / 2, 2, 120),
    Species("Xi0", r"\Xi^0", "Xi", 1314.86, 0, 1 / 2, 2, 121),
    Species("Delta-", r"\Delta^-", "Delta", 1232.0, -1, -3 / 2, 4, 20),
    Species("Delta0", r"\Delta^0", "Delta", 1232.0, 0, -1 / 2, 4, 21),
    Species("Delta+", r"\Delta^+", "Delta", 1232.0, 1, 1 / 2, 4, 22),
    Species("Delta++", r"\Delta^{++}", "Delta", 1232.0, 2, 3 / 2, 4, 23),
    Species("u", "u", "quark", math.nan, 2 / 3, 1 / 2, 6, 500),
    Species("d", "d", "quark", math.nan, -1 / 3, -1 / 2, 6, 501),
    Species("s", "s", "quark", math.nan, -1 / 3, 0, 6, 502),
)
INDEX = {each.name: index for index, each in enumerate(SPECIES)}
SPECIES_COUNT = len(SPECIES)
NEUTRON, PROTON, ELECTRON, MUON, UP = (INDEX[name] for name in ("n", "p", "e", "mu", "u"))
ORDINARY, QUARKS = ("n", "p", "e", "mu"), ("u", "d", "s")
