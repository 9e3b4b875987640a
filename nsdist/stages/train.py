"""train: fit one network for each noise set, side by side on the ranks, into model.zarr."""

import logging
import math
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from nsdist import seeds
from nsdist.bnn.paper import TARGETS
from nsdist.config import Job, Train
from nsdist.errors import InputError
from nsdist.parallel.comm import Comm
from nsdist.stages.mock import noise_variables
from nsdist.stages.plan import Plan, spans
from nsdist.stages.progress import Progress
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
SECONDS_BETWEEN_CHECKPOINTS = 2.0


def _blocks(settings: Train) -> list[slice]:
    return spans(settings.steps, min(100, max(1, ROWS_IN_A_BLOCK // settings.batch_size)))


def _validation_steps(settings: Train) -> list[int]:
    blocks = _blocks(settings)
    return [block.stop for block in blocks[:: -math.ceil(len(blocks) / VALIDATIONS)][::-1]]


def plan(job: Job) -> Plan:
    assert job.mocks and job.train
    weights, sets = job.train.network(job.mocks.stars).layers.size, len(job.mocks.noise_sets)
    sizes = {"noise_set": sets, "target": len(TARGETS), "observable": 2, "edge": 2, "paper_input": 2 * job.mocks.stars}
    sizes |= {"paper_weight": weights, "paper_weight_column": weights, "paper_step": len(_validation_steps(job.train))}
    return Plan(model_schema(job.train.covariance), sizes, {"noise_set": 1}, sets)


def _checkpoint_file(draft: Draft, noise_set: int) -> Path:
    return draft.folder / f"checkpoint-{noise_set}.npz"


def _train_network(job: Job, mocks: Store, draft: Draft, noise_set: int, report: Callable[[], None]) -> None:
    from nsdist.bnn.training import Trainer, WeightPosterior, paper_log_likelihood

    assert job.mocks and job.train
    settings, name = job.train, job.mocks.noise_sets[noise_set]
    key = zlib.crc32(name.encode())
    network, data = settings.network(job.mocks.stars), TrainingData(mocks, noise_set, settings.batch_size)
    generator = seeds.generator(job.seed, "weights", key)
    trainer = Trainer(
        paper_log_likelihood(network),
        WeightPosterior(network.layers.size, settings.covariance),
        network.layers.initial_weights(generator),
        training_rows=data.rows,
        total_steps=settings.steps,
        learning_rate=settings.learning_rate,
        seed=int(generator.integers(2**31)),
    )
    stops, checkpoint = _validation_steps(settings), _checkpoint_file(draft, noise_set)
    best, losses = trainer.state[0], np.zeros((2, len(stops)))
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            trainer.state, trainer.step, best, losses = (
                saved["state"],
                int(saved["step"]),
                saved["best"],
                saved["losses"],
            )
    draws = min(VALIDATION_DRAWS, len(data.validation[0]))
    shares = [[part[draw::draws][: len(part) // draws] for part in data.validation] for draw in range(draws)]

    saved_at = time.monotonic()
    for block in _blocks(settings):
        if block.start < trainer.step:
            continue
        loss = trainer.advance(
            *data.batches(seeds.generator(job.seed, "batches", key, block.start), block.stop - block.start)
        )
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
        if time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS or block.stop == settings.steps:
            write_arrays_file(
                checkpoint, {"state": trainer.state, "step": trainer.step, "best": best, "losses": losses}
            )
            saved_at = time.monotonic()
            report()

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

    mine = comm.scatter(lambda: [index for index in sets if str(index) not in draft.done()])
    if mine:
        import nsdist.bnn.training  # noqa: F401  (before the clock starts, or the time left would count it)
    with Progress(
        "train", "steps", steps_done, steps * len(sets), folder.progress_file("train"), shown=comm.is_root
    ) as progress:
        for noise_set in mine:
            _train_network(job, mocks, draft, noise_set, progress.refresh)
        comm.wait(progress.refresh)
    comm.from_root(lambda: draft.seal(map(str, sets)))
