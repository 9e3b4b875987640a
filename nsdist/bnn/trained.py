"""The networks of a model store, ready to answer. Nothing here imports TensorFlow."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist import seeds
from nsdist.bnn import catalogue
from nsdist.bnn.catalogue import CatalogueNetwork
from nsdist.bnn.paper import Moments, PaperNetwork, draw_weights, predictive_moments
from nsdist.bnn.shipped import ShippedModel
from nsdist.errors import InputError, unknown_name
from nsdist.inference.importance import exact
from nsdist.simulation.mocks import typical_tides
from nsdist.simulation.targets import flag_count, targets_of
from nsdist.store.reading import Store

PAPER_DRAWS = 1000  # of the weights; the error that this leaves in a mean is 3% of the epistemic width
VALUES_AT_ONCE = 8000  # weight draws times stars, so that the layers stay in the cache


def _require(store: Store, method: str) -> None:
    if method not in store.job["train"]["methods"]:
        raise InputError(f"{store.files.location} has no {method!r} network: add it to train.methods")


@dataclass(frozen=True)
class TrainedPaper:
    """The paper's network for one noise set."""

    store: Store
    noise_set: int

    @classmethod
    def of(cls, store: Store, noise_set: str | None) -> "TrainedPaper":
        """By default take the noisiest set, which is the one least likely to overstate what the stars say."""
        _require(store, "paper")
        names = store.read("noise_set").tolist()
        if noise_set is not None and noise_set not in names:
            raise unknown_name("noise set", noise_set, names)
        return cls(store, int(np.argmax(store.read("radius_noise"))) if noise_set is None else names.index(noise_set))

    @property
    def network(self) -> PaperNetwork:
        job = self.store.job
        depth, width, activation = (job["train"]["paper"][key] for key in ("depth", "width", "activation"))
        return PaperNetwork(job["mocks"]["stars"], depth, width, activation, len(job["population"]["targets"]))

    def read(self, name: str) -> Any:
        return self.store.read(name)[self.noise_set]

    def moments(self, mass: NDArray[Any], radius: NDArray[Any]) -> Moments:
        """Return moments (targets, catalogues) for masses and radii (catalogues, stars)."""
        inputs = (np.hstack([mass, radius]) - self.read("paper_input_mean")) / self.read("paper_input_std")
        generator = seeds.generator(self.store.job["seed"], "weight draws")
        weights = draw_weights(self.read("paper_weight_mean"), self.read("paper_weight_scale"), PAPER_DRAWS, generator)
        mean, aleatoric, epistemic = predictive_moments(self.network, weights, inputs.T.astype(np.float32))
        centre, width = self.store.read("prior_mean")[:, None], self.store.read("prior_std")[:, None]
        return Moments(centre + width * mean, width**2 * aleatoric, width**2 * epistemic)


