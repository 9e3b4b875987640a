"""The vector bag model: free u, d and s quarks, a bag constant B, and a repulsion a between all of them.

    nu_f = mu_n/3 - q_f mu_e - a n_q,    P = sum of P_Fermi(nu_f, m_f) + a n_q^2/2 - B

Here n_q is the sum of the three densities, and the unknown of quark matter is mu_n/3 - a n_q.
"""

import math
from typing import NamedTuple

from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.fermi_gas import gas_at
from nsdist.physics.matter.phases import add_leptons, clear, leptons, set_state
from nsdist.physics.matter.records import COORDINATE, ELECTRON_POTENTIAL, QUARK_POTENTIAL
from nsdist.physics.workspace import on_model
from nsdist.species import UP
from nsdist.units import HBAR_C, MEV3_PER_INVERSE_FM3

CHARGES, SPIN_STATES = (2 / 3, -1 / 3, -1 / 3), 6.0
TOLERANCE = 1e-7  # MeV
MASSES = {"up_mass": 2.2, "down_mass": 4.7, "strange_mass": 93.5}  # MeV
POTENTIAL_BY_DENSITY = 700.0  # MeV fm^3; a rough dmu/dn, for the first step of the phase


class Quarks(NamedTuple):
    """In powers of MeV, and without leptons. All are NaN if there is no solution."""

    pressure: float
    density: float  # of baryons
    charge: float
    unknown: float
    electron_potential: float
    curvatures: tuple[float, float, float]  # of the pressure: by mu_n twice, by both, and by mu_e twice


def prepare_bag(model: Record, quarks: Record) -> bool:
    bag = model.bag
    bag.constant, bag.vector_coupling = quarks.bag_constant * MEV3_PER_INVERSE_FM3, quarks.vector_coupling / HBAR_C**2
    bag.masses[0], bag.masses[1], bag.masses[2] = quarks.up_mass, quarks.down_mass, quarks.strange_mass
    is_light = 0.0 <= quarks.up_mass <= 100.0 and 0.0 <= quarks.down_mass <= 100.0 and quarks.strange_mass >= 0.0
    return bool(is_light and 1.0 <= quarks.bag_constant <= 2000.0 and 0.0 <= quarks.vector_coupling <= 10.0)


@kernel
def quarks_at(bag: Record, potential: float, unknown: float, electron_potential: float, is_neutral: bool) -> Quarks:
    """Solve at a given mu_n, from a guess of the unknown. If they are neutral with their leptons, mu_e is one too."""
    a, mu_e = bag.vector_coupling, electron_potential
    for _ in range(40):
        number = charge = by_number = mixed = by_charge = 0.0
        for flavour in range(3):
            q = CHARGES[flavour]
            gas = gas_at(unknown - q * mu_e, bag.masses[flavour], SPIN_STATES)
            number, charge, by_number = number + gas.density, charge + q * gas.density, by_number + gas.susceptibility
            mixed, by_charge = mixed + q * gas.susceptibility, by_charge + q * q * gas.susceptibility
        inverse = 1.0 / (1.0 + a * by_number)
        by_charge -= a * mixed * mixed * inverse
        step, mu_e_step = (potential * (1 / 3) - unknown - a * number) * inverse, 0.0
        if is_neutral:
            electrons, muons, _, susceptibility = leptons(mu_e)
            stiffness = by_charge + susceptibility
            mu_e_step = min(max((charge + mixed * step - electrons - muons) / stiffness, -40.0), 40.0)
            step += a * mixed * mu_e_step * inverse
        if max(abs(step), abs(mu_e_step)) < TOLERANCE:
            pressure = 0.5 * a * number * number - bag.constant + number * (potential * (1 / 3) - unknown - a * number)
            for flavour in range(3):
                pressure += gas_at(unknown - CHARGES[flavour] * mu_e, bag.masses[flavour], SPIN_STATES).pressure
            curvatures = (by_number * inverse * (1 / 9), -mixed * inverse * (1 / 3), by_charge)
            return Quarks(pressure, number * (1 / 3), charge, unknown, mu_e, curvatures)
        unknown, mu_e = unknown + step, mu_e + mu_e_step
    return Quarks(math.nan, math.nan, math.nan, math.nan, math.nan, (math.nan, math.nan, math.nan))


@inline
def add_quarks(model: Record, share: float) -> None:
    """Write the quarks that go with the unknowns, in a `share` of the volume."""
    local = model.local
    for flavour in range(3):
        energy = local.unknowns[QUARK_POTENTIAL] - CHARGES[flavour] * local.unknowns[ELECTRON_POTENTIAL]
        local.densities[UP + flavour] = share * gas_at(energy, model.bag.masses[flavour], SPIN_STATES).density
        local.thresholds[UP + flavour] = energy - model.bag.masses[flavour]
    local.quark_share = share


def neutral_quarks(model: Record, phase: Record) -> bool:
    """Its coordinate is mu_n."""
    local, unknowns = model.local, model.local.unknowns
    quarks = quarks_at(model.bag, unknowns[COORDINATE], unknowns[QUARK_POTENTIAL], unknowns[ELECTRON_POTENTIAL], True)
    if not quarks.density > 0.0:
        return False
    clear(local)
    unknowns[QUARK_POTENTIAL], unknowns[ELECTRON_POTENTIAL] = quarks.unknown, quarks.electron_potential
    add_quarks(model, 1.0)
    set_state(local, quarks.density, unknowns[COORDINATE], quarks.pressure + add_leptons(local))
    return True


@inline
def start_quarks(model: Record, potential: float) -> None:
    """Set the unknowns of neutral quarks from nothing. From above, Newton's method cannot overshoot."""
    unknowns = model.local.unknowns
    for unknown in range(COORDINATE):
        unknowns[unknown] = 0.0
    unknowns[COORDINATE], unknowns[QUARK_POTENTIAL], unknowns[ELECTRON_POTENTIAL] = potential, potential * (1 / 3), 10.0


NEUTRAL_QUARKS = on_model(neutral_quarks)
