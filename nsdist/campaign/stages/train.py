"""train: fit the networks to the mocks, into model.zarr.

Networks train side by side. One that is large enough to gain is shared by a team of ranks, each with its own models
and a part of every batch.
"""

import ctypes
import logging
import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from nsdist import seeds
from nsdist.bnn.training_data import prior_moments
from nsdist.campaign.cluster.averaging import (
    NO_HOROVOD,
    Averager,
    Backend,
    averaging,
    has_horovod,
    take_a_gpu,
    team_size,
)
from nsdist.campaign.cluster.comm import Comm
from nsdist.campaign.job import Job
from nsdist.campaign.plan import TENSORFLOW_MEMORY, Plan
from nsdist.campaign.run_folder import RunFolder
from nsdist.campaign.stages.mock import TRUE_STARS, noise_variables
from nsdist.campaign.tasks import Task
from nsdist.campaign.trainings import Training, trainer_inputs, trainings
from nsdist.errors import InputError, SetupError
from nsdist.physics.batch import KEPT_STARS
from nsdist.progress import CheckpointTimer, Progress
from nsdist.results.population import read_curves
from nsdist.store.draft import Draft
from nsdist.store.files import read_arrays_file, write_arrays_file
from nsdist.store.reading import Store
from nsdist.store.schema import for_targets, model_schema

log = logging.getLogger(__name__)

MOST_RANKS = 1024
MALLOC_OPTIONS = {-1: 2**30, -3: 2**25}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, in bytes
REFERENCE_MODELS = 4000  # whose curves a model store keeps, to check catalogues where the population is not at hand


def _teams(job: Job, group: list[Training], ranks: int) -> tuple[int, Backend | None]:
    """Return how many ranks share a network, and how they average. A job that names a way gets it on all ranks."""
    assert job.train
    if job.train.parallel == "horovod" and not has_horovod():
        raise SetupError(f"train.parallel is 'horovod', but Horovod is not installed: {NO_HOROVOD}")
    if job.train.parallel != "auto":
        return min(ranks, group[0].rows), job.train.parallel
    size = min(
        team_size(ranks, [training.products for training in group], group[0].weights, group[0].block), group[0].rows
    )
    return size, None if size == 1 else "horovod" if has_horovod() else "mpi4py"


def plan(job: Job) -> Plan:
    assert job.population and job.mocks and job.train
    groups, training_models = trainings(job), job.mocks.split(job.population.size)[0]
    sizes = {
        "noise_set": len(job.mocks.noise_sets),
    } | dict.fromkeys(("target", "other_target"), len(job.population.targets))
    sizes |= {"observable": 2, "edge": 2, "paper_input": 2 * job.mocks.stars, "coefficient": 5}
    sizes |= {"reference": min(REFERENCE_MODELS, training_models), "star": KEPT_STARS}
    for method, group in groups.items():
        sizes |= dict.fromkeys((f"{method}_weight", f"{method}_weight_column"), group[0].weights)
        sizes |= {f"{method}_step": len(group[0].validation_steps), method: len(group)}
    side_by_side = job.train.parallel == "auto"
    useful = max(_teams(job, group, MOST_RANKS)[0] * (len(group) if side_by_side else 1) for group in groups.values())
    memory = TENSORFLOW_MEMORY + training_models * max(4 * job.mocks.replicas * job.mocks.stars, 12 * TRUE_STARS)
    schema, pieces = model_schema(list(groups), job.train.paper.covariance), sum(map(len, groups.values()))
    return Plan(
        for_targets(schema, job.population.requests), sizes, {"noise_set": 1, "network": 1}, pieces, memory, useful
    )


def _checkpoint_file(draft: Draft, training: Training) -> Path:
    return draft.folder / f"checkpoint-{training.piece}.npz"


