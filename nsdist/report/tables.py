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
