"""Terms from theory: chiral effective field theory below saturation, and perturbative QCD far above it."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from nsdist.inference.integrals import PQCD_POTENTIAL
from nsdist.inference.terms import BOX, PQCD, BaseTerm, Component, OnQuantity
from nsdist.jit import Floats
from nsdist.physics.families.family import Family
from nsdist.units import HBAR_C

CHIRAL_EFT = "chiral EFT"
# The quantity of neutron matter, and its centre and half-width at each density (fm^-3). Each is a range, not a sigma.
BANDS = {
    # Hebeler, Lattimer, Pethick and Schwenk 2013 (ApJ 773, 11), Fig. 2, as CompactObject reads it off.
    "hebeler2013": ("neutron_pressure", {0.08: (0.5057, 0.0971), 0.12: (1.2414, 0.3043), 0.16: (2.4857, 0.6914)}),
    # Huth et al. 2022 (Nature 606, 276), from the same source.
    "huth2022": ("neutron_energy", {0.08: (8.907, 1.648), 0.12: (12.364, 2.370), 0.16: (16.118, 3.984)}),
}
SCALES = 256


class Chiral(BaseTerm):
    kind: Literal["chiral"]
    band: Literal["hebeler2013", "huth2022"] = "hebeler2013"
    widen: float = Field(1.0, gt=0, le=100)

    def sources(self) -> set[str]:
        return {CHIRAL_EFT}

    def factors(self, family: Family) -> list[list[Component]]:
        quantity, points = BANDS[self.band]
        OnQuantity(quantity=quantity, density=0.16).argument(family)
        return [
            [Component(quantity, density, BOX, 0.0, centre - self.widen * half, centre + self.widen * half)]
            for density, (centre, half) in points.items()
        ]


def pqcd_pressure(potential: Floats | float, scale: Floats) -> Floats:
    """Return MeV/fm^3 at a baryon chemical potential in MeV, to the partial N3LO of Gorda et al. 2021."""
    log = np.log(3.110528 * (1e-3 * potential * scale) ** 2)
    a = 4 * math.pi / (9 * log) * (1 - 64 * np.log(log) / (81 * log))
    series = 1 - 0.637 * a - a**2 * (0.875 + 0.304 * np.log(a) + 0.912 * np.log(2 * scale)) + 0.484816 * a**3
    return potential**4 / (108 * math.pi**2 * HBAR_C**3) * series


def pqcd_points(scale: Floats) -> Floats:
    """Return the pressure and the baryon density at PQCD_POTENTIAL, for each renormalisation scale."""
    below, here, above = (pqcd_pressure(PQCD_POTENTIAL + step, scale) for step in (-0.5, 0, 0.5))
    return np.column_stack([here, above - below])


class Pqcd(BaseTerm):
    """The share of renormalisation scales, log-uniform from 0.5 to 2, at which the matter can be joined to pQCD."""

    kind: Literal["pqcd"]
    density: float | None = Field(None, ge=0.16, le=3)  # by default, the centre of the heaviest star

    def sources(self) -> set[str]:
        return {"perturbative QCD"}

    def factors(self, family: Family) -> list[list[Component]]:
        data = pqcd_points(0.5 * 4 ** ((np.arange(SCALES) + 0.5) / SCALES)).ravel()
        return [[Component("pressure" if self.density else "max_mass_density", self.density or 0.0, PQCD, data=data)]]
