"""The targets of a run, from observed stars. It does not import TensorFlow."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nsdist.bnn.paper_answer import paper_answer
from nsdist.bnn.trained import TrainedNetwork, network_stars
from nsdist.campaign import answers
from nsdist.campaign.answers import OUT_OF_REACH, Answer
from nsdist.campaign.any_model import BeyondTraining, predict_any_model
from nsdist.campaign.run_folder import RunFolder
from nsdist.compiled.jit import Floats
from nsdist.errors import InputError, StoreError, option, unknown_name
from nsdist.formats.source_names import shared_source, source_in
from nsdist.formats.stars import Stars
from nsdist.inference.importance import checks, exact
from nsdist.inference.importance.exact import CatalogueLikelihood
from nsdist.likelihoods.base.term import Term
from nsdist.likelihoods.mass_prior import LOWEST_MASSES, MassPrior, MassPriorName
from nsdist.physics.quantity import Request
from nsdist.results.population import GriddedPopulation
from nsdist.simulation.scores import METHODS
from nsdist.simulation.targets import targets_named, targets_of
from nsdist.statistics import LEAST_WEIGHTED_SIZE, normalised, weighted_size
from nsdist.store.reading import Store

BATCH_WEIGHT_DRAWS = 4
CATALOGUES_AT_ONCE = 2000
STELLAR = ("max_mass", "radius_1_4")  # which the exact method gives beside any targets


def _stores(folder: RunFolder, method: str) -> tuple[Store | None, Store | None]:
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    if not folder.path.is_dir():
        raise StoreError(f"{folder.path} is not a run folder")
    needed = "generate" if method == "exact" else "train"
    population, model = (
        Store.open(folder.output(stage)) if stage == needed or folder.is_done(stage) else None
        for stage in ("generate", "train")
    )
    return population, model


def _exact_answer(population: GriddedPopulation, values: Floats | None, weights: Floats, **facts: Any) -> Answer:
    """`values` are the targets and then the STELLAR quantities, of other models than the population's own."""
    targets, stellar = targets_of(population.store.job), np.column_stack([population.stellar[name] for name in STELLAR])
    own, stars = (population.targets, stellar) if values is None else np.split(values, [len(targets)], axis=1)
    answer = answers.by_weights(targets, own, weights, population.targets)
    others = answers.by_weights(targets_named(STELLAR), stars, weights, stellar).summary
    return Answer(facts | {"parameters": answer.summary, "neutron_stars": others}, answer.samples)


def _weighed(
    population: GriddedPopulation, likelihood: CatalogueLikelihood, prior: MassPriorName, *, bands: bool
) -> Answer:
    weights = normalised(likelihood.log_weights(prior))
    facts: dict[str, Any] = {"mass_prior": prior, "effective_size": weighted_size(weights)}
    if facts["effective_size"] < LEAST_WEIGHTED_SIZE:
        return Answer(facts, None)
    return _exact_answer(population, None, weights, **facts, **({"bands": population.bands(weights)} if bands else {}))


def _sampled(
    population: GriddedPopulation, stars: Stars, added: Mapping[str, Term], *, trust: bool
) -> tuple[Answer, list[str]]:
    from nsdist.inference.importance.sampled import sample_catalogue
    from nsdist.results.reweighting import Draws

    draws = Draws.of_population(population.store, 1, trust=trust)
    models = [model.with_terms(draws.origin.terms()) for model in draws.origin.models()]
    if models[0].likelihood.stars:
        raise InputError(
            "too few of the population's models fit these stars, and its own terms measure stars under another prior "
            "on masses, so it cannot be sampled with them. Generate more models, or use `nsdist fit`"
        )
    requests: list[Request] = [*targets_of(population.store.job).values(), *targets_named(STELLAR).values()]
    found = sample_catalogue(
        models,
        stars.values,
        requests,
        lowest_mass=population.cells.lowest_mass,
        added=added,
        tilt=draws.tilt,
    )
    facts = {"mass_prior": "to-max-mass", "effective_size": found.effective_size, "sampled": True}
    warnings = [] if found.has_converged else ["the chains that sampled this posterior have NOT converged"]
    return _exact_answer(population, found.values, found.weights, **facts), warnings


def _with_terms(
    likelihood: CatalogueLikelihood,
    population: GriddedPopulation,
    star_names: Sequence[str],
    added: Mapping[str, Term],
    *,
    trust: bool,
) -> CatalogueLikelihood:
    from nsdist.inference.importance.reweighting import Change
    from nsdist.likelihoods.base.double_counting import refuse_double_counting
    from nsdist.results.reweighting import Draws

    draws = Draws.of_population(population.store, population.size, trust=trust)
    refuse_double_counting(
        {**{f"the population's {name}": term for name, term in draws.origin.terms(()).items()}, **added}
    )
    for star, (name, term) in itertools.product(star_names, added.items()):
        for source in term.sources(name) | term.shared_sources(name):
            if shared := shared_source(source_in(star) or star, source):
                raise InputError(f"the star {star} and the term {name} would count {shared} twice")
    if any(isinstance(term, MassPrior) for term in added.values()):
        raise InputError(
            f"predict gives both priors on masses, so it takes no mass_prior term. See {option('lowest_mass')}"
        )
    masses, models = {"": MassPrior(kind="mass_prior", lowest_mass=population.cells.lowest_mass)}, draws.origin.models()
    total = draws.log_weights(models, Change(added, {}, masses))
    return dataclasses.replace(likelihood, terms=total, stars_in_terms=models[0].with_terms(added).likelihood.stars)


