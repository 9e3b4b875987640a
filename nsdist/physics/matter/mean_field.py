"""Any set of baryons in the mean fields of the sigma, delta, omega, rho and phi mesons.

With each field times its coupling to the nucleon, a baryon has the Dirac mass and the Fermi energy

    m*_i = m_i - xs_i S - 2 xr_i I3_i D,    nu_i = mu_n - Sigma_R - q_i mu_e - xw_i W - xr_i I3_i R - xphi_i Phi

and it is present where nu_i > m*_i. With the strength y_a = +-(g_a/m_a)^2 of each field u_a, positive for the
scalars, and the mesons' self-energy V, the pressure less Sigma_R n is

    Pi = sum of P_Fermi(nu_i, m*_i) - V - sum of u_a^2/(2 y_a)

At a given density the strengths are fixed, and Newton's method makes Pi - (mu_n - Sigma_R) n stationary. The sources
G_a = u_a/y_a give the rearrangement term, Sigma_R = -sum of (dy_a/dn) G_a^2/2.
"""

import math

from nsdist.compiled.algebra import eliminate
from nsdist.compiled.jit import Record, inline
from nsdist.compiled.plug_ins import call
from nsdist.physics.matter.fermi_gas import gas_at
from nsdist.physics.matter.phases import add_urca
from nsdist.physics.matter.records import (
    DELTA,
    ELECTRON_POTENTIAL,
    HADRON_DENSITY,
    KINETIC,
    OMEGA,
    PHI,
    RHO,
    ROOM,
    SIGMA,
    WIDTH,
)
from nsdist.physics.workspace import on_model
from nsdist.species import NEUTRON, PROTON
from nsdist.units import MEV3_PER_INVERSE_FM3

PHI_MASS = 1020.0  # MeV
SIZE, SLOPE, RESIDUAL = 6, 6, 7  # the linear system's size, and its two right-hand sides


@inline
def _add_baryons(model: Record) -> float:
    """Write the gradient and the Hessian of the Fermi gases' pressure by the unknowns, and return that pressure."""
    field, local, total = model.mean_field, model.local, 0.0
    unknowns, gradient, hessian, direction = local.unknowns, field.gradient, field.hessian, field.direction
    for row in range(WIDTH):
        gradient[row] = 0.0
        for column in range(WIDTH):
            hessian[row, column] = 0.0
    lightest, kn, kp = math.inf, 0.0, 0.0
    for index in range(field.baryon_count):
        baryon = field.baryons[index]
        vector, scalar = baryon.vector, baryon.scalar
        mass = baryon.mass - scalar[SIGMA] * unknowns[SIGMA] - scalar[DELTA] * unknowns[DELTA]
        energy = unknowns[KINETIC] + vector[ELECTRON_POTENTIAL] * unknowns[ELECTRON_POTENTIAL]
        energy += vector[PHI] * unknowns[PHI] + vector[RHO] * unknowns[RHO] + vector[OMEGA] * unknowns[OMEGA]
        gas, lightest = gas_at(energy, mass, baryon.spin_states), min(lightest, mass)
        local.densities[baryon.species], local.thresholds[baryon.species] = gas.density, energy - abs(mass)
        if gas.density == 0.0:
            continue
        if baryon.species == NEUTRON:
            kn = math.sqrt(energy * energy - mass * mass)
        elif baryon.species == PROTON:
            kp = math.sqrt(energy * energy - mass * mass)
        inverse = 1.0 / energy
        total += gas.pressure
        for column in range(WIDTH):
            gradient[column] += gas.density * vector[column] + mass * gas.scalar_per_mass * scalar[column]
            direction[column] = vector[column] + mass * inverse * scalar[column]
        for row in range(WIDTH - 1):
            weight = gas.susceptibility * direction[row]
            for column in range(WIDTH):
                hessian[row, column] += weight * direction[column]
        by_mass = 3.0 * (gas.scalar_per_mass - gas.density * inverse)  # dn_S/dm at a fixed Fermi momentum
        for row in (DELTA, SIGMA):
            for column in (DELTA, SIGMA):
                hessian[row, column] -= by_mass * scalar[row] * scalar[column]
    local.thresholds[ROOM] = lightest
    add_urca(local, kn, kp)
    return total


