"""Multiplets of baryons that join the nucleons of a mean-field family.

Each multiplet's couplings are ratios to the nucleon's; that to phi is a ratio to the nucleon's coupling to omega.
The coupling to sigma follows from the multiplet's potential in saturated symmetric matter,

    U = xw W - xs S + Sigma_R
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nsdist.compiled.jit import Record, inline
from nsdist.compiled.plug_ins import call, view
from nsdist.errors import InputError, unknown_name
from nsdist.physics.eos.family import MEAN_FIELD, Parameter, Segment
from nsdist.physics.matter.equilibrium import drop_rows_from
from nsdist.physics.matter.hadrons import MOST_STEPS, NEUTRAL_HADRONS, take_step
from nsdist.physics.matter.mean_field import STEP_BARYONS, start_from_nucleons
from nsdist.physics.matter.phases import PHASE_ROWS, PRECISELY, follow
from nsdist.physics.matter.records import COORDINATE, DELTA, ELECTRON_POTENTIAL, KINETIC, OMEGA, PHI, RHO, SIGMA
from nsdist.physics.matter.star_matter import star_matter
from nsdist.physics.matter.uniform import SYMMETRIC, nucleon_matter
from nsdist.physics.status import Status
from nsdist.species import INDEX, NEUTRON, PROTON, SPECIES, SPECIES_COUNT

FIRST_DENSITY = 0.12  # fm^-3; below it there are only nucleons, and a crust may cover them
AGREEMENT = 0.5  # MeV; between a potential and a coupling to sigma, if both are given
LARGEST_RATIO, DEEPEST = 10.0, 1000.0  # of a coupling, and of a potential in MeV

COLUMNS = ("U", "x_sigma", "x_omega", "x_rho", "x_phi")
POTENTIAL, X_SIGMA, X_OMEGA, X_RHO, X_PHI = range(len(COLUMNS))
MOST_MULTIPLETS = 4
MEMBER = np.dtype(
    [("species", "i8"), ("multiplet", "i8"), ("mass", "f8"), ("charge", "f8"), ("isospin", "f8"), ("spin_states", "f8")]
)


class Multiplet(NamedTuple):
    name: str  # as in `species.SPECIES`
    potential: tuple[float, float]  # the default prior of U, in MeV
    couplings: Mapping[str, float]  # those of x_omega, x_rho and x_phi that it has, with their defaults


@inline
def _add(
    model: Record, member: tuple[int, float, float, float, float], couplings: tuple[float, float, float, float, float]
) -> None:
    baryon = model.mean_field.baryons[model.mean_field.baryon_count]
    baryon.species, baryon.mass, charge, isospin, baryon.spin_states = member
    baryon.potential, x_sigma, x_omega, x_rho, x_phi = couplings
    baryon.scalar[SIGMA], baryon.scalar[DELTA] = x_sigma, 2.0 * isospin * x_rho
    baryon.vector[KINETIC], baryon.vector[ELECTRON_POTENTIAL] = 1.0, -charge
    baryon.vector[OMEGA], baryon.vector[RHO], baryon.vector[PHI] = -x_omega, -x_rho * isospin, -x_phi
    model.mean_field.baryon_count += 1


def prepare(model: Record, part: Record) -> bool:
    if model.mean_field.baryon_count == 0:
        model.hadrons.address, model.hadrons.state = part.step.address, part.step.state
        model.mean_field.is_tabulated, nucleon = False, (math.nan, 1.0, 1.0, 1.0, 0.0)
        _add(model, (NEUTRON, model.nucleon_mass + model.half_mass_gap, 0.0, -0.5, 2.0), nucleon)
        _add(model, (PROTON, model.nucleon_mass - model.half_mass_gap, 1.0, 0.5, 2.0), nucleon)
    members = view(part.members)
    for index in range(members.size):
        each = members[index]
        if part.is_included[each.species]:
            x = part.couplings[each.multiplet]
            if (
                abs(x[POTENTIAL]) > DEEPEST
                or max(abs(x[X_SIGMA]), abs(x[X_OMEGA]), abs(x[X_RHO]), abs(x[X_PHI])) > LARGEST_RATIO
            ):
                return False
            member = (each.species, each.mass, each.charge, each.isospin, each.spin_states)
            _add(model, member, (x[POTENTIAL], x[X_SIGMA], x[X_OMEGA], x[X_RHO], x[X_PHI]))
    return True


@inline
def _couple_to_sigma(model: Record) -> bool:
    """Solve saturated symmetric matter, and give each baryon the coupling that its potential asks for."""
    field, unknowns = model.mean_field, model.local.unknowns
    count, field.baryon_count, has_converged = field.baryon_count, 2, False
    nucleon_matter(model, model.saturation[0], SYMMETRIC)
    start_from_nucleons(model)
    for _ in range(MOST_STEPS):
        if has_converged or not call(model.hadrons, model):
            break
        has_converged = take_step(model, 0.0, 0.0) < PRECISELY
    field.baryon_count = count
    for index in range(2, count):
        baryon = field.baryons[index]
        repulsion = model.hadron_step.potential - unknowns[KINETIC] - baryon.vector[OMEGA] * unknowns[OMEGA]
        if baryon.scalar[SIGMA] == 0.0:
            baryon.scalar[SIGMA] = (repulsion - baryon.potential) / unknowns[SIGMA]
        elif abs(repulsion - baryon.scalar[SIGMA] * unknowns[SIGMA] - baryon.potential) > AGREEMENT:
            return False
    return has_converged


def fill(model: Record, part: Record) -> bool:
    """Replace the nucleons' rows. One part does that for all. A core that ends lower down is left as it is."""
    field, local = model.mean_field, model.local
    density = max(FIRST_DENSITY, model.densities[0])
    if field.is_tabulated or model.core_rows < 2 or model.core[model.core_rows - 1].density < density:
        return True
    field.is_tabulated, local.tolerance = True, PRECISELY
    model.core_end = Status.INVALID_PARAMETERS.value
    if not _couple_to_sigma(model) or math.isnan(star_matter(model, density)[0]):
        return False
    start_from_nucleons(model)
    local.unknowns[COORDINATE] = density
    if not call(part.phase, model):
        return False
    for index in range(2, field.baryon_count):
        if local.thresholds[field.baryons[index].species] > 0.0:
            return False
    drop_rows_from(model, density)
    if follow(model, part.phase, 1.0):
        model.core_end = Status.VANISHING_DIRAC_MASS.value
    return True


