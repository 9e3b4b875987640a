"""Results as rows of text, for the terminal and the page alike. The first row is the header."""

import math
from typing import Any


def decimals(uncertainty: float) -> int:
    """Return the decimal places that show an uncertainty to three figures."""
    return max(0, 2 - math.floor(math.log10(uncertainty))) if 0 < uncertainty < math.inf else 3


def plus_minus(mean: float, std: float, places: int) -> str:
    return f"{mean:.{places}f} +- {std:.{places}f}"


def prediction_summary(answer: dict[str, Any]) -> str:
    return (
        f"Nuclear matter parameters from {len(answer['stars'])} stars, assuming the {answer['family']} family "
        f"(method {answer['method']}, noise set {answer['noise_set']})"
    )


def prediction_table(answer: dict[str, Any]) -> list[list[str]]:
    parts = ("aleatoric", "epistemic", "subset")
    rows = [[answer["unit"], "with the stars", "prior", "width/prior", *parts]]
    for name, value in answer["parameters"].items():
        places = decimals(value["prior_std"])
        rows.append(
            [
                name,
                plus_minus(value["mean"], value["std"], places),
                plus_minus(value["prior_mean"], value["prior_std"], places),
                f"{value['std'] / value['prior_std']:.2f}",
                *(f"{value[f'{part}_std']:.{places}f}" for part in parts),
            ]
        )
    return rows


def fit_sentences(summary: dict[str, Any]) -> list[str]:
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


def fit_table(summary: dict[str, Any]) -> list[list[str]]:
    rows = [["", "5%", "median", "95%", "R-hat", "bulk size", "tail size"]]
    for name, value in (summary["parameters"] | summary["stars"]).items():
        if value["median"] is None:
            continue
        unit = f" ({value['unit']})" if value.get("unit", "1") != "1" else ""
        row = [name + unit, *(f"{value[key]:.{decimals(value['std'])}f}" for key in ("q05", "median", "q95"))]
        if "r_hat" in value:
            row += [f"{value['r_hat']:.3f}", f"{value['bulk_size']:,.0f}", f"{value['tail_size']:,.0f}"]
        rows.append(row + [""] * (len(rows[0]) - len(row)))
    return rows
