"""Results as text for a terminal."""

import datetime
from collections.abc import Sequence
from typing import Any

from nsdist.report.tables import fit_sentences, fit_table, prediction_summary, prediction_table


def table(rows: Sequence[Sequence[str]], *, left: int = 1) -> str:
    """Align the first `left` columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def _result(summary: str, rows: Sequence[Sequence[str]], warnings: Sequence[str]) -> str:
    return "\n".join([summary, "", table(rows), "", *(f"warning: {warning}" for warning in warnings)]).rstrip()


def prediction(answer: dict[str, Any]) -> str:
    return _result(prediction_summary(answer), prediction_table(answer), answer["warnings"])


def fit(summary: dict[str, Any]) -> str:
    return _result("\n".join(fit_sentences(summary)), fit_table(summary), summary["warnings"])


def status(result: dict[str, Any]) -> str:
    rows = []
    for name, stage in result["stages"].items():
        detail = stage["output"] if stage["state"] == "done" else ""
        if "done" in stage:
            detail = f"{stage['done']:,}/{stage['total']:,} {stage['unit']}"
            if stage["seconds_left"] is not None:
                detail += f", {datetime.timedelta(seconds=round(stage['seconds_left']))} left"
        rows.append([name, stage["state"], detail])
    return table(rows, left=3) + (f"\nReport: {result['report']}" if result["report"] else "")


def finished_run(result: dict[str, Any]) -> str:
    parts = [in_words(result[key]) for key, in_words in (("prediction", prediction), ("fit", fit)) if key in result]
    if not parts:
        return status(result)
    return "\n\n".join(parts + [f"Report: {result['report']}"] * bool(result["report"]))
