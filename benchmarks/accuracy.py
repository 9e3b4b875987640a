"""The worst relative error of any star, against an adaptive eighth-order integrator."""

import numpy as np

import nsdist
from benchmarks.measure import at_most
from tests.reference_stars import NAMED, star, tabulate


def worst_errors(phases, central_pressures, *columns):
    return np.abs(np.transpose(columns) / [star(phases, pressure) for pressure in central_pressures] - 1).max(axis=0)


def our_errors(phases, stars):
    return worst_errors(phases, stars.central_pressure.values, stars.mass, stars.radius, stars.tidal_deformability)


def in_words(errors):
    return ", ".join(f"{name} {error:.1e}" for name, error in zip(("M", "R", "Lambda"), errors, strict=True))


def run():
    errors = {name: our_errors(phases, nsdist.mass_radius(*tabulate(phases))) for name, phases in NAMED.items()}
    for name, error in errors.items():
        yield f"{name}: {in_words(error)}"
    for name, error, target in zip(
        ("M", "R", "Lambda"), np.max([*errors.values()], 0), (2e-5, 2e-5, 2e-4), strict=True
    ):
        yield at_most(f"worst in {name}", error, target)