def predict(folder: RunFolder | None, stars: Stars, *, method: str = "network", **options: Any) -> Answer:
    """Answer under a run's population, with the shipped network's answer beside that; or with no run, by that alone."""
    if folder is None:
        given = [name for name, value in {"method": method != "network", **options}.items() if value]
        if given or not stars.name:
            raise InputError(f"{option(given[0])} needs a run folder" if given else "give a file of stars")
        return predict_any_model(stars)
    answer = predict_in_run(folder, stars, method=method, **options)
    try:
        any_model = {} if options.get("add") else {"any_model": predict_any_model(stars).summary["any_model"]}
    except BeyondTraining as error:
        any_model = {}
        answer.summary["warnings"].append(f"there is no answer for any model, because {error.reason}")
    return Answer(any_model | answer.summary, answer.samples)


def predict_in_run(
    folder: RunFolder,
    stars: Stars,
    *,
    method: str,
    noise_set: str | None = None,
    lowest_mass: float | None = None,
    add: Mapping[str, Term] | None = None,
    bands: bool = False,
) -> Answer:
    """The exact answer has bands of radius and pressure where it is the main one, or if `bands` asks for them."""
    population, model = _stores(folder, method)
    source = model if method != "exact" and model else population
    assert source
    summary = {"method": method, "family": source.attributes["family"], "unit": "MeV"}
    if noise_set is not None and method != "paper":
        raise InputError("a noise set goes with the method 'paper'; the others read each star's own errors")
    if lowest_mass is not None and not (method == "exact" and LOWEST_MASSES[0] <= lowest_mass <= LOWEST_MASSES[1]):
        raise InputError(
            f"the lowest mass is {lowest_mass}, but it goes with the method 'exact', "
            f"from {LOWEST_MASSES[0]} to {LOWEST_MASSES[1]}"
        )
    if (add and method != "exact") or not (add or stars.name):
        raise InputError("give a file of stars. Terms can be added to it, or take its place, with the method 'exact'")
    if method == "paper":
        paper = paper_answer(source, stars, noise_set)
        return Answer(summary | paper | {"warnings": [*stars.warnings, *paper["warnings"]]}, None)

    lowest_mass = lowest_mass or (model.job["mocks"]["lowest_mass"] if model else 1.0)
    if stars.have_tides and not (population or "curve_tidal_deformability/zarr.json" in source.files):
        raise InputError(f"tidal deformabilities need the exact method, and so {folder.output('generate')}")
    gridded = GriddedPopulation.of(population or source, lowest_mass, tidal=stars.have_tides)
    likelihood = gridded.weigh(stars.values)
    if add:
        likelihood, summary["terms"] = (
            _with_terms(likelihood, gridded, stars.name, add, trust=folder.is_trusted),
            list(add),
        )
    check = checks.check(gridded.cells, stars.values, likelihood)
    judged, warnings = answers.judged(stars, check, summary["family"]) if stars.name else ({"stars": []}, [])
    summary |= {"mass_prior": "to-max-mass", "lowest_mass": lowest_mass} | judged

    reason = answers.beyond_training(source, stars) if method == "network" else None
    reason = "the stars are unlike the population's" if method == "network" and check.is_flagged else reason
    if method == "network" and not reason:
        answer = answers.by_network(source, stars)
        summary |= {"exact": _weighed(gridded, likelihood, "to-max-mass", bands=bands).summary} if population else {}
    elif not population or likelihood.each.max(axis=1).min(initial=0) < OUT_OF_REACH:
        start = f"the network would extrapolate, because {reason}; and " if reason else ""
        lacking = "the exact method needs the population, which the run folder lacks"
        cause = "no model of the population comes near one of the stars" if population else lacking
        raise InputError(". ".join([start + cause, *warnings]))
    else:
        answer = _weighed(gridded, likelihood, "to-max-mass", bands=True)
        if answer.samples is None:
            answer, unconverged = _sampled(gridded, stars, add or {}, trust=folder.is_trusted)
            warnings += unconverged
        summary |= {"method": "exact", "fixed_mass_prior": _weighed(gridded, likelihood, "fixed", bands=False).summary}
        warnings += [f"the network would extrapolate, because {reason}. This is the exact answer"] * bool(reason)
    summary |= answer.correlation | answer.summary
    return Answer(summary | {"warnings": [*stars.warnings, *warnings]}, answer.samples)


def predict_many(
    folder: RunFolder, mass: Floats, radius: Floats, mass_error: Floats, radius_error: Floats
) -> dict[str, Any]:
    """Return the network's moments (catalogues, targets), which are NaN where it would extrapolate."""
    model = _stores(folder, "network")[1]
    assert model
    network, rows = TrainedNetwork.of(model, BATCH_WEIGHT_DRAWS), exact.measured(mass, radius, mass_error, radius_error)
    stars, targets = network_stars(rows), list(targets_of(model.job))
    cells = GriddedPopulation.of(model, model.job["mocks"]["lowest_mass"], models=checks.QUICK_MODELS).cells
    refused = np.logical_or.reduce(list(network.beyond_training(stars).values()))
    for start in range(0, len(mass), CATALOGUES_AT_ONCE):
        part = slice(start, start + CATALOGUES_AT_ONCE)
        refused[part] |= ~checks.roughly_fit(cells, rows[part], np.isfinite(mass[part]))
    moments = np.empty((3, len(targets), len(mass)))
    for part, posteriors in network.in_parts(stars):
        moments[:, :, part] = posteriors.moments()
    mean, aleatoric, epistemic = np.where(refused, np.nan, moments).transpose(0, 2, 1)
    return {
        "target": targets,
        "mean": mean,
        "std": np.sqrt(aleatoric + epistemic),
        "aleatoric_std": np.sqrt(aleatoric),
        "epistemic_std": np.sqrt(epistemic),
        "extrapolates": refused,
        "prior_mean": model.read("prior_mean"),
        "prior_std": model.read("prior_std"),
    }
