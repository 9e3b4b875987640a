"""The two shipped forecasts, on a population that is already there."""

import json

import numpy as np

from benchmarks.measure import at_most, command, scratch


def run():
    with scratch() as folder:
        command("generate", "forecast-x-ray", "--out", folder)
        for job in ("forecast-x-ray", "forecast-gravitational-wave"):
            cost = command("forecast", job, "--out", folder, "--force", "--json")
            summary = json.loads(cost.output)["forecast"]
            yield at_most(job, cost.seconds, 120, " s")
            coverage = np.mean([entry["coverage"] for entry in summary["quantities"].values()], axis=0)
            yield f"  coverage of the 68% and 95% intervals, by size: {(100 * coverage[:, :2]).round().tolist()}"
            radius = summary["quantities"]["radius_1_4"]
            yield f"  R1.4: {radius['prior_std']:.2f} km, then {np.round(radius['width'], 3)}; {summary['warnings']}"
