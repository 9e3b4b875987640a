"""Average the state of a trainer over the ranks that train one network: through Horovod, or else through mpi4py."""

import contextlib
import importlib.util
import math
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nsdist.campaign.cluster.comm import Comm
from nsdist.campaign.cluster.slurm import GPU_VARIABLES
from nsdist.errors import SetupError

Backend = Literal["horovod", "mpi4py"]

NO_HOROVOD = "install the extra `horovod` (`make horovod` in the checkout); the cluster guide has the steps"

# On one core, a step costs this for each product in its forward pass, and this for each weight whatever the batch.
SECONDS_PER_PRODUCT, SECONDS_PER_WEIGHT = 7e-11, 2e-8
SECONDS_PER_ALLREDUCE = 2e-3  # once in a block, with the wait for the slowest rank
# Smaller parts of a batch are too noisy for their average to be as good as the whole.
LARGEST_TEAM = 8


def has_horovod() -> bool:
    return importlib.util.find_spec("horovod") is not None


def team_size(ranks: int, products: Sequence[int], weights: int, block: int) -> int:
    """Return how many ranks should share each of some networks, so that more ranks never make a job slower."""

    def seconds(size: int) -> float:
        fixed = SECONDS_PER_WEIGHT * weights + SECONDS_PER_ALLREDUCE * math.log2(size) / block
        return sum(SECONDS_PER_PRODUCT * count / size + fixed for count in products[:: ranks // size])

    return min(range(1, min(ranks, LARGEST_TEAM) + 1), key=seconds)


@dataclass(frozen=True)
class Averager:
    average: Callable[[Any], Any] | None  # of an array
    broadcast: Callable[[Any], Any]  # of an array, from the team's first rank


def take_a_gpu(local_rank: int) -> str:
    """Give this rank one of the node's GPUs, if it has any, and return the device's name."""
    import tensorflow as tf

    if not (gpus := tf.config.list_physical_devices("GPU")):
        for name in (name for name in GPU_VARIABLES if os.environ.get(name, "0") != "0"):
            raise SetupError(
                f"Slurm gave this stage GPUs ({name}={os.environ[name]}), but TensorFlow sees none. Install the extra "
                "`gpu` (pip install '.[gpu]'), or ask for no GPU"
            )
        return "the CPU"
    tf.config.set_visible_devices(gpu := gpus[local_rank % len(gpus)], "GPU")
    tf.config.experimental.set_memory_growth(gpu, True)
    return str(gpu.name)


def _keep_to_own_cores(team: Comm) -> None:
    """Horovod's background thread spins while it waits, and would take the core of the rank that it waits for."""
    cores = sorted(os.sched_getaffinity(0))
    alike = team.mpi.allgather((socket.gethostname(), cores))
    sharers = [rank for rank, place in enumerate(alike) if place == alike[team.rank]]
    os.sched_setaffinity(0, cores[sharers.index(team.rank) :: len(sharers)] or cores)


@contextlib.contextmanager
def _horovod(team: Comm) -> Iterator[Averager]:
    if team.size > 1:
        _keep_to_own_cores(team)
    os.environ.setdefault("HOROVOD_CYCLE_TIME", "0.1")  # milliseconds; the default adds one to every step
    try:
        import horovod.tensorflow as hvd
    except Exception as error:  # a build against another TensorFlow or MPI fails in many ways
        raise SetupError(f"Horovod does not load ({error}). To mend it, {NO_HOROVOD}") from None
    hvd.init(team.mpi)
    if hvd.size() != team.size:
        raise SetupError(f"Horovod sees {hvd.size()} of {team.size} ranks, so it was built against another MPI")
    yield Averager(lambda array: hvd.allreduce(array).numpy(), lambda array: hvd.broadcast(array, 0).numpy())
    hvd.shutdown()


def _mpi4py(team: Comm) -> Averager:
    def mean(part: Any) -> Any:
        total = np.empty_like(part)
        team.mpi.Allreduce(part, total)
        return total / np.float32(team.size)

    return Averager(mean, team.mpi.bcast)


def averaging(team: Comm, backend: Backend | None) -> contextlib.AbstractContextManager[Averager]:
    if backend == "horovod":
        return _horovod(team)
    return contextlib.nullcontext(_mpi4py(team) if backend and team.mpi else Averager(None, lambda array: array))
