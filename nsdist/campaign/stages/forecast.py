"""forecast: mock many surveys of a true model, and answer each by the exact method on Dask, into forecast.zarr.

A survey of fewer sources is the start of a longer one. A true model that comes from the population is left out of it.
"""

import functools
import logging
from pathlib import Path
from typing import Any

import numpy as np

from nsdist import seeds
from nsdist.campaign.cluster.dask_pieces import Piece, run_pieces
from nsdist.campaign.cluster.site import Site
from nsdist.campaign.job import Job
from nsdist.campaign.plan import BASE_MEMORY, Plan
from nsdist.campaign.run_folder import RunFolder
from nsdist.campaign.tasks import Task
from nsdist.errors import InputError
from nsdist.inference.importance import exact
from nsdist.results import star
from nsdist.results.population import MOST_MODELS, GriddedPopulation, read_curves, shared_population
from nsdist.simulation.scores import forecast_summary
from nsdist.simulation.surveys import Forecast
from nsdist.simulation.targets import NUCLEAR_TARGETS
from nsdist.statistics import normalised, weighted_size
from nsdist.store.chunks import chunk_length, spans
from nsdist.store.files import write_json
from nsdist.store.reading import Store
from nsdist.store.schema import FORECAST

log = logging.getLogger(__name__)

QUANTITIES = (*NUCLEAR_TARGETS, "radius_1_4", "max_mass")


def plan(job: Job) -> Plan:
    assert job.forecast and job.population
    sizes = {"survey": job.forecast.surveys, "sources": len(job.forecast.sources), "quantity": len(QUANTITIES)}
    chunk = chunk_length(job.forecast.surveys, multiple=10, longest=10_000)
    memory = BASE_MEMORY + (5000 + 12 * job.forecast.sources[-1]) * min(job.population.size, MOST_MODELS)
    return Plan(FORECAST, sizes, {"survey": chunk}, len(spans(job.forecast.surveys, chunk)), memory)


def _given_truth(settings: Forecast, crust: str) -> tuple[dict[str, Any], list[float]] | None:
    """Return the curve of a named model or a table, and its QUANTITIES as far as it has them."""
    if not (settings.model or settings.file):
        return None
    if settings.model:
        subject = star.from_name(settings.model, crust)
    else:
        subject = star.from_file(Path(str(settings.file)), format=None, columns=None, units=None, crust=crust)
    stars = star.solve(subject, [1.4])
    if np.isnan(stars.max_mass):
        raise InputError(f"{subject.name} ends before its mass peaks, so its heaviest stars cannot be mocked")
    for note in (*subject.table.notes, *subject.table.warnings):
        log.info("forecast: %s: %s", subject.name, note)
    matter = subject.facts.get("nuclear_matter", {})
    values = [
        *(matter.get(name, np.nan) for name in NUCLEAR_TARGETS),
        np.fmax.reduce(stars.listed[:, 0, 0]),
        stars.max_mass,
    ]
    return star.stored_curves([stars]), values


def _quantities(population: GriddedPopulation) -> Any:
    return np.column_stack(
        [
            population.columns(NUCLEAR_TARGETS),
            *(population.stellar[name] for name in QUANTITIES[len(NUCLEAR_TARGETS) :]),
        ]
    )


def answer_surveys(job: Job, folder: RunFolder, span: slice, given: tuple[dict[str, Any], list[float]] | None) -> None:
    assert job.forecast
    settings, store = job.forecast, Store.open(folder.output("generate"))
    whole = shared_population(store, settings.lowest_mass, MOST_MODELS, tidal=settings.kind != "x-ray")
    cells, values = whole.cells.up_to(settings.highest_mass), _quantities(whole)
    log_range, lacks = exact.log_mass_range(cells), np.isnan(values)
    filled = np.nan_to_num(values)
    squares = filled**2
    curves = None if given else read_curves(store, slice(min(span.stop, whole.size)), tidal=True)
    answers, truths, sizes = [], [], []
    for survey in range(span.start, span.stop):
        index = survey % whole.size
        curve, truth = given or (
            {name: rows[index : index + 1] for name, rows in (curves or {}).items()},
            values[index],
        )
        each = settings.log_likelihoods(cells, settings.mock(curve, seeds.generator(job.seed, "surveys", survey)))
        totals = np.cumsum(np.add.reduceat(each, [0, *settings.sources[:-1]], dtype=float), axis=0)
        totals -= settings.stars_in_a_source * np.outer(settings.sources, log_range)
        totals[:, index] -= 0 if given else np.inf
        weights = normalised(totals)
        mean = weights @ filled
        std = np.sqrt(np.maximum(weights @ squares - mean**2, 0))
        rank = np.where(np.isnan(truth), np.nan, weights @ (values < truth))
        answers.append(np.where(weights @ lacks > 1e-3, np.nan, [mean, std, rank]))
        truths.append(truth)
        sizes.append(list(map(weighted_size, weights)))
    arrays = dict(zip(("mean", "std", "rank"), np.swapaxes(answers, 0, 1), strict=True))
    folder.draft("forecast").write(
        str(span.start), arrays | {"truth": truths, "effective_size": sizes}, {"survey": span}
    )


def run(job: Job, folder: RunFolder, task: Task, workers: int | Site) -> None:
    assert job.forecast
    folder, layout = RunFolder(folder.path.resolve()), plan(job)
    given = _given_truth(job.forecast, job.crust_of_truth(job.forecast))
    draft = folder.draft("forecast")
    log.info("forecast: %s surveys of up to %d sources", f"{job.forecast.surveys:,}", job.forecast.sources[-1])
    if not draft.is_planned:
        values = _quantities(GriddedPopulation.of(Store.open(folder.output("generate")), job.forecast.lowest_mass))
        known = {
            "sources": job.forecast.sources,
            "quantity": QUANTITIES,
            "prior_std": np.ma.masked_invalid(values).std(axis=0).filled(np.nan),
        }
        draft.plan(job.science("forecast"), layout.schema, layout.sizes, layout.chunks, known)
    tasks = {
        str(span.start): Piece("mock surveys", functools.partial(answer_surveys, job, folder, span, given))
        for span in spans(job.forecast.surveys, layout.chunks["survey"])
    }
    run_pieces("forecast", folder, workers, tasks, draft.done)
    write_json(folder.path / "forecast.json", forecast_summary(draft.read))
    draft.seal(tasks)
