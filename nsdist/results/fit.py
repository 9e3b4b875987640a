"""A finished fit, in memory or in a store."""

import functools
import html
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdist.compiled.jit import Floats
from nsdist.errors import StoreError, option
from nsdist.inference.bayesian_model import BayesianModel
from nsdist.inference.mcmc.pilot import FOR_A_FIGURE, pilot_draws
from nsdist.likelihoods.base.on_quantities import QuantityName, request_of
from nsdist.likelihoods.base.term import Term
from nsdist.physics.batch import evaluate
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.eos.families import FAMILIES
from nsdist.physics.eos.names import split_name
from nsdist.results.arguments import parsed_terms
from nsdist.results.onsets import species_summary
from nsdist.results.origin import Origin, open_store
from nsdist.results.reweighting import fit_shifts, reweighted_fit
from nsdist.results.tables import aligned, fit_sentences, fit_table, html_table, species_table
from nsdist.statistics import summary
from nsdist.store.draft import Draft
from nsdist.store.files import discard, refuse_overwriting
from nsdist.store.formats import json_in
from nsdist.store.reading import Store
from nsdist.store.schema import Variable, fit_schema

if TYPE_CHECKING:
    import xarray as xr

    from nsdist.plots.of_fit import FitPlots

DRAWS_IN_A_CHUNK = ROWS_IN_A_CHUNK = 200_000
DIAGNOSTICS = ("r_hat", "bulk_size", "tail_size")
HEADLINE = {"max_mass": "Msun", "radius_1_4": "km", "tidal_deformability_1_4": "1"}
OWN_ATTRIBUTES = (
    "log_evidence",
    "log_evidence_error",
    "converged",
    "goal",
    "burn_in",
    "log_escape_scale",
    "round_trips",
    "warnings",
    "reweighted",
)


