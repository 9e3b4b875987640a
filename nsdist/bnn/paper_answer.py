"""The BNN paper's way of answering for a catalogue: its five-star network, averaged over random subsets."""

from typing import Any

import numpy as np

from nsdist import seeds
from nsdist.bnn.trained import TrainedPaper
from nsdist.errors import InputError
from nsdist.formats.stars import Stars
from nsdist.simulation.targets import targets_of
from nsdist.store.reading import Store

SUBSETS = 100


def _check_stars(trained: TrainedPaper, stars: Stars) -> list[str]:
    """Refuse stars unlike any that the network has seen, and return warnings about the rest."""
    name, needed = trained.read("noise_set"), trained.network.stars
    if stars.have_tides:
        raise InputError("the paper's method takes no tidal deformabilities. Use the exact method")
    if len(stars.name) < needed:
        raise InputError(f"the paper's method needs at least {needed} stars, but there are {len(stars.name)}")
    observed = (("mass", stars.mass, "solar masses"), ("radius", stars.radius, "km"))
    for (quantity, values, unit), (lowest, highest) in zip(observed, trained.read("paper_observed_range"), strict=True):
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


def paper_answer(model: Store, stars: Stars, noise_set: str | None) -> dict[str, Any]:
    """Apply the paper's Section IV.3: the laws of total expectation and variance over random subsets of stars."""
    trained = TrainedPaper.of(model, noise_set)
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
            target: {name: float(column[index]) for name, column in columns.items()} | {"unit": request.quantity.unit}
            for index, (target, request) in enumerate(targets_of(job).items())
        },
        "noise_set": str(trained.read("noise_set")),
        "stars": stars.records(),
        "warnings": warnings,
    }
