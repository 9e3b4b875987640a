"""generate: draw a population of models over MPI ranks, into population.zarr.

A partition is a fixed number of accepted models with a seed of its own, and a chunk is a whole number of
partitions. Which rank does which chunk therefore changes nothing in the store.
"""

import json
import logging
from typing import Any

import numpy as np

from nsdist.config import Job, Population
from nsdist.inference.likelihood import verdict_names
from nsdist.inference.rejection import PARTITION_SIZE, Sampler
from nsdist.inference.tilt import fit_tilt
from nsdist.jit import Floats
from nsdist.parallel.comm import Comm
from nsdist.physics.batch import KEPT_STARS, summarise, table_rows
from nsdist.stages.plan import BASE_MEMORY, Plan, spans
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
    memory = BASE_MEMORY + 12 * chunk * (4 * sizes["row"] + 6 * KEPT_STARS)
    return Plan(POPULATION, sizes, {"model": chunk}, len(spans(size, chunk)), memory, -(-size // PARTITION_SIZE))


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


def _write_chunk(sampler: Sampler, settings: Population, draft: Draft, span: slice, bound: float, team: Comm) -> None:
    def draw(partition: int) -> tuple[Floats, Any]:
        sampler.target.tally[:] = 0
        return sampler.partition("population", partition, bound)[0], sampler.target.tally.copy()

    partitions = range(span.start // PARTITION_SIZE, -(-span.stop // PARTITION_SIZE))
    draws, tallies = zip(*team.spread(draw, partitions), strict=True)
    if not team.is_root:
        return
    parameters = np.concatenate(draws)[: span.stop - span.start]
    recipe = sampler.space.recipe
    values = summarise(recipe, parameters, settings.masses, keep_curves=True)
    values |= {"parameters": parameters, "family": np.full(len(parameters), recipe.family.name)}
    draft.write(str(span.start), values, {"model": span}, note=np.sum(tallies, axis=0).tolist())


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

    # Where ranks outnumber the chunks, a team draws each chunk and its first rank writes it.
    teams = min(comm.size, len(chunks))
    team = comm.team(comm.rank % teams)
    mine = comm.scatter(lambda: [chunks[piece] for piece in sorted(chunks.keys() - draft.done(), key=int)], teams)
    record = folder.progress_file("generate")
    with Progress("generate", "models", models_done, job.population.size, record, shown=comm.is_root) as progress:
        for span in mine:
            _write_chunk(sampler, job.population, draft, span, attributes["log_weight_bound"], team)  # type: ignore[arg-type]
            progress.refresh()
        comm.wait(progress.refresh)

    def seal() -> None:
        tally = zip(verdict_names(sampler.target.term_names), np.sum(draft.notes(chunks), axis=0).tolist(), strict=True)
        draft.seal(chunks, {"draws": json.dumps({name: count for name, count in tally if count})})

    comm.from_root(seal)