class _StoredArrays(Mapping[str, NDArray[Any]]):
    """A store's arrays, each read when it is first used."""

    def __init__(self, store: Store) -> None:
        names = (name.removesuffix("/zarr.json") for name in store.files if name.endswith("/zarr.json"))
        self.names = [name for name in names if "/" in name and not name.startswith("files/")]
        self.read = functools.cache(store.read)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.names:
            raise KeyError(name)
        return self.read(name)

    def __iter__(self) -> Any:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class Fit:
    """The posterior of a `Problem`: its draws, its evidence, and whatever follows from them.

    It comes from `Problem.fit`, `weigh` or `Fit.open`.

    Attributes
    ----------
    posterior : xarray.Dataset
        ``parameters`` and the stored quantities, on ``chain`` and ``draw``, as the group of that name in a store.
    log_evidence, log_evidence_error : float
        Over the whole prior. They are NaN if the sampler's proposal never reached the posterior.
    converged : bool
        Whether every parameter has R-hat below 1.01 and the effective size that was asked for.
    warnings : list of str
    plot
        Its figures: ``fit.plot.mass_radius()``, ``.pressure()``, ``.sound_speed()``, ``.composition()``, ``.band()``
        and ``.corner()``.
    """

    def __init__(
        self,
        arrays: Mapping[str, NDArray[Any]],
        stored: Mapping[str, Variable],
        attributes: Mapping[str, Any],
        origin: Origin,
    ) -> None:
        self.arrays, self.origin = arrays, origin
        self.stored = stored  # the quantities that were kept of each draw
        self.attributes = {key: attributes[key] for key in OWN_ATTRIBUTES if key in attributes}
        self.log_evidence, self.log_evidence_error = (
            np.nan if attributes[key] is None else float(attributes[key])
            for key in ("log_evidence", "log_evidence_error")
        )
        self.converged, self.warnings = bool(attributes["converged"]), list(attributes["warnings"])

    @classmethod
    def open(
        cls, store: str | os.PathLike[str], *, trust: bool = False, functions: Iterable[Callable[..., Any]] = ()
    ) -> "Fit":
        """Open a fit that `save` or the command ``nsdist fit`` or ``nsdist weigh`` made.

        Parameters
        ----------
        store
            A folder, a zip or a URL; or a run folder that has one fit.
        trust
            Run the fit's Python files even if no job or problem of yours has named them.
        functions
            Those that were its family or its terms, since a store cannot hold them. The draws need none.
        """
        opened = open_store(os.fspath(store), "fit")
        origin = Origin.of(opened, trust=trust, functions=functions)
        found = {name: dict(array.attrs) for name, array in opened.array("posterior").arrays() if array.ndim == 2}
        names = dict.fromkeys(
            (*(each for each in origin.job["fit"]["quantities"] if each in list(found)), *sorted(found))
        )
        stored = {
            name: Variable(("chain", "draw"), "f8", found[name].get("units"), found[name]["long_name"])
            for name in names
        }
        from nsdist.results.weighed import WeighedTables

        kind = WeighedTables if "tables" in origin.job else Fit
        return kind(_StoredArrays(opened), stored, opened.attributes, origin)

    @functools.cached_property
    def bare_model(self) -> BayesianModel:
        """The equation of state and the priors, without the terms, which may need files that it does not."""
        return self.origin.models()[0]

    @functools.cached_property
    def model(self) -> BayesianModel:
        return self.bare_model.with_terms(self.origin.terms())

    @property
    def eos(self) -> EquationOfState:
        return self.bare_model.eos

    @property
    def family(self) -> str:
        return str(self.origin.job["model"]["family"])

    @property
    def parameter_names(self) -> list[str]:
        return list(map(str, self.arrays["posterior/parameter"].tolist()))

    @property
    def parameters(self) -> Floats:
        """The draws, as (draws, parameters)."""
        return self.arrays["posterior/parameters"].reshape(-1, len(self.parameter_names))

    @property
    def latent_names(self) -> list[str]:
        """The parameters that mean nothing alone, such as the white noise of a Gaussian process."""
        family = FAMILIES.get(split_name(self.family)[0])
        latent = {each.name for each in family.parameters if each.is_latent} if family else ()
        return [name for name in self.parameter_names if name in latent]

    @property
    def effective_size(self) -> float:
        """The least over the parameters, in the bulk of the posterior."""
        return float(self.arrays["sampler/bulk_size"].min())

    def stride(self, most: int) -> int:
        """Return the step between the draws that `thinned` keeps."""
        return -(-len(self.parameters) // most)

    def thinned(self, most: int) -> Floats:
        return self.parameters[:: self.stride(most)]

    @functools.cached_property
    def prior_draws(self) -> Floats:
        """Draws from the true prior: that of the parameters, under every term that is no measurement of a star."""
        return pilot_draws(self.model.before_the_stars, settings=FOR_A_FIGURE)

    def draws_of(self, named: QuantityName) -> Floats:
        """Return a quantity for every draw: as it was stored, or else solved."""
        if isinstance(named, str) and named in self.stored:
            return self.arrays[f"posterior/{named}"].ravel()
        return evaluate(self.eos, self.parameters, [request_of(self.eos, named)])[0]

    @functools.cached_property
    def posterior(self) -> "xr.Dataset":
        from nsdist.store.labels import labelled

        schema, names = fit_schema(self.stored), [name for name in self.arrays if name.startswith("posterior/")]
        short = {name.partition("/")[2]: name for name in names}
        values = {key: self.arrays[name] for key, name in short.items()} | {"parameter": self.parameter_names}
        return labelled({key: schema[name] for key, name in short.items()}, values)

    def quantity(self, name: str, **arguments: Any) -> "xr.DataArray":
        """Solve every draw for a quantity.

        Parameters
        ----------
        name
            Such as ``"sound_speed_squared"`` or ``"radius"``, or a parameter.
        **arguments
            Such as ``density`` in fm^-3, or ``mass`` in solar masses. A list becomes a dimension.

        Returns
        -------
        xarray.DataArray
            On ``chain``, ``draw`` and those dimensions. It is NaN where a model has no such star or matter.
        """
        from nsdist.results.quantities import labelled_quantity

        draws = self.arrays["posterior/parameters"]
        return labelled_quantity(self.eos, name, draws, ("chain", "draw"), arguments, numbered=True)

    def reweight(self, add: Any = (), drop: str | Sequence[str] = ()) -> "Fit":
        """Add terms, or drop some, by importance weighting, which takes seconds.

        Parameters
        ----------
        add
            Terms as `Problem` takes them, or one name from the catalogue.
        drop
            Names of this fit's terms.

        Returns
        -------
        Fit
            With draws that are resampled to equal weight, and its own evidence and effective size.

        Raises
        ------
        InputError
            If these draws cannot stand for the new posterior, which then needs a fit of its own.
        """
        return self._with_terms(parsed_terms(add, "add"), [drop] if isinstance(drop, str) else list(drop))

    def _with_terms(self, added: Mapping[str, Term], drop: Sequence[str]) -> "Fit":
        return Fit(*reweighted_fit(self, added, drop))

    def shifts(self, added: Mapping[str, Term], drop: Sequence[str]) -> dict[str, Any]:
        """Return what ``nsdist reweight --json`` prints."""
        return fit_shifts(self, added, drop)

    def export(
        self,
        folder: str | os.PathLike[str],
        tables: int,
        *,
        format: str = "csv",
        force: bool = False,
        progress: bool = True,
    ) -> Path:
        """Write draws as tables of an equation of state, with their stars, for other programs.

        Parameters
        ----------
        folder
            It gets ``tables/``, ``curves/`` and ``draws.csv``. The draws are numbered from 1, and have equal weight.
        tables
            How many draws. They are spread evenly over the chains.
        format : {"csv", "lalsim", "rns", "compose"}
        force
            Replace an earlier export. Nothing else is ever replaced.
        progress
            Show a bar, on a terminal or in a notebook.
        """
        from nsdist.results.exporting import export_draws

        for warning in export_draws(
            self, path := Path(folder).expanduser(), tables, format, force=force, shown=progress
        ):
            warnings.warn(warning, stacklevel=2)
        return path

    @property
    def plot(self) -> "FitPlots":
        from nsdist.plots.of_fit import FitPlots

        return FitPlots(self)

    def summary(self) -> dict[str, Any]:
        """Return the main numbers, as ``nsdist fit --json`` prints them."""
        diagnostics = {name: self.arrays[f"sampler/{name}"] for name in DIAGNOSTICS}
        return {
            "family": self.family,
            "draws": len(self.parameters),
            "parameters": {
                name: summary(self.parameters[:, index])
                | {key: float(column[index]) for key, column in diagnostics.items()}
                for index, name in enumerate(self.parameter_names)
            },
            **({"latent": self.latent_names} if self.latent_names else {}),
            "stars": {name: summary(self.draws_of(name)) | {"unit": unit} for name, unit in HEADLINE.items()},
            **({"species": species} if (species := species_summary(self)) else {}),
            "swap_rates": self.arrays["sampler/swap_rate"][:-1].tolist() if "sampler/swap_rate" in self.arrays else [],
        } | {
            key: self.attributes[key]
            for key in ("log_evidence", "log_evidence_error", "converged", "round_trips", "warnings")
        }

    def write(self, draft: Draft, files: Mapping[str, bytes] | None = None) -> None:
        self.write_unsealed(draft, files)
        draft.seal(())

    def write_unsealed(self, draft: Draft, files: Mapping[str, bytes] | None = None) -> None:
        schema = fit_schema(self.stored, files or ())
        arrays = dict(self.arrays)
        arrays |= {
            f"files/file_{i}": np.frombuffer(content, np.uint8) for i, content in enumerate((files or {}).values())
        }
        schema = {name: variable for name, variable in schema.items() if name in arrays}
        sizes = {
            name: size
            for key in arrays
            for name, size in zip(schema[key].dimensions, np.shape(arrays[key]), strict=True)
        }
        attributes = self.attributes | ({"files": list(files)} if files else {})
        chunks = {"draw": max(1, DRAWS_IN_A_CHUNK // sizes["chain"]), "row": ROWS_IN_A_CHUNK}
        draft.plan(self.origin.job, schema, sizes, chunks, arrays, attributes)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Write a store that `Fit.open`, `nsdist.open`, xarray and the commands read.

        Parameters
        ----------
        path
            The store's folder, such as ``"fit.zarr"``. It also gets the fit's samples and Python files.
        force
            Replace a fit that is already there. Nothing else is ever replaced.
        """
        target = Path(path).expanduser()
        if target.exists() and json_in(target / "zarr.json").get("attributes", {}).get("kind") != "fit":
            raise StoreError(f"{target} exists, and is not a fit. Choose another name")
        if target.exists() and not force:
            raise StoreError(f"{target} exists. Pass {option('force', True)} to replace it")
        if not target.exists():
            refuse_overwriting(target, (), force=False)
        files, self.arrays = self.origin.files(), dict(self.arrays)  # they may be read from the store that is replaced
        try:
            with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as folder:
                self.write(draft := Draft(Path(folder, "fit.zarr"), "fit"), files)
                discard(target)
                draft.target.rename(target)
        except OSError as error:
            raise StoreError(f"cannot write {target}: {error.strerror}") from None
        return target

    def _described(self) -> tuple[list[str], list[list[list[str]]]]:
        found = self.summary()
        sentences = [*fit_sentences(found), *(f"Warning: {warning}." for warning in self.warnings)]
        return sentences, [rows for rows in (fit_table(found), species_table(found)) if rows]

    def __repr__(self) -> str:
        sentences, tables = self._described()
        return "\n\n".join(["\n".join(sentences), *map(aligned, tables)])

    def _repr_html_(self) -> str:
        sentences, tables = self._described()
        return f"<p>{html.escape(' '.join(sentences))}</p>{''.join(map(html_table, tables))}"
