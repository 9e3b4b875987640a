"""train: fit one network for each noise set, into model.zarr.

Networks train side by side. One that is large enough to gain is shared by a team of ranks, each with a part of
every batch.
"""

import contextlib
import logging
import math
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from nsdist import seeds
from nsdist.bnn.paper import TARGETS
from nsdist.config import Job, Train
from nsdist.errors import InputError, SetupError
from nsdist.parallel.averaging import NO_HOROVOD, Averager, Backend, averaging, has_horovod, take_a_gpu, team_size
from nsdist.parallel.comm import Comm
from nsdist.stages.mock import noise_variables
from nsdist.stages.plan import TENSORFLOW_MEMORY, Plan, spans
from nsdist.stages.progress import CheckpointTimer, Progress
from nsdist.stages.training_data import TrainingData, prior_moments
from nsdist.store.draft import Draft
from nsdist.store.files import write_arrays_file
from nsdist.store.reading import Store
from nsdist.store.run_folder import RunFolder
from nsdist.store.schema import model_schema

log = logging.getLogger(__name__)

VALIDATIONS = 80
VALIDATION_DRAWS = 4  # of the weights; each is judged on its own share of the rows
ROWS_IN_A_BLOCK = 153_600  # 100 of the paper's batches, which hides the cost of calling XLA
MOST_RANKS_ON_A_NETWORK = 256