def step_baryons(model: Record, state: Record) -> bool:
    field, unknowns, step = model.mean_field, model.local.unknowns, model.hadron_step
    gradient, hessian, system, strengths = field.gradient, field.hessian, field.system, field.strengths
    call(model.mesons, model)
    ratio = (field.omega_mass / PHI_MASS) ** 2
    strengths[PHI], field.strength_slopes[PHI] = ratio * strengths[OMEGA], ratio * field.strength_slopes[OMEGA]
    density = unknowns[HADRON_DENSITY] * MEV3_PER_INVERSE_FM3
    free_energy = unknowns[KINETIC] * density - _add_baryons(model) + field.self_energy
    if not hessian[KINETIC, KINETIC] > 0.0:
        return False

    for column in range(WIDTH):
        system[KINETIC, column] = hessian[KINETIC, column]
    system[KINETIC, SLOPE], system[KINETIC, RESIDUAL] = (
        -hessian[KINETIC, ELECTRON_POTENTIAL],
        density - gradient[KINETIC],
    )
    for meson in range(1, SIZE):
        strength, source = strengths[meson], gradient[meson] - field.self_gradient[meson]
        for column in range(WIDTH):
            system[meson, column] = strength * (field.self_hessian[meson, column] - hessian[meson, column])
        system[meson, meson] += 1.0
        system[meson, SLOPE], system[meson, RESIDUAL] = -system[meson, SLOPE], strength * source - unknowns[meson]
        # This is u^2/(2y) at the solution, and finite where a strength passes through zero.
        free_energy += source * (unknowns[meson] - 0.5 * strength * source)
    eliminate(system, SIZE, WIDTH)

    step.free_energy = free_energy
    step.potential, step.potential_slope = unknowns[KINETIC] + system[KINETIC, RESIDUAL], system[KINETIC, SLOPE]
    for row in range(1, SIZE + 1):
        source, slope = gradient[row], hessian[row, ELECTRON_POTENTIAL]
        for column in range(SIZE):
            source += hessian[row, column] * system[column, RESIDUAL]
            slope += hessian[row, column] * system[column, SLOPE]
        if row == ELECTRON_POTENTIAL:
            step.charge, step.charge_slope = -source, -slope
        else:
            step.potential -= 0.5 * field.strength_slopes[row] * source * source
            step.potential_slope -= field.strength_slopes[row] * source * slope
    for unknown in range(SIZE):
        step.steps[unknown], step.slopes[unknown] = system[unknown, RESIDUAL], system[unknown, SLOPE]
    return math.isfinite(step.potential + step.charge)


@inline
def start_from_nucleons(model: Record) -> None:
    """Set the unknowns from the nucleon matter that is in `model.point`, whose first field is S."""
    point, unknowns = model.point, model.local.unknowns
    for unknown in range(SIZE):
        unknowns[unknown] = 0.0
    unknowns[HADRON_DENSITY], unknowns[SIGMA] = point.density / MEV3_PER_INVERSE_FM3, point.fields[0]
    call(model.mesons, model)
    mass = model.nucleon_mass - point.fields[0]
    neutron = math.hypot(point.neutron_momentum, mass + model.half_mass_gap)
    proton = math.hypot(point.proton_momentum, mass - model.half_mass_gap)
    unknowns[ELECTRON_POTENTIAL] = point.neutron_potential - point.proton_potential
    unknowns[OMEGA], unknowns[RHO] = (
        -model.mean_field.strengths[OMEGA] * point.density,
        neutron - proton - unknowns[ELECTRON_POTENTIAL],
    )
    unknowns[KINETIC] = neutron + unknowns[OMEGA] - 0.5 * unknowns[RHO]


STEP_BARYONS = on_model(step_baryons)
