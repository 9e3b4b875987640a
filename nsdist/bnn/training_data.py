"""The mocks as batches for one rank, and what else a network needs to learn from them.

Each rank has an equal range of the training models, and draws its share of the rows of a batch from those.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.bnn import catalogue
from nsdist.physics.stars.stored_curves import Singles
from nsdist.simulation.mocks import typical_tides, with_further_errors
from nsdist.store.chunks import spans
from nsdist.store.reading import Store

Batch = tuple[Singles, Singles]

VALIDATION_ROWS, VALIDATION_CATALOGUES = 65_536, 1536
VALIDATION_DRAWS = 4  # of the weights; each is judged on its own share of the rows

# A row of the default network's batch holds a catalogue from each of these ranges of sizes, so little is padding.
SIZES = ((1, 2), (3, 5), (4, 6), (6, 11), (11, 20), (19, catalogue.USUAL_STARS))
PLAIN, WITH_TIDES = ("mass", "radius"), ("mass", "radius", "tidal_deformability")


def catalogue_sizes(most_stars: int, exact_stars: int | None) -> NDArray[np.int64]:
    """A long catalogue costs as much as all the others, so each comes with two rows of those."""
    if exact_stars:
        return np.full((len(SIZES), 2), exact_stars)
    return np.array(SIZES if most_stars == catalogue.USUAL_STARS else (*SIZES, *SIZES, (38, most_stars)))


def _read_stars(
    mocks: Store, prefix: str, before: tuple[int, ...], models: range, *after: slice, names: Sequence[str] = PLAIN
) -> Iterator[Singles]:
    """Yield chunks of (models, ..., masses then radii and so on), so that nothing is held twice."""
    chunk = mocks.array(f"{prefix}mass").chunks[len(before)]
    for span in spans(models.stop, chunk)[models.start // chunk :]:
        wanted = slice(max(span.start, models.start), span.stop)
        yield np.concatenate([mocks.read(prefix + name, *before, wanted, *after) for name in names], -1)


def _joined(chunks: Any, length: int, dtype: Any) -> NDArray[Any]:
    whole, filled = None, 0
    for chunk in chunks:
        whole = np.empty((length, *chunk.shape[1:]), dtype) if whole is None else whole
        whole[filled : filled + len(chunk)], filled = chunk, filled + len(chunk)
    assert whole is not None
    return whole


def prior_moments(mocks: Store) -> dict[str, NDArray[np.float64]]:
    targets = mocks.read("targets")
    # The margin keeps a target that a family fixes, or too few models, from making the matrix singular.
    covariance = np.cov(targets.T, ddof=0) + 1e-6 * np.diag(targets.var(axis=0) + 1)
    return {
        "prior_mean": targets.mean(axis=0),
        "prior_std": targets.std(axis=0),
        "prior_factor": np.linalg.cholesky(covariance),
    }


class _Shard:
    def __init__(self, mocks: Store, rows: int, rank: int, ranks: int) -> None:
        _, models, self.replicas, _ = mocks.array("mass").shape
        training = models - int(mocks.read("validation").sum())
        self.training_rows, self.rows = training * self.replicas, -(-rows // ranks)
        self.held_out = range(training, min(models, training + VALIDATION_ROWS))
        self.my_models = range(training * rank // ranks, -(-training * (rank + 1) // ranks))


class PaperData(_Shard):
    """The stored mocks of one noise set, standardised."""

    def __init__(self, mocks: Store, noise_set: int, batch_size: int, rank: int = 0, ranks: int = 1) -> None:
        super().__init__(mocks, batch_size, rank, ranks)
        prior, stars = prior_moments(mocks), mocks.array("mass").shape[-1]
        targets = ((mocks.read("targets") - prior["prior_mean"]) / prior["prior_std"]).astype(np.float32)
        replicas = min(self.replicas, VALIDATION_ROWS // len(self.held_out))
        sample = np.concatenate(list(_read_stars(mocks, "", (noise_set,), self.held_out, slice(replicas))))
        halves = sample.reshape(-1, 2, stars)
        mean, std = (
            np.repeat(f(halves, axis=(0, 2), dtype=float), stars).astype(np.float32) for f in (np.mean, np.std)
        )
        observed_range = np.stack([halves.min(axis=(0, 2)), halves.max(axis=(0, 2))], axis=1)
        self.stored = {"input_mean": mean, "input_std": std, "observed_range": observed_range}

        rows = ((sample.reshape(-1, 2 * stars) - mean) / std, np.repeat(targets[self.held_out], replicas, axis=0))
        draws = min(VALIDATION_DRAWS, len(rows[0]))
        self.validation = [[part[draw::draws][: len(part) // draws] for part in rows] for draw in range(draws)]
        # Half precision rounds a standardised radius by under a metre, and halves the largest array of a run.
        chunks = ((chunk - mean) / std for chunk in _read_stars(mocks, "", (noise_set,), self.my_models))
        self.inputs = _joined(chunks, len(self.my_models), np.float16).reshape(-1, 2 * stars)
        self.targets = targets[self.my_models]

    def batches(self, generator: np.random.Generator, steps: int) -> Batch:
        """Return this rank's inputs and targets, as (steps, rows, features)."""
        rows = generator.integers(len(self.inputs), size=(steps, self.rows))
        return self.inputs.take(rows, axis=0).astype(np.float32), self.targets.take(rows // self.replicas, axis=0)


class CatalogueData(_Shard):
    """Catalogues of the stored true stars, with sizes, errors and noise drawn afresh at every step.

    Catalogues whose `sizes` are all the same have no noise.
    """

    def __init__(
        self,
        mocks: Store,
        network: catalogue.CatalogueNetwork,
        sizes: NDArray[np.int64],
        rows: int,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        super().__init__(mocks, rows, rank, ranks)
        self.sizes, self.is_noisy, self.is_plain = sizes, bool(np.ptp(sizes)), network.is_plain
        self.catalogue_of = np.repeat(np.arange(len(sizes)), sizes[:, 1])
        self.membership = np.eye(len(sizes), dtype=np.float32)[self.catalogue_of]
        prior, white, numbers = prior_moments(mocks), mocks.read("targets"), slice(network.dimensions)
        white[:, numbers] = np.linalg.solve(prior["prior_factor"], (white - prior["prior_mean"]).T).T[:, numbers]
        self.targets, names = white[self.my_models].astype(np.float32), PLAIN if self.is_plain else WITH_TIDES
        self.stars = _joined(
            _read_stars(mocks, "true_", (), self.my_models, names=names), len(self.my_models), np.float32
        )

        held_out = self.held_out[: VALIDATION_ROWS // 8]
        sample = np.concatenate(list(_read_stars(mocks, "true_", (), held_out, names=names)))
        mass, radius, *_ = (part.ravel()[:: 1 + part.size // 100_000] for part in np.split(sample, len(names), axis=1))
        cubic = np.polyfit(held := np.clip(mass.astype(float), *catalogue.CURVE_MASSES), radius, 3)
        self.curve = np.append(cubic, np.std(radius - np.polyval(cubic, held)) + 0.01).astype(np.float32)
        self.stored = {"curve": self.curve}
        generator = np.random.default_rng(0)
        models = generator.integers(
            len(held_out), size=(VALIDATION_DRAWS, VALIDATION_CATALOGUES // len(sizes), len(sizes))
        )
        observed = self._observe(sample, models, generator)
        self.validation = list(zip(observed, white[held_out][models].astype(np.float32), strict=True))

    def _observe(self, stars: Singles, models: Any, generator: np.random.Generator) -> Singles:
        """Return (steps, kinds of value, rows, slots), for the models (steps, rows, catalogues in a row)."""
        kinds, own = 2 if self.is_plain else 3, self.catalogue_of
        pool, slots = stars.shape[1] // kinds, (*models.shape[:2], own.size)
        start, size, level, mass_level, floor = generator.random((5, *models.shape), np.float32)
        place = np.arange(own.size) - np.searchsorted(own, own)
        index = ((start * pool).astype(np.int64)[..., own] + place) % pool + (kinds * pool * models)[..., own]
        true = np.stack([stars.take(index + kind * pool) for kind in range(kinds)])
        present = place < (self.sizes[:, 0] + np.floor(size * (np.ptp(self.sizes, axis=1) + 1)))[..., own]
        if not self.is_noisy:
            return np.stack([*true, *np.zeros_like(true), present], axis=1, dtype=np.float32)
        # A catalogue's errors are uniform up to a ceiling of its own, from zero or from some part of it.
        mass_level = np.where(floor % 0.1 < 0.06, 0.7 * level + 0.3 * mass_level, mass_level)
        ceilings = [
            catalogue.LARGEST_MASS_ERROR * np.exp(-4 * mass_level**1.6),
            catalogue.LARGEST_RADIUS_ERROR * np.exp(-3 * level),
            catalogue.LARGEST_TIDAL_ERROR * np.exp(-4.4 * generator.random(models.shape, np.float32)),
        ]
        lowest = np.maximum(1.6 * floor - 0.6, 0)[..., own]
        errors = np.stack(ceilings[:kinds])[..., own] * (
            lowest + (1 - lowest) * generator.random((kinds, *slots), np.float32)
        )
        if self.is_plain:
            true += errors * generator.standard_normal(true.shape, np.float32)
            return np.stack([*true, *errors, present], axis=1, dtype=np.float32)

        # Half the catalogues have equal errors, half no correlations, and half no tides.
        skewed, correlated, tidal = np.maximum(2 * generator.random((3, *models.shape), np.float32) - 1, 0)[..., own]
        *signs, kind = 2 * generator.random((5, *slots), np.float32) - 1
        skews = catalogue.LARGEST_SKEW * np.minimum(1.5 * skewed, 1) * np.stack(signs[:3])
        has_tides = np.abs(kind) < 1.3 * tidal
        has_radius = ~has_tides | (kind > 0.0) & (level[..., own] * 100 % 1 < 0.5)
        correlation = catalogue.LARGEST_CORRELATION * np.minimum(1.5 * correlated, 1) * signs[3] * has_radius
        skews[1:] *= np.stack([has_radius, has_tides])
        (mass, radius, tides), tidal_error = with_further_errors(true, errors, skews, correlation, generator)
        typical, unmeasured = typical_tides(mass.clip(0.8, 2.6)), catalogue.UNMEASURED_ERROR
        radius, radius_error = (
            np.where(has_radius, radius, catalogue.UNMEASURED_RADIUS),
            np.where(has_radius, errors[1], unmeasured),
        )
        tides, tidal_error = np.where(has_tides, tides, typical), np.where(has_tides, tidal_error, unmeasured * typical)
        rows = [mass, radius, errors[0], radius_error, present, *skews[:2], correlation, tides, tidal_error, skews[2]]
        return np.stack(rows, axis=1, dtype=np.float32)

    def batches(self, generator: np.random.Generator, steps: int) -> Batch:
        """Return this rank's stars, and its targets as (steps, rows, catalogues, targets)."""
        models = generator.integers(len(self.my_models), size=(steps, self.rows, len(self.sizes)))
        return self._observe(self.stars, models, generator), self.targets[models]
