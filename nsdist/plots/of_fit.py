"""The figures as methods: ``fit.plot.mass_radius()``."""

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from nsdist.plots import bands, corners

if TYPE_CHECKING:
    from nsdist.results.fit import Fit


def _bound(function: Callable[..., Any], call: Callable[..., Any]) -> Any:
    call.__doc__ = function.__doc__
    return call


class FitPlots:
    """Each is the function of that name in `nsdist.plots`, for this fit."""

    def __init__(self, fit: "Fit") -> None:
        figures = (bands.mass_radius, bands.pressure, bands.sound_speed, bands.composition, bands.band, corners.corner)
        self.mass_radius, self.pressure, self.sound_speed, self.composition, self.band, self.corner = (
            _bound(function, functools.partial(function, fit)) for function in figures
        )


class ComparisonPlots:
    """Each draws the 90% bands of several fits on the same axes, and by default no priors."""

    def __init__(self, fits: Mapping[str, "Fit"]) -> None:
        self.fits = fits

    def _overlaid(self, function: Callable[..., Any], *quantity: str, ax: Any, **options: Any) -> Any:
        for name, fit in self.fits.items():
            ax = function(fit, *quantity, ax, **{"label": name, "levels": [0.9], "prior": False} | options)
        return ax

    def mass_radius(self, ax: Any = None, **options: Any) -> Any:
        return self._overlaid(bands.mass_radius, ax=ax, **options)

    def pressure(self, ax: Any = None, **options: Any) -> Any:
        return self._overlaid(bands.pressure, ax=ax, **options)

    def sound_speed(self, ax: Any = None, **options: Any) -> Any:
        return self._overlaid(bands.sound_speed, ax=ax, **options)

    def band(self, quantity: str, ax: Any = None, **options: Any) -> Any:
        return self._overlaid(bands.band, quantity, ax=ax, **options)
