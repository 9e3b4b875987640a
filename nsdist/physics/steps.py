"""Solve a model step by step, each step at most once and only when a quantity or a term needs it.

A module with a calculation of its own declares a `Step` beside the quantities that need it.
"""

import math
from dataclasses import dataclass

from nsdist.compiled.jit import Floats, Record, inline
from nsdist.compiled.plug_ins import PlugIn, call, view
from nsdist.physics.matter.equilibrium import drop_dips, fill_core, potential
from nsdist.physics.matter.uniform import find_saturation
from nsdist.physics.stars.central_prior import weigh_track
from nsdist.physics.stars.curve import LOG_TIDAL, MASS, RADIUS
from nsdist.physics.stars.sequence import FEWEST_STARS, SEQUENCE_SOLVER
from nsdist.physics.stars.track import lay_track
from nsdist.physics.status import Status
from nsdist.physics.workspace import on_model

# A table that ends below this log-enthalpy holds up only white dwarfs, whose peak must not pass for a neutron star's.
LEAST_ENTHALPY = 0.1
WIDEST = 200.0  # km for each solar mass; a heaviest star that is wider is a swollen crust, and no neutron star


@dataclass(frozen=True, eq=False)
class Step:
    plug_in: PlugIn  # it returns a `Status`
    cost: int  # in quarters of a rough microsecond; a clock would make a run differ between machines
    after: tuple["Step", ...] = ()

    @property
    def lineage(self) -> list["Step"]:
        """The steps that this one needs, and then itself."""
        return [*dict.fromkeys(earlier for step in self.after for earlier in step.lineage), self]


@inline
def forget(model: Record) -> None:
    model.solved = model.failed = model.work = 0


@inline
def load(model: Record, parameters: Floats) -> None:
    """Start on a new model."""
    for index in range(model.parameter_count):
        model.parameters[index] = view(model.parameter_cells[index])[0] = parameters[index]
    forget(model)


@inline
def require(model: Record, steps: int) -> int:
    """Solve those `steps` that are missing, and return a `Status`. `Solver.mask` gives their bits."""
    missing, index = steps & ~model.solved, 0
    if missing & model.failed:
        return int(model.status)
    while missing >> index:
        if missing >> index & 1:
            status = int(call(model.steps[index].plug_in, model))
            if status:
                model.failed |= 1 << index
                model.status = status
                return status
            model.solved |= 1 << index
            model.work += model.steps[index].cost
        index += 1
    return 0


def _prepare(model: Record, step: Record) -> int:
    for index in range(model.parameter_count):
        if not math.isfinite(model.parameters[index]):
            return Status.INVALID_PARAMETERS.value
    model.last_density = model.last_nucleon_density = math.inf
    model.is_bare = model.is_cut_off = model.has_clusters = False
    model.mean_field.baryon_count = 0
    for segment in range(model.segment_count):
        if not call(model.prepare[segment], model):
            return Status.INVALID_PARAMETERS.value
    return Status.USABLE.value


def _saturate(model: Record, step: Record) -> int:
    for index in range(model.saturation.size):
        model.saturation[index] = math.nan
    if model.matter.address and not find_saturation(model):
        return Status.NO_SATURATION.value
    return Status.USABLE.value


def _tabulate(model: Record, step: Record) -> int:
    """Fill the core segment by segment, and put it under its crust. In the core, h = ln(mu) + constant."""
    fill_core(model)
    drop_dips(model)
    for segment in range(model.segment_count):
        if model.fill[segment].address and not call(model.fill[segment], model):
            return int(model.core_end)
    table, core = model.table, model.core
    if model.is_bare:
        table.crust_rows = table.core_start = 0
        table.enthalpy[0], first = 0.0, 0 if model.core_rows > 1 else -1
    else:
        first = int(call(model.crust, model))
    if first < 0:
        return Status.NO_CRUST_JOIN.value if model.core_end == Status.NO_MASS_PEAK.value else int(model.core_end)
    row = table.core_start
    offset, enthalpy = table.enthalpy[row] - math.log(potential(core[first])), table.enthalpy[max(row - 1, 0)]
    for index in range(first, model.core_rows):
        table.enthalpy[row] = enthalpy = max(offset + math.log(potential(core[index])), enthalpy)
        table.energy_density[row], table.pressure[row] = core[index].energy_density, core[index].pressure
        row += 1
    table.rows, table.first_core_row = row, first
    return Status.USABLE.value


def _solve_stars(model: Record, step: Record) -> int:
    table, rows, curve = model.table, model.table.rows, model.sequence.curve
    curve.heaviest = -1
    if table.enthalpy[rows - 1] > LEAST_ENTHALPY:
        columns = (table.enthalpy[:rows], table.energy_density[:rows], table.pressure[:rows])
        call(step.solver, (model.sequence, columns, step.least_stars))
    if curve.heaviest < 0 or not (curve.reaches_peak or model.is_cut_off):
        is_complete = model.core_end == Status.NO_MASS_PEAK.value
        return Status.NO_STABLE_STAR.value if is_complete and curve.heaviest < 0 else int(model.core_end)
    heaviest = curve.differences[curve.heaviest, 0]
    if heaviest[RADIUS] > WIDEST * heaviest[MASS]:
        return Status.NO_STABLE_STAR.value
    for star in range(curve.count):
        if curve.branch[star] >= 0 and math.isnan(curve.differences[star, 0, LOG_TIDAL]):
            raise FloatingPointError("a tidal deformability")
    return Status.USABLE.value


def _lay_track(model: Record, step: Record) -> int:
    lay_track(model.sequence.curve, model.track, model.track.lowest_mass)
    if model.track.is_weighted:
        weigh_track(model)
    return Status.USABLE.value


COUPLINGS = Step(on_model(_prepare), 4)
SATURATION = Step(on_model(_saturate), 12, (COUPLINGS,))
CORE = Step(on_model(_tabulate), 40, (SATURATION,))
STARS = Step(on_model(_solve_stars, solver=SEQUENCE_SOLVER, least_stars=FEWEST_STARS), 140, (CORE,))
TRACK = Step(on_model(_lay_track), 0, (STARS,))  # for likelihoods that are integrated along the stars
