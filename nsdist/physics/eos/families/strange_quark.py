"""Bare stars of strange quark matter, in the vector bag model of `matter.quarks`.

They exist if strange matter is bound more than iron at no pressure, and nuclei survive only if matter of u and d
quarks is not. The prior holds the parameters inside that stability window.
"""

import math

from nsdist.compiled.jit import Record, inline, kernel
from nsdist.compiled.plug_ins import call
from nsdist.physics.eos.family import Family, OwnQuantity, Parameter
from nsdist.physics.matter.phases import PHASE_ROWS, follow
from nsdist.physics.matter.quarks import MASSES, NEUTRAL_QUARKS, POTENTIAL_BY_DENSITY, prepare_bag, start_quarks
from nsdist.physics.matter.records import COORDINATE
from nsdist.species import QUARKS
from nsdist.units import IRON_MASS_PER_NUCLEON

_prepare_bag = inline(prepare_bag)


@kernel
def _solve_surface(model: Record, matter: Record) -> float:
    """Return mu_n at no pressure, which is the energy per baryon, or NaN. P(mu) is convex, with the slope n."""
    local = model.local
    start_quarks(model, 1000.0)
    for _ in range(40):
        if not call(matter.phase, model):
            break
        step = local.pressure / local.density
        if abs(step) < 1e-9:
            local.energy_density, local.pressure = local.energy_density + local.pressure, 0.0
            return float(local.unknowns[COORDINATE])
        local.unknowns[COORDINATE] -= step
    return math.nan


def prepare(model: Record, matter: Record) -> bool:
    if not _prepare_bag(model, matter):
        return False
    model.bag.masses[2] = math.inf
    matter.two_flavour_energy = _solve_surface(model, matter)
    model.bag.masses[2] = matter.strange_mass
    model.nucleon_mass = matter.surface_energy = _solve_surface(model, matter)
    matter.in_stability_window = matter.surface_energy < IRON_MASS_PER_NUCLEON < matter.two_flavour_energy
    model.is_bare = True
    return math.isfinite(matter.surface_energy + matter.two_flavour_energy)


_prepare = kernel(prepare)


def in_prior(model: Record, matter: Record) -> bool:
    return _prepare(model, matter) and bool(matter.in_stability_window)


def fill(model: Record, matter: Record) -> bool:
    _solve_surface(model, matter)
    follow(model, matter.phase, POTENTIAL_BY_DENSITY)
    return True


OWN = {
    "surface_energy": OwnQuantity("MeV", "E/A", "surface_energy", "energy per baryon at no pressure"),
    "two_flavour_energy": OwnQuantity("MeV", "(E/A)_{ud}", "two_flavour_energy", "the same without strange quarks"),
    "in_stability_window": OwnQuantity(
        "1", r"\mathrm{window}", "in_stability_window", "whether strange matter is bound, and two-flavour matter is not"
    ),
}

FAMILY = Family(
    name="strange-quark",
    parameters=(
        Parameter("bag_constant", "MeV/fm^3", (35.0, 85.0), "B"),
        Parameter("vector_coupling", "fm^2", (0.0, 0.5), "a"),
    ),
    settings=MASSES,
    constants={"phase": NEUTRAL_QUARKS} | dict.fromkeys(OWN, 0.0),
    crust="bps",  # which a bare star never gets
    prepare=prepare,
    in_prior=in_prior,
    fill=fill,
    filled_rows=PHASE_ROWS,
    species=lambda _: ("e", "mu", *QUARKS),
    quantities=OWN,
    flags=("in_stability_window",),
)
