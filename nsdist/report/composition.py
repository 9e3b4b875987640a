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
from nsdist.results.onsets import probability_above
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
    looks = {f"onset_mass_{name}": look_of(name) for name in summary["species"]}
    for key, look in (looks | {"direct_urca_mass": {"color": "black", "ls": ":", "label": "direct Urca"}}).items():
        if key in fit.stored and (chances := probability_above(fit, key, masses)).max() > 0.005:
            stands_for(stars.plot(masses, chances, **look)[0], {key: (masses, chances)})
    if stars.lines:
        stars.legend(loc="upper left")
    stars.set(xlabel=MASS_LABEL, ylabel="probability that the star holds it", ylim=(-0.02, 1.02))
    caption = (
        "Left: medians and 90% intervals, among the models whose stars hold each density. "
        "Right: among the models that have a star of each mass."
    )
    table = Table("species", species_table(summary), SPECIES_CAPTION, _numbers(summary["species"]))
    return [Section("Composition", [table, Picture("composition", figure, caption)])]
