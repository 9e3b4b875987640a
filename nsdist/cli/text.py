"""Results as text for a terminal."""

import datetime
import shlex
from collections.abc import Sequence
from typing import Any

from nsdist.results.tables import (
    SPECIES_CAPTION,
    aligned,
    comparison_table,
    fit_sentences,
    fit_table,
    forecast_table,
    information_table,
    prediction_sentences,
    prediction_table,
    reweighting_table,
    species_table,
)


def _result(summary: str, rows: Sequence[Sequence[str]], warnings: Sequence[str], more: Sequence[str] = ()) -> str:
    return "\n".join([summary, "", aligned(rows), "", *more, *(f"warning: {warning}" for warning in warnings)]).rstrip()


def prediction(answer: dict[str, Any]) -> str:
    return _result("\n".join(prediction_sentences(answer)), prediction_table(answer), answer["warnings"])


def evaluation(summary: dict[str, Any]) -> str:
    return _result("Information on the test models, in nats:", information_table(summary), [])


def forecast(summary: dict[str, Any]) -> str:
    return _result("Posterior widths, with the bias in brackets:", forecast_table(summary), summary["warnings"])


def fit(summary: dict[str, Any]) -> str:
    more = [SPECIES_CAPTION, "", aligned(rows), ""] if (rows := species_table(summary)) else []
    return _result("\n".join(fit_sentences(summary)), fit_table(summary), summary["warnings"], more)


def _stage_detail(stage: dict[str, Any]) -> str:
    if stage["state"] == "done":
        return str(stage["output"])
    parts = [f"{stage['done']:,}/{stage['total']:,} {stage['unit']}"] if "done" in stage else []
    if stage.get("seconds_left") is not None:
        parts.append(f"{datetime.timedelta(seconds=round(stage['seconds_left']))} left")
    if job := stage.get("slurm"):
        why = f" ({job['reason']})" if stage["state"] == "queued" and job["reason"] != "None" else ""
        parts.append(f"job {job['id']} {job['state']}{why}")
    return ", ".join(parts)


def status(result: dict[str, Any]) -> str:
    rows = []
    for name, stage in result["stages"].items():
        rows.append([name, stage["state"], _stage_detail(stage)])
        shown = ("cause", "log") if "cause" in stage else ("dashboard", "tunnel")
        rows += [["", "", f"{key}: {stage[key]}"] for key in shown if key in stage]
    lines = [aligned(rows, left=3), *(f"warning: {warning}" for warning in result["warnings"])]
    return "\n".join(lines + [f"Report: {result['report']}"] * bool(result["report"]))


def submitted(result: dict[str, Any]) -> str:
    if not result["steps"]:
        return f"{result['run']} is finished, so there is nothing to submit."
    rows, scripts = [["stage", "job", "after", "chunks", "files", "disk (MB)", "memory a task (MB)"]], []
    for name, step in result["steps"].items():
        plan, job = step["plan"], step.get("job_id", "-") + " (queued before)" * (not step.get("is_new", True))
        sizes = [plan["pieces"], plan["files"], plan["bytes"] / 1e6, plan["memory"] / 1e6] if plan else []
        rows.append([name, job, ", ".join(step["after"]), *([f"{size:,.0f}" for size in sizes] or [""] * 4)])
        if "job_id" not in step:
            scripts.append(f"# ---- {step['script']}\n{step['text']}")
    closing = (
        "Nothing was written or queued." if scripts else f"Follow it with: nsdist status {shlex.quote(result['run'])}"
    )
    return "\n".join([*scripts, aligned(rows, left=3), closing])


def cancelled(result: dict[str, Any]) -> str:
    jobs = ", ".join(f"{job['stage']} ({job['job_id']})" for job in result["cancelled"])
    return f"Cancelled {jobs}. Submit again to carry on." if jobs else "The run has no jobs in the queue."


def checks(result: dict[str, Any]) -> str:
    rows = []
    for name, check in result["checks"].items():
        rows += [[name, check["state"], check["detail"]], *([["", "", check["remedy"]]] if "remedy" in check else [])]
    return aligned(rows, left=3)


def verified(result: dict[str, Any]) -> str:
    faults = "\n".join(f"{name} {fault}" for name, fault in result["faults"].items())
    return faults or f"{result['store']} is whole: {result['files']:,} files, digest {result['digest']}"


