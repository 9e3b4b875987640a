"""reweight: add terms to a stored fit or population, or drop some, without sampling again."""

import dataclasses
import itertools
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nsdist.errors import InputError, StoreError, unknown_name
from nsdist.inference.exact import LEAST_EFFECTIVE_SIZE, Weighing
from nsdist.inference.problem import each_term
from nsdist.inference.rejection import PARTITION_SIZE
from nsdist.inference.reweighting import Reweighted
from nsdist.inference.terms import BaseTerm, MassPrior, can_exclude, compile_terms, stars_in
from nsdist.jit import Floats
from nsdist.job_file import added_terms, override_adding, recipe_of, recipes_of, terms_of
from nsdist.observations.kinds import refuse_double_counting, sources_of
from nsdist.observations.measurements import source_in
from nsdist.physics.model import SATURATION_NAMES
from nsdist.stages.weighing import Weighable
from nsdist.store.reading import Store
from nsdist.store.run_folder import RunFolder
from nsdist.store.schema import FIT_QUANTITIES

MOST_DRAWS = 30_000


def store_and_folder(location: str, *kinds: str) -> tuple[Store, RunFolder]:
    """Open a store of one of these kinds, or the first that a run folder has."""
    path = Path(location)
    if inside := [path / f"{kind}.zarr" for kind in kinds if (path / f"{kind}.zarr").exists()]:
        return Store.open(inside[0]), RunFolder(path)
    if (path / "job.json").exists():
        raise StoreError(f"{path} has no finished {' or '.join(kinds)}")
    store = Store.open(location)
    if store.attributes["kind"] not in kinds:
        raise InputError(
            f"{location} is a store of the kind {store.attributes['kind']!r}, not a {' or a '.join(kinds)}"
        )
    return store, RunFolder(path.parent)


def population_log_likelihoods(
    store: Store, folder: RunFolder, terms: Mapping[str, BaseTerm], count: int
) -> dict[str, Floats]:
    """Return each term's ln L for the first models of a population, whichever their families."""
    parameters, names = store.read("parameters", slice(count)), store.read("parameter").tolist()
    found = {name: np.zeros(len(parameters)) for name in terms}
    recipes = recipes_of(store, folder)
    for index, recipe in enumerate(recipes):
        own = np.arange(len(parameters)) // PARTITION_SIZE % len(recipes) == index
        columns = [names.index(name) for name in recipe.family.parameter_names]
        for name, values in each_term(recipe, terms, parameters[own][:, columns]).items():
            found[name][own] = values
    return found


def with_terms(
    weighing: Weighing, population: Weighable, folder: RunFolder, star_names: Sequence[str], add: Sequence[str]
) -> tuple[Weighing, list[str]]:
    """Return a population's weighing with more terms in it, and their names."""
    added, store = added_terms(add), population.store
    refuse_double_counting(
        {f"the population's {name}": term for name, term in terms_of(store, folder, ()).items()} | added
    )
    for star, (name, term) in itertools.product(star_names, added.items()):
        if source_in(star) in sources_of(name, term):
            raise InputError(f"the star {star} and the term {name} would count {source_in(star)} twice")
    if any(isinstance(term, MassPrior) for term in added.values()):
        raise InputError("predict gives both priors on masses, so it takes no mass_prior term. See --lowest-mass")
    masses = {"": MassPrior(kind="mass_prior", lowest_mass=population.cells.lowest_mass)}
    total = sum(population_log_likelihoods(store, folder, added | masses, population.size).values(), np.zeros(1))
    family = recipe_of(store, folder).family
    stars = sum(stars_in(term.factors(family)) for term in added.values())
    return dataclasses.replace(weighing, terms=total, stars_in_terms=stars), list(added)


