"""Mock observations, as in Eqs. 10-12 of "From NS observations to nuclear matter properties".

Beyond that paper, a star may have a tidal deformability, and its errors may be unequal and correlated. The skew of an
error is (above - below)/(above + below), and the truth lies about the measured value as a split normal.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.errors import InputError
from nsdist.physics.stars.stored_curves import Singles, stable_masses, stars_on_curves

OBSERVED = ("mass", "radius", "mass_error", "radius_error")
FURTHER = ("mass_skew", "radius_skew", "correlation", "tidal_deformability", "tidal_error", "tidal_skew")


def typical_tides(mass: Any) -> Any:
    """Return a rough tidal deformability, as the scale of its error. One from the true value would give that away."""
    squared = (1.4 / mass) ** 2
    return 500.0 * squared * squared * squared


def _split(pulls: Any, signs: Any, skews: Any) -> Any:
    """Give normal pulls a side, which is above where `signs` is positive, and that side's width."""
    return np.abs(pulls) * (np.sign(signs) + skews)


def with_further_errors(true: Any, errors: Any, skews: Any, correlation: Any, generator: np.random.Generator) -> Any:
    """Return measured (3, ...) and the tidal errors, from true masses, radii and tidal deformabilities.

    The last of the `errors` is a share of `typical_tides`. Each pair of sides of the mass and the radius is chosen in
    proportion to their widths and to the correlated normal. That is exact unless both have a skew and a correlation.
    """
    pulls, choices = generator.standard_normal(true.shape, np.float32), 2 * generator.random(true.shape, np.float32) - 1
    pulls[1] = correlation * pulls[0] + np.sqrt(1 - correlation**2) * pulls[1]
    alike = np.tanh(correlation * np.abs(pulls[0] * pulls[1]) / (1 - correlation**2))
    first = np.where((skews[0] + skews[1] * alike) / (1 + skews[0] * skews[1] * alike) > choices[0], 1, -1)
    second = (skews[1] + first * alike) / (1 + first * skews[1] * alike) - choices[1]
    mass = true[0] - errors[0] * _split(pulls[0], first.astype(np.float32), skews[0])
    radius = true[1] - errors[1] * _split(pulls[1], second, skews[1])
    tidal_error = errors[2] * typical_tides(np.clip(mass, 0.8, 2.6))
    return np.stack(
        [mass, radius, true[2] - tidal_error * _split(pulls[2], skews[2] - choices[2], skews[2])]
    ), tidal_error


def observe(
    curves: Mapping[str, NDArray[Any]],
    generator: np.random.Generator,
    shape: tuple[int, int],
    *,
    lowest_mass: float,
    mass_noise: float,
    radius_noise: float,
    further: tuple[float, float, float] | None = None,
) -> dict[str, Singles]:
    """Return the OBSERVED arrays, each (models, replicas, stars), and with `further` also the FURTHER ones.

    True masses are uniform from `lowest_mass` to the model's maximum. Each star's two errors are uniform from
    zero to the noise levels, and its mass and radius are Gaussian about the true ones. `further` is the largest skew,
    correlation and tidal error. Those of the first two have either sign; where the last is 0, no tides are measured.
    """
    lightest, heaviest = stable_masses(curves)
    if not lightest.max() <= lowest_mass < heaviest.min():
        raise InputError(
            f"mocks.lowest_mass is {lowest_mass}, but some models have no such star: the curves that were read "
            f"all cover {lightest.max():.2f} to {heaviest.min():.2f} solar masses"
        )
    size = (len(lightest), *shape)
    true_mass = lowest_mass + (heaviest - lowest_mass)[:, None, None] * generator.random(size)
    true_radius, true_tides = stars_on_curves(
        curves, true_mass, generator.random(size) if curves["curve_branch"].max() > 0 else None
    )
    if np.isnan(true_radius).any():
        raise InputError("a model has a range of masses with no stable star, so its masses cannot be uniform")
    mass_error, radius_error = mass_noise * generator.random(size), radius_noise * generator.random(size)
    if further is None:
        mass = true_mass + mass_error * generator.standard_normal(size)
        radius = true_radius + radius_error * generator.standard_normal(size)
        arrays = [mass, radius, mass_error, radius_error]
    else:
        skews, correlation = (
            generator.uniform(-further[0], further[0], (3, *size)),
            generator.uniform(-further[1], further[1], size),
        )
        errors = np.stack([mass_error, radius_error, further[2] * generator.uniform(0.2, 1, size)])
        true = np.stack([true_mass, true_radius, true_tides])
        (mass, radius, tidal), tidal_error = with_further_errors(true, errors, skews, correlation, generator)
        tidal_error = tidal_error if further[2] else np.full(size, np.inf)
        arrays = [mass, radius, mass_error, radius_error, *skews[:2], correlation, tidal, tidal_error, skews[2]]
    return {name: array.astype(np.float32) for name, array in zip(OBSERVED + FURTHER, arrays, strict=False)}
