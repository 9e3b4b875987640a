"""generate: draw a population of models over MPI ranks, into population.zarr.

A partition is a fixed number of accepted models with a seed of its own, and a chunk is a whole number of
partitions. Which rank does which chunk therefore changes nothing in the store.
"""

import collections
import json
import logging
from typing import Any

import numpy as np

from nsdist.campaign.cluster.comm import Comm
from nsdist.campaign.drawing import PartitionSampler, learn, partition_sampler
from nsdist.campaign.job import Job
from nsdist.campaign.plan import BASE_MEMORY, Plan
from nsdist.campaign.run_folder import RunFolder
from nsdist.campaign.sections import Population
from nsdist.campaign.tasks import Task
from nsdist.compiled.jit import Floats
from nsdist.inference.mcmc.diagnostics import effective_size
from nsdist.inference.population.rejection import PARTITION_SIZE, model_of_partition
from nsdist.inference.population.thinned import CHAIN_LENGTH
from nsdist.physics.batch import KEPT_STARS, composition, evaluate, summarise
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.quantity import Request
from nsdist.progress import Progress
from nsdist.species import INDEX, ORDINARY
from nsdist.store.chunks import chunk_length, spans
from nsdist.store.draft import Draft
from nsdist.store.files import read_arrays_file, write_arrays_file
from nsdist.store.schema import COMPOSITION, POPULATION, requested

log = logging.getLogger(__name__)

LONGEST_CHUNK = 16_384  # models; about 70 MB


def _parameter_names(job: Job) -> list[str]:
    return list(dict.fromkeys(name for model in job.models() for name in model.eos.parameter_names))


def _species(job: Job) -> list[str]:
    """Those whose fractions are stored. Nucleons alone need no more than their proton fraction."""
    found = {name for model in job.models() for name in model.eos.species}
    return [name for name in INDEX if name in found] if found - set(ORDINARY) else []


def _further_targets(job: Job) -> dict[str, Request]:
    assert job.population
    return {key: request for key, request in job.population.requests.items() if key not in POPULATION}


