"""Posteriors from a network or from weighted models, and the check of the stars, as `predict` gives them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nsdist import seeds
from nsdist.bnn.shipped import ShippedModel
from nsdist.bnn.trained import TrainedNetwork, network_stars
from nsdist.compiled.jit import Floats
from nsdist.errors import InputError
from nsdist.formats.stars import Stars
from nsdist.inference.importance import checks
from nsdist.physics.quantity import Request
from nsdist.simulation.targets import targets_of
from nsdist.statistics import QUANTILES, quantiles, resample, weighted_moments
from nsdist.store.reading import Store

WEIGHT_DRAWS, SAMPLES = 64, 20_000
OUT_OF_REACH = -40.0  # a star's log likelihood under the best of the models


@dataclass(frozen=True)
class Answer:
    summary: dict[str, Any]  # what `predict --json` prints
    samples: dict[str, Floats] | None  # SAMPLES of each target

    def joint_samples(self) -> dict[str, Floats]:
        if self.samples is None:
            raise InputError("the paper's method gives means and widths, but no samples")
        return self.samples

    @property
    def correlation(self) -> dict[str, Any]:
        if not (columns := list(self.joint_samples().values())):
            return {}
        with np.errstate(invalid="ignore", divide="ignore"):  # a 0 or 1 may never vary
            return {"correlation": np.nan_to_num(np.atleast_2d(np.corrcoef(columns))).round(3).tolist()}


def _described(targets: Mapping[str, Request], samples: Floats, **columns: Floats) -> dict[str, Any]:
    columns |= zip(QUANTILES, quantiles(samples.T), strict=True)
    found: dict[str, Any] = {}
    for index, (name, request) in enumerate(targets.items()):
        found[name] = {key: float(column[index]) for key, column in columns.items()} | {"unit": request.quantity.unit}
        found[name] |= {"probability": found[name]["mean"]} if request.quantity.is_flag else {}
    return found


def by_weights(targets: Mapping[str, Request], values: Floats, weights: Floats, prior: Floats) -> Answer:
    """`values` and `prior` are (models, targets). A target that some likely models lack has no posterior."""
    drawn = values[seeds.generator(0, "samples").permutation(resample(weights, SAMPLES))]
    is_known = np.isfinite(drawn).all(axis=0)
    known = {name: request for (name, request), has in zip(targets.items(), is_known, strict=True) if has}
    if not known:
        return Answer({}, {})
    mean, covariance = weighted_moments(weights, np.nan_to_num(values[:, is_known]))
    before = {"prior_mean": np.nanmean(prior[:, is_known], axis=0), "prior_std": np.nanstd(prior[:, is_known], axis=0)}
    described = _described(known, drawn[:, is_known], mean=mean, std=np.sqrt(covariance.diagonal()), **before)
    return Answer(described, dict(zip(known, drawn[:, is_known].T, strict=True)))


def _inputs(stars: Stars) -> Any:
    """They are sorted, so that not even the rounding depends on the order of a file's rows."""
    return network_stars(stars.values[None, np.lexsort(stars.values.T)])


def beyond_training(model: Store | ShippedModel, stars: Stars) -> str | None:
    reasons = TrainedNetwork.of(model, 2).beyond_training(_inputs(stars))
    return next((reason for reason, applies in reasons.items() if applies[0]), None)


def by_network(model: Store | ShippedModel, stars: Stars) -> Answer:
    posteriors, targets = TrainedNetwork.of(model, WEIGHT_DRAWS).posteriors(_inputs(stars)), targets_of(model.job)
    mean, aleatoric, epistemic = (part[:, 0] for part in posteriors.moments())
    samples = posteriors.samples(SAMPLES, seeds.generator(model.job["seed"], "samples"))
    columns = {"mean": mean, "std": np.sqrt(aleatoric + epistemic)}
    columns |= {name: model.read(name) for name in ("prior_mean", "prior_std")}
    columns |= {"aleatoric_std": np.sqrt(aleatoric), "epistemic_std": np.sqrt(epistemic)}
    return Answer({"parameters": _described(targets, samples, **columns)}, dict(zip(targets, samples.T, strict=True)))


def judged(stars: Stars, check: checks.Check, family: str) -> tuple[dict[str, Any], list[str]]:
    records, tension = stars.records(), check.in_tension
    for record, *values in zip(
        records, check.residual.tolist(), check.mass_residual.tolist(), tension.tolist(), strict=True
    ):
        record |= zip(("residual", "mass_residual", "in_tension"), values, strict=True)
    worst = records[int(np.argmax(np.abs(check.residual) + 100 * tension))]
    fit = {
        "chi_square": check.chi_square,
        "p_value": check.p_value,
        "worst_star": worst["name"],
        "flagged": check.is_flagged,
    }
    warnings = [
        f"{star['name']} is in tension with the {family} population and the other stars: its residual is "
        f"{star['residual']:+.1f} sigma, and that of its mass {star['mass_residual']:+.1f}. It is kept"
        for star in records
        if star["in_tension"]
    ]
    if check.p_value < checks.FALSE_CATALOGUE:
        warnings.append(
            f"the {family} population fits badly: chi-square is {check.chi_square:.0f} for {len(records)} stars"
        )
    return {"stars": records, "fit": fit}, warnings
