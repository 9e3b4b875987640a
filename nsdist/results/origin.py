"""What made a result: its recorded job, and the models and terms that can be built from that again.

The user's files come from the run folder or from the store itself, and are checked before they load.
"""

import copy
import re
import tempfile
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nsdist.compiled.user_function import FUNCTION_MARK, UserFunction
from nsdist.errors import InputError, StoreError
from nsdist.inference.bayesian_model import BayesianModel, ModelSettings
from nsdist.likelihoods.base.term import Term, Terms, is_kept, recorded_name
from nsdist.physics.eos.names import split_name
from nsdist.settings import parse
from nsdist.store.formats import FITS_FOLDER, json_in
from nsdist.store.reading import Store
from nsdist.trust import require_trust


def _tables(parent: Any) -> dict[str, dict[str, Any]]:
    return {key: value for key, value in parent.items() if isinstance(value, dict)} if isinstance(parent, dict) else {}


def _scopes(job: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {"": job} | {f"fits.{name}.": fit for name, fit in _tables(job.get("fits")).items()}


def _term_tables(job: dict[str, Any]) -> dict[str, dict[str, Any]]:
    terms = {
        f"{at}terms.{name}": term
        for at, own in _scopes(job).items()
        for name, term in _tables(own.get("terms")).items()
    }
    mixtures = {key: dict(enumerate(term["of"])) for key, term in terms.items() if isinstance(term.get("of"), list)}
    return terms | {
        f"{key}.of.{index}": part for key, parts in mixtures.items() for index, part in _tables(parts).items()
    }


def file_entries(job: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the tables that name a file, by their keys, in a job that may not have been checked yet."""
    tables = _term_tables(job) | _tables({"forecast": job.get("forecast")})
    return {key: table for key, table in tables.items() if isinstance(table.get("file"), str)}


def model_tables(job: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Do the same for the tables that name a family."""
    models = _tables({f"{at}model": own.get("model") for at, own in _scopes(job).items()})
    return {key: model for key, model in models.items() if isinstance(model.get("family"), str)}


def recorded_terms(terms: Mapping[str, Term]) -> dict[str, Any]:
    recorded = {name: term.model_dump(mode="json", exclude_none=True) for name, term in terms.items()}
    for entry in file_entries({"terms": recorded}).values():
        entry["file"] = recorded_name(entry["file"])
    return recorded


def open_store(location: str | Path, *kinds: str) -> Store:
    """Open a store of one of these kinds, or the first that a run folder has."""
    path = Path(location)
    if inside := [path / f"{kind}.zarr" for kind in kinds if (path / f"{kind}.zarr").exists()]:
        return Store.open(inside[0])
    if fits := named_fits_in(path):
        raise StoreError(f"{path} has named fits. Name one of them, as in {fits[0]}")
    if (path / "job.json").exists():
        raise StoreError(f"{path} has no finished {' or '.join(kinds)}")
    store = Store.open(location)
    if (kind := store.attributes["kind"]) not in kinds:
        raise InputError(f"{location} is a store of the kind {kind!r}, not a {' or a '.join(kinds)}")
    return store


def named_fits_in(run: Path) -> list[Path]:
    """Return them in the job's order, since Bayes factors are against the first."""
    if not (run / "job.json").exists():
        return []
    order = {name: index for index, name in enumerate(json_in(run / "job.json").get("fits", ()))}
    return sorted((run / FITS_FOLDER).glob("*.zarr"), key=lambda path: (order.get(path.stem, len(order)), path))


@dataclass(frozen=True)
class Origin:
    job: dict[str, Any]
    location: str = "the fit"
    folder: Path | None = None  # with copies of the user's files
    is_trusted: bool = False  # whether the user has accepted the Python among them
    kept_files: Mapping[str, bytes] = field(default_factory=dict)  # those that are in memory or in the store
    functions: Collection[Callable[..., Any]] = ()
    # What is at hand, and so need not be built from the record.
    known_model: BayesianModel | None = None
    known_terms: Mapping[str, Term] = field(default_factory=dict)
    _unpacked: list[Any] = field(default_factory=list, compare=False, repr=False)

    @classmethod
    def of(cls, store: Store, *, trust: bool = False, functions: Iterable[Callable[..., Any]] = ()) -> "Origin":
        folder = Path(store.files.location).expanduser().absolute().parent
        folder = folder.parent if folder.name == FITS_FOLDER and (folder.parent / "job.json").exists() else folder
        names = store.attributes.get("files", ())
        kept = {name: store.read(f"files/file_{index}").tobytes() for index, name in enumerate(names)}
        return cls(store.job, store.files.location, folder, trust, kept, list(functions))

    def _path(self, recorded: str) -> Path:
        named = re.fullmatch(r"(?!\.\.? )([^/\0]+) \(sha256 \w+\)", recorded)
        if not named or "(sha256 " in named[1]:
            raise InputError(f"{self.location} was made with {recorded!r}, which this release does not know")
        if named[1] in self.kept_files:
            self._unpacked.append(unpacked := tempfile.TemporaryDirectory(prefix="nsdist-"))
            (path := Path(unpacked.name, named[1])).write_bytes(self.kept_files[named[1]])
        elif not (path := Path(self.folder or "", named[1])).is_file():
            raise InputError(f"{self.location} was made with {recorded}, which should be at {path}")
        if recorded_name(str(path)) != recorded:
            raise InputError(f"{path} has changed since {self.location} was made from it")
        return path

    def _file(self, recorded: str, *, is_code: bool) -> str:
        path = self._path(recorded)
        if is_code:
            require_trust(
                path,
                accept=self.is_trusted,
                called=f"{path.name}, the array in {self.location}/files" if path.name in self.kept_files else None,
            )
        return str(path)

    def _function(self, recorded: str) -> Callable[..., Any]:
        name = recorded.partition(FUNCTION_MARK)[0]
        namesakes = {
            user.recorded_name: user.function for user in map(UserFunction.of, self.functions) if user.name == name
        }
        if recorded not in namesakes:
            how = (
                "It, or a variable that it reads, has changed since"
                if namesakes
                else "Pass it to Fit.open, in functions"
            )
            raise InputError(f"{self.location} was made with the function {name}, which no file holds. {how}")
        return namesakes[recorded]

    def files(self) -> dict[str, bytes]:
        """Return the user's files, by name."""
        family, entries = split_name(self.job["model"]["family"])[0], file_entries({"terms": self.job["terms"]})
        # The terms that are at hand have already given all their files but the large ones.
        large = {
            entry["file"].partition(" (sha256")[0]
            for key, entry in entries.items()
            if key.split(".")[1] in self.known_terms
        }
        large -= self.kept_files.keys()
        recorded = [entry["file"] for entry in entries.values() if entry["file"].partition(" (sha256")[0] not in large]
        paths = list(map(self._path, recorded + ([family] if "(sha256 " in family else [])))
        for name in large | {path.name for path in paths if not is_kept(path)}:
            warnings.warn(
                f"{name} is too large for a store. To use its term again, keep it beside the store", stacklevel=3
            )
        return {path.name: path.read_bytes() for path in paths if is_kept(path)}

    def terms(self, names: Collection[str] | None = None) -> dict[str, Term]:
        """Return all the terms. Only those in `names`, if it is given, may then be evaluated."""
        recorded = copy.deepcopy(
            {name: term for name, term in self.job["terms"].items() if name not in self.known_terms}
        )
        wanted = {"terms": {name: term for name, term in recorded.items() if names is None or name in names}}
        for table in _term_tables(wanted).values():
            if "file" in table:
                table["file"] = self._file(table["file"], is_code=table["kind"] == "python")
            if "function" in table:
                table["function"] = self._function(table["function"])
        parsed = parse(Terms, {"terms": recorded}).terms
        return {name: self.known_terms.get(name) or parsed[name] for name in self.job["terms"]}

    def models(self) -> list[BayesianModel]:
        """Return the model without its terms, and then those that a population mixes with it."""
        if self.known_model:
            return [self.known_model.with_terms({})]
        models = []
        for recorded in (self.job["model"], *self.job.get("population", {}).get("mix", [])):
            family: Any = recorded["family"]
            if FUNCTION_MARK in family:
                family = self._function(family)
            elif ".py" in (base := split_name(family)[0]):
                family = self._file(base, is_code=True) + family.removeprefix(base)
            order = recorded.get("parameters", recorded["prior"])
            settings = {key: recorded[key] for key in ("crust", "settings")}
            prior = {name: recorded["prior"][name] for name in (*order, *recorded["prior"])}
            models.append(parse(ModelSettings, settings | {"family": family, "prior": prior}).build({}))
        return models
