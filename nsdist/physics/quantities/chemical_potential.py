"""The baryon chemical potential of neutral matter at zero temperature, mu = (eps + P)/n."""

from nsdist.compiled.jit import Record
from nsdist.physics.matter.star_matter import star_matter
from nsdist.physics.quantity import DENSITY, quantity
from nsdist.physics.steps import CORE


@quantity("MeV", r"\mu_B", "baryon chemical potential of star matter", CORE, DENSITY, may_be_absent=True)
def chemical_potential(model: Record, at: Record) -> float:
    energy_density, pressure, _ = star_matter(model, at.density)
    return float((energy_density + pressure) / at.density)
