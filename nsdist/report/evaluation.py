"""The report's sections on the test models and on the Fortin models. The numbers are those of the BNN paper."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nsdist.plots.style import MASS_LABEL, METHOD_COLOURS, PRIOR, RADIUS_LABEL, SET_COLOURS, with_legend
from nsdist.report.content import Picture, Section, Table
from nsdist.report.fortin import fortin_section, ticks_of
from nsdist.report.papers.bnn import PRIOR_WIDTHS, TABLE_5
from nsdist.report.population import radius_grid
from nsdist.results.tables import information_table
from nsdist.simulation.scores import LEVELS, METHODS, coverage, evaluation_summary
from nsdist.simulation.targets import NUCLEAR_TARGETS, targets_of
from nsdist.store.reading import Store

RANK_BINS = 12


def _answered(store: Store) -> Iterator[tuple[int, str, str, Any]]:
    """Yield each noise set's index and name with each method that answered, and its (mean, std, rank)."""
    answers = np.stack([store.read(f"test_{key}") for key in ("mean", "std", "rank")], axis=2)
    for index, name in enumerate(store.read("noise_set").tolist()):
        for method, arrays in zip(METHODS, answers[index], strict=True):
            if np.isfinite(arrays).all():
                yield index, name, method, arrays


def _calibration(store: Store) -> Figure:
    sets, truth = store.array("noise_set").size, store.read("test_truth")
    figure = Figure((max(6.0, 0.55 * truth.shape[1] * sets), 6.2))
    panels = figure.subplots(2, sets, sharex=True, sharey="row", squeeze=False)
    for index, name, method, (mean, std, rank) in _answered(store):
        (upper, lower), colour = panels[:, index], METHOD_COLOURS[method]
        at = np.arange(len(ticks_of(store))) + 0.22 * (METHODS.index(method) - 1)
        low, median, high = np.percentile((mean - truth) / np.maximum(std, 1e-6), [2.3, 50, 97.7], axis=0)
        upper.errorbar(at, median, [median - low, high - median], fmt="o", ms=3, color=colour, label=method)
        for excess, marker in zip(100 * (coverage(rank).T - LEVELS).T, "os^", strict=True):
            lower.plot(at, excess, marker, ms=4, color=colour)
        upper.set_title(f"noise set {name}", parse_math=False, fontsize=10)
    for upper, lower in panels.T:
        upper.hlines([-2, 0, 2], -0.5, len(ticks_of(store)) - 0.5, color=PRIOR, lw=0.6)
        lower.axhline(0, color=PRIOR, lw=0.6)
        lower.set_xticks(range(len(ticks_of(store))), ticks_of(store))
    panels[0, 0].set_ylabel("(mean - truth)/width")
    panels[1, 0].set_ylabel("coverage less its level (points)")
    return with_legend(figure)


def _ranks(store: Store) -> Figure:
    sets, count = store.array("noise_set").size, len(store.read("test_truth"))
    figure = Figure((1.6 * len(ticks_of(store)), 1.5 * sets + 0.9))
    panels = figure.subplots(sets, len(ticks_of(store)), sharex=True, sharey=True, squeeze=False)
    for index, name, method, (_, _, rank) in _answered(store):
        for axes, column in zip(panels[index], rank.T, strict=True):
            axes.stairs(
                *np.histogram(column.clip(0, 1), RANK_BINS, (0, 1), density=True),
                baseline=None,
                color=METHOD_COLOURS[method],
                label=method,
            )
        panels[index, 0].set_ylabel(f"set {name}", parse_math=False)
    for axes in panels.flat:
        axes.axhspan(*(1 + np.array([-2, 2]) * np.sqrt(RANK_BINS / count)), color=PRIOR, alpha=0.25, lw=0)
    for axes, tick in zip(panels[-1], ticks_of(store), strict=True):
        axes.set_xlabel(f"rank of {tick}")
    return with_legend(figure)


def _eta(store: Store) -> list[Picture]:
    widths = {(method, name): arrays[1] for _, name, method, arrays in _answered(store) if method != "exact"}
    methods, names = dict.fromkeys(method for method, _ in widths), store.read("noise_set").tolist()
    if len(names) < 2:
        return []
    figure = Figure((4.6 * len(methods), 3.4))
    for axes, method in zip(figure.subplots(1, len(methods), sharey=True, squeeze=False)[0], methods, strict=True):
        for (b, a), colour in zip(itertools.combinations(names, 2), SET_COLOURS, strict=False):
            eta = 100 * np.mean(1 - widths[method, b] / widths[method, a], axis=0)
            axes.plot(ticks_of(store), eta, "o-", color=colour, label=f"sets {a}, {b}".replace("$", ""))
        axes.set(title=method, ylabel=r"$\eta$ (%)")
    caption = "How much narrower the answer is in the second set of each pair than in the first."
    return [Picture("eta", with_legend(figure), caption)]


