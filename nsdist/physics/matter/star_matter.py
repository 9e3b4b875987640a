"""The matter of a solved core, at any density between its rows.

A phase, or the family's nucleons, are solved afresh there. Other matter is interpolated, and has no composition.
"""

import math

from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.equilibrium import (
    SOUND_STEP,
    between,
    equilibrate,
    squared_sound_speed,
    start_from,
)
from nsdist.physics.matter.fermi_gas import fermi_momentum
from nsdist.physics.matter.phases import add_leptons, add_urca, clear, fraction, solve_phase
from nsdist.physics.matter.records import ELECTRON_POTENTIAL
from nsdist.species import ELECTRON, MUON, NEUTRON, PROTON
from nsdist.units import ELECTRON_MASS, MEV3_PER_INVERSE_FM3

SMOOTH_RATIO = 1.3  # of cs^2 in neighbouring intervals; more than this is a kink


@inline
def row_at(model: Record, density: float) -> int:
    """Return the row from which a density is solved, or -1 if the density is outside the core.

    That is the last one at or below it, unless a phase ends just there.
    """
    low, high, core = 0, model.core_rows, model.core
    if high < 2 or not core[0].density <= density <= core[high - 1].density:
        return -1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if core[middle].density <= density else (low, middle)
    is_end = low > 0 and core[low].density == density and core[low - 1].phase.address and not core[low].phase.address
    return low - 1 if is_end else low


@inline
def is_in_equilibrium(model: Record, density: float) -> bool:
    """Whether the family's own nucleons reach this density."""
    return bool(model.matter.address and density <= model.last_density)


@inline
def _is_uniform(model: Record, below: int, density: float) -> bool:
    """Whether a row with no phase leads to the family's nucleons. Between clusters and the core it does not."""
    return is_in_equilibrium(model, density) and not (model.has_clusters and below < model.table.first_core_row)


@kernel
def star_matter(model: Record, density: float) -> tuple[float, float, float]:
    """Return eps, P and the proton fraction at any density inside the solved core, and NaN outside it."""
    below, local = row_at(model, density), model.local
    if below < 0:
        return math.nan, math.nan, math.nan
    if model.core[below].phase.address:
        if solve_phase(model, model.core[below], density):
            return local.energy_density, local.pressure, fraction(local, PROTON)
    elif _is_uniform(model, below, density):
        energy, pressure, protons, _ = equilibrate(model, density, start_from(model.point, model.core[below]), 1e-8)
        return energy, pressure, protons
    below = min(below, model.core_rows - 2)
    return between(model.core[below], model.core[below + 1], density)


@kernel
def describe_nucleons(local: Record, density: float, electron_momentum: float) -> None:
    """Write the composition of neutral nucleon matter."""
    clear(local)
    local.density, local.unknowns[ELECTRON_POTENTIAL] = density, math.sqrt(electron_momentum**2 + ELECTRON_MASS**2)
    add_leptons(local)
    protons = local.densities[ELECTRON] + local.densities[MUON]
    local.densities[NEUTRON], local.densities[PROTON] = density * MEV3_PER_INVERSE_FM3 - protons, protons
    local.thresholds[NEUTRON], local.thresholds[PROTON] = (
        fermi_momentum(local.densities[NEUTRON]),
        fermi_momentum(protons),
    )
    add_urca(local, local.thresholds[NEUTRON], local.thresholds[PROTON])


@kernel
def solve_local(model: Record, below: int, density: float) -> bool:
    """Solve `model.local` from the row `below` a density, and return whether the matter there has a composition."""
    if below < 0:
        return False
    if model.core[below].phase.address:
        return solve_phase(model, model.core[below], density)
    if not _is_uniform(model, below, density):
        return False
    local, start = model.local, start_from(model.point, model.core[below])
    local.energy_density, local.pressure, _, momentum = equilibrate(model, density, start, 1e-8)
    describe_nucleons(local, density, momentum)
    return not math.isnan(momentum)


@kernel
def fraction_at(model: Record, species: int, density: float) -> float:
    """Return the particles for each baryon, or NaN. Inside a jump the two sides share the volume by the lever rule."""
    below = row_at(model, density)
    if solve_local(model, below, density):
        return fraction(model.local, species)
    if not 0 <= below < model.core_rows - 1:
        return math.nan
    low, high, total = model.core[below].density, model.core[below + 1].density, 0.0
    for end, other in ((low, high), (high, low)):
        if not solve_local(model, row_at(model, end), end):
            return math.nan
        total += model.local.densities[species] * (other - density) / (other - end)
    return total / (density * MEV3_PER_INVERSE_FM3)


@kernel
def solved_squared_sound_speed(model: Record, below: int, density: float) -> float:
    """Return dP/d eps of nucleons in beta equilibrium just above a density, starting from the row `below` it."""
    start = start_from(model.point, model.core[below])
    energy, pressure, _, momentum = equilibrate(model, density, start, 1e-8)
    denser = equilibrate(model, density * (1.0 + SOUND_STEP), momentum, 1e-8)
    return (denser[1] - pressure) / (denser[0] - energy)


@kernel
def star_sound_speed_squared(model: Record, density: float) -> float:
    """Return dP/d eps just above any density inside the solved core, and NaN outside it."""
    below = row_at(model, density * (1.0 + 1e-12))
    if below < 0 or below == model.core_rows - 1:
        return math.nan
    low, high, local = model.core[below], model.core[below + 1], model.local
    if low.phase.address:
        if solve_phase(model, low, density):
            energy, pressure = local.energy_density, local.pressure
            if solve_phase(model, low, density * (1.0 + SOUND_STEP)):
                return float((local.pressure - pressure) / (local.energy_density - energy))
    elif _is_uniform(model, below, density * (1.0 + SOUND_STEP)):
        return solved_squared_sound_speed(model, below, density)
    # The cubic overshoots beside a kink, so it is held to what the family knows of this interval.
    speed_squared = max(squared_sound_speed(low, high, (density - low.density) / (high.density - low.density)), 0.0)
    bound = high.fastest
    for neighbour in (low, model.core[min(below + 2, model.core_rows - 1)]):
        # A table knows only each interval's mean, and smooth matter passes that on its way to the next.
        bound = neighbour.fastest if bound < neighbour.fastest < SMOOTH_RATIO * high.fastest else bound
    return float(bound if bound < speed_squared else speed_squared)
