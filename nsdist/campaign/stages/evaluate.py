"""evaluate: answer for mocks of known models by every method, on Dask workers, into evaluation.zarr.

There are three trials: the test models' stored mocks, longer catalogues of the same models, and the named models of
Fortin et al., which lie outside the population. The exact method weighs only models that are not test models.
"""

import functools
import logging
import zlib
from typing import Any

import numpy as np
from scipy.special import ndtr

from nsdist import seeds
from nsdist.bnn.trained import TrainedNetwork, TrainedPaper, network_stars
from nsdist.campaign.cluster.dask_pieces import Piece, run_pieces
from nsdist.campaign.cluster.site import Site
from nsdist.campaign.job import Job
from nsdist.campaign.plan import BASE_MEMORY, Plan
from nsdist.campaign.run_folder import RunFolder
from nsdist.campaign.stages.mock import noise_variables
from nsdist.campaign.tasks import Task
from nsdist.compiled.jit import Floats
from nsdist.inference.importance import checks, exact
from nsdist.physics.batch import evaluate
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.eos.named_models import named_models
from nsdist.physics.quantity import Request
from nsdist.physics.stars.stored_curves import CURVE_VARIABLES
from nsdist.results import star
from nsdist.results.population import GriddedPopulation, read_curves, shared_population
from nsdist.simulation.mocks import FURTHER, OBSERVED, observe
from nsdist.simulation.scores import METHODS, TRIALS, evaluation_summary
from nsdist.simulation.targets import flag_count
from nsdist.statistics import normalised, weighted_moments, weighted_size
from nsdist.store.chunks import spans
from nsdist.store.files import write_json
from nsdist.store.reading import Store
from nsdist.store.schema import evaluation_schema, for_targets

log = logging.getLogger(__name__)

MOST_TEST_MODELS = 5000  # they place a coverage to 0.7 points, and the exact method's time grows with their number
CATALOGUES_IN_A_TASK = 500
WEIGHT_DRAWS = 16
FORTIN = [name for name, model in named_models().items() if model.fortin]
FORTIN_STARS = 160
NAMED_CURVES = (*CURVE_VARIABLES, "curve_tidal_deformability")


def plan(job: Job, test_models: int | None = None) -> Plan:
    assert job.population and job.mocks and job.evaluate
    tests = min(test_models or job.mocks.split(job.population.size)[2], MOST_TEST_MODELS)
    items = {"test": tests, "many": tests, "fortin": len(FORTIN) * job.evaluate.replicas}
    sizes = {"noise_set": len(job.mocks.noise_sets), "target": len(job.population.targets), "method": len(METHODS)}
    sizes |= {"named_model": len(FORTIN), "star": FORTIN_STARS} | {f"{trial}_item": items[trial] for trial in TRIALS}
    chunks = {"noise_set": 1} | {f"{trial}_item": CATALOGUES_IN_A_TASK for trial in TRIALS}
    pieces = sizes["noise_set"] * sum(len(spans(count, CATALOGUES_IN_A_TASK)) for count in items.values())
    return Plan(
        for_targets(evaluation_schema(TRIALS), job.population.requests),
        sizes,
        chunks,
        pieces,
        BASE_MEMORY + 3500 * min(job.population.size, job.evaluate.models),
    )


def _fortin_models(crust: str, targets: list[Request]) -> dict[str, Any]:
    """Return their curves as a population stores them, and their targets."""
    subjects = [star.from_name(name, crust) for name in FORTIN]
    curves = star.stored_curves([star.solve(subject) for subject in subjects], FORTIN_STARS)
    truth = [
        evaluate(EquationOfState.of(name, crust=crust), np.array([named_models()[name].parameters]), targets)[:, 0]
        for name in FORTIN
    ]
    return {name: curves[name] for name in NAMED_CURVES} | {"named_truth": np.array(truth)}


def _by_exact(population: GriddedPopulation, stars: dict[str, Any], truth: Floats) -> tuple[Floats, dict[str, Any]]:
    catalogues = exact.measured(**stars)
    answers, sizes, flags = np.empty((3, *truth.shape)), [], []
    for index, catalogue in enumerate(catalogues):
        likelihood = population.weigh(catalogue)
        weights = normalised(likelihood.log_weights())
        mean, covariance = weighted_moments(weights, population.targets)
        answers[:, index] = mean, np.sqrt(covariance.diagonal()), weights @ (population.targets < truth[index])
        sizes.append(weighted_size(weights))
        flags.append(checks.check(population.cells, catalogue, likelihood).is_flagged)
    return answers, {"effective_size": sizes, "flagged": flags}


def _by_network(model: Store, stars: dict[str, Any], truth: Floats, *, noiseless: bool) -> Floats:
    answers, network = np.empty((3, *truth.shape)), TrainedNetwork.of(model, WEIGHT_DRAWS, noiseless=noiseless)
    for part, posteriors in network.in_parts(network_stars(exact.measured(**stars))):
        with np.errstate(all="ignore"):  # far outside its training, where `predict` would not ask it, it can overflow
            mean, aleatoric, epistemic = posteriors.moments()
            answers[:, part] = mean.T, np.sqrt(aleatoric + epistemic).T, posteriors.ranks(truth[part].T).T
    return np.nan_to_num(answers, posinf=1e30, neginf=-1e30)