def _switch(species: str) -> str:
    """Return the setting that says whether a species is included."""
    return "with_" + re.sub("[-0+]", lambda sign: {"-": "_minus", "0": "_zero", "+": "_plus"}[sign[0]], species)


def baryon_part(name: str, multiplets: Sequence[Multiplet]) -> Segment:
    own = {each.name: index for index, each in enumerate(multiplets)}
    members = [each for each in SPECIES if each.multiplet in own]
    switches = {each.name: _switch(each.name) for each in members}

    def place(column: str, multiplet: Multiplet) -> tuple[str, int]:
        return "couplings", own[multiplet.name] * len(COLUMNS) + COLUMNS.index(column)

    # A coupling to sigma of 0 stands for the one that the potential gives.
    couplings = {
        f"{column}_{each.name}": (value, place(column, each))
        for each in multiplets
        for column, value in {"x_sigma": 0.0, **each.couplings}.items()
    }

    def listed(given: Any) -> dict[str, float]:
        words = given.replace(",", " ").split() if isinstance(given, str) else given
        if not isinstance(words, list | tuple):
            raise InputError(f"the setting species is {given!r}, but should list names, as in 'Lambda Xi-'")
        known = {word.lower(): word for each in SPECIES for word in (each.name, each.multiplet)}
        for word in (word for word in words if str(word).lower() not in known):
            raise unknown_name("species", word, switches)
        named = {known[word.lower()] for word in words}
        return {switches[each.name]: float(bool({each.name, each.multiplet} & named)) for each in members}

    def species(settings: Mapping[str, float]) -> tuple[str, ...]:
        for switch in (switch for switch in switches.values() if settings.get(switch) not in (0, 1)):
            raise InputError(f"{switch} must be 0 or 1, and the same for every model")
        if not (included := tuple(each for each, switch in switches.items() if settings[switch])):
            raise InputError(f"the settings leave +{name} with no species. It has {', '.join(switches)}")
        return included

    def unused(settings: Mapping[str, float]) -> dict[str, str]:
        included = {SPECIES[INDEX[each]].multiplet for each in species(settings)}
        given = {each: f"x_sigma_{each} takes its place" for each in own if settings.get(f"x_sigma_{each}", 1.0)}
        causes = given | {each: f"there is no {each} among the species" for each in own if each not in included}
        return {f"U_{each}": cause for each, cause in causes.items()}

    return Segment(
        name=name,
        parameters=tuple(
            Parameter(f"U_{each.name}", "MeV", each.potential, rf"U_\{each.name}", place("U", each))
            for each in multiplets
        ),
        settings={key: value for key, (value, _) in couplings.items()} | dict.fromkeys(switches.values(), 1.0),
        setting_places={key: at for key, (_, at) in couplings.items()}
        | {switch: ("is_included", INDEX[each]) for each, switch in switches.items()},
        choices={"species": listed},
        constants={
            "couplings": ((math.nan, 0.0, 0.0, 0.0, 0.0),) * MOST_MULTIPLETS,
            "is_included": (0.0,) * SPECIES_COUNT,
            "members": np.array(
                [(INDEX[m.name], own[m.multiplet], m.mass, m.charge, m.isospin, m.spin_states) for m in members], MEMBER
            ),
            "step": STEP_BARYONS,
            "phase": NEUTRAL_HADRONS,
        },
        prepare=prepare,
        fill=fill,
        filled_rows=PHASE_ROWS,
        needs=MEAN_FIELD,
        species=species,
        unused=unused,
    )
