"""Mock observations, as in Eqs. 10-12 of "From NS observations to nuclear matter properties"."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.errors import InputError
from nsdist.jit import Floats, Record, driver, kernel
from nsdist.physics.stars.curve import CURVE, MASS, RADIUS, UNSTABLE, star_of_mass, tabulate_differences

Singles = NDArray[np.float32]

CURVE_VARIABLES = ("curve_mass", "curve_radius", "curve_central_enthalpy", "curve_branch")
OBSERVED = ("mass", "radius", "mass_error", "radius_error")


@kernel
def _load_curve(curve: Record, mass: Singles, radius: Singles, enthalpy: Singles, branch: NDArray[np.int8]) -> None:
    count = 0
    while count < mass.size and not math.isnan(mass[count]):
        curve.enthalpy[count], curve.branch[count] = enthalpy[count], branch[count]
        curve.differences[count, 0, MASS], curve.differences[count, 0, RADIUS] = mass[count], radius[count]
        count += 1
    curve.count = count
    tabulate_differences(curve)


@driver
def _radii(
    workspace: NDArray[Any],
    mass: Singles,
    radius: Singles,
    enthalpy: Singles,
    branch: NDArray[np.int8],
    masses: Floats,
    radii: Floats,
) -> None:
    curve = workspace[0]
    for model in range(masses.shape[0]):
        _load_curve(curve, mass[model], radius[model], enthalpy[model], branch[model])
        for index in range(masses.shape[1]):
            radii[model, index] = star_of_mass(curve, masses[model, index])[0]


def radii_on_curves(curves: Mapping[str, NDArray[Any]], masses: Floats) -> Floats:
    """Return the radii at `masses` (models, ...) on stored curves; NaN where there is no stable star."""
    flat = np.array(masses.reshape(len(masses), -1), float, order="C")
    radii = np.empty_like(flat)
    mass, radius, enthalpy, branch = (np.array(curves[name], order="C") for name in CURVE_VARIABLES)
    _radii(np.zeros(1, CURVE), mass, radius, enthalpy, branch, flat, radii)
    return radii.reshape(masses.shape)


def observe(
    curves: Mapping[str, NDArray[Any]],
    generator: np.random.Generator,
    shape: tuple[int, int],
    *,
    lowest_mass: float,
    mass_noise: float,
    radius_noise: float,
) -> dict[str, Singles]:
    """Return the OBSERVED arrays, each (models, replicas, stars).

    True masses are uniform from `lowest_mass` to the model's maximum. Each star's two errors are uniform from
    zero to the noise levels, and its mass and radius are Gaussian about the true ones.
    """
    stable = np.where(curves["curve_branch"] == UNSTABLE, np.nan, curves["curve_mass"].astype(float))
    lightest, heaviest = np.nanmin(stable, axis=1), np.nanmax(stable, axis=1)
    if not lightest.max() <= lowest_mass < heaviest.min():
        raise InputError(
            f"mocks.lowest_mass is {lowest_mass}, but some models have no such star: the curves that were read "
            f"all cover {lightest.max():.2f} to {heaviest.min():.2f} solar masses"
        )
    size = (len(stable), *shape)
    true_mass = lowest_mass + (heaviest - lowest_mass)[:, None, None] * generator.random(size)
    true_radius = radii_on_curves(curves, true_mass)
    if np.isnan(true_radius).any():
        raise InputError("a model has a range of masses with no stable star, so its masses cannot be uniform")
    mass_error, radius_error = mass_noise * generator.random(size), radius_noise * generator.random(size)
    mass = true_mass + mass_error * generator.standard_normal(size)
    radius = true_radius + radius_error * generator.standard_normal(size)
    arrays = (mass, radius, mass_error, radius_error)
    return {name: array.astype(np.float32) for name, array in zip(OBSERVED, arrays, strict=True)}
