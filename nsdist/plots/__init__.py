"""Figures of results. Each function takes a result and ``ax``, and returns the axes."""

from nsdist.plots.bands import band, composition, mass_radius, pressure, sound_speed
from nsdist.plots.corners import corner
from nsdist.plots.saving import save

__all__ = ["band", "composition", "corner", "mass_radius", "pressure", "save", "sound_speed"]
