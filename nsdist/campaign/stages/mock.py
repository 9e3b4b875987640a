"""mock: build mock observations of a population on Dask workers, into mocks.zarr.

The population's first models train, the next validate and the last test. No model, and no chain of models,
is on two sides of the split. Each task reads its own curves and writes its own chunks.
"""

import logging
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nsdist import seeds
from nsdist.campaign.cluster.dask_pieces import Piece, run_pieces
from nsdist.campaign.cluster.site import Site
from nsdist.campaign.job import Job
from nsdist.campaign.plan import BASE_MEMORY, Plan
from nsdist.campaign.run_folder import RunFolder
from nsdist.campaign.sections import Mocks
from nsdist.campaign.tasks import Task
from nsdist.errors import InputError
from nsdist.results.population import read_curves
from nsdist.simulation.mocks import observe
from nsdist.store.chunks import chunk_length, spans
from nsdist.store.draft import Draft
from nsdist.store.reading import Store
from nsdist.store.schema import FURTHER_MOCKS, MOCKS, for_targets

log = logging.getLogger(__name__)

MOST_STARS_IN_A_TASK = 3_000_000  # about 250 MB while it runs
TRUE_STARS = 200  # of each model, without noise; the default network draws its catalogues from them
LONGEST_CHUNK = 16_384  # models


def plan(job: Job, chain_length: int = 1) -> Plan:
    assert job.population and job.mocks
    mocks, test = job.mocks, job.mocks.split(job.population.size, chain_length)[2]
    models, sets = job.population.size - test, len(mocks.noise_sets)
    sizes = {"noise_set": sets, "model": models, "test_model": test, "target": len(job.population.targets)}
    sizes |= {"replica": mocks.replicas, "star": mocks.stars, "true_star": TRUE_STARS}
    longest = max(1, min(MOST_STARS_IN_A_TASK // max(mocks.replicas * mocks.stars, TRUE_STARS), LONGEST_CHUNK))
    chunk = chunk_length(models, multiple=min(512, longest), longest=longest)
    chunks = {"noise_set": 1, "model": chunk, "test_model": min(test, LONGEST_CHUNK)}
    pieces = sets * (len(spans(models, chunk)) + len(spans(test, LONGEST_CHUNK)))
    schema, per_star = (MOCKS | FURTHER_MOCKS, 330) if mocks.have_further_errors else (MOCKS, 85)
    return Plan(
        for_targets(schema, job.population.requests),
        sizes,
        chunks,
        pieces,
        BASE_MEMORY + per_star * chunk * mocks.replicas * mocks.stars,
    )


def noise_variables(job: Job) -> dict[str, list[str] | list[float]]:
    assert job.population and job.mocks
    mocks = job.mocks
    return {
        "noise_set": mocks.noise_sets,
        "mass_noise": [level.mass for level in mocks.levels.values()],
        "radius_noise": [level.radius for level in mocks.levels.values()],
        "target": list(job.population.requests),
    }


def _start_store(job: Job, mocks: Mocks, layout: Plan, population: Store, draft: Draft) -> None:
    models, test = layout.sizes["model"], layout.sizes["test_model"]
    names = noise_variables(job)["target"]
    targets = np.stack([population.read(str(name)) for name in names], axis=1)
    for name, count in zip(names, np.isnan(targets).sum(axis=0).tolist(), strict=True):
        if count and job.train:
            raise InputError(f"{count:,} models have no {name}, which is a target. Add a cut on it to the terms")
    known = {
        "model": np.arange(models),
        "test_model": np.arange(models, models + test),
        "validation": np.arange(models) >= mocks.split(models + test, population.attributes["chain_length"])[0],
        "targets": targets[:models],
        "test_targets": targets[models:],
    }
    # Noise does not compress.
    draft.plan(
        job.science("mock"),
        layout.schema,
        layout.sizes,
        layout.chunks,
        {**known, **noise_variables(job)},
        compress=False,
    )


def observe_models(
    population: Path, draft: Draft, piece: str, mocks: Mocks, seed: int, noise_set: int, span: slice, offset: int
) -> None:
    """Mock one chunk. Test models start at `offset` in the population, and have one replica."""
    store, name = Store.open(population), mocks.noise_sets[noise_set]
    curves = read_curves(store, slice(offset + span.start, offset + span.stop), tidal=mocks.have_further_errors)
    generator = seeds.generator(seed, "mocks", zlib.crc32(name.encode()), offset + span.start)
    observed = observe(curves, generator, (1 if offset else mocks.replicas, mocks.stars), **mocks.noise_of(name))
    if offset:
        observed = {f"test_{key}": values[:, 0] for key, values in observed.items()}
    elif noise_set == 0:
        generator = seeds.generator(seed, "true stars", span.start)
        exactly: dict[str, Any] = {
            "mass_noise": 0,
            "radius_noise": 0,
            "further": (0, 0, 0) if mocks.have_further_errors else None,
        }
        true = observe(curves, generator, (1, TRUE_STARS), **mocks.noise_of(name) | exactly)
        observed |= {f"true_{key}": true[key][:, 0] for key in ("mass", "radius", "tidal_deformability") if key in true}
    draft.write(piece, observed, {"noise_set": noise_set, "model": span, "test_model": span})


def run(job: Job, folder: RunFolder, task: Task, workers: int | Site) -> None:
    assert job.mocks
    population, draft = folder.output("generate").resolve(), RunFolder(folder.path.resolve()).draft("mock")
    store = Store.open(population)
    if job.mocks.split(store.array("status").size, length := store.attributes["chain_length"])[0] < 1:
        raise InputError(f"the population has fewer than three chains of {length}, so it cannot be split. Enlarge it")
    layout = plan(job, length)
    log.info("mock: noise set(s) %s; %s", ", ".join(job.mocks.noise_sets), layout.describe())
    if not draft.is_planned:
        layout.require_room(folder.path)
        _start_store(job, job.mocks, layout, store, draft)
    tasks = {}
    for index, name in enumerate(job.mocks.noise_sets):
        for dimension, offset in (("model", 0), ("test_model", layout.sizes["model"])):
            for span in spans(layout.sizes[dimension], layout.chunks[dimension]):
                piece = f"{index}-{offset + span.start}"
                work = partial(observe_models, population, draft, piece, job.mocks, job.seed, index, span, offset)
                tasks[piece] = Piece(f"set {name} {'test ' if offset else ''}mocks", work)
    run_pieces("mock", folder, workers, tasks, draft.done)
    draft.seal(tasks)
