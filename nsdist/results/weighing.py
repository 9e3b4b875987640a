"""Read a set of tables piece by piece, and find each table's stars and likelihood."""

import functools
import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nsdist.compiled.jit import Floats
from nsdist.errors import InputError, option
from nsdist.formats.eos import Stated
from nsdist.formats.eos.sets import TableSet, fingerprint
from nsdist.formats.files import reading
from nsdist.inference.bayesian_model import BayesianModel, ModelSettings
from nsdist.likelihoods.base.on_quantities import QuantityName, Unanswerable, request_of
from nsdist.likelihoods.base.term import Term
from nsdist.physics.batch import evaluate
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.eos.table_family import Stacked, family_of_tables, matter_rows
from nsdist.physics.quantity import Request
from nsdist.physics.stars.sequence import FEWEST_STARS
from nsdist.physics.tables.checked import stars_of
from nsdist.physics.tables.crust import check_crust_of_table
from nsdist.results.star import ready_table
from nsdist.settings import Settings

TABLES_IN_A_PIECE = 250
MOST_ROWS = 500_000_000  # of a whole set, which is 12 GB in memory
LONGEST_CAUSE = 600

Piece = dict[str, NDArray[Any]]  # as the group `tables` of a store has them


class TablesSettings(Settings):
    """The section [tables] of a job, which takes the place of [model]."""

    path: str
    weights: str | None = None
    format: Literal["compose", "lalsim", "rns", "lorene", "plain"] | None = None
    columns: str | list[str] | None = None
    units: str | None = None
    crust: str = "auto"

    def check(self) -> None:
        for path in (each for each in (self.path, self.weights) if each and not Path(each).exists()):
            raise InputError(f"there is no {path}")
        check_crust_of_table(self.crust)

    @property
    def weights_file(self) -> Path | None:
        return Path(self.weights) if self.weights else None

    @functools.cached_property
    def science(self) -> dict[str, Any]:
        """What a store records, which holds no path."""
        found = self.model_dump(exclude_none=True) | {"path": fingerprint(Path(self.path))}
        if file := self.weights_file:
            with reading(file), file.open("rb") as content:
                found["weights"] = f"{file.name} (sha256 {hashlib.file_digest(content, 'sha256').hexdigest()[:12]})"
        return found


def model_of_tables(terms: Mapping[str, Term], tables: Stacked | None = None) -> BayesianModel:
    return ModelSettings(family=family_of_tables(tables)).build(terms)


def refuse_unanswerable(terms: Mapping[str, Term]) -> None:
    """Name at once all the terms that need more than a table of star matter."""
    eos, names = model_of_tables({}).eos, []
    for name, term in terms.items():
        try:
            term.factors(eos)
        except Unanswerable:
            names.append(name)
        except InputError as error:
            raise InputError(f"terms.{name}: {error}") from None
    if names:
        removals = " ".join(option("set", f"terms.{name}=false") for name in names)
        raise InputError(
            f"a table has only the pressure and the energy of star matter, so it cannot answer {', '.join(names)}. "
            f"Leave these terms out{f': {removals}' if removals.startswith('--') else ''}"
        )


def stored_requests(eos: EquationOfState, quantities: Sequence[QuantityName]) -> dict[str, Request]:
    """Those that tables have; and always the two by which repeated tables are known."""
    requests = (request_of(eos, named) for named in (*quantities, "max_mass", "max_mass_radius"))
    return {request.key: request for request in requests if not request.quantity.needs_nucleons}


def log_likelihoods(model: BayesianModel, is_usable: NDArray[np.bool_]) -> dict[str, Floats]:
    found = model.likelihood.each_term(np.flatnonzero(is_usable)[:, None].astype(float)) if model.terms else {}
    whole = {name: np.where(is_usable, 0.0, np.nan) for name in model.terms}
    for name, values in found.items():
        whole[name][is_usable] = values
    return whole


def _prepared(tables: TableSet, name: str, settings: TablesSettings) -> tuple[Floats, float, str]:
    """Return a table's matter, where it turns acausal, and any warnings."""
    read = tables.read(name, Stated(settings.format, settings.columns, settings.units))
    table, checked = ready_table(read, settings.crust)
    stars = stars_of(checked, FEWEST_STARS)
    if not (stable := stars.branch >= 0).any() or not np.isfinite(stars.tidal_deformability[stable]).all():
        raise InputError("it has no sequence of stable stars")
    if math.isnan(stars.max_mass):
        raise InputError(f"it ends before the mass peaks, at {stars.mass[stable].max():.3f} solar masses")
    return matter_rows(checked, table.surface_potential()), stars.acausal_from, "; ".join(table.warnings)


def weighed_piece(
    tables: TableSet,
    span: slice,
    settings: TablesSettings,
    terms: Mapping[str, Term],
    quantities: Sequence[QuantityName],
) -> Piece:
    names, found, causes = tables.names[span], [], []
    for name in names:
        try:
            found.append(_prepared(tables, name, settings))
            causes.append("")
        except InputError as error:
            found.append((np.empty((0, 3)), math.nan, ""))
            cause = str(error).replace(f"{tables.path}/", "").replace(str(tables.path), tables.path.name)
            causes.append(cause.removeprefix(name).lstrip(":, ")[:LONGEST_CAUSE])
    matter, acausal_from, warnings = zip(*found, strict=True)
    stacked = Stacked(np.concatenate(matter), np.array(list(map(len, matter))), np.array(acausal_from))
    model = model_of_tables(terms, stacked)
    requests = stored_requests(model.eos, quantities)
    values = dict(
        zip(
            requests,
            evaluate(model.eos, np.arange(len(names), dtype=float)[:, None], [*requests.values()]),
            strict=True,
        )
    )
    is_usable = np.isfinite(values["max_mass"])
    causes = [
        cause or ("" if good else "it holds up no neutron star") for cause, good in zip(causes, is_usable, strict=True)
    ]
    texts = {"name": names, "cause": causes, "warning": warnings}
    each_term = np.reshape([*log_likelihoods(model, is_usable).values()], (len(terms), len(names))).T
    return (
        {key: np.array([each.encode(errors="replace").decode() for each in own]) for key, own in texts.items()}
        | stacked._asdict()
        | values
        | {"log_likelihood": each_term}
    )


def joined(pieces: Iterable[Piece]) -> Piece:
    """Join all but the pieces' matter, for which NaN stands without taking any memory."""
    texts = np.dtypes.StringDType()
    parts = [
        {
            key: value.astype(texts) if value.dtype.kind == "U" else value
            for key, value in piece.items()
            if key != "matter"
        }
        for piece in pieces
    ]
    whole = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    if (rows := whole["row_count"].sum()) > MOST_ROWS:
        raise InputError(f"the tables have {rows:,} rows in all, but {MOST_ROWS:,} are allowed")
    return whole | {"matter": np.broadcast_to(np.nan, (rows, 3))}
