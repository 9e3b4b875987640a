"""Mean-field matter whose couplings depend on the density.

With Dirac masses m_n - S + D and m_p - S - D, the fields S = Ys ns and D = Yd ns3, and n3 = (n_p - n_n)/2:

    eps = eps_Fermi + (Ys ns^2 + Yd ns3^2 + Yv n^2 + Yr n3^2)/2

The slopes of the couplings give the rearrangement term in the chemical potentials.
"""

from nsdist.compiled.jit import Record, inline
from nsdist.physics.matter.nucleons import limited_scalar_step, nucleons
from nsdist.physics.matter.records import DELTA, OMEGA, RHO, SIGMA

Coupling = tuple[float, float]  # its value in MeV^-2, and its derivative by the density
Couplings = tuple[Coupling, Coupling, Coupling, Coupling]  # of sigma, delta, omega and rho


@inline
def write_strengths(field: Record, couplings: Couplings, omega_mass: float) -> None:
    """Do what `records.MEAN_FIELD` asks of a family's `mesons`."""
    field.omega_mass = omega_mass
    for index, meson, sign in ((0, SIGMA, 1.0), (1, DELTA, 1.0), (2, OMEGA, -1.0), (3, RHO, -1.0)):
        field.strengths[meson], field.strength_slopes[meson] = sign * couplings[index][0], sign * couplings[index][1]


@inline
def step_with_couplings(model: Record, family: Record, couplings: Couplings) -> bool:
    """Take the Newton step that `workspace.POINT` describes, and set the `family`'s field `dirac_mass`."""
    point, (scalar, delta, vector, rho) = model.point, couplings
    n, s, d = point.density, point.fields[0], point.fields[1]
    mean_mass, split = model.nucleon_mass - s, model.half_mass_gap + d
    if not mean_mass > abs(split):
        return False
    neutrons, protons, n3, n3_slope = nucleons(point, mean_mass + split, mean_mass - split)
    ns, ns3 = protons.scalar_density + neutrons.scalar_density, protons.scalar_density - neutrons.scalar_density
    ns_rise, ns3_rise = protons.scalar_slope + neutrons.scalar_slope, protons.scalar_slope - neutrons.scalar_slope
    total, excess = neutrons.scalar_by_mass + protons.scalar_by_mass, neutrons.scalar_by_mass - protons.scalar_by_mass

    ss, sd, ds_, dd = 1.0 + scalar[0] * total, scalar[0] * excess, delta[0] * excess, 1.0 + delta[0] * total
    determinant = ss * dd - sd * ds_
    if not (ss > 0.0 and determinant > 0.0):
        return False
    inverse, s_source, d_source = 1.0 / determinant, scalar[0] * ns - s, delta[0] * ns3 - d
    s_step = limited_scalar_step((dd * s_source + sd * d_source) * inverse, mean_mass - abs(split))
    d_step = (d_source + ds_ * s_step) / dd if delta[0] else 0.0
    s_slope = (dd * scalar[0] * ns_rise + sd * delta[0] * ns3_rise) * inverse
    d_slope = (ss * delta[0] * ns3_rise + ds_ * scalar[0] * ns_rise) * inverse

    # This form is stationary in the fields, and finite where a coupling passes through zero.
    point.energy_density = (
        neutrons.energy_density
        + protons.energy_density
        + ns * (s - 0.5 * scalar[0] * ns)
        + ns3 * (d - 0.5 * delta[0] * ns3)
        + 0.5 * (vector[0] * n * n + rho[0] * n3 * n3)
    )
    ns, ns3 = ns - total * s_step + excess * d_step, ns3 + excess * s_step - total * d_step
    ns_slope, ns3_slope = ns_rise - total * s_slope + excess * d_slope, ns3_rise + excess * s_slope - total * d_slope
    shared = vector[0] * n + 0.5 * (vector[1] * n * n + rho[1] * n3 * n3 - scalar[1] * ns * ns - delta[1] * ns3 * ns3)
    shared_slope = rho[1] * n3 * n3_slope - scalar[1] * ns * ns_slope - delta[1] * ns3 * ns3_slope
    isospin, isospin_slope = 0.5 * rho[0] * n3, 0.5 * rho[0] * n3_slope
    point.neutron_potential = neutrons.energy - neutrons.by_mass * (s_step - d_step) + shared - isospin
    point.proton_potential = protons.energy - protons.by_mass * (s_step + d_step) + shared + isospin
    point.neutron_slope = neutrons.slope - neutrons.by_mass * (s_slope - d_slope) + shared_slope - isospin_slope
    point.proton_slope = protons.slope - protons.by_mass * (s_slope + d_slope) + shared_slope + isospin_slope
    point.fields[0], point.fields[1] = s + s_step, d + d_step
    point.field_slopes[0], point.field_slopes[1] = s_slope, d_slope
    point.largest_step, family.dirac_mass = max(abs(s_step), abs(d_step)), mean_mass - s_step
    return True
