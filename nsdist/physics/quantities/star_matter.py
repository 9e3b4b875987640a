"""The matter of a star's core, at a baryon density."""

import math

from nsdist.compiled.jit import Record
from nsdist.physics.matter.star_matter import fraction_at, star_matter, star_sound_speed_squared
from nsdist.physics.quantity import DENSITY, quantity
from nsdist.physics.steps import CORE
from nsdist.species import PROTON


@quantity("MeV/fm^3", r"\varepsilon", "energy density of star matter", CORE, DENSITY, may_be_absent=True)
def energy_density(model: Record, at: Record) -> float:
    return star_matter(model, at.density)[0]


@quantity("MeV/fm^3", "P", "pressure of star matter", CORE, DENSITY, may_be_absent=True)
def pressure(model: Record, at: Record) -> float:
    return star_matter(model, at.density)[1]


@quantity("1", "Y_p", "proton fraction of star matter", CORE, DENSITY, needs_nucleons=True, may_be_absent=True)
def proton_fraction(model: Record, at: Record) -> float:
    return fraction_at(model, PROTON, at.density)


@quantity("1", "c_s^2", "squared sound speed of star matter, over c^2", CORE, DENSITY, may_be_absent=True)
def sound_speed_squared(model: Record, at: Record) -> float:
    """cs^2 = dP/d eps, with the composition in equilibrium."""
    return star_sound_speed_squared(model, at.density)


@quantity("c", "c_s", "sound speed of star matter", CORE, DENSITY, may_be_absent=True)
def sound_speed(model: Record, at: Record) -> float:
    """Unstable matter, which a crust covers, gets 0."""
    squared = star_sound_speed_squared(model, at.density)
    return 0.0 if squared < 0.0 else math.sqrt(squared)
