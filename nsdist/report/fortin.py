"""The report's section on the models of Fortin et al. 2016, which are not of the population's making."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nsdist.plots.style import (
    DATA,
    MASS_LABEL,
    METHOD_COLOURS,
    PRIOR,
    RADIUS_LABEL,
    SET_COLOURS,
    axis_label,
    with_legend,
)
from nsdist.report.content import Picture, Section, Table
from nsdist.simulation.scores import LEVELS, METHODS, coverage
from nsdist.simulation.targets import targets_of
from nsdist.store.reading import Store


def ticks_of(store: Store) -> list[str]:
    return [f"${request.symbol}$" for request in targets_of(store.job).values()]


def _by_model(store: Store, key: str) -> Any:
    """Return (..., named models, replicas, targets)."""
    values = store.read(f"fortin_{key}")
    return values.reshape(*values.shape[:-2], store.array("named_model").size, -1, values.shape[-1])


def _curves(store: Store, masses: Any, radii: Any) -> Figure:
    figure = Figure((7.5, 4.8))
    axes = figure.subplots()
    axes.fill_betweenx(
        masses, np.nanmin(radii, 0), np.nanmax(radii, 0), color=PRIOR, alpha=0.35, lw=0, label="the population"
    )
    axes.plot(store.read("curve_radius").T, store.read("curve_mass").T, color=DATA, lw=0.7, label="Fortin's models")
    axes.set(xlabel=RADIUS_LABEL, ylabel=MASS_LABEL, xlim=(9, 16), ylim=(0.9, None))
    return with_legend(figure)


def _answers(store: Store, population: Store, method: int, targets: range) -> Figure:
    names, truth = store.read("named_model").tolist(), _by_model(store, "truth")[:, 0]
    mean, std = (np.median(_by_model(store, key)[:, method], axis=2) for key in ("mean", "std"))
    figure, at = Figure((9.6, 1.2 + 2 * len(targets))), np.arange(len(names))
    for axes, target in zip(figure.subplots(len(targets), sharex=True, squeeze=False)[:, 0], targets, strict=True):
        key, request = list(targets_of(store.job).items())[target]
        prior = population.read(key)
        axes.axhspan(prior.min(), prior.max(), color=PRIOR, alpha=0.12, lw=0)
        axes.axhspan(prior.mean() - prior.std(), prior.mean() + prior.std(), color=PRIOR, alpha=0.3, lw=0)
        for index, (name, colour) in enumerate(zip(store.read("noise_set").tolist(), SET_COLOURS, strict=False)):
            place, label = at + 0.2 * (index - (len(mean) - 1) / 2), f"set {name}".replace("$", "")
            axes.errorbar(
                place, mean[index, :, target], 2 * std[index, :, target], fmt=".", color=colour, lw=0.8, label=label
            )
        axes.plot(at, truth[:, target], "x", color="black", label="true value")
        shown = np.append(truth[:, target], prior)
        limits = (shown.min() - 0.15 * np.ptp(shown), shown.max() + 0.15 * np.ptp(shown))
        axes.set(ylabel=axis_label(request.symbol, request.quantity.unit), ylim=limits)
    axes.set_xticks(at, names, rotation=90)
    return with_legend(figure)


def _coverage(store: Store) -> Figure:
    names, ranks = store.read("noise_set").tolist(), store.read("fortin_rank")
    figure = Figure((max(5.5, 0.53 * ranks.shape[-1] * len(names)), 3.6))
    for index, axes in enumerate(figure.subplots(1, len(names), sharey=True, squeeze=False)[0]):
        for place, (method, rank) in enumerate(zip(METHODS, ranks[index], strict=True)):
            for shares, marker in zip(coverage(rank), "os^", strict=True) if np.isfinite(rank).all() else ():
                at, label = np.arange(len(ticks_of(store))) + 0.22 * (place - 1), method if marker == "o" else None
                axes.plot(at, 100 * shares, marker, ms=4, color=METHOD_COLOURS[method], label=label)
        axes.hlines(100 * np.array(LEVELS), -0.5, len(ticks_of(store)) - 0.5, color=PRIOR, lw=0.6)
        axes.set_xticks(range(len(ticks_of(store))), ticks_of(store))
        axes.set_title(f"noise set {names[index]}", parse_math=False, fontsize=10)
        axes.set_ylabel("coverage (%)" * (index == 0))
    return with_legend(figure)


def _distances(store: Store, population: Store, method: int) -> Figure:
    truth, noisiest = _by_model(store, "truth")[:, 0], int(np.argmax(store.read("radius_noise")))
    mean, std = (np.median(_by_model(store, key)[noisiest, method], axis=1) for key in ("mean", "std"))
    prior = np.column_stack([population.read(name) for name in targets_of(store.job)])
    distances = {
        "the prior": abs(truth - prior.mean(axis=0)) / prior.std(axis=0),
        "the answer": abs(truth - mean) / std,
    }
    figure = Figure((9.6, 4.8))
    panels = figure.subplots(2, sharex=True)
    for axes, (title, distance) in zip(panels, distances.items(), strict=True):
        image = axes.imshow(distance.T, cmap="Oranges", vmin=0, vmax=6, aspect="auto")
        axes.set_yticks(range(len(ticks_of(store))), ticks_of(store))
        axes.set_title(f"from {title}", fontsize=10)
    axes.set_xticks(range(len(truth)), store.read("named_model").tolist(), rotation=90)
    figure.colorbar(image, ax=panels, label=r"distance of the true value ($\sigma$)", extend="max")
    return figure


def _table(summary: dict[str, Any], targets: list[str]) -> Table:
    rows = [["", "flagged", "inside 95%", "residual", *targets]]
    for name, entry in summary.items():
        flagged = f"{entry['flagged']['fortin']:.0%}" if "fortin" in entry["flagged"] else ""
        for method, scores in entry["methods"]["fortin"].items():
            values = list(scores["parameters"].values())
            ratio = np.sqrt(np.mean([(value["residual_rms"] / value["prior_mean_rms"]) ** 2 for value in values]))
            biases = (f"{value['residual_mean'] / value['mean_std']:z.1f}" for value in values)
            rows.append([f"set {name}, {method}", flagged, f"{scores['inside_95']:.0%}", f"{ratio:.3g}", *biases])
    caption = (
        "The share of catalogues that a check flags; that of true values inside the 95% interval; the "
        "residuals relative "
        "to those of the prior's mean; and the bias of each parameter, in units of the stated width."
    )
    return Table("fortin", rows, caption)


def fortin_section(store: Store, summary: dict[str, Any], population: Store, masses: Any, radii: Any) -> Section:
    items: list[str | Picture | Table] = [
        f"The 33 models of Fortin et al. 2016 are mocked {store.job['evaluate']['replicas']} times each. They "
        "show what "
        "happens when nature is not of the assumed family: a catalogue can pass every check and still be "
        "answered wrongly.",
        "The networks answer every catalogue here, also those that a prediction would flag and pass to the "
        "exact method.",
        _table(summary, list(targets_of(store.job))),
        Picture("fortin-curves", _curves(store, masses, radii), "Their stars, with our crust."),
    ]
    for method in store.job["train"]["methods"]:
        index, who = METHODS.index(method), "default network" if method == "network" else "paper's network"
        count = len(ticks_of(store))
        for part, targets in (("first", range(half := -(-count // 2))), ("last", range(half, count)))[:count]:
            caption = f"The {who}'s median answer, to two sigma, over the population's range and width."
            items.append(Picture(f"fortin-{part}-{method}", _answers(store, population, index, targets), caption))
        caption = f"The true values against the prior, and against the {who} on the noisiest set."
        items.append(Picture(f"fortin-distances-{method}", _distances(store, population, index), caption))
    caption = "Coverage of the 68.3% (circles), 95.4% (squares) and 99.7% (triangles) intervals."
    return Section("Other nuclear models", [*items, Picture("fortin-coverage", _coverage(store), caption)])