def _by_paper(model: Store, noise_set: int, stars: dict[str, Any], truth: Floats) -> Floats:
    mean, aleatoric, epistemic = (
        part.T for part in TrainedPaper(model, noise_set).moments(stars["mass"], stars["radius"])
    )
    return np.stack([mean, std := np.sqrt(aleatoric + epistemic), ndtr((truth - mean) / std)])


def answer_for_mocks(job: Job, folder: RunFolder, piece: str, trial: str, noise_set: int, span: slice) -> None:
    assert job.population and job.mocks and job.train and job.evaluate
    population, mocks, model = (Store.open(folder.output(stage)) for stage in ("generate", "mock", "train"))
    draft, name, known = folder.draft("evaluate"), job.mocks.noise_sets[noise_set], mocks.array("model").size
    tidal = job.mocks.have_further_errors
    level, truth = job.mocks.levels[name], draft.read(f"{trial}_truth")[span]
    if trial == "test":
        stars = {key: mocks.read(f"test_{key}", noise_set, span) for key in OBSERVED + FURTHER * tidal}
    else:
        if trial == "many":
            curves = read_curves(population, slice(known + span.start, known + span.stop), tidal=tidal)
        else:
            named = np.arange(span.start, span.stop) // job.evaluate.replicas
            curves = {key: draft.read(key)[named] for key in NAMED_CURVES}
        generator = seeds.generator(job.seed, trial, zlib.crc32(name.encode()), span.start)
        shape = (1, job.evaluate.many_stars if trial == "many" else job.mocks.stars)
        observed = observe(curves, generator, shape, **job.mocks.noise_of(name))
        stars = {key: values[:, 0] for key, values in observed.items()}

    answers = np.full((len(METHODS), 3, *truth.shape), np.nan)
    values: dict[str, Any] = {}
    noiseless = not (level.mass or level.radius)
    if "network" in job.train.methods and not (noiseless and trial == "many"):
        answers[METHODS.index("network")] = _by_network(model, stars, truth, noiseless=noiseless)
    if "paper" in job.train.methods and trial != "many":
        answers[METHODS.index("paper")] = _by_paper(model, noise_set, stars, truth)
    if level.radius:  # without noise, no other model could give the same stars
        gridded = shared_population(population, job.mocks.lowest_mass, min(known, job.evaluate.models), tidal=tidal)
        answers[METHODS.index("exact")], values = _by_exact(gridded, stars, truth)
    if flags := flag_count(job.population.requests):
        # A 0 or a 1 takes a random place within its own probability, which is uniform if that is calibrated.
        place, is_one = (
            seeds.generator(job.seed, "ranks", span.start).random((len(truth), flags)),
            truth[:, -flags:] > 0,
        )
        chance = answers[:, 0, :, -flags:]
        answers[:, 2, :, -flags:] = np.where(is_one, 1 - chance * place, (1 - chance) * place)
    values |= zip(("mean", "std", "rank"), answers.swapaxes(0, 1), strict=True)
    draft.write(
        piece,
        {f"{trial}_{key}": value for key, value in values.items()},
        {"noise_set": noise_set, f"{trial}_item": span},
    )


def run(job: Job, folder: RunFolder, task: Task, workers: int | Site) -> None:
    assert job.population and job.mocks and job.evaluate
    folder = RunFolder(folder.path.resolve())
    draft, tested = (
        folder.draft("evaluate"),
        Store.open(folder.output("mock")).read("test_targets")[:MOST_TEST_MODELS],
    )
    layout = plan(job, len(tested))
    log.info("evaluate: %s test models and %d named ones; %s", f"{len(tested):,}", len(FORTIN), layout.describe())
    if not draft.is_planned:
        known = _fortin_models(
            job.crust_of_truth(job.evaluate), list(job.population.requests.values())
        ) | noise_variables(job)
        known |= {"method": METHODS, "named_model": FORTIN}
        known |= {"test_truth": tested, "many_truth": tested}
        known["fortin_truth"] = np.repeat(known.pop("named_truth"), job.evaluate.replicas, axis=0)
        known["prior_mean"] = Store.open(folder.output("train")).read("prior_mean")
        draft.plan(job.science("evaluate"), layout.schema, layout.sizes, layout.chunks, known)
    tasks = {}
    for trial, what in TRIALS.items():
        for index, name in enumerate(job.mocks.noise_sets):
            for span in spans(layout.sizes[f"{trial}_item"], CATALOGUES_IN_A_TASK):
                piece = f"{trial}-{index}-{span.start}"
                work = functools.partial(answer_for_mocks, job, folder, piece, trial, index, span)
                tasks[piece] = Piece(f"set {name} {what}", work)
    run_pieces("evaluate", folder, workers, tasks, draft.done)
    write_json(folder.path / "evaluation.json", evaluation_summary(draft.read))
    draft.seal(tasks)
