"""Solve many models in one compiled call, and copy out what was asked for."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdist.compiled.jit import Floats, Record, driver, inline, kernel
from nsdist.compiled.plug_ins import PLUG_IN, call
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.matter.equilibrium import potential
from nsdist.physics.matter.phases import fraction
from nsdist.physics.matter.records import ELECTRON_POTENTIAL
from nsdist.physics.matter.star_matter import row_at, solve_local
from nsdist.physics.quantity import Request
from nsdist.physics.solver import Solver
from nsdist.physics.stars.curve import LOG_TIDAL, MASS, PRESSURE, RADIUS, UNSTABLE
from nsdist.physics.status import Status
from nsdist.physics.steps import CORE, STARS, load, require
from nsdist.physics.workspace import SATURATION_NAMES
from nsdist.species import INDEX

WORK_PER_CALL = 400_000  # about a tenth of a second, since Python handles an interrupt only between calls
KEPT_STARS = 128

TABLE_COLUMNS = ("density", "energy_density", "pressure", "proton_fraction")
CURVE_COLUMNS = ("mass", "radius", "tidal_deformability", "central_pressure", "central_enthalpy", "branch")
SCALARS, AT_MASSES = (
    (*SATURATION_NAMES, "max_mass", "max_mass_radius", "max_sound_speed"),
    ("radius", "tidal_deformability"),
)

ONSETS, URCA_MASS = ("onset_density", "onset_mass"), "direct_urca_mass"

REQUEST = np.dtype([("plug_in", PLUG_IN), ("needs", "i8")])


class Solved(NamedTuple):
    status: NDArray[np.int8]  # (models)
    values: Floats  # (requests, models); NaN where a model has no such matter or star
    tables: NDArray[np.float32]  # (TABLE_COLUMNS, models, rows), padded with NaN
    curves: NDArray[np.float32]  # (CURVE_COLUMNS, models, stars), padded with NaN


def linked_requests(solver: Solver, requests: Sequence[Request]) -> NDArray[Any]:
    return np.array([(solver.linker.link(each), solver.mask(*each.quantity.steps)) for each in requests], REQUEST)


@inline
def value_of(model: Record, request: Record) -> float:
    """Solve what a `REQUEST` needs, and return its value, or NaN if there is none."""
    value = math.nan if require(model, request.needs) else call(request.plug_in, model)
    return value if math.isfinite(value) else math.nan


@kernel
def _copy_table(model: Record, out: NDArray[np.float32]) -> None:
    table = model.table
    core_start = table.core_start
    # The first law gives the crust's baryon density: mu = (eps + P)/n grows as exp(h).
    surface_potential = potential(model.core[table.first_core_row]) * math.exp(-table.enthalpy[core_start])
    for row in range(table.rows):
        energy, pressure = table.energy_density[row], table.pressure[row]
        out[1, row], out[2, row] = energy, pressure
        if row < core_start:
            out[0, row] = (energy + pressure) / surface_potential * math.exp(-table.enthalpy[row])
        else:
            core = model.core[table.first_core_row + row - core_start]
            out[0, row], out[3, row] = core.density, core.proton_fraction


@kernel
def _copy_curve(curve: Record, out: NDArray[np.float32]) -> None:
    """Copy the stars up to the last stable one, and any more that fit. If they are too many, thin the branches."""
    last = curve.count - 1
    while last >= out.shape[1] and curve.branch[last] == UNSTABLE:
        last -= 1
    stride, kept = 1 if last < out.shape[1] else 1 + last // (out.shape[1] - 32), 0
    for star in range(last + 1):
        is_inside = 0 < star < last and curve.branch[star - 1] == curve.branch[star] == curve.branch[star + 1]
        if (is_inside and star % stride) or kept == out.shape[1]:
            continue
        values = curve.differences[star, 0]
        out[0, kept], out[1, kept], out[2, kept] = values[MASS], values[RADIUS], math.exp(values[LOG_TIDAL])
        out[3, kept], out[4, kept], out[5, kept] = values[PRESSURE], curve.enthalpy[star], curve.branch[star]
        kept += 1


@inline
def _evaluate_one(model: Record, parameters: Floats, steps: int, requests: NDArray[Any], values: Floats) -> int:
    load(model, parameters)
    status = require(model, steps)
    for column in range(requests.size):
        values[column] = value_of(model, requests[column])
    return status


@driver
def _evaluate(
    workspace: NDArray[Any],
    parameters: Floats,
    steps: int,
    requests: NDArray[Any],
    solved: Solved,
    start: int,
    stop: int,
) -> None:
    for index in range(start, stop):
        solved.status[index] = _evaluate_one(workspace[0], parameters[index], steps, requests, solved.values[:, index])


@driver
def _evaluate_with_curves(
    workspace: NDArray[Any],
    parameters: Floats,
    steps: int,
    requests: NDArray[Any],
    solved: Solved,
    start: int,
    stop: int,
) -> None:
    model = workspace[0]
    for index in range(start, stop):
        solved.status[index] = _evaluate_one(model, parameters[index], steps, requests, solved.values[:, index])
        if solved.status[index] == Status.USABLE.value:
            _copy_table(model, solved.tables[:, index])
            _copy_curve(model.sequence.curve, solved.curves[:, index])


@driver
def _describe_rows(
    workspace: NDArray[Any], parameters: Floats, steps: int, species: NDArray[np.int64], out: Floats
) -> None:
    model = workspace[0]
    table, local = model.table, model.local
    for index in range(len(parameters)):
        load(model, parameters[index])
        if require(model, steps):
            continue
        for row in range(0 if model.has_clusters else table.core_start, table.rows):
            density = model.core[table.first_core_row + row - table.core_start].density
            if solve_local(model, row_at(model, density), density):
                for column in range(species.size):
                    out[index, row, column] = fraction(local, species[column])
                others = out[index, row, species.size :]
                others[0], others[1] = local.unknowns[ELECTRON_POTENTIAL], local.cluster_mass_number
                others[2] = local.cluster_charge


class Batch:
    """A solver with its requests. The last model that it solved is still in its workspace."""

    def __init__(self, solver: Solver, requests: Sequence[Request], *, with_status: bool) -> None:
        self.solver, self.requests = solver, linked_requests(solver, requests)
        self.steps = solver.mask(STARS) if with_status else 0
        work = sum(step.cost for step in STARS.lineage) + sum(2 * request.quantity.cost for request in requests)
        self.models_per_call = max(1, WORK_PER_CALL // work)

    def solve(self, parameters: Floats, *, keep_curves: bool = False) -> Solved:
        models, solver = len(parameters), self.solver
        rows, stars = (solver.eos.table_rows, KEPT_STARS) if keep_curves else (0, 0)
        solved = Solved(
            np.empty(models, np.int8),
            np.empty((self.requests.size, models)),
            np.full((len(TABLE_COLUMNS), models, rows), np.nan, np.float32),
            np.full((len(CURVE_COLUMNS), models, stars), np.nan, np.float32),
        )
        parameters, evaluate = (
            np.array(parameters, float, order="C"),
            _evaluate_with_curves if keep_curves else _evaluate,
        )
        for start in range(0, models, self.models_per_call):
            stop = min(start + self.models_per_call, models)
            solver.run(evaluate, solver.workspace, parameters, self.steps, self.requests, solved, start, stop)
        return solved

    def composition(self, parameters: Floats, species: Sequence[str], rows: int) -> Floats:
        """Return (models, rows, columns) on each model's table: the fractions, mu_e, and any clusters' A and Z."""
        solver, out = self.solver, np.full((len(parameters), rows, len(species) + 3), np.nan)
        parameters, indices = np.array(parameters, float, order="C"), np.array([INDEX[name] for name in species], int)
        for start in range(0, len(parameters), self.models_per_call):
            part = slice(start, start + self.models_per_call)
            solver.run(_describe_rows, solver.workspace, parameters[part], solver.mask(CORE), indices, out[part])
        return out


@functools.lru_cache(16)
def _idle_batches(eos: EquationOfState, requests: tuple[Request, ...], with_status: bool) -> list[Batch]:
    """Linking takes longer than solving one model, so a batch is kept. A thread takes it out while it uses it."""
    return []


@contextlib.contextmanager
def _batch(eos: EquationOfState, requests: Sequence[Request], *, with_status: bool) -> Iterator[Batch]:
    idle = _idle_batches(eos, tuple(requests), with_status)
    try:
        batch = idle.pop()
    except IndexError:
        batch = Batch(Solver(eos), requests, with_status=with_status)
    yield batch
    idle.append(batch)


def evaluate(eos: EquationOfState, parameters: Floats, requests: Sequence[Request]) -> Floats:
    """Return (requests, models), and solve no more than they need. A chain's repeated rows are solved once."""
    is_new = np.ones(len(parameters), bool)
    is_new[1:] = (parameters[1:] != parameters[:-1]).any(axis=1)
    with _batch(eos, requests, with_status=False) as batch:
        values = batch.solve(parameters[is_new]).values
    return values if is_new.all() else values[:, np.cumsum(is_new) - 1]