def _train(
    training: Training, job: Job, mocks: Store, draft: Draft, team: Comm, averager: Averager, report: Callable[[], None]
) -> None:
    from nsdist.bnn.training import Trainer

    key = zlib.crc32(training.label.encode())
    generator = seeds.generator(job.seed, "weights", key)
    data, arguments = trainer_inputs(training, job, mocks, generator, team.rank, team.size)
    trainer = Trainer(
        **arguments,
        training_rows=data.training_rows,
        total_steps=training.steps,
        # Adam divides by the noise of a rank's own gradients, which is larger than that of their mean by this factor.
        learning_rate=training.learning_rate * math.sqrt(team.size),
        seed=int(generator.integers(2**31, size=team.size)[team.rank]),
        average=averager.average,
    )
    stops, checkpoint = training.validation_steps, _checkpoint_file(draft, training)
    record = {"state": trainer.state, "step": 0, "best": trainer.state[0], "losses": np.zeros((2, len(stops)))}
    record = read_arrays_file(checkpoint) if team.is_root and checkpoint.exists() else record
    trainer.state, trainer.step = averager.broadcast(record["state"]), int(averager.broadcast(np.int64(record["step"])))

    timer, losses = CheckpointTimer(), record["losses"]
    for block in (block for block in training.blocks if block.start >= trainer.step):
        steps = block.stop - block.start
        loss = trainer.advance(*data.batches(seeds.generator(job.seed, "batches", key, block.start, team.rank), steps))
        if not team.is_root:
            continue
        if not (math.isfinite(loss) and np.isfinite(trainer.state).all()):
            raise InputError(
                f"{training.title} diverged by step {trainer.step}. "
                f"Lower train.{training.method}.learning_rate, which is {training.learning_rate}"
            )
        entry = int(np.searchsorted(stops, block.stop))
        losses[0, entry] += loss * steps / (stops[entry] - (stops[entry - 1] if entry else 0))
        if block.stop == stops[entry]:
            losses[1, entry] = np.mean([trainer.loss(draw, *share) for draw, share in enumerate(data.validation)])
            if np.argmin(losses[1, : entry + 1]) == entry:
                record["best"] = trainer.state[0]
        if timer.is_due() or block.stop == training.steps:
            write_arrays_file(checkpoint, record | {"state": trainer.state, "step": trainer.step})
            report()

    if team.is_root:
        mean, scale = trainer.posterior.mean_and_scale(record["best"])
        values = {"weight_mean": mean, "weight_scale": scale, "training_loss": losses[0], "validation_loss": losses[1]}
        values = {f"{training.method}_{name}": value for name, value in (values | data.stored).items()}
        draft.write(training.piece, values, {"noise_set": training.index, "network": training.index})


def _train_group(group: list[Training], job: Job, mocks: Store, draft: Draft, comm: Comm, progress: Progress) -> None:
    size, backend = _teams(job, group, comm.size)
    teams = comm.size // size
    is_spare = comm.rank >= teams * size
    team = comm.team(teams if is_spare else comm.rank % teams)
    mine = comm.scatter(lambda: [training for training in group if training.piece not in draft.done()], teams)
    if mine and not is_spare:
        way = f"{size} rank(s) averaging through {backend}" if backend else "one rank, with no averaging"
        with averaging(team, backend) as averager:
            for training in mine:
                log.info("train: %s has %s weights, and %s", training.title, f"{training.weights:,}", way)
                _train(training, job, mocks, draft, team, averager, progress.refresh)
    comm.wait(progress.refresh)


def _start_store(job: Job, folder: RunFolder, mocks: Store, draft: Draft) -> None:
    assert job.mocks
    layout, population = plan(job), Store.open(folder.output("generate"))
    known: dict[str, Any] = {**prior_moments(mocks), **noise_variables(job)}
    known |= read_curves(population, slice(layout.sizes["reference"]), tidal=True)
    for method, group in trainings(job).items():
        known[f"{method}_step"] = group[0].validation_steps
        known |= {"network": [training.label for training in group]} if method == "network" else {}
    draft.plan(job.science("train"), layout.schema, layout.sizes, layout.chunks, known)


def _keep_freed_memory() -> None:
    """glibc would give each block's buffers back to the kernel, and then fault them in again page by page."""
    for option, value in MALLOC_OPTIONS.items():
        ctypes.CDLL(None).mallopt(option, value)


def run(job: Job, folder: RunFolder, task: Task, comm: Comm) -> None:
    _keep_freed_memory()
    import nsdist.bnn.training  # noqa: F401  (before the clock starts, or the time left would count it)

    mocks, draft, groups = Store.open(folder.output("mock")), folder.draft("train"), trainings(job)
    everything = [training for group in groups.values() for training in group]
    log.info("train: %d network(s), on %s", len(everything), take_a_gpu(comm.rank_on_node()))
    if not comm.from_root(lambda: draft.is_planned):
        comm.from_root(lambda: _start_store(job, folder, mocks, draft))

    # Steps differ a hundredfold in cost between the methods, so progress is counted in work.
    def cost(training: Training, steps: int) -> int:
        return steps * (training.products + 10**6) // 10**6

    def work_done() -> int:
        begun = (training for training in everything if _checkpoint_file(draft, training).exists())
        return sum(cost(training, read_arrays_file(_checkpoint_file(draft, training))["step"]) for training in begun)

    total, record = sum(cost(training, training.steps) for training in everything), folder.progress_recorder("train")
    with Progress("train", "units of work", work_done, total, record, shown=comm.is_root) as progress:
        for group in groups.values():
            _train_group(group, job, mocks, draft, comm, progress)
    comm.from_root(lambda: draft.seal(training.piece for training in everything))
