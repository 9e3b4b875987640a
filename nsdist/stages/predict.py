"""predict: nuclear matter parameters from observed stars. It needs neither TensorFlow nor numba."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist import seeds
from nsdist.bnn.paper import TARGETS, Moments, PaperNetwork, draw_weights, predictive_moments
from nsdist.errors import InputError, StoreError, unknown_name
from nsdist.formats.stars import Stars
from nsdist.store.reading import Store
from nsdist.store.run_folder import RunFolder

METHODS = ("paper",)
SUBSETS = 100
WEIGHT_DRAWS = 1000  # the error that this leaves in a mean is 3% of the epistemic width


@dataclass(frozen=True)
class TrainedNetwork:
    """The paper's network for one noise set, as a model store holds it."""

    store: Store
    noise_set: int

    @classmethod
    def of(cls, store: Store, noise_set: str | None) -> "TrainedNetwork":
        """By default take the noisiest set, which is the one least likely to overstate what the stars say."""
        names = store.read("noise_set").tolist()
        if noise_set is not None and noise_set not in names:
            raise unknown_name("noise set", noise_set, names)
        return cls(store, int(np.argmax(store.read("radius_noise"))) if noise_set is None else names.index(noise_set))

    @property
    def network(self) -> PaperNetwork:
        job = self.store.job
        return PaperNetwork(job["mocks"]["stars"], *(job["train"][key] for key in ("depth", "width", "activation")))

    def read(self, name: str) -> Any:
        return self.store.read(name)[self.noise_set]

    def moments(self, mass: NDArray[Any], radius: NDArray[Any]) -> Moments:
        """Return moments (targets, catalogues) in MeV, for masses and radii (catalogues, stars)."""
        inputs = (np.hstack([mass, radius]) - self.read("paper_input_mean")) / self.read("paper_input_std")
        generator = seeds.generator(self.store.job["seed"], "weight draws")
        weights = draw_weights(self.read("paper_weight_mean"), self.read("paper_weight_scale"), WEIGHT_DRAWS, generator)
        mean, aleatoric, epistemic = predictive_moments(self.network, weights, inputs.T.astype(np.float32))
        centre, width = self.store.read("prior_mean")[:, None], self.store.read("prior_std")[:, None]
        return Moments(centre + width * mean, width**2 * aleatoric, width**2 * epistemic)


def _check_stars(trained: TrainedNetwork, stars: Stars) -> list[str]:
    """Refuse stars unlike any that the network has seen, and return warnings about the rest."""
    name, needed = trained.read("noise_set"), trained.network.stars
    if len(stars.name) < needed:
        raise InputError(f"the paper's method needs at least {needed} stars, but there are {len(stars.name)}")
    observed = (("mass", stars.mass, "solar masses"), ("radius", stars.radius, "km"))
    for (quantity, values, unit), (lowest, highest) in zip(observed, trained.read("observed_range"), strict=True):
        margin = 0.1 * (highest - lowest)
        for star in np.flatnonzero((values < lowest - margin) | (values > highest + margin)).tolist():
            raise InputError(
                f"{stars.name[star]} has a {quantity} of {values[star]:g} {unit}, but the mocks of noise set {name} "
                f"span {lowest:.2f} to {highest:.2f}, so the network could only guess. Train on noisier mocks"
            )
    mass_noise, radius_noise = trained.read("mass_noise"), trained.read("radius_noise")
    noisier = int(np.sum((stars.mass_error > mass_noise) | (stars.radius_error > radius_noise)))
    warning = (
        f"{noisier} of the {len(stars.name)} stars have errors above those of noise set {name} "
        f"({mass_noise:g} solar masses, {radius_noise:g} km); the paper's method uses no error bars"
    )
    return [warning] if noisier else []


def predict(folder: RunFolder, stars: Stars, *, method: str = "paper", noise_set: str | None = None) -> dict[str, Any]:
    """Apply the paper's Section IV.3: the laws of total expectation and variance over random subsets of stars."""
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    if not folder.path.is_dir():
        raise StoreError(f"{folder.path} is not a run folder")
    trained = TrainedNetwork.of(Store.open(folder.output("train")), noise_set)
    warnings, job = _check_stars(trained, stars), trained.store.job
    # Sorted first, so that the order of a file's rows cannot change the answer.
    order = np.tile(np.lexsort((stars.radius, stars.mass)), (SUBSETS, 1))
    subsets = seeds.generator(job["seed"], "subsets").permuted(order, axis=1)[:, : trained.network.stars]
    moments = trained.moments(stars.mass[subsets], stars.radius[subsets])
    variances = {
        "aleatoric_std": moments.aleatoric_variance.mean(axis=1),
        "epistemic_std": moments.epistemic_variance.mean(axis=1),
        "subset_std": moments.mean.var(axis=1),
    }
    columns = {
        "mean": moments.mean.mean(axis=1),
        "std": np.sqrt(sum(variances.values())),
        "prior_mean": trained.store.read("prior_mean"),
        "prior_std": trained.store.read("prior_std"),
    } | {name: np.sqrt(variance) for name, variance in variances.items()}
    return {
        "parameters": {
            target: {name: float(column[index]) for name, column in columns.items()}
            for index, target in enumerate(TARGETS)
        },
        "unit": "MeV",
        "method": method,
        "family": job["model"]["family"],
        "noise_set": str(trained.read("noise_set")),
        "stars": stars.records(),
        "warnings": warnings,
    }