def _residual_table(summary: dict[str, Any], targets: tuple[str, ...]) -> Table:
    is_the_papers = targets == NUCLEAR_TARGETS
    rows = [["MeV" if is_the_papers else "", *targets, "nats"]]
    for name, entry in summary.items():
        for method, scores in entry["methods"]["test"].items():
            values = scores["parameters"].values()
            if len(rows) == 1:
                rows.append(["prior", *(f"{value['prior_std']:.4g}" for value in values), ""])
            cells = (f"{value['residual_std']:.4g} ({value['residual_mean']:z.2f})" for value in values)
            rows.append([f"set {name}, {method}", *cells, f"{scores['nats']:.2f}"])
        if name in TABLE_5 and is_the_papers:
            nats = np.log(np.divide(PRIOR_WIDTHS, TABLE_5[name])).sum()
            rows.append([f"set {name}, published", *(f"{width:g}" for width in TABLE_5[name]), f"{nats:.2f}"])
    caption = (
        "The standard deviation of the residuals, with their mean in brackets. The published rows are "
        "comparable only for a population that is tilted to the paper's Table 2."
    )
    return Table("residuals", rows, caption)


def _mocks(mocks: Store, masses: Any, radii: Any) -> Figure:
    names = mocks.read("noise_set").tolist()
    figure = Figure((max(5.5, 3.2 * len(names)), 3.8))
    middle = np.nan_to_num(radii[: mocks.array("model").size, len(masses) // 3])
    shown = np.argsort(middle)[(np.array([0.02, 0.5, 0.98]) * middle.size).astype(int)]
    panels = figure.subplots(1, len(names), sharex=True, sharey=True, squeeze=False)[0]
    for index, (axes, name) in enumerate(zip(panels, names, strict=True)):
        axes.fill_betweenx(masses, np.nanmin(radii, 0), np.nanmax(radii, 0), color=PRIOR, alpha=0.25, lw=0)
        for model, colour in zip(shown, SET_COLOURS, strict=False):
            axes.plot(radii[model], masses, color=colour, lw=1)
            axes.plot(
                *(mocks.read(key, index, model, slice(30)).ravel() for key in ("radius", "mass")),
                ".",
                ms=2,
                color=colour,
            )
        axes.set(xlabel=RADIUS_LABEL, ylabel=MASS_LABEL * (index == 0))
        axes.set_title(f"noise set {name}", parse_math=False, fontsize=10)
    return figure


def _correlations(population: Store, masses: Any, radii: Any) -> Figure:
    figure, reached = Figure((7.5, 4)), (masses >= 1) & np.isfinite(radii).all(axis=0)
    axes = figure.subplots()
    for name, tick in zip(targets_of(population.job), ticks_of(population), strict=True):
        correlation = np.corrcoef(population.read(name, slice(len(radii))), radii[:, reached].T)[0, 1:]
        axes.plot(masses[reached], correlation, label=f"{tick}: {correlation.mean():.2f}")
    axes.set(xlabel=MASS_LABEL, ylabel="correlation with the radius")
    figure.legend(loc="outside right center", title="mean")
    return figure


def evaluation_sections(store: Store, population: Store, mocks: Store) -> list[Section]:
    summary, (masses, radii) = evaluation_summary(store.read), radius_grid(population)
    settings, count = store.job, len(store.read("test_truth"))
    items: list[str | Picture | Table] = [
        f"Every method answers for {count:,} models that took no part in training.",
        Table(
            "information",
            information_table(summary),
            "Information in nats: the sum over the parameters of ln(prior width/residual width). No method can beat "
            f"the exact one, except by chance. A stored mock has {settings['mocks']['stars']} stars, and a long "
            "catalogue "
            f"{settings['evaluate']['many_stars']}. Flagged is the share of catalogues that any check of "
            "a prediction objects to.",
        ),
        _residual_table(summary, tuple(targets_of(settings))),
        Picture(
            "calibration",
            _calibration(store),
            "Above, the median and the central 95% of the normalised residuals. Below, the coverage of the "
            "central 68.3% (circles), 95.4% (squares) and 99.7% (triangles) credible intervals.",
        ),
        Picture(
            "ranks", _ranks(store), "Where the truth ranks in its posterior. A calibrated method stays in the band."
        ),
        *_eta(store),
        Picture(
            "mocks",
            _mocks(mocks, masses, radii),
            "30 mocks of three models, over the population's range.",
        ),
        Picture(
            "correlations",
            _correlations(population, masses, radii),
            "How each parameter goes with the radius, over the population.",
        ),
    ]
    return [Section("The test models", items), fortin_section(store, summary, population, masses, radii)]