def _draws(
    store: Store, folder: RunFolder, terms: Mapping[str, BaseTerm]
) -> tuple[dict[str, Floats], dict[str, Floats], float]:
    """Return some quantities of the draws, the terms' ln L, and the share of the draws that are independent."""
    if store.attributes["kind"] == "fit":
        draws, names = store.read("posterior/parameters"), store.read("posterior/parameter").tolist()
        kept = slice(None, None, -(-draws[..., 0].size // MOST_DRAWS))
        draws = draws.reshape(-1, len(names))[kept]
        values = dict(zip(names, draws.T, strict=True)) | {
            n: store.read(f"posterior/{n}").ravel()[kept] for n in FIT_QUANTITIES
        }
        share = min(store.read("sampler/bulk_size").min() / len(draws), 1.0)
        return values, each_term(recipe_of(store, folder), terms, draws), share
    population = Weighable.of(store, 1.0, models=2 * MOST_DRAWS)
    values = {name: store.read(name, slice(population.size)) for name in SATURATION_NAMES} | population.stellar
    share = store.attributes["effective_size"] / store.array("status").size
    return values, population_log_likelihoods(store, folder, terms, population.size), share


def _fresh_fit(store: Store, folder: RunFolder, add: Sequence[str], drop: Sequence[str]) -> str:
    changes = [f"terms.{name}=false" for name in drop] + list(map(override_adding, add))
    changes += ["fit={}"] * (store.attributes["kind"] != "fit")
    job = str(folder.job_file) if folder.job_file.exists() else "JOB"
    return shlex.join(
        ["nsdist", "fit", job, "--out", f"{folder.path.resolve().name}-new", *(f"--set={c}" for c in changes)]
    )


def reweight(location: str, add: Sequence[str], drop: Sequence[str]) -> dict[str, Any]:
    if not (add or drop):
        raise InputError("name a term to --add or to --drop")
    store, folder = store_and_folder(location, "fit", "population")
    present, added = terms_of(store, folder, drop), added_terms(add)
    fresh = f"Fit it afresh: {_fresh_fit(store, folder, add, drop)}"
    family = recipe_of(store, folder).family
    for name in drop:
        if name not in present:
            raise unknown_name("term", name, present)
        if can_exclude(present[name].factors(family)):
            raise InputError(f"{name} cut off part of the prior, and no draw lies there to be given weight. {fresh}")
    if any(isinstance(term, MassPrior) for term in (*added.values(), *(present[name] for name in drop))):
        raise InputError(f"the prior on masses enters other terms, so it cannot be changed alone. {fresh}")
    remaining = {f"the store's {name}": term for name, term in present.items() if name not in drop}
    masses = {name: term for name, term in remaining.items() if isinstance(term, MassPrior)}
    changed = {f"+{name}": term for name, term in added.items()} | {f"-{name}": present[name] for name in drop}
    compile_terms(family, added)
    refuse_double_counting(remaining | added)

    values, log_likelihoods, share = _draws(store, folder, changed | masses)
    after = Reweighted(
        sum((log_likelihoods[name] * (1 if name[0] == "+" else -1) for name in changed), np.zeros(1)), share
    )
    if after.effective_size < LEAST_EFFECTIVE_SIZE:
        raise InputError(
            f"the weights leave an effective size of {after.effective_size:.0f}, under {LEAST_EFFECTIVE_SIZE}. {fresh}"
        )
    if drop and after.has_heavy_tail:
        raise InputError(f"the weights have so heavy a tail that the draws miss much of the wider posterior. {fresh}")
    before, quantities = Reweighted(np.zeros_like(after.log_weights), share), {}
    for name, column in values.items():
        if (
            (old := before.summary(column))
            and (new := after.summary(column))
            and old["std"] > 1e-6 * abs(old["median"])
        ):
            quantities[name] = {"before": old, "after": new, "shift": (new["median"] - old["median"]) / old["std"]}
    change, error = after.log_mean()
    return {
        "added": list(added),
        "dropped": list(drop),
        "effective_size": after.effective_size,
        "log_evidence_change": change,
        "log_evidence_change_error": error,
        "quantities": quantities,
    }
