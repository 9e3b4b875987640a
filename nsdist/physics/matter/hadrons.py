"""Hadrons at a given density and electron chemical potential, and the neutral phase that they form with leptons.

Each Newton step comes with its derivative by mu_e. So whatever fixes mu_e, neutrality here or equilibrium with
quarks, is solved in the same iteration as the hadrons' own unknowns.
"""

import math

from nsdist.compiled.jit import Record, inline
from nsdist.compiled.plug_ins import call
from nsdist.physics.matter.fermi_gas import THREE_PI2, number_density
from nsdist.physics.matter.phases import add_leptons, add_urca, clear, leptons, set_state
from nsdist.physics.matter.records import COORDINATE, ELECTRON_POTENTIAL, HADRON_DENSITY
from nsdist.physics.workspace import FIELDS, on_model, step_fields
from nsdist.species import NEUTRON, PROTON
from nsdist.units import MEV3_PER_INVERSE_FM3

PROTON_MOMENTUM = FIELDS  # its place among the unknowns of nucleons, after the family's fields
LARGEST_STEP = 40.0  # MeV
MOST_STEPS = 30


@inline
def _step_nucleons(model: Record) -> bool:
    """Solve mu_n - mu_p = mu_e for the proton momentum, with the family's fields following."""
    local, point, step = model.local, model.point, model.hadron_step
    point.density, kp = local.unknowns[HADRON_DENSITY] * MEV3_PER_INVERSE_FM3, max(local.unknowns[PROTON_MOMENTUM], 0.0)
    protons, electron_potential = number_density(kp), local.unknowns[ELECTRON_POTENTIAL]
    if not protons < point.density:
        return False
    point.proton_momentum, point.neutron_momentum = kp, (THREE_PI2 * (point.density - protons)) ** (1 / 3)
    for field in range(FIELDS):
        point.fields[field] = local.unknowns[field]
    if not step_fields(model):
        return False
    excess = point.neutron_potential - point.proton_potential - electron_potential
    slope = -1.0 / max(point.proton_slope - point.neutron_slope, 0.02)  # with no protons the stiffness vanishes
    change, slope = (-excess * slope, slope) if excess * slope < kp else (-kp, 0.0)
    for field in range(FIELDS):
        step.steps[field] = point.fields[field] - local.unknowns[field] + point.field_slopes[field] * change
        step.slopes[field] = point.field_slopes[field] * slope
    step.steps[PROTON_MOMENTUM], step.slopes[PROTON_MOMENTUM] = kp + change - local.unknowns[PROTON_MOMENTUM], slope
    gain = kp * kp * (3.0 / THREE_PI2)
    step.free_energy = point.energy_density + electron_potential * protons
    step.potential, step.potential_slope = (
        point.neutron_potential + point.neutron_slope * change,
        point.neutron_slope * slope,
    )
    step.charge, step.charge_slope = protons + gain * change, gain * slope
    local.densities[NEUTRON], local.densities[PROTON] = point.density - protons, protons
    local.thresholds[NEUTRON], local.thresholds[PROTON] = point.neutron_momentum, kp if kp else excess
    add_urca(local, point.neutron_momentum, kp)
    return True


def step_hadrons(model: Record, state: Record) -> bool:
    """Write `model.hadron_step`, and the hadrons' densities and thresholds before that step."""
    return bool(call(model.hadrons, model)) if model.hadrons.address else _step_nucleons(model)


@inline
def damping(largest: float) -> float:
    return min(1.0, LARGEST_STEP / largest)


@inline
def take_step(model: Record, potential_step: float, others: float) -> float:
    """Move the hadrons' unknowns and mu_e, and return the largest step, which may be that of some `others`."""
    local, step, largest = model.local, model.hadron_step, max(abs(potential_step), others)
    for unknown in range(ELECTRON_POTENTIAL):
        step.steps[unknown] += step.slopes[unknown] * potential_step
        largest = max(largest, abs(step.steps[unknown]))
    share = damping(largest)
    for unknown in range(ELECTRON_POTENTIAL):
        local.unknowns[unknown] += share * step.steps[unknown]
    local.unknowns[ELECTRON_POTENTIAL] += share * potential_step
    step.potential += step.potential_slope * potential_step
    step.charge += step.charge_slope * potential_step
    return largest


def neutral_hadrons(model: Record, phase: Record) -> bool:
    """Its coordinate is the baryon density. eps = F - P_leptons is stationary in mu_e too."""
    local, step = model.local, model.hadron_step
    local.unknowns[HADRON_DENSITY] = local.unknowns[COORDINATE]
    clear(local)
    for _ in range(MOST_STEPS):
        if not call(phase.step, model):
            break
        electrons, muons, pressure, susceptibility = leptons(local.unknowns[ELECTRON_POTENTIAL])
        potential_step = (step.charge - electrons - muons) / (susceptibility - step.charge_slope or 1.0)
        if math.isnan(potential_step):
            break
        if take_step(model, potential_step, 0.0) < local.tolerance:
            density = local.unknowns[COORDINATE] * MEV3_PER_INVERSE_FM3
            set_state(local, density, step.potential, step.potential * density - step.free_energy + pressure)
            add_leptons(local)
            return True
    return False


STEP_HADRONS = on_model(step_hadrons)
NEUTRAL_HADRONS = on_model(neutral_hadrons, step=STEP_HADRONS)