def exported(result: dict[str, Any]) -> str:
    left_out = ", ".join(result["left_out"])
    return f"wrote {result['file']}" + f"\nA table has no room for these, which .nc keeps: {left_out}" * bool(left_out)


def exported_tables(result: dict[str, Any]) -> str:
    wrote = "wrote {tables:,} {format} tables into {folder}/tables, and their stars into {folder}/curves".format(
        **result
    )
    return "\n".join([wrote, *(f"warning: {warning}" for warning in result["warnings"])])


def finished_run(result: dict[str, Any]) -> str:
    wordings = {"evaluation": evaluation, "forecast": forecast, "prediction": prediction, "fit": fit}
    parts = [in_words(result[key]) for key, in_words in wordings.items() if key in result]
    parts += [f"{name}\n{fit(summary)}" for name, summary in result.get("fits", {}).items()]
    if not parts:
        return status(result)
    return "\n\n".join(parts + [f"Report: {result['report']}"] * bool(result["report"]))


def models(result: dict[str, Any]) -> str:
    rows = [
        [
            name,
            model["family"],
            "Fortin" * model["fortin"],
            model["citation"] + f"; recalled: {model['recalled']}" * bool(model["recalled"]),
        ]
        for name, model in result["models"].items()
    ]
    return aligned([["model", "family", "set", "source"], *rows], left=4)


def star(result: dict[str, Any]) -> str:
    lines = [", ".join(dict.fromkeys(result[key] for key in ("name", "family", "citation") if key in result))]
    lines += [f"  {note}" for note in result["understood"]]
    if result.get("recalled_couplings"):
        lines.append(f"  couplings that are recalled, not sourced: {result['recalled_couplings']}")
    if matter := result.get("nuclear_matter"):
        headings = [f"{name} ({'fm^-3' if name == 'n0' else 'MeV'})" for name in matter]
        lines += [
            "",
            aligned([headings, [f"{value:.{4 if name == 'n0' else 2}f}" for name, value in matter.items()]], left=0),
        ]
    if result["max_mass"]:
        lines += [
            "",
            f"The maximum mass is {result['max_mass']:.3f} Msun, at a radius of {result['max_mass_radius']:.2f} km.",
        ]
    if len(result["branches"]) > 1:
        peaks = " and ".join(f"{branch['heaviest']:.3f}" for branch in result["branches"])
        lines.append(f"There are {len(result['branches'])} stable branches, which end at {peaks} Msun.")
    rows = [[f"{s['mass']:g}", f"{s['radius']:.3f}", f"{s['tidal_deformability']:.5g}"] for s in result["stars"]]
    lines += ["", aligned([["mass (Msun)", "radius (km)", "tidal deformability"], *rows], left=0)] * bool(rows)
    if onsets := result.get("onsets"):
        rows = [
            [name, f"{at['density']:.4f}", "none" if at["mass"] is None else f"{at['mass']:.3f}"]
            for name, at in onsets.items()
        ]
        lines += ["", aligned([["species", "onset (fm^-3)", "lightest star (Msun)"], *rows])]
    lines += [f"warning: {warning}" for warning in result["warnings"]]
    return "\n".join(lines + [f"wrote {path}" for path in result["written"]])


def reweighted(result: dict[str, Any]) -> str:
    changes = [
        f"{verb} {', '.join(result[key])}" for key, verb in (("added", "with"), ("dropped", "without")) if result[key]
    ]
    summary = (
        f"{' and '.join(changes).replace('w', 'W', 1)}: the log evidence changes by "
        f"{result['log_evidence_change']:.2f} +- "
        f"{result['log_evidence_change_error']:.2f}, and the effective size is {result['effective_size']:,.0f}."
    )
    return _result(summary, reweighting_table(result), result.get("warnings", []))


def comparison(result: dict[str, Any]) -> str:
    summary = "Medians and 90% intervals. Any ln B is against the first fit, for the stars given the nuclear terms."
    return f"{_result(summary, comparison_table(result), result['warnings'])}\n\nReport: {result['report']}"


def observations(result: dict[str, Any]) -> str:
    rows = [["name", "source", "sampled under the prior", "rms error in ln L"]]
    for name, entry in result["observations"].items():
        rows.append([name, entry["citation"], entry.get("prior", ""), str(entry.get("rms_error", ""))])
    return aligned(rows, left=3)
