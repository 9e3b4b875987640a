"""generate: draw a population of models over MPI ranks, into population.zarr.

A partition is a fixed number of accepted models with a seed of its own, and a chunk is a whole number of
partitions. Which rank does which chunk therefore changes nothing in the store.
"""

import collections
import json
import logging
from typing import Any

import numpy as np

from nsdist.config import Job, Population
from nsdist.inference.diagnostics import effective_size
from nsdist.inference.rejection import PARTITION_SIZE
from nsdist.inference.thinned import CHAIN_LENGTH
from nsdist.parallel.comm import Comm
from nsdist.physics.batch import KEPT_STARS, summarise, table_rows
from nsdist.stages.drawing import Drawer, drawer, learn
from nsdist.stages.plan import BASE_MEMORY, Plan, spans
from nsdist.stages.progress import Progress
from nsdist.store.draft import Draft, chunk_length
from nsdist.store.files import read_arrays_file, write_arrays_file
from nsdist.store.run_folder import RunFolder
from nsdist.store.schema import POPULATION

log = logging.getLogger(__name__)

LONGEST_CHUNK = 16_384  # models; about 70 MB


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
    layout, learned = plan(job), learn(job.space(), settings, job.seed, comm)

    def start() -> None:
        draft.begin(job.science("generate"))
        write_arrays_file(draft.folder / "learned.npz", learned)
        known = {"parameter": job.model.recipe().family.parameter_names, "mass": settings.masses}
        attributes = {"tilt": json.dumps(learned["tilt"].tolist())} if settings.tilt else {}
        draft.plan(job.science("generate"), layout.schema, layout.sizes, layout.chunks, known, attributes)

    comm.from_root(start)


def _write_chunk(source: Drawer, settings: Population, draft: Draft, span: slice, team: Comm) -> None:
    partitions = range(span.start // PARTITION_SIZE, -(-span.stop // PARTITION_SIZE))
    draws, tallies = zip(*team.spread(source.partition, partitions), strict=True)
    if not team.is_root:
        return
    parameters, recipe = np.concatenate(draws)[: span.stop - span.start], source.space.recipe
    values = summarise(recipe, parameters, settings.masses, keep_curves=True)
    values |= {"parameters": parameters, "family": np.full(len(parameters), recipe.family.name)}
    draft.write(str(span.start), values, {"model": span}, note=_total(tallies))


def _total(tallies: Any) -> dict[str, int]:
    return dict(sum(map(collections.Counter, tallies), collections.Counter[str]()))


def _independence(source: Drawer, draft: Draft, size: int) -> dict[str, int]:
    if not source.thinning:
        return {"chain_length": 1, "effective_size": size}
    stored: Any = draft.group()["parameters"]
    chains = stored[: size // CHAIN_LENGTH * CHAIN_LENGTH].reshape(-1, CHAIN_LENGTH, stored.shape[1])
    effective = min(size, *map(effective_size, np.moveaxis(chains, -1, 0))) if len(chains) else size
    log.info("generate: chains thinned by %d give an effective size of %s", source.thinning, f"{effective:,.0f}")
    return {"chain_length": CHAIN_LENGTH, "effective_size": round(effective)}


def run(job: Job, folder: RunFolder, comm: Comm) -> None:
    assert job.population
    draft, layout, size = Draft(folder.output("generate")), plan(job), job.population.size
    log.info("generate: %s models on %d rank(s); %s", f"{size:,}", comm.size, layout.describe())
    if not comm.from_root(lambda: draft.is_planned):
        comm.from_root(lambda: layout.require_room(folder.path))
        _start_store(job, job.population, draft, comm)
    source = drawer(job.space(), job.seed, comm.from_root(lambda: read_arrays_file(draft.folder / "learned.npz")))
    chunks = {str(span.start): span for span in spans(size, layout.chunks["model"])}

    def models_done() -> int:
        return sum(chunks[piece].stop - chunks[piece].start for piece in draft.done())

    # Where ranks outnumber the chunks, a team draws each chunk and its first rank writes it.
    teams = min(comm.size, len(chunks))
    team = comm.team(comm.rank % teams)
    mine = comm.scatter(lambda: [chunks[piece] for piece in sorted(chunks.keys() - draft.done(), key=int)], teams)
    with Progress("generate", "models", models_done, size, folder.progress_file("generate"), shown=comm.is_root) as bar:
        for span in mine:
            _write_chunk(source, job.population, draft, span, team)
            bar.refresh()
        comm.wait(bar.refresh)

    def seal() -> None:
        draft.seal(chunks, {"draws": json.dumps(_total(draft.notes(chunks)))} | _independence(source, draft, size))

    comm.from_root(seal)
