"""A first-order transition after which the family's own matter goes on, denser by a factor 1 + j.

At each chemical potential above the transition's, n' = (1 + j) n, and so P' = P_t + (1 + j)(P - P_t). The sound speed,
cs^2 = d ln mu/d ln n, is then the family's own at that chemical potential.
"""

import math

from nsdist.compiled.jit import Record
from nsdist.physics.eos.family import Parameter, Segment
from nsdist.physics.matter.equilibrium import append_row, potential
from nsdist.physics.matter.star_matter import star_matter

NEAR = 1e-3  # a row so close to the transition gives way to it


def prepare(model: Record, jump: Record) -> bool:
    return bool(0.12 <= jump.transition_density <= 2.0 and 0.0 <= jump.density_jump <= 20.0)


def fill(model: Record, jump: Record) -> bool:
    """A core that ends below the transition is left as it is."""
    core, rows, density, factor = model.core, model.core_rows, jump.transition_density, 1.0 + jump.density_jump
    energy, pressure, fraction = star_matter(model, density)
    below = above = 0
    for row in range(rows):
        below += core[row].density < density * (1.0 - NEAR)
        above += core[row].density <= density * (1.0 + NEAR)
    if not (pressure > 0.0 and above < rows and factor > 1.0 + 1e-9):
        return True
    shift, fastest = below + 2 - above, core[below].fastest
    for index in range(rows - above):
        row = rows - 1 - index if shift > 0 else above + index
        mu, dense = potential(core[row]), factor * core[row].density
        moved = core[row + shift]
        moved.fastest, moved.proton_fraction, moved.phase.address = core[row].fastest, math.nan, 0
        moved.pressure = pressure + factor * (core[row].pressure - pressure)
        moved.density, moved.energy_density = dense, mu * dense - moved.pressure
    model.core_rows, model.last_density = below, min(model.last_density, density)
    append_row(model, density, energy, pressure, fastest)
    core[below].proton_fraction = fraction
    append_row(model, factor * density, factor * (energy + pressure) - pressure, pressure, 0.0)
    model.core_rows = rows + shift
    return True


TRANSITION = Segment(
    name="density-jump",
    parameters=(
        Parameter("transition_density", "fm^-3", (0.24, 0.8), r"n_\mathrm{t}"),
        Parameter("density_jump", "1", (0.0, 1.0), r"\Delta n/n"),
    ),
    prepare=prepare,
    fill=fill,
    filled_rows=2,
)
