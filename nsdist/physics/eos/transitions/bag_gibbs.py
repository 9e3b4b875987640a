"""A mixed phase of hadrons and the quarks of the vector bag model, neutral as a whole (Glendenning 1992).

The two share mu_n, mu_e and the leptons. With charge densities q, and quarks in a share chi of the volume,

    P_hadrons = P_quarks,    (1 - chi) q_hadrons + chi q_quarks = n_e + n_mu

Surface tension is neglected. Under a strong repulsion chi may fall back to zero, and hadrons then go on alone.
"""

import math

from nsdist.compiled.algebra import eliminate
from nsdist.compiled.jit import Record, inline
from nsdist.compiled.plug_ins import call
from nsdist.physics.eos.bag_part import bag_part, find_transition, follow_quarks, jump_to_quarks
from nsdist.physics.matter.equilibrium import drop_rows_from, potential
from nsdist.physics.matter.hadrons import MOST_STEPS, NEUTRAL_HADRONS, PROTON_MOMENTUM, STEP_HADRONS, damping, take_step
from nsdist.physics.matter.phases import PRECISELY, add_leptons, clear, follow, leptons, set_state
from nsdist.physics.matter.quarks import Quarks, add_quarks, quarks_at
from nsdist.physics.matter.records import (
    COORDINATE,
    ELECTRON_POTENTIAL,
    HADRON_DENSITY,
    QUARK_POTENTIAL,
    QUARK_SHARE,
    ROOM,
)
from nsdist.physics.status import Status
from nsdist.physics.workspace import FIELDS, on_model
from nsdist.species import UP
from nsdist.units import MEV3_PER_INVERSE_FM3

ROOM_PER_SHARE = 1000.0  # MeV; it makes a threshold of chi, and compares its steps with the others
DIFFERENCE = 1e-5  # of the hadrons' density


@inline
def _step_at_two_densities(model: Record, phase: Record) -> tuple[float, float]:
    """Write the hadrons' step, and return the derivatives of mu_n and of their charge by ln n, or NaN."""
    step, unknowns = model.hadron_step, model.local.unknowns
    density = unknowns[HADRON_DENSITY]
    unknowns[HADRON_DENSITY] = density * (1.0 + DIFFERENCE)
    is_solved = density > 0.0 and call(phase.step, model)
    unknowns[HADRON_DENSITY], mu, charge = density, step.potential, step.charge
    for unknown in range(ELECTRON_POTENTIAL):
        step.denser_steps[unknown] = step.steps[unknown]
    if not (is_solved and call(phase.step, model)):
        return math.nan, math.nan
    return (mu - step.potential) * (1.0 / DIFFERENCE), (charge - step.charge) * (1.0 / DIFFERENCE)


@inline
def _newton_step(model: Record, quarks: Quarks, by_density: tuple[float, float]) -> float:
    """Move ln n of the hadrons, mu_e and chi towards the mean density, equal pressures and neutrality."""
    step, unknowns, system = model.hadron_step, model.local.unknowns, model.hadron_step.system
    n, q, chi = unknowns[HADRON_DENSITY] * MEV3_PER_INVERSE_FM3, step.charge, unknowns[QUARK_SHARE]
    electrons, muons, _, susceptibility = leptons(unknowns[ELECTRON_POTENTIAL])
    by_mu, by_both, by_mu_e = quarks.curvatures
    system[0, 0], system[0, 1] = (
        (1.0 - chi) * n + chi * by_mu * by_density[0],
        chi * (by_mu * step.potential_slope + by_both),
    )
    system[1, 0], system[1, 1] = (
        (n - quarks.density) * by_density[0],
        (n - quarks.density) * step.potential_slope + quarks.charge - q,
    )
    system[2, 0] = (1.0 - chi) * by_density[1] - chi * by_both * by_density[0]
    system[2, 1] = (1.0 - chi) * step.charge_slope - chi * (by_both * step.potential_slope + by_mu_e) - susceptibility
    system[0, 2], system[1, 2], system[2, 2] = quarks.density - n, 0.0, quarks.charge - q
    system[0, 3] = unknowns[COORDINATE] * MEV3_PER_INVERSE_FM3 - n - chi * (quarks.density - n)
    system[1, 3] = quarks.pressure - step.potential * n + step.free_energy
    system[2, 3] = electrons + muons - q - chi * (quarks.charge - q)
    eliminate(system, 3, 4)
    growth, potential_step, share_step = system[0, 3], system[1, 3], system[2, 3]
    if not math.isfinite(growth + potential_step + share_step):
        return math.nan
    for unknown in range(ELECTRON_POTENTIAL):
        step.steps[unknown] += (step.denser_steps[unknown] - step.steps[unknown]) * growth * (1.0 / DIFFERENCE)
    step.potential += by_density[0] * growth
    largest = take_step(model, potential_step, 0.2 * ROOM_PER_SHARE * max(abs(growth), abs(share_step)))
    unknowns[HADRON_DENSITY] *= 1.0 + damping(largest) * growth
    unknowns[QUARK_SHARE] += damping(largest) * share_step
    return largest


