"""How good a method's answers are, as evaluation.json gives it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nsdist.compiled.jit import Floats
from nsdist.statistics import LEAST_WEIGHTED_SIZE

METHODS = ("network", "exact", "paper")
TRIALS = {"test": "test models", "many": "long catalogues", "fortin": "Fortin models"}
LEVELS = (0.6827, 0.9545, 0.9973)
MOST_SPARSE_SURVEYS = 0.25


def coverage(rank: Floats, levels: tuple[float, ...] = LEVELS) -> Floats:
    """Return (levels, targets): the share of true values inside each central credible interval."""
    return np.array([np.mean(np.abs(rank - 0.5) < level / 2, axis=0) for level in levels])


def _scores(
    targets: list[str], truth: Floats, prior_mean: Floats, mean: Floats, std: Floats, rank: Floats
) -> dict[str, Any]:
    residual = mean - truth
    columns = {
        "residual_mean": residual.mean(axis=0),
        "residual_std": residual.std(axis=0),
        "prior_std": truth.std(axis=0),
        "coverage": coverage(rank).T,
        "mean_std": std.mean(axis=0, dtype=float),
        "residual_rms": np.sqrt(np.mean(residual**2, axis=0)),
        "prior_mean_rms": np.sqrt(np.mean((prior_mean - truth) ** 2, axis=0)),
    }
    varies = columns["prior_std"] > 0  # no named model has hyperons, for one
    return {
        "parameters": {
            name: {key: column[i].tolist() for key, column in columns.items()} for i, name in enumerate(targets)
        },
        "nats": float(np.log(columns["prior_std"][varies] / columns["residual_std"][varies]).sum()),
        "inside_95": float(coverage(rank, (0.95,)).mean()),
    }


def evaluation_summary(read: Callable[[str], Any]) -> dict[str, Any]:
    """For each noise set, `test` repeats the default network's parameters on the test models."""
    targets, prior_mean = read("target").tolist(), read("prior_mean")
    summary: dict[str, Any] = {name: {"methods": {}, "flagged": {}} for name in read("noise_set").tolist()}
    for trial in TRIALS:
        truth, flagged = read(f"{trial}_truth"), read(f"{trial}_flagged").mean(axis=1)
        answers = np.stack([read(f"{trial}_{key}") for key in ("mean", "std", "rank")], axis=2)
        for entry, by_method, share in zip(summary.values(), answers, flagged.tolist(), strict=True):
            scores = {
                method: _scores(targets, truth, prior_mean, *arrays)
                for method, arrays in zip(METHODS, by_method, strict=True)
                if np.isfinite(arrays).all()
            }
            entry["methods"] |= {trial: scores} if scores else {}
            entry["flagged"] |= {trial: share} if np.isfinite(share) else {}
            entry |= {trial: scores["network"]["parameters"]} if "network" in scores else {}
    return summary


def forecast_summary(read: Callable[[str], Any]) -> dict[str, Any]:
    """Every list has an entry for each number of sources."""
    sources, sizes, quantities = read("sources"), read("effective_size"), {}
    sparse = np.mean(sizes < LEAST_WEIGHTED_SIZE, axis=0) > MOST_SPARSE_SURVEYS
    answers = np.stack([read("std"), read("mean") - read("truth")[:, None], read("rank")]).transpose(3, 0, 1, 2)
    for name, prior_std, (std, residual, rank) in zip(
        read("quantity").tolist(), read("prior_std"), answers, strict=True
    ):
        if np.isfinite(std).all():
            entry = {"prior_std": prior_std, "width": np.median(std, axis=0)}
            if np.isfinite(residual).all():
                entry |= {
                    "bias": residual.mean(axis=0),
                    "residual_std": residual.std(axis=0),
                    "coverage": coverage(rank).T,
                }
            quantities[name] = {key: value.tolist() for key, value in entry.items()}
    warning = f"the population is too sparse to say from {sources[sparse.argmax()]} sources on. Raise population.size"
    return {
        "sources": sources.tolist(),
        "effective_size": np.median(sizes, axis=0).tolist(),
        "too_sparse": sparse.tolist(),
        "quantities": quantities,
        "warnings": [warning] * bool(sparse.any()),
    }
