"""The report's sections on the trained networks and on their answer."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nsdist.report.content import DATA, POSTERIOR, PRIOR, SYMBOLS, Picture, Section, Table, axis_label
from nsdist.report.tables import prediction_summary, prediction_table
from nsdist.store.reading import Store


def _posterior_against_prior(answer: dict[str, Any], population: Store) -> Figure:
    figure = Figure((9.5, 5.4))
    for axes, (name, value) in zip(figure.subplots(2, 3).flat, answer["parameters"].items(), strict=True):
        prior, mean, std = population.read(name), value["mean"], value["std"]
        low, high = np.percentile(prior, [0.2, 99])
        grid = np.linspace(min(low, mean - 3.5 * std), max(high, mean + 3.5 * std), 300)
        counts, edges = np.histogram(prior, int(np.clip(np.sqrt(prior.size) / 2, 8, 60)), (grid[0], grid[-1]))
        axes.stairs(
            counts / prior.size / np.diff(edges),
            edges,
            fill=True,
            color=PRIOR,
            alpha=0.45,
            label="prior: the population",
        )
        density = np.exp(-0.5 * ((grid - mean) / std) ** 2) / (std * np.sqrt(2 * np.pi))
        axes.plot(grid, density, color=POSTERIOR, lw=2, label="with the stars")
        axes.set(xlabel=axis_label(SYMBOLS[name], "MeV"), yticks=[])
    figure.supylabel("probability density", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def prediction_section(answer: dict[str, Any], population: Store | None) -> Section:
    items: list[str | Picture | Table] = [
        prediction_summary(answer) + ".",
        Table(
            "prediction",
            prediction_table(answer),
            "Means and standard deviations. The last three columns add in quadrature to the width: the noise in "
            "the data, the uncertainty of the weights, and the spread between subsets of stars. A width/prior near "
            "1 means that the stars add little. Averaging over subsets does not combine their evidence.",
        ),
    ]
    if population:
        caption = "The network's answer, as the Gaussian with its mean and width, against the prior."
        items.append(Picture("posterior", _posterior_against_prior(answer, population), caption))
    return Section("Nuclear matter from the stars", items, answer["warnings"])


def _losses(model: Store) -> Figure:
    names, steps = model.read("noise_set").tolist(), model.read("paper_step")
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    figure = Figure((max(6.5, 3.2 * columns), 3.3 * rows))
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    ignorant = model.array("target").size * 0.5 * (1 + np.log(2 * np.pi))
    for index, (axes, name) in enumerate(zip(panels, names, strict=False)):
        axes.axhline(ignorant, color=PRIOR, ls="--", lw=1, label="the prior's mean and width")
        for part, colour in (("training", POSTERIOR), ("validation", DATA)):
            axes.plot(steps, model.read(f"paper_{part}_loss", index), ".-", ms=2, color=colour, label=part)
        axes.set(xlabel="step", ylabel="loss (nats)")
        axes.locator_params("x", nbins=4)
        axes.set_title(f"noise set {name}", parse_math=False)
    for axes in panels[len(names) :]:
        axes.set_visible(False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def training_section(model: Store) -> Section:
    train, mocks = model.job["train"], model.job["mocks"]
    summary = (
        f"{train['depth']} hidden layers of {train['width']} {train['activation']} units, trained for "
        f"{train['steps']:,} steps on {mocks['replicas']} mocks of {mocks['stars']} stars for each model."
    )
    caption = "The loss of Eq. 4 in the paper. The weights that are kept are those with the least validation loss."
    return Section("Training", [summary, Picture("loss", _losses(model), caption)])
