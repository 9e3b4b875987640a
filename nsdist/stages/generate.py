"""generate: draw a population of models over MPI ranks, into population.zarr.

A partition is a fixed number of accepted models with a seed of its own, and a chunk is a whole number of
partitions. Which rank does which chunk therefore changes nothing in the store.
"""

import json
import logging

import numpy as np

from nsdist.config import Job, Population
from nsdist.inference.likelihood import verdict_names
from nsdist.inference.rejection import PARTITION_SIZE, Sampler
from nsdist.inference.tilt import fit_tilt
from nsdist.parallel.comm import Comm
from nsdist.physics.batch import KEPT_STARS, summarise, table_rows
from nsdist.stages.plan import Plan, spans
from nsdist.stages.progress import Progress
from nsdist.store.draft import Draft, chunk_length
from nsdist.store.run_folder import RunFolder
from nsdist.store.schema import POPULATION

log = logging.getLogger(__name__)

LONGEST_CHUNK = 16_384  # models; about 70 MB
TILT_PILOT_PARTITIONS = 128  # enough to place each tilted mean within 0.02 sigma


def plan(job: Job) -> Plan:
    assert job.population
    recipe, size = job.model.recipe(), job.population.size
    sizes = {
        "model": size,
        "parameter": len(recipe.family.parameters),
        "mass": len(job.population.masses),
        "row": table_rows(recipe),
        "star": KEPT_STARS,
    }
    chunk = chunk_length(size, multiple=2 * PARTITION_SIZE, longest=LONGEST_CHUNK)
    return Plan(POPULATION, sizes, {"model": chunk}, len(spans(size, chunk)))


def _start_store(job: Job, settings: Population, draft: Draft, comm: Comm) -> None:
    """Find the tilt and the bound on the weights, which the store keeps so that a resumed run has the same."""
    sampler = Sampler(job.space(), job.seed)
    log_bound = comm.from_root(sampler.find_bound)
    if settings.tilt:
        log.info("generate: fitting the tilt to %s pilot models", f"{TILT_PILOT_PARTITIONS * PARTITION_SIZE:,}")
        pilot = comm.spread(lambda index: sampler.partition("tilt", index, log_bound)[1], range(TILT_PILOT_PARTITIONS))
        sampler = Sampler(sampler.space, job.seed, comm.from_root(lambda: fit_tilt(np.vstack(pilot), settings.tilt)))
        log_bound = comm.from_root(sampler.find_bound)
    layout = plan(job)
    known = {"parameter": sampler.space.recipe.family.parameter_names, "mass": settings.masses}
    attributes = {"log_weight_bound": log_bound, "tilt": json.dumps(sampler.tilt.tolist())}
    comm.from_root(
        lambda: draft.plan(job.science("generate"), layout.schema, layout.sizes, layout.chunks, known, attributes)
    )


def _write_chunk(sampler: Sampler, settings: Population, draft: Draft, span: slice, log_bound: float) -> None:
    sampler.target.tally[:] = 0
    partitions = range(span.start // PARTITION_SIZE, -(-span.stop // PARTITION_SIZE))
    parameters = np.concatenate([sampler.partition("population", index, log_bound)[0] for index in partitions])
    parameters = parameters[: span.stop - span.start]
    recipe = sampler.space.recipe
    values = summarise(recipe, parameters, settings.masses, keep_curves=True)
    values |= {"parameters": parameters, "family": np.full(len(parameters), recipe.family.name)}
    draft.write(str(span.start), values, {"model": span}, note=sampler.target.tally.tolist())


def run(job: Job, folder: RunFolder, comm: Comm) -> None:
    assert job.population
    draft, layout = Draft(folder.output("generate")), plan(job)
    log.info("generate: %s models on %d rank(s); %s", f"{job.population.size:,}", comm.size, layout.describe())
    if not comm.from_root(lambda: draft.is_planned):
        comm.from_root(lambda: layout.require_room(folder.path))
        _start_store(job, job.population, draft, comm)
    attributes = comm.from_root(lambda: dict(draft.group().attrs))
    sampler = Sampler(job.space(), job.seed, np.array(json.loads(str(attributes["tilt"]))))
    chunks = {str(span.start): span for span in spans(job.population.size, layout.chunks["model"])}

    def models_done() -> int:
        return sum(chunks[piece].stop - chunks[piece].start for piece in draft.done())

    mine = comm.scatter(lambda: [chunks[piece] for piece in sorted(chunks.keys() - draft.done(), key=int)])
    record = folder.progress_file("generate")
    with Progress("generate", "models", models_done, job.population.size, record, shown=comm.is_root) as progress:
        for span in mine:
            _write_chunk(sampler, job.population, draft, span, attributes["log_weight_bound"])  # type: ignore[arg-type]
            progress.refresh()
        comm.wait(progress.refresh)

    def seal() -> None:
        tally = zip(verdict_names(sampler.target.term_names), np.sum(draft.notes(chunks), axis=0).tolist(), strict=True)
        draft.seal(chunks, {"draws": json.dumps({name: count for name, count in tally if count})})

    comm.from_root(seal)
