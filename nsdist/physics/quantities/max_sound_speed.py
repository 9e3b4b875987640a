"""The fastest sound inside a model's stable stars. A model is causal if that is no faster than light.

Between two rows, cs^2 = d ln mu/d ln n comes from the cubic through their eps and mu. That misses what is narrower
than the rows, so the matter itself is solved on both sides of each kink, and wherever neighbouring cubics disagree.
"""

import math

from nsdist.compiled.jit import Record, inline
from nsdist.physics.matter.equilibrium import SOUND_STEP, squared_sound_speed
from nsdist.physics.matter.star_matter import is_in_equilibrium, solved_squared_sound_speed
from nsdist.physics.quantity import quantity
from nsdist.physics.stars.centre import core_interval
from nsdist.physics.steps import STARS

RESOLVED = 2e-3  # the most by which the cubics on the two sides of a row differ in cs^2, where they follow the matter
HIDDEN = 10.0  # times that difference may lie between the rows
PROBES = 8


@inline
def _densest_centre(model: Record) -> tuple[int, float]:
    """Return the core row below the centre of the densest stable star, and the fraction of the way to the next."""
    curve = model.sequence.curve
    densest = curve.count - 1
    while curve.branch[densest] < 0:
        densest -= 1
    last, fraction, _ = core_interval(model, curve.enthalpy[densest])
    return last, fraction


@inline
def _speed(speed_squared: float) -> float:
    """Matter with cs^2 = 1 exactly is causal, whichever way it rounds."""
    return 1.0 if 1.0 < speed_squared < 1.0 + 1e-9 else math.sqrt(speed_squared)


@inline
def _solved_at(model: Record, row: int, fraction: float) -> float:
    """Return cs^2 a fraction of the way to the next row, from a step that stays between the two; 0 if it has none."""
    low, high = model.core[row].density, model.core[row + 1].density / (1.0 + SOUND_STEP)
    speed_squared = solved_squared_sound_speed(model, row, low + fraction * (high - low))
    return speed_squared if math.isfinite(speed_squared) else 0.0


@quantity("c", r"c_s^\mathrm{max}", "largest sound speed inside a stable star", STARS)
def max_sound_speed(model: Record, at: Record) -> float:
    core, largest = model.core, 0.0
    last, reach = _densest_centre(model)
    # Downwards, because sound is usually fastest near the centre, and slower matter then needs no closer look.
    for row in range(last, model.table.first_core_row - 1, -1):
        low, high, top = core[row], core[row + 1], min(max(reach, 0.0), 1.0) if row == last else 1.0
        if row < last and not math.isnan(high.fastest):
            largest = max(largest, high.fastest)
            continue
        start, end = squared_sound_speed(low, high, 0.0), squared_sound_speed(low, high, top)
        estimate = max(start, squared_sound_speed(low, high, 0.5 * top), end)
        if not is_in_equilibrium(model, high.density):
            largest = max(largest, high.fastest if high.fastest < estimate else estimate)
            continue
        mismatch = 0.0
        if low.is_kink:
            largest = max(largest, _solved_at(model, row, 0.0))
        elif row > model.table.first_core_row:
            mismatch = abs(start - squared_sound_speed(core[row - 1], low, 1.0))
        if high.is_kink:
            largest = max(largest, _solved_at(model, row, top))
        elif row + 2 < model.core_rows and core[row + 2].density <= model.last_density:
            above = squared_sound_speed(high, core[row + 2], 0.0)
            mismatch = max(mismatch, abs(squared_sound_speed(low, high, 1.0) - above))
        if mismatch > RESOLVED and estimate + HIDDEN * mismatch > largest:
            for probe in range(PROBES + 1):
                largest = max(largest, _solved_at(model, row, top * probe / PROBES))
        else:
            largest = max(largest, estimate)
    return _speed(largest)


@quantity("c", r"\bar c_s^\mathrm{max}", "largest sound speed, averaged between two rows of the model's table", STARS)
def max_sound_speed_between_rows(model: Record, at: Record) -> float:
    """The largest of dP/d eps from row to row, and of cs^2 at the centre of the densest stable star."""
    last, fraction = _densest_centre(model)
    largest = squared_sound_speed(model.core[last], model.core[last + 1], fraction) if last >= 0 else 0.0
    for index in range(model.table.first_core_row, last):
        low, high = model.core[index], model.core[index + 1]
        largest = max(largest, (high.pressure - low.pressure) / (high.energy_density - low.energy_density))
    return _speed(largest)
