"""The lowest density at which a threshold of `records.LOCAL` is passed."""

import math

from nsdist.compiled.algebra import narrowed, next_trial
from nsdist.compiled.jit import Record, inline, kernel
from nsdist.physics.matter.equilibrium import potential
from nsdist.physics.matter.records import URCA
from nsdist.physics.matter.star_matter import describe_nucleons, row_at, solve_local
from nsdist.physics.workspace import FIELDS
from nsdist.species import MUON

PRECISION = 1e-5  # MeV


@inline
def _is_passed(model: Record, row: Record, which: int) -> bool:
    if row.phase.address:
        return bool(row.present >> which & 1)
    if math.isnan(row.proton_fraction):
        return False
    if row.density >= model.last_density:
        return solve_local(model, row_at(model, row.density), row.density) and model.local.thresholds[which] > 0.0
    if MUON < which < URCA:
        return False
    describe_nucleons(model.local, row.density, row.unknowns[FIELDS])
    return bool(model.local.thresholds[which] > 0.0)


@inline
def _threshold(model: Record, below: int, which: int, density: float) -> float:
    return model.local.thresholds[which] if solve_local(model, below, density) else math.nan


@kernel
def onset(model: Record, which: int, first: int) -> tuple[float, float]:
    """Return the density and mu_n, from the row `first` on; infinity if it never is. A jump counts from its foot."""
    for index in range(first, model.core_rows):
        row, low = model.core[index], model.core[max(index - 1, first)]
        if not _is_passed(model, row, which):
            continue
        if row.pressure <= low.pressure:
            return low.density, potential(low)
        if low.phase.address and which > MUON and which != URCA:  # the phase has put this row on it
            return row.density, potential(row)
        at_low, at_high = (
            _threshold(model, index - 1, which, low.density),
            _threshold(model, index - 1, which, row.density),
        )
        if not (math.isfinite(at_low) and at_low <= 0.0 < at_high):
            return (low.density, potential(low)) if at_low > 0.0 else (row.density, potential(row))
        bracket = (low.density, at_low, row.density, at_high)
        for _ in range(20):
            density = next_trial(bracket)
            value = _threshold(model, index - 1, which, density)
            if not abs(value) > PRECISION:
                break
            bracket = narrowed(bracket, density, value)
        return density, potential(model.local)
    return math.inf, math.inf
