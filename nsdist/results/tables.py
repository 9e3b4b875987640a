"""Results as rows of text, for the terminal, a notebook and the page alike. The first row is the header."""

import html
import math
from collections.abc import Sequence
from typing import Any

UNITS = {"max_mass": "Msun", "radius_1_4": "km"}
SPECIES_MASSES = (1.4, 2.0)
SPECIES_CAPTION = (
    "The probability that a star holds each species, among the models that have such a star. "
    "Onsets are medians with 90% intervals, among the models whose stars hold it."
)


def aligned(rows: Sequence[Sequence[str]], *, left: int = 1) -> str:
    """Align the first `left` columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def html_table(rows: Sequence[Sequence[str]]) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    lines = (
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) for tag, row in zip(tags, rows, strict=True)
    )
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def decimals(uncertainty: float) -> int:
    """Return the decimal places that show an uncertainty to three figures."""
    return max(0, 2 - math.floor(math.log10(uncertainty))) if 0 < uncertainty < math.inf else 3


def plus_minus(mean: float, std: float, places: int) -> str:
    return f"{mean:.{places}f} +- {std:.{places}f}"


def prediction_sentences(answer: dict[str, Any]) -> list[str]:
    how = f"method {answer['method']}" + (f", noise set {answer['noise_set']}" if "noise_set" in answer else "")
    data = ", ".join([f"{len(answer['stars'])} stars"] * bool(answer["stars"]) + answer.get("terms", []))
    sentences = []
    if "any_model" in answer:
        sentences.append(
            f"Nuclear matter from {data}, for any model: by the shipped network, which spans many families."
        )
    if answer["family"] != "any":
        start = "Beside it is the narrower answer" if sentences else f"Nuclear matter from {data},"
        sentences.append(f"{start} assuming {answer['family']} models ({how}).")
    if "lowest_mass" in answer:
        sentences.append(
            f"True masses are taken as uniform from {answer['lowest_mass']:g} Msun to each model's maximum."
        )
    if fit := answer.get("fit"):
        worst = next(star for star in answer["stars"] if star["name"] == fit["worst_star"])
        sentences += [
            f"Chi-square is {fit['chi_square']:.1f}; the worst fit is {worst['name']}, "
            f"at {worst['residual']:+.1f} sigma. A good fit does not show that the family is right.",
        ]
    if exact := answer.get("exact", answer if "effective_size" in answer else None):
        enough = "" if "parameters" in exact else ", which is too few for an exact answer"
        enough += ", from chains, since too few of the population's fit" if exact.get("sampled") else ""
        sentences.append(f"The exact method has an effective size of {exact['effective_size']:,.0f} models{enough}.")
    return sentences


def _named(name: str, value: dict[str, Any]) -> str:
    """An answer of format 1 has no units."""
    unit = value.get("unit", UNITS.get(name, "MeV"))
    return f"{name} (probability)" if "probability" in value else name if unit == "1" else f"{name} ({unit})"


def prediction_table(answer: dict[str, Any]) -> list[list[str]]:
    own, is_alone = answer["parameters"] | answer.get("neutron_stars", {}), answer["family"] == "any"
    titles = {"exact": "exact", "fixed_mass_prior": "fixed mass prior", "paper": "paper's method"}
    columns = {"any model": answer["any_model"]} if "any_model" in answer else {}
    columns |= {} if is_alone else {"this population": own}
    columns |= {
        title: answer[key]["parameters"] | answer[key].get("neutron_stars", {})
        for key, title in titles.items()
        if "parameters" in answer.get(key, ())
    }
    parts = [part for part in ("aleatoric", "epistemic", "subset") if f"{part}_std" in next(iter(own.values()))]
    rows = [["", *columns, "prior" if is_alone else "its prior", "width/prior", *parts]]
    for name, value in (
        own | {key: each for key, each in answer.get("any_model", {}).items() if key not in own}
    ).items():
        places = decimals(value["prior_std"])

        def cell(entry: dict[str, Any] | None, prefix: str = "", places: int = places) -> str:
            if entry and "probability" in entry:
                return f"{entry[f'{prefix}mean']:.3f}"
            return plus_minus(entry[f"{prefix}mean"], entry[f"{prefix}std"], places) if entry else ""

        row = [_named(name, value), *(cell(column.get(name)) for column in columns.values())]
        if name in own:
            row += [cell(value, "prior_"), f"{value['std'] / value['prior_std']:.2f}" if value["prior_std"] else ""]
            row += [f"{value[f'{part}_std']:.{places}f}" for part in parts]
        rows.append(row + [""] * (len(rows[0]) - len(row)))
    return rows


def fit_sentences(summary: dict[str, Any]) -> list[str]:
    if tables := summary.get("tables"):
        evidence = plus_minus(summary["log_evidence"], summary["log_evidence_error"], 3)
        return [
            f"{tables['count'] - len(tables['unusable']):,} of {tables['count']:,} tables were weighed, "
            f"and leave an effective size of {tables['effective_size']:,.0f}.",
            f"The log evidence over these tables is {evidence}.",
        ]
    state = "converged" if summary["converged"] else "NOT converged"
    sentences = [f"The fit of the {summary['family']} family has {state}, with {summary['draws']:,} draws."]
    if summary["log_evidence"] is None:
        sentences.append("The log evidence is unknown, because the proposal never reached the posterior.")
    else:
        evidence = plus_minus(summary["log_evidence"], summary["log_evidence_error"], 3)
        sentences.append(f"The log evidence over the whole prior is {evidence}.")
    if rates := summary["swap_rates"]:
        sentences.append(
            f"Swaps succeed {min(rates):.0%} to {max(rates):.0%} of the time, "
            f"and walkers made {summary['round_trips']:,} round trips of the ladder."
        )
    return sentences


def _convergence_cells(parameters: list[dict[str, float]]) -> list[str]:
    sizes = (min(each[key] for each in parameters) for key in ("bulk_size", "tail_size"))
    return [f"{max(each['r_hat'] for each in parameters):.3f}", *(f"{size:,.0f}" for size in sizes)]


def fit_table(summary: dict[str, Any]) -> list[list[str]]:
    rows = [["", "5%", "median", "95%", *(["R-hat", "bulk size", "tail size"] if summary["parameters"] else [])]]
    latent = {name: summary["parameters"][name] for name in summary.get("latent", ())}
    for name, value in (summary["parameters"] | summary["stars"]).items():
        if value["median"] is None or name in latent:
            continue
        unit = f" ({value['unit']})" if value.get("unit", "1") != "1" else ""
        row = [name + unit, *(f"{value[key]:.{decimals(value['std'])}f}" for key in ("q05", "median", "q95"))]
        if "r_hat" in value:
            row += _convergence_cells([value])
        rows.append(row + [""] * (len(rows[0]) - len(row)))
    if latent:
        rows.append([f"the worst of {len(latent)} latent values", "", "", "", *_convergence_cells([*latent.values()])])
    return rows


def information_table(summary: dict[str, Any]) -> list[list[str]]:
    rows = [["catalogues", "network", "exact", "paper's network", "flagged"]]
    for trial, stars in (("test", "the stored mocks"), ("many", "many stars")):
        for name, noise_set in summary.items():
            if scores := noise_set["methods"].get(trial):
                nats = (
                    f"{scores[method]['nats']:.3f}" if method in scores else ""
                    for method in ("network", "exact", "paper")
                )
                flagged = noise_set["flagged"].get(trial)
                rows.append([f"set {name}, {stars}", *nats, "" if flagged is None else f"{flagged:.1%}"])
    return rows


def _interval(value: dict[str, float]) -> str:
    if value["median"] is None:
        return ""
    places = max(decimals(value["std"]) - 1, 0)
    return f"{value['median']:.{places}f} ({value['q05']:.{places}f} to {value['q95']:.{places}f})"


def species_table(summary: dict[str, Any]) -> list[list[str]]:
    """Return no rows for a fit of nucleons alone."""
    rows = []
    for name, own in summary.get("species", {}).items():
        chances = ("" if chance is None else f"{chance:.3f}" for chance in own["probability"].values())
        rows.append([name, *chances, *(_interval(own[key]) for key in ("onset_density", "onset_mass"))])
    masses = (f"in {mass:g} Msun" for mass in SPECIES_MASSES)
    return [["species", *masses, "in any star", "onset (fm^-3)", "lightest star (Msun)"], *rows] if rows else []


def flat_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """Return a fit's evidence, any Bayes factor, and the quantiles of its stars, as one row."""
    stars = {f"{name}_{key}": own[key] for name, own in summary["stars"].items() for key in ("q05", "median", "q95")}
    return {key: value for key, value in summary.items() if key == "family" or "log_" in key} | stars


