"""Tabulate any phase of matter, with a row on each onset, and solve it again anywhere between its rows.

A phase is a plug-in that takes the workspace, and solves `model.local` from the unknowns that it finds there. Each
row keeps its unknowns and their change up to the next row, so a point a fraction of the way along starts close to
its solution, and stays on the rows' branch.
"""

import math

from nsdist.compiled.algebra import narrowed, next_trial
from nsdist.compiled.jit import Record, inline, kernel
from nsdist.compiled.plug_ins import call
from nsdist.physics.matter.equilibrium import append_row, is_stable, potential
from nsdist.physics.matter.fermi_gas import gas_at
from nsdist.physics.matter.records import COORDINATE, ELECTRON_POTENTIAL, ROOM, THRESHOLDS, UNKNOWNS, URCA
from nsdist.physics.status import Status
from nsdist.species import ELECTRON, MUON, PROTON, SPECIES_COUNT
from nsdist.units import ELECTRON_MASS, MEV3_PER_INVERSE_FM3, MUON_MASS

# The largest last Newton step in MeV, for a row and for a quantity. Errors in eps and P are of second order in it.
FOR_A_ROW, PRECISELY = 3e-2, 1e-6
ROW_STEP = 0.06  # of the density; so are the next three
SHORTEST_STEP, SHORT_INTERVAL, SHORTEST_INTERVAL = 1e-3, 5e-3, 1e-4
PHASE_ROWS = 100  # the most that one phase adds
# Electrons leave no mark on the pressure where they turn into positrons, and direct Urca leaves none at all.
WITHOUT_ROWS = 1 << ELECTRON | 1 << URCA


@inline
def clear(local: Record) -> None:
    for species in range(SPECIES_COUNT):
        local.densities[species] = 0.0
    for which in range(THRESHOLDS):
        local.thresholds[which] = -math.inf
    local.thresholds[ROOM], local.quark_share = math.inf, 0.0
    local.cluster_mass_number = local.cluster_charge = local.cluster_radius = math.nan


@inline
def leptons(mu_e: float) -> tuple[float, float, float, float]:
    """Return the densities of electrons and muons, their pressure, and dn/dmu. Below zero they are antiparticles."""
    electrons, muons = gas_at(abs(mu_e), ELECTRON_MASS, 2.0), gas_at(abs(mu_e), MUON_MASS, 2.0)
    return (
        math.copysign(electrons.density, mu_e),
        math.copysign(muons.density, mu_e),
        electrons.pressure + muons.pressure,
        electrons.susceptibility + muons.susceptibility,
    )


@inline
def add_leptons(local: Record) -> float:
    """Write the leptons that go with the unknown mu_e, and return their pressure."""
    mu_e = local.unknowns[ELECTRON_POTENTIAL]
    local.densities[ELECTRON], local.densities[MUON], pressure, _ = leptons(mu_e)
    local.thresholds[ELECTRON], local.thresholds[MUON] = abs(mu_e) - ELECTRON_MASS, abs(mu_e) - MUON_MASS
    return pressure


@inline
def add_urca(local: Record, neutron_momentum: float, proton_momentum: float) -> None:
    """n -> p e nu runs where the Fermi momenta can close a triangle."""
    electron_momentum = math.sqrt(max(max(local.unknowns[ELECTRON_POTENTIAL], 0.0) ** 2 - ELECTRON_MASS**2, 0.0))
    local.thresholds[URCA] = proton_momentum + electron_momentum - neutron_momentum


@inline
def set_state(local: Record, density: float, mu_n: float, pressure: float) -> None:
    """Take n, mu_n and P in powers of MeV."""
    local.density, local.pressure = density * (1.0 / MEV3_PER_INVERSE_FM3), pressure * (1.0 / MEV3_PER_INVERSE_FM3)
    local.energy_density = mu_n * local.density - local.pressure


@inline
def fraction(local: Record, species: int) -> float:
    return float(local.densities[species] / (local.density * MEV3_PER_INVERSE_FM3))


@inline
def _present(local: Record) -> int:
    bits = 0
    for which in range(THRESHOLDS):
        bits |= int(local.thresholds[which] > 0.0) << which
    return bits


@kernel
def solve_along(model: Record, row: Record, along: float, tolerance: float) -> bool:
    """Solve a row's phase, a fraction `along` of the way to the next row."""
    for unknown in range(UNKNOWNS):
        model.local.unknowns[unknown] = row.unknowns[unknown] + along * row.trend[unknown]
    model.local.tolerance = tolerance
    return bool(call(row.phase, model))


@kernel
def solve_phase(model: Record, row: Record, density: float) -> bool:
    """Solve a row's phase at a density between that row and the next."""
    # Secants, and no bracket: the rows themselves are less precise than this.
    along, slope, miss, step = (density - row.density) / row.span, row.span, 0.0, 0.0
    for _ in range(12):
        if not solve_along(model, row, along, PRECISELY):
            return False
        slope = (model.local.density - density - miss) / step if abs(step) > 1e-6 else slope
        miss = model.local.density - density
        if abs(miss) < 2e-10 * density or not slope > 0.0:
            break
        step = max(min(-miss / slope, 0.5 * (1.0 - along) + 0.01), -0.5 * along - 0.01)
        along += step
    model.local.energy_density -= potential(model.local) * miss
    model.local.density = density
    return bool(abs(miss) < 1e-7 * density)


