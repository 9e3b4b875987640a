"""What the transitions from hadrons to the vector bag model have in common."""

import math
from typing import Any

from nsdist.compiled.algebra import narrowed, next_trial
from nsdist.compiled.jit import Record, inline, kernel
from nsdist.compiled.plug_ins import Kernel, call
from nsdist.physics.eos.family import NUCLEONS, Parameter, Segment
from nsdist.physics.matter.equilibrium import append_row, drop_rows_from, potential
from nsdist.physics.matter.phases import PHASE_ROWS, follow, leptons
from nsdist.physics.matter.quarks import (
    MASSES,
    NEUTRAL_QUARKS,
    POTENTIAL_BY_DENSITY,
    Quarks,
    prepare_bag,
    quarks_at,
    start_quarks,
)
from nsdist.physics.matter.records import ELECTRON_POTENTIAL
from nsdist.physics.matter.star_matter import row_at, solve_local, star_matter
from nsdist.physics.status import Status
from nsdist.species import QUARKS
from nsdist.units import MEV3_PER_INVERSE_FM3


@inline
def _advantage(model: Record, mu: float, pressure: float, mu_e: float, near: Quarks) -> tuple[float, Quarks]:
    """Return the pressure of quarks less that of hadrons at their mu_n, and at their mu_e unless that is NaN."""
    is_neutral = math.isnan(mu_e)
    quarks = quarks_at(model.bag, mu, near.unknown, near.electron_potential if is_neutral else mu_e, is_neutral)
    return (quarks.pressure + leptons(quarks.electron_potential)[2]) / MEV3_PER_INVERSE_FM3 - pressure, quarks


@kernel
def find_transition(model: Record, shares_charge: bool) -> tuple[float, Quarks]:
    """Return the density of hadrons at which quarks first have the higher pressure, and those quarks.

    It is infinite if they never do, and NaN if they do below saturation. Quarks that share their charge with the
    hadrons need those to have a composition; the others are neutral themselves.
    """
    quarks, before, core = Quarks(0.0, 0.0, 0.0, 320.0, 10.0, (0.0, 0.0, 0.0)), 0.0, model.core
    for index in range(model.core_rows):
        row = core[index]
        if shares_charge and math.isnan(row.proton_fraction):
            break
        mu_e = row.unknowns[ELECTRON_POTENTIAL] if shares_charge else math.nan
        excess, quarks = _advantage(model, potential(row), row.pressure, mu_e, quarks)
        if not excess > 0.0:
            before = excess
            continue
        density = row.density
        bracket = (core[max(index - 1, 0)].density, before, density, excess)
        for _ in range(20 if index else 0):
            density = next_trial(bracket)
            if shares_charge and solve_local(model, row_at(model, density), density):
                energy, pressure = model.local.energy_density, model.local.pressure
                mu_e = model.local.unknowns[ELECTRON_POTENTIAL]
            else:
                energy, pressure, _ = star_matter(model, density)
            excess, quarks = _advantage(model, (energy + pressure) / density, pressure, mu_e, quarks)
            if not abs(excess) > 1e-9:
                break
            bracket = narrowed(bracket, density, excess)
        if index > 0 and density > model.saturation[0]:
            return density, quarks
        model.core_end = Status.QUARKS_BELOW_SATURATION.value
        return math.nan, quarks
    return math.inf, quarks


@kernel
def follow_quarks(model: Record, phase: Record, mu: float) -> None:
    start_quarks(model, mu)
    if call(phase, model):
        follow(model, phase, POTENTIAL_BY_DENSITY)


@kernel
def jump_to_quarks(model: Record, phase: Record) -> bool:
    """Make the Maxwell construction, if quarks are ever favoured."""
    density = find_transition(model, False)[0]
    if not math.isfinite(density):
        return not math.isnan(density)
    energy, pressure, protons = star_matter(model, density)
    drop_rows_from(model, density)
    append_row(model, density, energy, pressure, math.nan)
    jump = model.core_rows
    model.core[jump - 1].proton_fraction = protons
    follow_quarks(model, phase, (energy + pressure) / density)
    if model.core_rows > jump:  # the two sides differ by rounding, which must not pass for a falling pressure
        top = model.core[jump]
        top.energy_density, top.pressure, top.fastest = top.energy_density + top.pressure - pressure, pressure, 0.0
    return True


def bag_part(name: str, fill: Kernel, phases: int, **constants: Any) -> Segment:
    return Segment(
        name=name,
        parameters=(
            Parameter("bag_constant", "MeV/fm^3", (60.0, 200.0), "B"),
            Parameter("vector_coupling", "fm^2", (0.0, 0.5), "a"),
        ),
        settings=MASSES,
        constants={"quarks": NEUTRAL_QUARKS, **constants},
        prepare=prepare_bag,
        fill=fill,
        filled_rows=phases * PHASE_ROWS + 1,
        needs=NUCLEONS,
        species=lambda _: QUARKS,
    )