def mixed(model: Record, phase: Record) -> bool:
    """Its coordinate is the mean baryon density."""
    local, step, unknowns, largest = model.local, model.hadron_step, model.local.unknowns, math.inf
    clear(local)
    for _ in range(MOST_STEPS):
        by_density = (0.0, 0.0) if largest < local.tolerance else _step_at_two_densities(model, phase)
        quarks = quarks_at(model.bag, step.potential, unknowns[QUARK_POTENTIAL], unknowns[ELECTRON_POTENTIAL], False)
        unknowns[QUARK_POTENTIAL] = quarks.unknown
        if math.isnan(quarks.pressure + by_density[0]):
            break
        if not largest < local.tolerance:
            largest = _newton_step(model, quarks, by_density)
            if math.isnan(largest):
                break
            continue
        chi = unknowns[QUARK_SHARE]
        add_quarks(model, min(max(chi, 0.0), 1.0))
        for species in range(UP):
            local.densities[species] *= 1.0 - local.quark_share
        local.thresholds[ROOM] = min(local.thresholds[ROOM], ROOM_PER_SHARE * min(chi, 1.0 - chi))
        set_state(
            local, unknowns[COORDINATE] * MEV3_PER_INVERSE_FM3, step.potential, quarks.pressure + add_leptons(local)
        )
        return True
    return False


def fill(model: Record, part: Record) -> bool:
    """Matter that has lost its composition by then cannot share its charge, and so meets the quarks at a jump."""
    local, core = model.local, model.core
    density, quarks = find_transition(model, True)
    if math.isinf(density):
        return not math.isnan(core[model.core_rows - 1].proton_fraction) or jump_to_quarks(model, part.quarks)
    if math.isnan(density):
        return False
    if not model.hadrons.address:  # the search left the hadrons solved, and nucleons keep theirs in the point
        for unknown in range(ELECTRON_POTENTIAL):
            local.unknowns[unknown] = model.point.fields[unknown] if unknown < FIELDS else 0.0
        local.unknowns[PROTON_MOMENTUM] = model.point.proton_momentum
    local.unknowns[COORDINATE] = local.unknowns[HADRON_DENSITY] = density
    local.unknowns[QUARK_POTENTIAL], local.unknowns[QUARK_SHARE], local.tolerance = quarks.unknown, 0.0, PRECISELY
    drop_rows_from(model, density)
    if not call(part.mixed, model):
        model.core_end = Status.NO_FIELD_SOLUTION.value
    elif follow(model, part.mixed, 1.0):
        if ROOM_PER_SHARE * min(local.quark_share, 1.0 - local.quark_share) > 1.0:
            model.core_end = Status.VANISHING_DIRAC_MASS.value
            return True
        model.core_rows -= 1
        if local.quark_share > 0.5:
            follow_quarks(model, part.quarks, potential(core[model.core_rows]))
        elif call(part.hadrons, model) and follow(model, part.hadrons, 1.0):
            model.core_end = Status.VANISHING_DIRAC_MASS.value
    return True


TRANSITION = bag_part("bag-gibbs", fill, 2, mixed=on_model(mixed, step=STEP_HADRONS), hadrons=NEUTRAL_HADRONS)
