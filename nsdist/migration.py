"""Bring the job that a store, a draft or a run folder recorded up to today's format.

Where a default has changed since, the old one becomes an explicit setting. Nothing on disk is rewritten.
"""

import copy
from collections.abc import Iterator
from typing import Any

from nsdist.catalogue import with_values

FORMAT_VERSION = 2
FORMAT_KEY = "nsdist_format"

# The names under which the catalogue keeps what format 1 knew by these.
SUPERSEDED = {
    "J0348-mass": "J0348-mass-Antoniadis2013",
    "J0952-mass": "J0952-mass-Romani2022",
    "J0030": "J0030-as-sampled",
    "J0030-Miller2019": "J0030-Miller2019-as-sampled",
}
_FORMAT_1_QUANTITIES = (
    *("n0", "E0", "K0", "Q0", "Jsym", "Lsym", "Ksym", "Qsym"),
    *("max_mass", "max_mass_radius", "radius_1_4", "tidal_deformability_1_4"),
)
_STAR_MATTER = ("energy_density", "pressure", "sound_speed")


def _parts(job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for term in job.get("terms", {}).values():
        yield from term.get("of", [term])


def _passes_break(job: dict[str, Any], model: dict[str, Any]) -> bool:
    """Whether a term may have read the meta-model's polynomial above its break."""
    densities = [part.get("density", 0) for part in _parts(job) if part.get("quantity", "pressure") not in _STAR_MATTER]
    densities += [{"chiral": 0.16, "python": 10.0}.get(part["kind"], 0) for part in _parts(job)]
    return bool(max(densities, default=0) > model["prior"]["break_density"][0])


def _from_format_1(job: dict[str, Any]) -> None:
    for model in (job["model"], *job.get("population", {}).get("mix", [])):
        family = model["family"].removesuffix("+quark-core")
        if family == "spectral":
            model["settings"] |= {"least_index": 0.0, "greatest_index": 0.0}
        elif family == "metamodel":
            model["settings"]["polynomial_above_break"] = float(_passes_break(job, model))
    for part in _parts(job):
        if part["kind"] == "causal":
            part["step"] = "rows"
        elif part.get("quantity") == "max_sound_speed":
            part["quantity"] = "max_sound_speed_between_rows"
        elif part["kind"] == "observation":
            part["name"] = SUPERSEDED.get(part["name"], part["name"])
        if part["kind"] in ("observation", "chiral"):
            part |= with_values(part)
        if "file" in part and part["kind"] != "python":
            part |= {"independent": True, "sampling_prior": "flat"}
            if part["kind"] == "gravitational_wave" or part.get("name", "").startswith("GW"):
                part["frame"] = "source"
    if "fit" in job:
        job["fit"]["quantities"] = list(_FORMAT_1_QUANTITIES)
    if "population" in job:
        job["population"]["targets"] = ["K0", "Q0", "Jsym", "Lsym", "Ksym", "Qsym"]
    for level in job.get("mocks", {}).get("noise", {}).values():
        level |= {"skew": 0.0, "correlation": 0.0, "tidal": 0.0}
    if "train" in job:
        job["train"]["network"]["most_stars"] = 40
    if "evaluate" in job:
        job["evaluate"] |= {"crust": "bps", "models": 300_000}
    if job.get("forecast", {}).keys() & {"model", "file"}:
        job["forecast"]["crust"] = "bps"


def migrated(job: dict[str, Any], version: int) -> dict[str, Any]:
    job = copy.deepcopy(job)
    if version == 1:
        _from_format_1(job)
    return job


def stamped(job: dict[str, Any]) -> dict[str, Any]:
    """Return a job as a file of its own keeps it."""
    return {FORMAT_KEY: FORMAT_VERSION, **job}


def format_of(job: Any) -> int | None:
    """Return the format in which nsdist wrote a job into a file; None if someone else wrote it."""
    if not isinstance(job, dict):
        return None
    model = job.get("model")
    is_resolved = isinstance(model, dict) and {"crust", "settings", "prior"} <= model.keys() and "terms" in job
    return job.get(FORMAT_KEY, 1 if is_resolved and "seed" in job else None)