def plan(job: Job) -> Plan:
    assert job.population
    size = job.population.size
    sizes = {
        "model": size,
        "parameter": len(_parameter_names(job)),
        "mass": len(job.population.masses),
        "row": max(model.eos.table_rows for model in job.models()),
        "star": KEPT_STARS,
    }
    schema, species = POPULATION, len(_species(job))
    if species:
        schema, sizes = POPULATION | COMPOSITION, sizes | {"species": species}
    schema = schema | {key: requested(request, "model") for key, request in _further_targets(job).items()}
    chunk = chunk_length(size, multiple=2 * PARTITION_SIZE, longest=LONGEST_CHUNK // 8 if species else LONGEST_CHUNK)
    memory = BASE_MEMORY + 12 * chunk * ((4 + species) * sizes["row"] + 6 * KEPT_STARS)
    return Plan(schema, sizes, {"model": chunk}, len(spans(size, chunk)), memory, -(-size // PARTITION_SIZE))


def _start_store(job: Job, settings: Population, draft: Draft, comm: Comm) -> None:
    layout, learned = plan(job), [learn(model, settings, job.seed, comm) for model in job.models()]

    def start() -> None:
        for model, arrays in zip(job.models(), learned, strict=True):
            if model.likelihood.with_floors.terms:
                model.likelihood.refuse_unmet_terms(partition_sampler(model, job.seed, dict(arrays)).partition(0)[0])
        draft.begin(job.science("generate"))
        for index, arrays in enumerate(learned):
            write_arrays_file(draft.folder / f"learned-{index}.npz", arrays)
        known = {"parameter": _parameter_names(job), "mass": settings.masses}
        known |= {"species": _species(job)} if _species(job) else {}
        attributes = {"tilt": json.dumps(learned[0]["tilt"].tolist())} if settings.tilt else {}
        draft.plan(job.science("generate"), layout.schema, layout.sizes, layout.chunks, known, attributes)

    comm.from_root(start)


def _solved(eos: EquationOfState, parameters: Floats, names: list[str], job: Job, layout: Plan) -> dict[str, Any]:
    """Return the variables of some models of one family, padded to the sizes of the store."""
    assert job.population
    values = summarise(eos, parameters, job.population.masses, keep_curves=True)
    if targets := _further_targets(job):
        values |= zip(targets, evaluate(eos, parameters, list(targets.values())), strict=True)
    values |= composition(eos, parameters, _species(job)) if "species" in layout.sizes else {}
    for name in (name for name in values if name.startswith("eos_")):
        widths = [(0, 0), (0, layout.sizes["row"] - eos.table_rows), (0, 0)]
        values[name] = np.pad(values[name], widths[: values[name].ndim], constant_values=np.nan)
    padded = np.full((len(parameters), len(names)), np.nan)
    padded[:, [names.index(name) for name in eos.parameter_names]] = parameters
    return values | {"parameters": padded, "family": np.full(len(parameters), eos.name)}


def _write_chunk(
    sources: list[PartitionSampler], job: Job, layout: Plan, draft: Draft, span: slice, team: Comm
) -> None:
    partitions = range(span.start // PARTITION_SIZE, -(-span.stop // PARTITION_SIZE))
    draws, tallies = zip(
        *team.spread(lambda i: sources[model_of_partition(i, len(sources))].partition(i), partitions), strict=True
    )
    if team.is_root:
        names = _parameter_names(job)
        parts = [
            _solved(sources[model_of_partition(i, len(sources))].model.eos, rows, names, job, layout)
            for i, rows in zip(partitions, draws, strict=True)
        ]
        values = {name: np.concatenate([part[name] for part in parts])[: span.stop - span.start] for name in parts[0]}
        draft.write(str(span.start), values, {"model": span}, note=_total(tallies))


def _total(tallies: Any) -> dict[str, int]:
    return dict(sum(map(collections.Counter, tallies), collections.Counter[str]()))


def _independence(sources: list[PartitionSampler], draft: Draft, size: int) -> dict[str, int]:
    if not any(source.thinning for source in sources):
        return {"chain_length": 1, "effective_size": size}
    stored = draft.read("parameters")
    chains = stored[: size // CHAIN_LENGTH * CHAIN_LENGTH].reshape(-1, CHAIN_LENGTH, stored.shape[1])
    effective, family = 0.0, model_of_partition(np.arange(len(chains)) * CHAIN_LENGTH // PARTITION_SIZE, len(sources))
    for own in filter(len, (chains[family == index] for index in range(len(sources)))):
        columns = [column for column in np.moveaxis(own, -1, 0) if np.isfinite(column[0, 0])]
        effective += min(columns[0].size, *map(effective_size, columns))
    log.info("generate: the thinned chains have an effective size of %s", f"{effective:,.0f}")
    return {"chain_length": CHAIN_LENGTH, "effective_size": round(effective)}


def run(job: Job, folder: RunFolder, task: Task, comm: Comm) -> None:
    assert job.population
    draft, layout, size = folder.draft("generate"), plan(job), job.population.size
    log.info("generate: %s models on %d rank(s); %s", f"{size:,}", comm.size, layout.describe())
    if not comm.from_root(lambda: draft.is_planned):
        comm.from_root(lambda: layout.require_room(folder.path))
        _start_store(job, job.population, draft, comm)
    models = job.models()
    learned = comm.from_root(lambda: [read_arrays_file(draft.folder / f"learned-{i}.npz") for i in range(len(models))])
    sources = [partition_sampler(model, job.seed, arrays) for model, arrays in zip(models, learned, strict=True)]
    chunks = {str(span.start): span for span in spans(size, layout.chunks["model"])}

    def models_done() -> int:
        return sum(chunks[piece].stop - chunks[piece].start for piece in draft.done())

    # Where ranks outnumber the chunks, a team draws each chunk and its first rank writes it.
    teams = min(comm.size, len(chunks))
    team = comm.team(comm.rank % teams)
    mine = comm.scatter(lambda: [chunks[piece] for piece in sorted(chunks.keys() - draft.done(), key=int)], teams)
    with Progress(
        "generate", "models", models_done, size, folder.progress_recorder("generate"), shown=comm.is_root
    ) as bar:
        for span in mine:
            _write_chunk(sources, job, layout, draft, span, team)
            bar.refresh()
        comm.wait(bar.refresh)

    def seal() -> None:
        draft.seal(chunks, {"draws": json.dumps(_total(draft.notes(chunks)))} | _independence(sources, draft, size))

    comm.from_root(seal)
