"""Which particles star matter holds, and from which density and which mass."""

import math

from nsdist.compiled.jit import Record, inline
from nsdist.physics.matter.onsets import onset
from nsdist.physics.matter.star_matter import fraction_at
from nsdist.physics.quantity import DENSITY, MASS, SPECIES, quantity
from nsdist.physics.stars.centre import lightest_star_beyond, matter_at_centre
from nsdist.physics.stars.curve import star_of_mass
from nsdist.physics.steps import CORE, STARS
from nsdist.species import ELECTRON, INDEX, MUON, UP

OF_SPECIES = {"needs_composition": True, "may_be_absent": True, "cost": 8}
FIRST_HYPERON, LAST_HYPERON = INDEX["Lambda"], INDEX["Xi0"]
HADRONS = (1 << UP) - 1 - (1 << ELECTRON) - (1 << MUON)  # as bits of a row's `present`


@inline
def _onset(model: Record, species: int) -> tuple[float, float]:
    """Matter with no composition has NaN, since it may hold anything."""
    has_composition = model.matter.address or model.core[0].phase.address
    return onset(model, species, 0) if has_composition else (math.nan, math.nan)


@quantity("1", "Y", "particles of a species for each baryon of star matter", CORE, SPECIES, DENSITY, **OF_SPECIES)
def fraction(model: Record, at: Record) -> float:
    return fraction_at(model, at.species, at.density)


@quantity("1", "Y^c", "particles of a species for each baryon, at a star's centre", STARS, SPECIES, MASS, **OF_SPECIES)
def central_fraction(model: Record, at: Record) -> float:
    enthalpy = star_of_mass(model.sequence.curve, at.mass)[2]
    return math.nan if math.isnan(enthalpy) else fraction_at(model, at.species, matter_at_centre(model, enthalpy)[0])


@quantity(
    "fm^-3", r"n_\mathrm{onset}", "lowest density at which star matter holds a species", CORE, SPECIES, **OF_SPECIES
)
def onset_density(model: Record, at: Record) -> float:
    return _onset(model, at.species)[0]


@quantity(
    "Msun", r"M_\mathrm{onset}", "mass of the lightest stable star that holds a species", STARS, SPECIES, **OF_SPECIES
)
def onset_mass(model: Record, at: Record) -> float:
    mu = _onset(model, at.species)[1]
    return mu if math.isnan(mu) else lightest_star_beyond(model, mu)


@quantity("fm^-3", r"n_\mathrm{q}", "lowest density at which quarks have replaced all hadrons", CORE, **OF_SPECIES)
def pure_quark_density(model: Record, at: Record) -> float:
    for index in range(model.core_rows):
        row = model.core[index]
        if row.phase.address and not row.present & HADRONS:
            return float(row.density)
    return math.inf


@quantity(
    "1",
    r"\mathrm{hyperons}",
    "1 if a stable star holds hyperons, else 0",
    STARS,
    needs_composition=True,
    is_flag=True,
    cost=8,
)
def has_hyperons(model: Record, at: Record) -> float:
    mu = math.inf
    for species in range(FIRST_HYPERON, LAST_HYPERON + 1):
        mu = min(mu, onset(model, species, 0)[1])
    return 1.0 if lightest_star_beyond(model, mu) < math.inf else 0.0