def summarise(
    eos: EquationOfState, parameters: Floats, masses: Sequence[float], *, keep_curves: bool = False
) -> dict[str, NDArray[Any]]:
    """Return the variables that `solve` gives and that a population stores, with models along the first axis."""
    requests = [*map(eos.request, SCALARS), *(eos.request(name, mass=mass) for name in AT_MASSES for mass in masses)]
    with _batch(eos, requests, with_status=True) as batch:
        solved = batch.solve(parameters, keep_curves=keep_curves)
    variables: dict[str, NDArray[Any]] = {"status": solved.status}
    variables |= zip(SCALARS, solved.values, strict=False)
    by_mass = solved.values[len(SCALARS) :].reshape(len(AT_MASSES), len(masses), len(parameters))
    variables |= zip(AT_MASSES, by_mass.transpose(0, 2, 1), strict=True)
    variables["causal"] = variables["max_sound_speed"] <= 1.0
    if keep_curves:
        variables |= {f"eos_{name}": column for name, column in zip(TABLE_COLUMNS, solved.tables, strict=True)}
        variables |= {f"curve_{name}": column for name, column in zip(CURVE_COLUMNS, solved.curves, strict=True)}
        variables["curve_branch"] = np.nan_to_num(variables["curve_branch"], nan=UNSTABLE).astype(np.int8)
    return variables


def composition(eos: EquationOfState, parameters: Floats, species: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Return the variables that go with `summarise`'s tables, for matter that is more than nucleons."""
    requests = [*(eos.request(name, species=each) for name in ONSETS for each in species), eos.request(URCA_MASS)]
    with _batch(eos, requests, with_status=True) as batch:
        solved, rows = batch.solve(parameters), batch.composition(parameters, species, eos.table_rows)
    rows[solved.status != Status.USABLE] = np.nan
    onsets = solved.values[:-1].reshape(len(ONSETS), len(species), len(parameters)).transpose(0, 2, 1)
    fractions = rows[..., : len(species)].astype(np.float32)
    return {"eos_fraction": fractions, URCA_MASS: solved.values[-1], **dict(zip(ONSETS, onsets, strict=True))}