def comparison_table(result: dict[str, Any]) -> list[list[str]]:
    has_factors = all("log_bayes_factor" in summary for summary in result["fits"].values())
    rows = [["fit", "family", "Mmax (Msun)", "R1.4 (km)", "Lambda1.4", *["ln B"] * has_factors]]
    for name, summary in result["fits"].items():
        factor = [plus_minus(summary["log_bayes_factor"], summary["log_bayes_factor_error"], 2)] if has_factors else []
        rows.append([name, summary["family"], *map(_interval, summary["stars"].values()), *factor])
    return rows


def reweighting_table(result: dict[str, Any]) -> list[list[str]]:
    rows = [
        [name, _interval(q["before"]), _interval(q["after"]), f"{q['shift']:+z.2f}"]
        for name, q in result["quantities"].items()
    ]
    return [["median (90%)", "before", "after", "shift (sigma)"], *rows]


def forecast_table(summary: dict[str, Any]) -> list[list[str]]:
    rows = [
        [
            "sources",
            "prior",
            *(f"{n}{' (sparse)' * s}" for n, s in zip(summary["sources"], summary["too_sparse"], strict=True)),
        ]
    ]
    for name, entry in summary["quantities"].items():
        places = decimals(entry["prior_std"])
        biases = (
            [f" ({bias:+z.{places}f})" for bias in entry["bias"]] if "bias" in entry else [""] * len(entry["width"])
        )
        cells = (f"{width:.{places}f}{bias}" for width, bias in zip(entry["width"], biases, strict=True))
        rows.append([f"{name} ({UNITS.get(name, 'MeV')})", f"{entry['prior_std']:.{places}f}", *cells])
    return [*rows, ["effective size", "", *(f"{size:,.0f}" for size in summary["effective_size"])]]
