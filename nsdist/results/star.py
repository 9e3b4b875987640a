"""The stars of one table or one model, as `nsdist star` gives them. Its imports are few, for a quick start."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdist.compiled.jit import Floats
from nsdist.errors import InputError, within
from nsdist.formats.eos import Stated, read_table
from nsdist.formats.eos.readings import Matter
from nsdist.physics.tables.checked import Stars, Table, stars_of
from nsdist.physics.tables.crust import with_crust
from nsdist.physics.tables.mending import mended
from nsdist.physics.tables.plausible import star_table
from nsdist.physics.tables.resampling import loses_enthalpy, refined
from nsdist.physics.tables.tabulated import Tabulated

if TYPE_CHECKING:
    from nsdist.physics.batch import Batch
    from nsdist.physics.eos.equation_of_state import EquationOfState

STARS_SOLVED = 100


class Composition(NamedTuple):
    """Of each row of a table, or NaN."""

    fractions: dict[str, Floats]  # the particles for each baryon, by species
    electron_potential: Floats  # MeV
    cluster_mass_number: Floats
    cluster_charge: Floats


@dataclass(frozen=True)
class Subject:
    name: str
    table: Tabulated
    facts: dict[str, Any] = field(default_factory=dict)
    causal: bool | None = None  # a model's own verdict, which sees between the rows of its table
    exact: Table | None = None  # a model's table, with the log-enthalpy that its chemical potential gives
    failure: str | None = None  # the status of a model whose mass does not peak
    composition: Callable[[], Composition] | None = None  # a model's, which is solved only if it is wanted
    is_exotic: bool = False  # whether that may be more than nucleons


def ready_table(read: Matter, crust: str | None) -> tuple[Tabulated, Table]:
    """Return the matter mended and under any crust that it needs; and the same as the solver takes it."""
    density = np.full(read.pressure.size, np.nan) if read.density is None else read.density
    table = mended(
        Tabulated(read.energy_density, read.pressure, density, [read.understood], [*read.warnings]), read.lines
    )
    table = with_crust(table, crust or "auto")
    return table, star_table(table.energy_density, table.pressure)


def from_file(path: Path, *, crust: str | None = None, **stated: Any) -> Subject:
    read = read_table(path, Stated(**stated))
    with within(str(path)):
        return Subject(str(path), ready_table(read, crust)[0])


def _composition(batch: "Batch", parameters: Sequence[float], is_own: NDArray[np.bool_]) -> Composition:
    species = batch.solver.eos.species
    columns = np.full((len(species) + 3, is_own.size), np.nan)
    columns[:, is_own] = batch.composition(np.array([parameters]), species, int(is_own.sum()))[0].T
    return Composition(dict(zip(species, columns, strict=False)), *columns[-3:])


def _onsets(eos: "EquationOfState", values: Floats) -> dict[str, dict[str, float | None]]:
    """Return the density and the lightest star of each species that the matter holds at all."""
    pairs = zip(eos.exotic_species, values.reshape(-1, 2).tolist(), strict=True)
    return {
        name: {"density": density, "mass": mass if math.isfinite(mass) else None}
        for name, (density, mass) in sorted(pairs, key=lambda pair: np.nan_to_num(pair[1][0]))
        if math.isfinite(density)
    }


def subjects_of(eos: "EquationOfState", models: Iterable[Sequence[float]], **facts: Any) -> Iterator[Subject]:
    """Solve models as `solve` and a fit do, and take each one's table from the solver."""
    from nsdist.physics.batch import ONSETS, Batch
    from nsdist.physics.solver import Solver
    from nsdist.physics.status import Status
    from nsdist.physics.steps import CORE
    from nsdist.physics.workspace import MAX_BRIDGE_ROWS, SATURATION_NAMES

    solver = Solver(eos, MAX_BRIDGE_ROWS - 1)  # whoever reads an exported table has only its rows
    checks = [eos.request(name) for name in ("max_sound_speed", *eos.family.flags)]
    onsets = [eos.request(name, species=species) for species in eos.exotic_species for name in ONSETS]
    batch, model = Batch(solver, [*checks, *onsets], with_status=True), solver.workspace[0]
    for parameters in models:
        solved = batch.solve(np.array([parameters]))
        status, laid = Status(int(solved.status[0])), model["table"]
        if solver.mask(CORE) & ~model["solved"]:
            raise InputError(f"these parameters of {eos.name} give no matter: {status.name.lower()}")
        exact = Table(*(laid[name][: laid["rows"]].copy() for name in Table._fields))
        core = model["core"][0 if model["has_clusters"] else laid["first_core_row"] : model["core_rows"]]
        above = np.full(laid["rows"] - len(core), np.nan)
        known = {name: np.append(above, core[name]) for name in ("density", "proton_fraction")}
        energy, pressure, is_own = refined(exact, loses_enthalpy(exact) & np.isnan(known["proton_fraction"][:-1]))
        density = np.full(energy.size, np.nan)
        density[is_own] = known["density"]
        base = model["core"]["density"][laid["first_core_row"] - model["has_clusters"]]
        note = f"added the {eos.crust.name} crust below a density of {base:.3g} fm^-3"
        table = Tabulated(energy, pressure, density, ["it is self-bound" if model["is_bare"] else note])
        if math.isfinite(dip := model["first_dropped_density"]):
            table.warnings.append(
                f"dropped the rows from the density {dip:.3g}, where the pressure dips below saturation"
            )
        if eos.family.has_nucleons:
            facts = facts | {"nuclear_matter": dict(zip(SATURATION_NAMES, model["saturation"].tolist(), strict=True))}
        for flag, value in zip(checks[1:], solved.values[1:, 0], strict=False):
            facts = facts | {flag.quantity.name: bool(value)}
            if not value:
                table.warnings.append(
                    f"{flag.quantity.name} is false, so a fit rejects this model. It says {flag.quantity.meaning}"
                )
        if onsets:
            facts = facts | {"onsets": _onsets(eos, solved.values[len(checks) :, 0])}
        causal, failure = (None, status.name.lower()) if status else (bool(solved.values[0, 0] <= 1.0), None)
        composition = functools.partial(_composition, batch, parameters, is_own) if eos.species else None
        yield Subject(eos.name, table, facts, causal, exact, failure, composition, bool(onsets))


