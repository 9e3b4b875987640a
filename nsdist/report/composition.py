"""The report's section on what the core is made of."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nsdist.plots.bands import composition
from nsdist.plots.saving import stands_for
from nsdist.plots.species import look_of
from nsdist.plots.style import MASS_LABEL
from nsdist.report.content import Picture, Section, Table
from nsdist.results.fit import Fit
from nsdist.results.onsets import probability_of_holding
from nsdist.results.tables import SPECIES_CAPTION, species_table


def _numbers(species: dict[str, Any]) -> list[list[Any]]:
    rows = [
        {"species": name}
        | {f"probability_{key}": value for key, value in own["probability"].items()}
        | {
            f"{key}_{level}": own[key][level]
            for key in ("onset_density", "onset_mass")
            for level in ("q05", "median", "q95")
        }
        for name, own in species.items()
    ]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def composition_sections(fit: Fit, summary: dict[str, Any]) -> list[Section]:
    if "species" not in summary:
        return []
    figure = Figure((9.6, 4.2))
    matter, stars = figure.subplots(1, 2, width_ratios=(4, 3))
    composition(fit, matter)
    masses = np.linspace(0.5, np.quantile(fit.draws_of("max_mass"), 0.95), 100)
    for name in summary["species"]:
        chances = probability_of_holding(fit, name, masses)
        if (chances > 0).any():
            stands_for(stars.plot(masses, chances, **look_of(name))[0], {name: (masses, chances)})
    stars.set(xlabel=MASS_LABEL, ylabel="probability that the star holds it", ylim=(-0.02, 1.02))
    caption = (
        "Left: medians and 90% intervals, among the models whose stars hold each density. "
        "Right: among the models that have a star of each mass."
    )
    table = Table("species", species_table(summary), SPECIES_CAPTION, _numbers(summary["species"]))
    return [Section("Composition", [table, Picture("composition", figure, caption)])]