@dataclass(frozen=True)
class Posteriors:
    """Mixtures in the targets' units. The axes are (weight draws, components), the targets', then the catalogues."""

    share: NDArray[Any]
    centre: NDArray[Any]
    factor: NDArray[Any]  # of the covariance
    chance: NDArray[Any]  # of each target that is 0 or 1; those follow the others

    @functools.cached_property
    def spread(self) -> NDArray[Any]:
        return np.sqrt(np.einsum("dkijc,dkijc->dkic", self.factor, self.factor))

    def moments(self) -> Moments:
        share = self.share[:, :, None]
        centre = np.concatenate([self.centre, self.chance], axis=2)
        variance = np.concatenate([self.spread**2, self.chance * (1 - self.chance)], axis=2)
        means = np.sum(share * centre, axis=1)
        within = np.sum(share * (variance + (centre - means[:, None]) ** 2), axis=1)
        return Moments(
            means.mean(axis=0, dtype=float), within.mean(axis=0, dtype=float), means.var(axis=0, dtype=float)
        )

    def ranks(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the probability below `values` (targets, catalogues). For a 0 or 1, it is that of 0."""
        from scipy.special import ndtr

        below = np.concatenate([ndtr((values[: self.centre.shape[2]] - self.centre) / self.spread), 1 - self.chance], 2)
        return np.sum(self.share[:, :, None] * below, axis=1).mean(axis=0)

    def samples(self, count: int, generator: np.random.Generator) -> NDArray[Any]:
        """Return (count, targets) draws for the first catalogue."""
        share = self.share[..., 0].astype(float).ravel()
        draw, component = np.divmod(generator.choice(share.size, count, p=share / share.sum()), self.share.shape[1])
        noise = generator.standard_normal((count, self.centre.shape[2], 1))
        numbers = self.centre[draw, component, :, 0] + (self.factor[draw, component, :, :, 0] @ noise)[..., 0]
        return np.hstack(
            [numbers, generator.random((count, self.chance.shape[2])) < self.chance[draw, component, :, 0]]
        )


def network_of(job: Mapping[str, Any], *, noiseless: bool = False) -> CatalogueNetwork:
    """Return the default network of a resolved job. It takes what the job's noise sets have."""
    targets, levels = targets_of(job), job["mocks"]["noise"].values()
    is_plain = noiseless or not any(level[key] for level in levels for key in ("skew", "correlation", "tidal"))
    flags = flag_count(targets)
    return CatalogueNetwork(job["train"]["network"]["width"], len(targets) - flags, flags, is_plain)


@dataclass(frozen=True)
class TrainedNetwork:
    """The default network, with a fixed set of weight draws."""

    network: CatalogueNetwork
    weights: NDArray[np.float32]
    arrays: SimpleNamespace
    most_stars: int

    @classmethod
    def of(cls, store: Store | ShippedModel, draws: int, *, noiseless: bool = False) -> "TrainedNetwork":
        if isinstance(store, Store):
            _require(store, "network")
        mean, scale, curve = (
            store.read(f"network_{name}", int(noiseless)) for name in ("weight_mean", "weight_scale", "curve")
        )
        # In opposite pairs, which cancels the first-order error of a few draws.
        half = draw_weights(0 * mean, scale, draws // 2, seeds.generator(store.job["seed"], "weight draws"))
        prior = {name: store.read(f"prior_{name}").astype(np.float32) for name in ("mean", "factor")}
        network, most_stars = network_of(store.job, noiseless=noiseless), store.job["train"]["network"]["most_stars"]
        return cls(network, mean + np.concatenate([half, -half]), SimpleNamespace(curve=curve, **prior), most_stars)

    def posteriors(self, stars: NDArray[Any]) -> Posteriors:
        """`stars` comes from `network_stars`."""
        membership = np.ones((stars.shape[-1], 1), np.float32)
        mixture = self.network(np, self.weights, stars.astype(np.float32), self.arrays.curve, membership)
        numbers, odds = self.network.dimensions, mixture.odds
        share, centre, factor = mixture.gaussians(self.arrays.factor[:numbers, :numbers])
        chance = 0.5 + 0.5 * np.tanh(0.5 * odds.reshape(len(odds), share.shape[1], self.network.flags, odds.shape[-1]))
        return Posteriors(share, centre + self.arrays.mean[:numbers, None], factor, chance)

    def in_parts(self, stars: NDArray[Any]) -> Any:
        """Yield the slice of the catalogues and their posteriors, a few at a time."""
        step = max(1, VALUES_AT_ONCE // (len(self.weights) * stars.shape[-1]))
        for start in range(0, stars.shape[1], step):
            yield slice(start, start + step), self.posteriors(stars[:, start : start + step])

    def beyond_training(self, stars: NDArray[np.float32]) -> dict[str, NDArray[np.bool_]]:
        """Return, for each way in which a catalogue can be unlike those of training, which of them are."""
        present, typical = stars[catalogue.PRESENT] > 0, typical_tides(stars[catalogue.MASS].clip(0.8, 2.6))
        radius_error, tidal_error = stars[catalogue.RADIUS_ERROR], stars[catalogue.TIDAL_ERROR] / typical
        has_radius, has_tides = (error < 0.99 * catalogue.UNMEASURED_ERROR for error in (radius_error, tidal_error))
        skew = np.abs(stars[[catalogue.MASS_SKEW, catalogue.RADIUS_SKEW, catalogue.TIDAL_SKEW]]).max(axis=0)
        correlation = np.abs(stars[catalogue.CORRELATION])
        limits = {
            "a mass error is above {:g} solar masses": (stars[catalogue.MASS_ERROR], catalogue.LARGEST_MASS_ERROR),
            "a radius error is above {:g} km": (radius_error * has_radius, catalogue.LARGEST_RADIUS_ERROR),
            "a tidal error is above {:g} times 500 (1.4/mass)^6": (
                tidal_error * has_tides,
                catalogue.LARGEST_TIDAL_ERROR,
            ),
            "an error's two sides differ by more than {:g} of their sum": (skew, catalogue.LARGEST_SKEW),
            "a correlation is beyond {:g}": (correlation, catalogue.LARGEST_CORRELATION),
        }
        is_further = self.network.is_plain & (has_tides | (skew > 0) | (correlation > 0))
        return {
            "it takes only masses and radii with equal, uncorrelated errors": (present & is_further).any(axis=1),
            f"there are more than {self.most_stars} stars": present.sum(axis=1) > self.most_stars,
            **{text.format(most): (present & (values > most)).any(axis=1) for text, (values, most) in limits.items()},
            "every radius error is below 0.1 km": ~(present & (radius_error >= 0.1)).any(axis=1),
            f"every tidal error is below {catalogue.LEAST_TIDAL_ERROR:g} times 500 (1.4/mass)^6": (
                (present & has_tides).any(axis=1)
                & ~(present & has_tides & (tidal_error >= catalogue.LEAST_TIDAL_ERROR)).any(axis=1)
            ),
        }


def network_stars(stars: NDArray[Any]) -> NDArray[np.float32]:
    """Return the network's input for the rows (catalogues, stars, 10) of `exact`. A NaN mass marks no star."""
    present, columns = np.isfinite(stars[..., exact.MASS]), np.moveaxis(stars, -1, 0)
    mass = np.where(present, columns[exact.MASS], 1.0)
    typical = typical_tides(mass.clip(0.8, 2.6))

    def value_error_and_skew(first: int, usual: Any, scale: Any) -> tuple[Any, Any, Any]:
        is_measured = present & np.isfinite(columns[first + 1])
        below, above = (
            np.where(is_measured, side, catalogue.UNMEASURED_ERROR * scale) for side in columns[first + 1 : first + 3]
        )
        return (
            np.where(is_measured, columns[first], usual),
            (below + above) / 2,
            (above - below) / np.maximum(above + below, 1e-30),
        )

    _, mass_error, mass_skew = value_error_and_skew(exact.MASS, 1.0, 0.01)
    radius, radius_error, radius_skew = value_error_and_skew(exact.RADIUS, catalogue.UNMEASURED_RADIUS, 1.0)
    further = (
        mass_skew,
        radius_skew,
        np.nan_to_num(columns[exact.CORRELATION]),
        *value_error_and_skew(exact.TIDAL, typical, typical),
    )
    return np.stack([mass, radius, mass_error, radius_error, present, *further], dtype=np.float32)