@kernel
def keep_row(model: Record, phase: Record) -> bool:
    """Append `model.local` as a row of a phase, and return whether more are wanted."""
    local, rows = model.local, model.core_rows
    is_wanted = append_row(model, local.density, local.energy_density, local.pressure, math.nan)
    if model.core_rows > rows:
        row = model.core[rows]
        row.phase.address, row.phase.state, row.present = phase.address, phase.state, _present(local) | 1 << ROOM
        row.proton_fraction = fraction(local, PROTON)
        for unknown in range(UNKNOWNS):
            row.unknowns[unknown], row.trend[unknown] = local.unknowns[unknown], 0.0
        row.span = 0.0
    return is_wanted


@inline
def aim(row: Record, local: Record) -> None:
    """Make a row's trend lead to the matter that was solved last."""
    row.span = local.density - row.density
    for unknown in range(UNKNOWNS):
        row.trend[unknown] = local.unknowns[unknown] - row.unknowns[unknown]


@inline
def extrapolate(model: Record, first: int, rise: float, by_density: bool) -> None:
    """Set the last row's trend over a `rise` in the density or else the coordinate, by a parabola.

    It goes through the last three rows, but through none below `first`.
    """
    index = model.core_rows - 1
    row, below, lowest = model.core[index], model.core[max(index - 1, first)], model.core[max(index - 2, first)]
    last, before = (below.span, lowest.span) if by_density else (below.trend[COORDINATE], lowest.trend[COORDINATE])
    bend = (rise + last) / (last + before) if index - first > 1 else 0.0
    nearer, further = rise * (1.0 + bend) / last, rise * bend / before
    row.span = nearer * below.span - further * lowest.span
    for unknown in range(UNKNOWNS):
        row.trend[unknown] = nearer * below.trend[unknown] - further * lowest.trend[unknown]


@kernel
def _step_back_to_onset(model: Record, row: Record) -> int:
    """If a threshold changed its sign since a row, move `model.local` back to the first that did, and return which."""
    local, found, settled = model.local, -1, WITHOUT_ROWS
    for _ in range(THRESHOLDS):
        changed, which = (_present(local) ^ row.present) & ~settled, 0
        if not changed:
            break
        while not changed >> which & 1:
            which += 1
        found, settled, after = which, settled | 1 << which, local.thresholds[which]
        solve_along(model, row, 0.0, FOR_A_ROW)
        bracket = (0.0, local.thresholds[which], 1.0, after)
        for _ in range(20 if bracket[1] * bracket[3] < 0.0 else 0):
            along = next_trial(bracket)
            if not solve_along(model, row, along, 0.1 * FOR_A_ROW) or abs(local.thresholds[which]) < 0.2 * FOR_A_ROW:
                break
            bracket = narrowed(bracket, along, local.thresholds[which])
        if local.density < row.density * (1.0 + SHORTEST_INTERVAL):
            break
        aim(row, local)
    return found


@kernel
def _advance(model: Record, first: int, step: float) -> int:
    """Solve the matter about one step above the last row, and return a `Status`."""
    row, local = model.core[model.core_rows - 1], model.local
    extrapolate(model, first, step * row.density, True)
    along = 1.0
    for _ in range(4):
        if not solve_along(model, row, along, FOR_A_ROW):
            break
        rise = (local.density - row.density) / (step * row.density)
        if 0.2 < rise < 1.5:
            aim(row, local)
            return Status.USABLE.value
        along = min(max(along / rise, -4.0), 4.0)
    return Status.NO_FIELD_SOLUTION.value


@kernel
def follow(model: Record, phase: Record, coordinate_slope: float) -> bool:
    """Append `model.local`, and then the rows of its phase. Return whether the phase itself ends, at `model.local`.

    `coordinate_slope` is a rough derivative of its coordinate by the density. The last of several rows gets no phase.
    """
    first, local, step, has_ended = model.core_rows, model.local, ROW_STEP, False
    is_wanted = keep_row(model, phase)
    model.core[first].span, model.core[first].trend[COORDINATE] = 1.0, coordinate_slope
    for _ in range(2 * PHASE_ROWS):
        if has_ended or not is_wanted or model.core_rows - first == PHASE_ROWS:
            break
        row, status = model.core[model.core_rows - 1], _advance(model, first, step)
        onset = -1 if status else _step_back_to_onset(model, row)
        interval = local.density / row.density - 1.0
        # Over a short interval the first law is lost in rounding.
        is_rising = is_stable(row, local) if interval > SHORTEST_STEP else local.pressure > row.pressure
        if not status and interval > SHORTEST_INTERVAL and not is_rising:
            status = Status.UNSTABLE_MATTER.value
        if status:
            step *= 0.4
            if step < 2.0 * SHORTEST_STEP:
                model.core_end = status
                break
            continue
        has_ended, step = onset == ROOM, min(1.5 * step, ROW_STEP)
        switched = 0 if onset < 0 else 1 << onset
        if interval <= SHORTEST_INTERVAL:
            row.present ^= switched
            continue
        is_wanted = keep_row(model, phase)
        last = model.core[model.core_rows - 1]
        last.present = last.present & ~switched | ~row.present & switched
        if interval < SHORT_INTERVAL:  # a cubic through two such rows would be mostly rounding error
            last.fastest = (local.pressure - row.pressure) / (local.energy_density - row.energy_density)
    if model.core_rows > first + 1:
        model.core[model.core_rows - 1].phase.address = 0
    return has_ended and is_wanted
