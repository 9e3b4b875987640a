"""A mixed phase of hadrons and the quarks of the vector bag model, neutral as a whole (Glendenning 1992).

The two share mu_n, mu_e and the leptons. With charge densities q, and quarks in a share chi of the volume,

    P_hadrons = P_quarks,    (1 - chi) q_hadrons + chi q_quarks = n_e + n_mu

Surface tension is neglected. Under a strong repulsion chi may fall back to zero, and hadrons then go on alone.
"""

import math

from nsdist.compiled.jit import Record
from nsdist.compiled.plug_ins import call
from nsdist.physics.eos.bag_part import bag_part, find_transition, follow_quarks, jump_to_quarks
from nsdist.physics.matter.equilibrium import drop_rows_from, potential
from nsdist.physics.matter.hadrons import MOST_STEPS, NEUTRAL_HADRONS, PROTON_MOMENTUM, STEP_HADRONS, take_step
from nsdist.physics.matter.phases import PRECISELY, add_leptons, clear, follow, set_state
from nsdist.physics.matter.quarks import add_quarks, quarks_at
from nsdist.physics.matter.records import COORDINATE, ELECTRON_POTENTIAL, QUARK_POTENTIAL, ROOM
from nsdist.physics.status import Status
from nsdist.physics.workspace import FIELDS, on_model
from nsdist.species import ELECTRON, MUON, UP
from nsdist.units import MEV3_PER_INVERSE_FM3

ROOM_PER_SHARE = 1000.0  # MeV; it makes a threshold of chi
HADRON_SLOPE = 0.3  # a rough derivative of the hadrons' density by the mean density


def mixed(model: Record, phase: Record) -> bool:
    """Its coordinate is the hadrons' own density."""
    local, step, unknowns = model.local, model.hadron_step, model.local.unknowns
    density, has_converged = unknowns[COORDINATE] * MEV3_PER_INVERSE_FM3, False
    clear(local)
    for _ in range(MOST_STEPS):
        if not (has_converged or call(phase.step, model)):
            break
        quarks = quarks_at(model.bag, step.potential, unknowns[QUARK_POTENTIAL], unknowns[ELECTRON_POTENTIAL], False)
        unknowns[QUARK_POTENTIAL] = quarks.unknown
        if math.isnan(quarks.pressure):
            break
        if not has_converged:
            slope = (density - quarks.density) * step.potential_slope - step.charge + quarks.charge
            has_converged = take_step(model, (quarks.pressure - step.potential * density + step.free_energy) / slope)
            continue
        pressure = quarks.pressure + add_leptons(local)
        share = (step.charge - local.densities[ELECTRON] - local.densities[MUON]) / (step.charge - quarks.charge)
        for species in range(UP):
            local.densities[species] *= 1.0 if species in (ELECTRON, MUON) else 1.0 - share
        add_quarks(model, share)
        local.thresholds[ROOM] = min(local.thresholds[ROOM], ROOM_PER_SHARE * min(share, 1.0 - share))
        set_state(local, density + share * (quarks.density - density), step.potential, pressure)
        return math.isfinite(share)
    return False


def fill(model: Record, part: Record) -> bool:
    """Matter that has lost its composition by then cannot share its charge, and so meets the quarks at a jump."""
    local, core = model.local, model.core
    density, quarks = find_transition(model, True)
    if math.isinf(density):
        return not math.isnan(core[model.core_rows - 1].proton_fraction) or jump_to_quarks(model, part)
    if math.isnan(density):
        return False
    if not model.hadrons.address:  # the search left the hadrons solved, and nucleons keep theirs in the point
        for unknown in range(ELECTRON_POTENTIAL):
            local.unknowns[unknown] = model.point.fields[unknown] if unknown < FIELDS else 0.0
        local.unknowns[PROTON_MOMENTUM] = model.point.proton_momentum
    local.unknowns[COORDINATE], local.unknowns[QUARK_POTENTIAL], local.tolerance = density, quarks.unknown, PRECISELY
    drop_rows_from(model, density)
    if not call(part.mixed, model):
        model.core_end = Status.NO_FIELD_SOLUTION.value
    elif follow(model, part.mixed, HADRON_SLOPE):
        if ROOM_PER_SHARE * min(local.quark_share, 1.0 - local.quark_share) > 1.0:
            model.core_end = Status.VANISHING_DIRAC_MASS.value
            return True
        model.core_rows -= 1
        if local.quark_share > 0.5:
            follow_quarks(model, part, potential(core[model.core_rows]))
        elif call(part.hadrons, model) and follow(model, part.hadrons, 1.0):
            model.core_end = Status.VANISHING_DIRAC_MASS.value
    return True


TRANSITION = bag_part("bag-gibbs", fill, 2, mixed=on_model(mixed, step=STEP_HADRONS), hadrons=NEUTRAL_HADRONS)
