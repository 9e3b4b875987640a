"""The figure of one equation of state and its stars."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from nsdist.compiled.jit import Floats
from nsdist.physics.tables.checked import Stars
from nsdist.physics.tables.tabulated import Tabulated
from nsdist.plots.species import frame_fractions, look_of
from nsdist.plots.style import MASS_LABEL, POSTERIOR, PRIOR, RADIUS_LABEL, STYLE


def draw_stars(
    name: str, table: Tabulated, stars: Stars, fractions: Mapping[str, Floats], path: Path, format: str
) -> None:
    stable = stars.branch >= 0
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure((9.6, 7.4) if fractions else (11, 3.8))
        matter, radii, tides, *particles = (figure.subplots(2, 2) if fractions else figure.subplots(1, 3)).flat
        shown = (table.energy_density > 10) & (table.pressure <= 3 * stars.central_pressure[stable].max())
        matter.loglog(table.energy_density[shown], table.pressure[shown], color=POSTERIOR)
        matter.set(xlabel="energy density (MeV/fm$^3$)", ylabel="pressure (MeV/fm$^3$)")
        for axes, x, y in ((radii, stars.radius, stars.mass), (tides, stars.mass, stars.tidal_deformability)):
            axes.plot(x, y, ":", color=PRIOR, label="unstable")
            for branch in range(stars.branch.max() + 1):
                on = stars.branch == branch
                axes.plot(x[on], y[on], color=POSTERIOR, label=None if branch else "stable")
        typical = float(np.median(stars.radius[stable]))
        radii.set(xlabel=RADIUS_LABEL, ylabel=MASS_LABEL, xlim=(0.6 * typical, 1.4 * typical), ylim=(0, None))
        tides.set(xlabel=MASS_LABEL, ylabel=r"tidal deformability $\Lambda$", yscale="log", ylim=(1, 1e5))
        tides.legend()
        for axes in particles:
            held = shown & (table.density > 0.05)
            for species, column in fractions.items():
                if (column[held] > 0).any():
                    axes.plot(table.density[held], column[held], **look_of(species))
            densest = np.interp(stars.central_pressure[stable].max(), table.pressure[held], table.density[held])
            axes.axvline(densest, color=PRIOR, ls=":", label="densest centre")
            frame_fractions(axes)
        figure.suptitle(name, parse_math=False)
        figure.savefig(path, format=format)
