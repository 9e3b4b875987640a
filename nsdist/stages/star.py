"""star: the stars of one table or one model. It imports only what it needs, to answer in about a second."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nsdist.errors import InputError
from nsdist.formats.eos_tables import RNS_ROWS, read_table, table_text
from nsdist.physics.stars.user_table import Stars, stars_of
from nsdist.physics.tabulated import Tabulated, mended, strictly_rising, with_crust

STARS_SOLVED = 100
LALSIM_ROWS = 2000
# Uniform matter may be unstable below this density (fm^-3), where it really is a crust.
SPINODAL_DENSITY = 0.1


@dataclass(frozen=True)
class Subject:
    name: str
    table: Tabulated
    facts: dict[str, Any] = field(default_factory=dict)


def from_file(
    path: Path, *, format: str | None, columns: str | Sequence[str] | None, units: str | None, crust: str | None
) -> Subject:
    read = read_table(path, format, columns, units)
    density = np.full(read.pressure.size, np.nan) if read.density is None else read.density
    try:
        table = mended(Tabulated(read.energy_density, read.pressure, density, [read.understood]), read.lines, "line")
        table = with_crust(table, crust or "auto")
        table.checked()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Subject(str(path), table)


def _from_recipe(name: str, recipe: Any, parameters: Sequence[float], facts: dict[str, Any], *, mend: bool) -> Subject:
    from nsdist.physics.batch import solve_core
    from nsdist.physics.model import SATURATION_NAMES

    if len(parameters) != len(names := recipe.family.parameter_names):
        raise InputError(f"{len(parameters)} parameters are given, but {name} has {len(names)}: {', '.join(names)}")
    core, saturation, status = solve_core(recipe, parameters, SPINODAL_DENSITY * mend)
    if status:
        raise InputError(f"these parameters of {name} give no matter: {status.name.lower()}")
    core = core[core["pressure"] > 0]
    table = Tabulated(core["energy_density"], core["pressure"], core["density"])
    table = with_crust(mended(table, core["density"], "the density"), recipe.crust)
    if recipe.family.has_nucleons:
        facts["nuclear_matter"] = dict(zip(SATURATION_NAMES, saturation.tolist(), strict=True))
    return Subject(name, table, facts)


def from_name(name: str, crust: str | None = None) -> Subject:
    from nsdist.physics.named_models import named_model

    model = named_model(name)
    facts = {"family": model.family, "citation": model.citation, "recalled_couplings": model.recalled}
    return _from_recipe(model.name, model.recipe(crust), model.parameters, facts, mend=True)


def from_family(family: str, parameters: Sequence[float], crust: str | None) -> Subject:
    from nsdist.physics.recipe import Recipe

    recipe = Recipe.of(family, crust=crust)
    return _from_recipe(recipe.family.name, recipe, parameters, {"family": recipe.family.name}, mend=False)


def solve(subject: Subject, masses: Sequence[float] = ()) -> Stars:
    for mass in masses:
        if not 0 < mass < 100:
            raise InputError(f"the mass {mass:g} should be in solar masses, and above 0")
    stars = stars_of(subject.table.checked(), STARS_SOLVED, masses)
    if not np.isfinite(stars.tidal_deformability[stars.branch >= 0]).all() or not (stars.branch >= 0).any():
        raise InputError(f"{subject.name} has no sequence of stable stars")
    return stars


def describe(subject: Subject, stars: Stars, masses: Sequence[float]) -> dict[str, Any]:
    """Return what `nsdist star --json` prints."""
    stable, warnings = stars.branch >= 0, [*subject.table.warnings]
    heaviest = int(np.argmax(np.where(stable, stars.mass, 0)))
    if not (peaks := math.isfinite(stars.max_mass)):
        warnings.append(
            f"the table ends before the mass peaks, so the maximum mass is above {stars.mass[heaviest]:.3f}"
        )
    if not stars.causal:
        energy, pressure = subject.table.energy_density, subject.table.pressure
        onset = energy[np.argmax((np.diff(pressure) > 1.01 * np.diff(energy)) & (energy[1:] > 100))]
        warnings.append(
            f"sound is faster than light inside stable stars, from an energy density of {onset:.4g} MeV/fm^3"
        )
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
        "causal": bool(stars.causal),
        "understood": subject.table.notes,
        "warnings": warnings,
    }


def eos_text(subject: Subject, format: str) -> str:
    rows = {"lalsim": LALSIM_ROWS, "rns": RNS_ROWS}.get(format)
    table = strictly_rising(subject.table, rows) if rows else subject.table.with_density()
    return table_text(format, table.density, table.energy_density, table.pressure, table.checked().enthalpy)


def curve_text(stars: Stars) -> str:
    columns = (
        stars.mass,
        stars.radius,
        stars.tidal_deformability,
        stars.central_pressure,
        stars.branch >= 0,
        stars.branch,
    )
    header = "mass [Msun],radius [km],tidal_deformability,central_pressure [MeV/fm^3],stable,branch"
    return "\n".join([header, *(",".join(f"{value:.8g}" for value in row) for row in np.transpose(columns)), ""])


def stored_curves(solved: Sequence[Stars], length: int = 0) -> dict[str, Any]:
    """Return the stars above 0.3 solar masses as a population stores its curves, padded to `length` if it is given."""
    kept = [
        np.flatnonzero((np.maximum.accumulate(stars.mass) > 0.3) & (np.cumsum(stars.branch[::-1] >= 0)[::-1] > 0))
        for stars in solved
    ]
    curves = np.full((5, len(solved), length or max(map(len, kept))), np.nan, np.float32)
    for index, (stars, rows) in enumerate(zip(solved, kept, strict=True)):
        # ln P is as smooth along a curve as the log-enthalpy, in whose place it stands.
        columns = (stars.mass, stars.radius, stars.tidal_deformability, np.log(stars.central_pressure), stars.branch)
        curves[:, index, : rows.size] = np.array(columns)[:, rows]
    names = ("curve_mass", "curve_radius", "curve_tidal_deformability", "curve_central_enthalpy")
    return dict(zip(names, curves, strict=False)) | {"curve_branch": np.nan_to_num(curves[4], nan=-1).astype(np.int8)}
