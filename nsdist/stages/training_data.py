"""The mocks of one noise set, as standardised batches for one rank.

Row j of a global batch comes from the j-th of as many equal groups of training models. A rank takes a range of
rows and so needs only its own range of models, and the global batch is the same on any number of ranks.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nsdist.stages.plan import spans
from nsdist.store.reading import Store

Singles = NDArray[np.float32]

VALIDATION_ROWS = 65_536


def _read_inputs(mocks: Store, noise_set: int, models: range, replicas: int) -> Singles:
    """Return (models, replicas, masses then radii), a chunk at a time so that nothing is held twice."""
    _, chunk, _, stars = mocks.array("mass").chunks
    inputs = np.empty((len(models), replicas, 2 * stars), np.float32)
    for span in spans(models.stop, chunk)[models.start // chunk :]:
        start = max(span.start, models.start)
        for half, name in enumerate(("mass", "radius")):
            values = mocks.read(name, noise_set, slice(start, span.stop), slice(replicas))
            inputs[start - models.start : span.stop - models.start, :, half * stars : (half + 1) * stars] = values
    return inputs


def prior_moments(mocks: Store) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    targets = mocks.read("targets")
    return targets.mean(axis=0), targets.std(axis=0)


@dataclass
class TrainingData:
    mocks: Store
    noise_set: int
    batch_size: int
    rank: int = 0
    ranks: int = 1

    def __post_init__(self) -> None:
        _, models, self.replicas, stars = self.mocks.array("mass").shape
        self.models = models - int(self.mocks.read("validation").sum())
        self.rows = self.models * self.replicas
        mean, std = prior_moments(self.mocks)
        self.targets = ((self.mocks.read("targets") - mean) / std).astype(np.float32)

        held_out = range(self.models, min(models, self.models + VALIDATION_ROWS))
        replicas = min(self.replicas, VALIDATION_ROWS // len(held_out))
        sample = _read_inputs(self.mocks, self.noise_set, held_out, replicas).reshape(-1, 2, stars)
        self.input_mean = np.repeat(sample.mean(axis=(0, 2), dtype=float), stars).astype(np.float32)
        self.input_std = np.repeat(sample.std(axis=(0, 2), dtype=float), stars).astype(np.float32)
        self.observed_range = np.stack([sample.min(axis=(0, 2)), sample.max(axis=(0, 2))], axis=1)
        self.validation = (
            (sample.reshape(-1, 2 * stars) - self.input_mean) / self.input_std,
            np.repeat(self.targets[held_out.start : held_out.stop], replicas, axis=0),
        )

        self.my_rows = slice(*(self.batch_size * edge // self.ranks for edge in (self.rank, self.rank + 1)))
        first = self.my_rows.start * self.models // self.batch_size
        self.my_models = range(first, -(-self.my_rows.stop * self.models // self.batch_size))
        self.inputs = _read_inputs(self.mocks, self.noise_set, self.my_models, self.replicas).reshape(-1, 2 * stars)
        self.inputs -= self.input_mean
        self.inputs /= self.input_std

    def batches(self, generator: np.random.Generator, steps: int) -> tuple[Singles, Singles]:
        """Return this rank's inputs and targets, as (steps, rows, features)."""
        offsets = generator.integers(self.rows, size=(steps, self.batch_size))[:, self.my_rows]
        rows = (np.arange(self.my_rows.start, self.my_rows.stop) * self.rows + offsets) // self.batch_size
        inputs = self.inputs.take(rows - self.my_models.start * self.replicas, axis=0)
        return inputs, self.targets.take(rows // self.replicas, axis=0)
