"""The report's sections on a fit."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from nsdist.physics.batch import evaluate
from nsdist.physics.workspace import SATURATION_NAMES
from nsdist.plots.bands import mass_radius, pressure, sound_speed
from nsdist.plots.corners import MOST_COLUMNS, corner_figure, draw_corner, parameter_columns, plotted_columns
from nsdist.plots.style import POSTERIOR
from nsdist.report.composition import composition_sections
from nsdist.report.content import Picture, Section, median_table
from nsdist.report.observations import observation_sections
from nsdist.report.sampler import sampler_section
from nsdist.report.weighed import tables_section
from nsdist.results.estimates import Column
from nsdist.results.fit import Fit
from nsdist.results.tables import fit_sentences
from nsdist.results.weighed import WeighedTables

DRAWS_SOLVED = 10_000
STARS = (
    *(f"{name}_{mass}" for name in ("radius", "tidal_deformability", "central_density") for mass in ("1_4", "2")),
    *("max_mass", "max_mass_radius", "max_mass_density", "max_sound_speed"),
)
MATTER = (
    *SATURATION_NAMES,
    *(f"{name}_0_{n}" for name in ("pressure", "sound_speed_squared") for n in (16, 32, 48, 64)),
)
CRUST_OF_STARS, CRUST = ("crust_thickness_1_4", "crust_mass_1_4"), ("crust_base_density", "crust_base_pressure")
LINKED = ("K0", "Lsym", "Ksym", "pressure_0_32", "radius_1_4", "max_mass")

MEDIANS = "Medians with their central 90% intervals, among the models that have each quantity."
CORNER = "Contours enclose 68% and 90%. Above each panel are the median and its 90% interval."


def _columns(fit: Fit, *groups: Sequence[str]) -> list[list[Column]]:
    """Return the columns of each group of names, and solve the draws once for them all."""
    requests = {name: fit.eos.request(name) for group in groups for name in group}
    values = dict(zip(requests, evaluate(fit.eos, fit.thinned(DRAWS_SOLVED), list(requests.values())), strict=True))
    return [[Column.of(requests[name], values[name]) for name in group] for group in groups]


def _corner(name: str, columns: Sequence[Column], caption: str) -> list[Picture]:
    if len(columns := [column for column in columns if column.varies][:MOST_COLUMNS]) < 2:
        return []
    draw_corner(figure := corner_figure(len(columns)), columns)
    return [Picture(name, figure, f"{caption} {CORNER}")]


def stars_picture(fit: Fit, name: str = "fit-mass-radius", number: str = "") -> Picture:
    mass_radius(fit, (figure := Figure((8, 5.8))).subplots(), color=POSTERIOR, label="median, 68% and 90%")
    terms = ", ".join(fit.model.before_the_stars.terms) or "there is none"
    caption = (
        f"{number}The radius, among the models that reach each mass; markers show the share that do. "
        "The data's contours enclose 68% and 90%, and bars are one sigma. "
        f"The prior holds every term that is no measurement of a star ({terms})."
    )
    return Picture(name, figure, caption)


def _matter_picture(fit: Fit) -> Picture:
    figure = Figure((9.6, 4.2))
    for draw, axes in zip((pressure, sound_speed), figure.subplots(1, 2), strict=True):
        draw(fit, axes, color=POSTERIOR, label="median, 68% and 90%")
    caption = "Star matter, among the models whose stars hold each density; markers show the share that do."
    return Picture("pressure-and-sound-speed", figure, caption)


def fit_sections(fit: Fit) -> list[Section]:
    summary, parameters = fit.summary(), [] if isinstance(fit, WeighedTables) else parameter_columns(fit)
    groups = (STARS + CRUST_OF_STARS, MATTER + CRUST) if fit.eos.crust.computed_rows else (STARS, MATTER)
    stars, matter, linked = _columns(fit, *groups, LINKED)
    plotted = plotted_columns(fit) if parameters else []
    is_whole = [column.name for column in plotted] == fit.parameter_names
    which = "The parameters." if is_whole else "The parameters that shape the stars most, and the stars."
    return [
        Section(
            "The fit",
            [
                " ".join(fit_sentences(summary)),
                "The folder report_files has each figure as PDF with its numbers, and each table as CSV and LaTeX.",
                *([median_table("parameters", parameters, MEDIANS)] if parameters else []),
                *_corner("parameters", plotted, which),
            ],
            summary["warnings"],
        ),
        Section("Stars", [stars_picture(fit), median_table("fit-stars", stars, MEDIANS)]),
        Section(
            "Matter",
            [
                _matter_picture(fit),
                median_table("matter", matter, MEDIANS),
                *_corner("matter-and-stars", linked, "How matter and stars go together."),
            ],
        ),
        *composition_sections(fit, summary),
        *observation_sections(fit),
        tables_section(fit) if isinstance(fit, WeighedTables) else sampler_section(fit, summary),
    ]