def _blocks(settings: Train) -> list[slice]:
    return spans(settings.steps, min(100, max(1, ROWS_IN_A_BLOCK // settings.batch_size)))


def _validation_steps(settings: Train) -> list[int]:
    blocks = _blocks(settings)
    return [block.stop for block in blocks[:: -math.ceil(len(blocks) / VALIDATIONS)][::-1]]


def _teams(job: Job, ranks: int) -> tuple[int, Backend | None]:
    """Return how many ranks share a network, and how they average. A job that names a way gets it on all ranks."""
    assert job.mocks and job.train
    settings, weights = job.train, job.train.network(job.mocks.stars).layers.size
    if settings.parallel == "horovod" and not has_horovod():
        raise SetupError(f"train.parallel is 'horovod', but Horovod is not installed: {NO_HOROVOD}")
    if settings.parallel != "auto":
        return min(ranks, settings.batch_size), settings.parallel
    size = min(team_size(ranks, len(job.mocks.noise_sets), weights * settings.batch_size), settings.batch_size)
    return size, None if size == 1 else "horovod" if has_horovod() else "mpi4py"


def plan(job: Job) -> Plan:
    assert job.population and job.mocks and job.train
    weights, sets = job.train.network(job.mocks.stars).layers.size, len(job.mocks.noise_sets)
    sizes = {"noise_set": sets, "target": len(TARGETS), "observable": 2, "edge": 2, "paper_input": 2 * job.mocks.stars}
    sizes |= {"paper_weight": weights, "paper_weight_column": weights, "paper_step": len(_validation_steps(job.train))}
    rows = job.mocks.split(job.population.size)[0] * job.mocks.replicas
    ranks = MOST_RANKS_ON_A_NETWORK * sets
    useful = _teams(job, ranks)[0] * (sets if job.train.parallel == "auto" else 1)
    memory = TENSORFLOW_MEMORY + 4 * rows * sizes["paper_input"]
    return Plan(model_schema(job.train.covariance), sizes, {"noise_set": 1}, sets, memory, useful)


def _checkpoint_file(draft: Draft, noise_set: int) -> Path:
    return draft.folder / f"checkpoint-{noise_set}.npz"


def _train_network(
    job: Job, mocks: Store, draft: Draft, noise_set: int, team: Comm, averager: Averager, report: Callable[[], None]
) -> None:
    from nsdist.bnn.training import Trainer, WeightPosterior, paper_log_likelihood

    assert job.mocks and job.train
    settings, name = job.train, job.mocks.noise_sets[noise_set]
    key = zlib.crc32(name.encode())
    network, data = (
        settings.network(job.mocks.stars),
        TrainingData(mocks, noise_set, settings.batch_size, team.rank, team.size),
    )
    generator = seeds.generator(job.seed, "weights", key)
    trainer = Trainer(
        paper_log_likelihood(network),
        WeightPosterior(network.layers.size, settings.covariance),
        network.layers.initial_weights(generator),
        training_rows=data.rows,
        total_steps=settings.steps,
        learning_rate=settings.learning_rate,
        seed=int(generator.integers(2**31)),
        average=averager.average,
        batch_share=(data.my_rows.stop - data.my_rows.start) * team.size / settings.batch_size,
    )
    stops, checkpoint = _validation_steps(settings), _checkpoint_file(draft, noise_set)
    best, losses = trainer.state[0], np.zeros((2, len(stops)))
    if team.is_root and checkpoint.exists():
        with np.load(checkpoint) as saved:
            trainer.state, trainer.step, best, losses = (
                saved["state"],
                int(saved["step"]),
                saved["best"],
                saved["losses"],
            )
    trainer.state, trainer.step = averager.broadcast(trainer.state), int(averager.broadcast(np.int64(trainer.step)))
    draws = min(VALIDATION_DRAWS, len(data.validation[0]))
    shares = [[part[draw::draws][: len(part) // draws] for part in data.validation] for draw in range(draws)]

    timer = CheckpointTimer()
    for block in _blocks(settings):
        if block.start < trainer.step:
            continue
        loss = trainer.advance(
            *data.batches(seeds.generator(job.seed, "batches", key, block.start), block.stop - block.start)
        )
        if not team.is_root:
            continue
        if not (math.isfinite(loss) and np.isfinite(trainer.state).all()):
            raise InputError(
                f"training on noise set {name} diverged by step {trainer.step}. "
                f"Lower train.learning_rate, which is {settings.learning_rate}"
            )
        entry = int(np.searchsorted(stops, block.stop))
        losses[0, entry] += loss * (block.stop - block.start) / (stops[entry] - (stops[entry - 1] if entry else 0))
        if block.stop == stops[entry]:
            losses[1, entry] = np.mean([trainer.loss(draw, *share) for draw, share in enumerate(shares)])
            if np.argmin(losses[1, : entry + 1]) == entry:
                best = trainer.state[0]
        if timer.is_due() or block.stop == settings.steps:
            write_arrays_file(
                checkpoint, {"state": trainer.state, "step": trainer.step, "best": best, "losses": losses}
            )
            report()

    if not team.is_root:
        return
    mean, scale = trainer.posterior.mean_and_scale(best)
    values = {"weight_mean": mean, "weight_scale": scale, "input_mean": data.input_mean, "input_std": data.input_std}
    values |= {"training_loss": losses[0], "validation_loss": losses[1]}
    values = {f"paper_{name}": value for name, value in values.items()} | {"observed_range": data.observed_range}
    draft.write(str(noise_set), values, {"noise_set": noise_set})


def run(job: Job, folder: RunFolder, comm: Comm) -> None:
    assert job.mocks and job.train
    mocks, draft, layout = Store.open(folder.output("mock")), Draft(folder.output("train")), plan(job)
    sets, steps = range(layout.pieces), job.train.steps
    log.info(
        "train: %d network(s) of %s weights, %s steps each",
        len(sets),
        f"{layout.sizes['paper_weight']:,}",
        f"{steps:,}",
    )
    known: dict[str, Any] = dict(zip(("prior_mean", "prior_std"), prior_moments(mocks), strict=True))
    known |= {"paper_step": _validation_steps(job.train), **noise_variables(job.mocks)}
    if not comm.from_root(lambda: draft.is_planned):
        comm.from_root(lambda: draft.plan(job.science("train"), layout.schema, layout.sizes, layout.chunks, known))

    def steps_done() -> int:
        total = 0
        for path in filter(Path.exists, (_checkpoint_file(draft, index) for index in sets)):
            with np.load(path) as saved:
                total += int(saved["step"])
        return total

    size, backend = _teams(job, comm.size)
    teams, rank_on_node = comm.size // size, comm.rank_on_node()
    is_spare = comm.rank >= teams * size
    team = comm.team(teams if is_spare else comm.rank % teams)
    mine = comm.scatter(lambda: [index for index in sets if str(index) not in draft.done()], teams)
    with contextlib.ExitStack() as held:
        if mine := [] if is_spare else mine:
            import nsdist.bnn.training  # noqa: F401  (before the clock starts, or the time left would count it)

            way = f"{size} rank(s) averaging through {backend}" if backend else "one rank, with no averaging"
            log.info("train: each network has %s, on %s", way, take_a_gpu(rank_on_node))
            averager = held.enter_context(averaging(team, backend))
        record = folder.progress_file("train")
        progress = held.enter_context(
            Progress("train", "steps", steps_done, steps * len(sets), record, shown=comm.is_root)
        )
        for noise_set in mine:
            _train_network(job, mocks, draft, noise_set, team, averager, progress.refresh)
        comm.wait(progress.refresh)
    comm.from_root(lambda: draft.seal(map(str, sets)))
