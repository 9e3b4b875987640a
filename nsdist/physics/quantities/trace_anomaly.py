"""The trace anomaly, 1/3 - P/eps, which is 0 in conformal matter (Fujimoto et al. 2022, PRL 129, 252702)."""

from nsdist.compiled.jit import Record
from nsdist.physics.matter.star_matter import star_matter
from nsdist.physics.quantity import DENSITY, quantity
from nsdist.physics.steps import CORE


@quantity("1", r"\Delta", "trace anomaly of star matter, 1/3 - P/eps", CORE, DENSITY, may_be_absent=True)
def trace_anomaly(model: Record, at: Record) -> float:
    energy_density, pressure, _ = star_matter(model, at.density)
    return 1 / 3 - pressure / energy_density
