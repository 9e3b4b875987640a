"""A first-order transition to matter of constant sound speed (Alford, Han and Prakash 2013, PRD 88, 083013).

At the transition density, where the matter has eps_t and P_t, the energy density jumps by the fraction j. Above it

    P = P_t + cs^2 [eps - (1 + j) eps_t],    n grows as (eps + P)^(1/(1 + cs^2))
"""

import math

from nsdist.compiled.jit import Record
from nsdist.physics.eos.family import Parameter, Segment
from nsdist.physics.matter.equilibrium import append_row, drop_rows_from
from nsdist.physics.matter.star_matter import star_matter

ROWS = 50
STEP = 0.12  # in ln(eps + P)


def prepare(model: Record, quarks: Record) -> bool:
    is_in_range = 0.12 <= quarks.transition_density <= 2.0 and 0.0 <= quarks.energy_jump <= 20.0
    return bool(is_in_range and 0.05 <= quarks.quark_cs2 <= 2.0)


def fill(model: Record, quarks: Record) -> bool:
    """Replace the rows above the transition. A core that ends below it is left as it is."""
    density, jump, speed_squared = quarks.transition_density, quarks.energy_jump, quarks.quark_cs2
    energy, pressure, fraction = star_matter(model, density)
    if not pressure > 0.0:
        return True
    drop_rows_from(model, density)
    append_row(model, density, energy, pressure, math.nan)
    model.core[model.core_rows - 1].proton_fraction = fraction

    # The pressure and the chemical potential are continuous.
    quark_energy = energy * (1.0 + jump)
    density *= (quark_energy + pressure) / (energy + pressure)
    start, growth = quark_energy + pressure, math.exp(STEP)
    enthalpy_density, density_growth = start, math.exp(STEP / (1.0 + speed_squared))
    for row in range(ROWS - 1):
        rise = (enthalpy_density - start) / (1.0 + speed_squared)
        if (row > 0 or jump > 1e-9) and not append_row(
            model, density, quark_energy + rise, pressure + speed_squared * rise, speed_squared if row else 0.0
        ):
            break
        enthalpy_density, density = enthalpy_density * growth, density * density_growth
    return True


TRANSITION = Segment(
    name="quark-core",
    parameters=(
        Parameter("transition_density", "fm^-3", (0.24, 0.8), r"n_\mathrm{t}"),
        Parameter("energy_jump", "1", (0.0, 1.2), r"\Delta\varepsilon/\varepsilon"),
        Parameter("quark_cs2", "1", (1 / 3, 1.0), r"c_{s,\mathrm{q}}^2"),
    ),
    prepare=prepare,
    fill=fill,
    filled_rows=ROWS,
)
