"""The report's sections on the answer for the observed stars, and on training."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nsdist.physics.quantities import QUANTITIES
from nsdist.plots.style import DATA, MASS_LABEL, METHOD_COLOURS, POSTERIOR, PRIOR, RADIUS_LABEL, axis_label, with_legend
from nsdist.report.content import Picture, Section, Table
from nsdist.report.papers.bnn import OTHER_STUDIES, TABLE_6
from nsdist.results.tables import decimals, plus_minus, prediction_sentences, prediction_table
from nsdist.simulation.targets import NUCLEAR_TARGETS, targets_of
from nsdist.store.reading import Store


def _answers(answer: dict[str, Any]) -> dict[str, Any]:
    others = {key: answer[key]["parameters"] for key in ("exact", "paper") if "parameters" in answer.get(key, ())}
    first = {"any model": answer["any_model"]} if "any_model" in answer else {}
    return first | {answer["method"]: answer["parameters"]} | others


def _posterior_against_prior(answer: dict[str, Any], population: Store) -> Figure:
    targets = {name: each for name, each in targets_of(population.job).items() if name in answer["parameters"]}
    figure = Figure((9.5, 2.7 * (rows := -(-len(targets) // 3))))
    for panel, (name, request) in enumerate(targets.items(), 1):
        axes, prior = figure.add_subplot(rows, 3, panel), population.read(name)
        prior = prior[np.isfinite(prior)]
        counts, edges = np.histogram(
            prior, int(np.clip(np.sqrt(prior.size) / 2, 8, 60)), tuple(np.percentile(prior, [0.1, 99.5]))
        )
        axes.stairs(counts / counts.max(), edges, fill=True, color=PRIOR, alpha=0.35, label="prior: the population")
        for place, (method, parameters) in enumerate(_answers(answer).items()):
            if not (value := parameters.get(name)):
                continue
            height, colour = 0.75 - 0.2 * place, METHOD_COLOURS.get(method, "black")
            axes.errorbar(value["mean"], height, xerr=value["std"], fmt="o", color=colour, lw=2.5, label=method)
            if "q05" in value:
                axes.plot([value["q05"], value["q95"]], [height] * 2, color=colour, lw=0.9)
        axes.set(xlabel=axis_label(request.symbol, request.quantity.unit), yticks=[])
    figure.supylabel("prior density", fontsize=10)
    return with_legend(figure)


def _other_studies(answer: dict[str, Any]) -> Figure:
    figure, value = Figure((9.5, 3.0)), answer["parameters"]
    studies: dict[str, Any] = {
        "these stars": {name: (entry["mean"], entry["std"]) for name, entry in value.items()}
    } | OTHER_STUDIES
    panels = figure.subplots(1, 3, sharey=True)
    for axes, name in zip(panels, ("Jsym", "Lsym", "Ksym"), strict=True):
        for row, study in enumerate(studies.values()):
            if name in study:
                axes.errorbar(study[name][0], row, xerr=study[name][1], fmt="o", color=PRIOR if row else POSTERIOR)
        axes.set(xlabel=axis_label(QUANTITIES[name].symbol, "MeV"))
    panels[0].set_yticks(range(len(studies)), list(studies))
    panels[0].invert_yaxis()
    return figure


def _bands(bands: dict[str, Any]) -> Figure:
    figure = Figure((9.5, 3.8))
    (stars, matter), radius, pressure = figure.subplots(1, 2), bands["radius"], bands["pressure"]
    stars.fill_betweenx(radius["mass"], radius["q05"], radius["q95"], color=POSTERIOR, alpha=0.3, lw=0, label="90%")
    stars.plot(radius["median"], radius["mass"], color=POSTERIOR, label="median")
    stars.set(xlabel=RADIUS_LABEL, ylabel=MASS_LABEL)
    matter.fill_between(pressure["density"], pressure["q05"], pressure["q95"], color=POSTERIOR, alpha=0.3, lw=0)
    matter.semilogy(pressure["density"], pressure["median"], color=POSTERIOR)
    matter.set(xlabel=axis_label("n", "fm^-3"), ylabel=axis_label("P", "MeV/fm^3"))
    return with_legend(figure)


def _beside_table_6(answer: dict[str, Any]) -> Table:
    answers, rows = _answers(answer), []
    for (name, value), published in zip(answer["parameters"].items(), TABLE_6, strict=True):
        pairs = [*((each[name]["mean"], each[name]["std"]) for each in answers.values()), published]
        rows.append([name, *(plus_minus(*pair, decimals(value["prior_std"])) for pair in pairs)])
    caption = "The BNN paper's answers beside ours. They are comparable only for a population tilted to its Table 2."
    return Table("observed", [["MeV", *answers, "published"], *rows], caption)


def prediction_section(answer: dict[str, Any], population: Store | None, *, are_the_papers_stars: bool) -> Section:
    caption = (
        "Means and standard deviations. This population's answer holds only "
        "if nature is of its family. A width/prior near 1 means that the stars add little. The width is the sum in "
        "quadrature of what the data leave open (aleatoric) and of the uncertainty of a network's weights (epistemic)."
    )
    section = Section("Nuclear matter from the stars", [" ".join(prediction_sentences(answer))], answer["warnings"])
    section.items.append(Table("prediction", prediction_table(answer), caption))
    if population and answer["parameters"]:
        caption = "Each method's mean and standard deviation, with its 90% interval as a thin line, over the prior."
        section.items.append(Picture("posterior", _posterior_against_prior(answer, population), caption))
    if bands := answer.get("bands") or answer.get("exact", {}).get("bands"):
        caption = "The exact posterior of the radius, among the models that reach each mass, and of the pressure."
        section.items.append(Picture("posterior-bands", _bands(bands), caption))
    if are_the_papers_stars and tuple(answer["parameters"]) == NUCLEAR_TARGETS:
        section.items.append(_beside_table_6(answer))
        caption = "The symmetry energy beside other studies."
        section.items.append(Picture("other-studies", _other_studies(answer), caption))
    return section


def _losses(model: Store) -> Figure:
    titles = {"network": ("network", "the {} network"), "paper": ("noise_set", "the paper's, noise set {}")}
    curves = [
        (method, index, titles[method][1].format(label))
        for method in model.job["train"]["methods"]
        for index, label in enumerate(model.read(titles[method][0]).tolist())
    ]
    across = min(len(curves), 3)
    figure = Figure((max(6.5, 3.2 * across), 3.1 * -(-len(curves) // across) + 0.3))
    for panel, (method, index, title) in enumerate(curves, 1):
        axes = figure.add_subplot(-(-len(curves) // across), across, panel)
        for part, colour in (("training", POSTERIOR), ("validation", DATA)):
            losses = model.read(f"{method}_{part}_loss", index)
            axes.plot(model.read(f"{method}_step"), losses, ".-", ms=2, color=colour, label=part)
        axes.set(xlabel="step", ylabel="loss (nats)")
        axes.locator_params("x", nbins=4)
        axes.set_title(title, parse_math=False, fontsize=10)
    return with_legend(figure)


def training_section(model: Store) -> Section:
    caption = (
        "The loss of the BNN paper's Eq. 4. The weights with the least validation loss are kept. The default network's "
        "targets are whitened and the paper's only standardised, so their losses cannot be compared."
    )
    return Section("Training", [Picture("loss", _losses(model), caption)])