def _from_model(eos: "EquationOfState", parameters: Sequence[float], facts: dict[str, Any]) -> Subject:
    if len(parameters) != len(names := eos.names_in_order(len(parameters))):
        raise InputError(f"{len(parameters)} parameters are given, but {eos.name} has {len(names)}: {', '.join(names)}")
    eos, values = eos.without_unused(names), eos.defaults | dict(zip(names, parameters, strict=True))
    eos.check_units(values)
    return next(subjects_of(eos, [[values[name] for name in eos.parameter_names]], **facts))


def from_name(name: str, crust: str | None = None) -> Subject:
    from nsdist.physics.eos.equation_of_state import EquationOfState
    from nsdist.physics.eos.named_models import named_model

    model = named_model(name)
    facts = {"family": model.family, "citation": model.citation, "recalled_couplings": model.recalled}
    return _from_model(EquationOfState.of(model.name, crust=crust), (), facts)


def from_family(family: str, parameters: Sequence[float], crust: str | None) -> Subject:
    from nsdist.physics.eos.equation_of_state import EquationOfState

    eos = EquationOfState.of(family, crust=crust)
    return _from_model(eos, parameters, {"family": eos.name})


def solve(subject: Subject, masses: Sequence[float] = ()) -> Stars:
    for mass in masses:
        if not 0 < mass < 100:
            raise InputError(f"the mass {mass:g} should be in solar masses, and above 0")
    table = subject.table
    stars = stars_of(subject.exact or star_table(table.energy_density, table.pressure), STARS_SOLVED, masses)
    if not np.isfinite(stars.tidal_deformability[stars.branch >= 0]).all() or not (stars.branch >= 0).any():
        raise InputError(f"{subject.name} has no sequence of stable stars")
    return stars._replace(max_mass=math.nan) if subject.failure else stars


def describe(subject: Subject, stars: Stars, masses: Sequence[float]) -> dict[str, Any]:
    """Return what `nsdist star --json` prints."""
    stable, warnings = stars.branch >= 0, [*subject.table.warnings]
    heaviest = int(np.argmax(np.where(stable, stars.mass, 0)))
    if not (peaks := math.isfinite(stars.max_mass)):
        ends = f"the matter ends ({subject.failure})" if subject.failure else "the table ends"
        warnings.append(f"{ends} before the mass peaks, so the maximum mass is above {stars.mass[heaviest]:.3f}")
    causal = math.isnan(stars.acausal_from) if subject.causal is None else subject.causal
    if not causal:
        onset = f"from an energy density of {stars.acausal_from:.4g} MeV/fm^3"
        where = "over a narrow range of densities" if math.isnan(stars.acausal_from) else onset
        warnings.append(f"sound is faster than light inside stable stars, {where}")
    branches = [
        {"lightest": float(part.min()), "heaviest": float(part.max())}
        for part in (stars.mass[stars.branch == branch] for branch in range(stars.branch.max() + 1))
    ]
    listed = []
    for index, mass in enumerate(masses):
        found = [
            (branch, *star) for branch, star in enumerate(stars.listed[:, index].tolist()) if math.isfinite(star[0])
        ]
        listed += [{"mass": mass, "radius": r, "tidal_deformability": tidal, "branch": b} for b, r, tidal in found]
        if not found:
            ranges = " and ".join("{lightest:.3f} to {heaviest:.3f}".format(**branch) for branch in branches)
            warnings.append(
                f"there is no star of {mass:g} solar masses; the stable ones that were solved span {ranges}"
            )
    return {"name": subject.name, **subject.facts} | {
        "max_mass": float(stars.max_mass) if peaks else None,
        "max_mass_radius": float(stars.radius[heaviest]) if peaks else None,
        "stars": listed,
        "branches": branches,
        "causal": causal,
        "understood": subject.table.notes,
        "warnings": warnings,
    }


def stored_curves(solved: Sequence[Stars], length: int = 0) -> dict[str, Any]:
    """Return the stars above 0.3 solar masses as a population stores its curves, padded to `length` if it is given."""
    kept = [
        np.flatnonzero((np.maximum.accumulate(stars.mass) > 0.3) & (np.cumsum(stars.branch[::-1] >= 0)[::-1] > 0))
        for stars in solved
    ]
    curves = np.full((5, len(solved), length or max(map(len, kept))), np.nan, np.float32)
    for index, (stars, rows) in enumerate(zip(solved, kept, strict=True)):
        columns = (stars.mass, stars.radius, stars.tidal_deformability, stars.central_enthalpy, stars.branch)
        curves[:, index, : rows.size] = np.array(columns)[:, rows]
    names = ("curve_mass", "curve_radius", "curve_tidal_deformability", "curve_central_enthalpy")
    return dict(zip(names, curves, strict=False)) | {"curve_branch": np.nan_to_num(curves[4], nan=-1).astype(np.int8)}
