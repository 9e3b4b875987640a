"""The parts that a page is made of, and the look that its figures share."""

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure

PRIOR, POSTERIOR, DATA, SECOND = "#8a8f98", "#1668b3", "#c4501b", "#2f8f5b"
METHOD_COLOURS = {"network": POSTERIOR, "exact": SECOND, "paper": DATA}
SET_COLOURS = ("#b3163f", "#7a4bb3", "#1668b3", "#2f8f5b", "#c48a1b", "#444444")

STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "legend.frameon": False,
    "savefig.dpi": 150,
}

SYMBOLS = {
    "n0": "n_0",
    "E0": "E_0",
    "K0": "K_0",
    "Q0": "Q_0",
    "Jsym": r"J_\mathrm{sym}",
    "Lsym": r"L_\mathrm{sym}",
    "Ksym": r"K_\mathrm{sym}",
    "Qsym": r"Q_\mathrm{sym}",
    "symmetric_energy": r"\varepsilon_0",
    "neutron_energy": r"\varepsilon_N",
    "symmetry_energy": r"\varepsilon_\mathrm{sym}",
    "pressure": "P",
    "symmetric_pressure": "P_0",
    "neutron_pressure": "P_N",
    "symmetry_slope": "L",
    "symmetry_curvature": r"K_\mathrm{sym}",
    "sound_speed": "v_s",
    "proton_fraction": "Y_p",
    "max_mass": r"M_\mathrm{max}",
    "max_mass_radius": r"R(M_\mathrm{max})",
    "max_mass_density": r"n_c(M_\mathrm{max})",
    "radius": "R",
    "radius_1_4": "R_{1.4}",
    "tidal_deformability": r"\Lambda",
    "central_energy_density": r"\varepsilon_c",
    "central_sound_speed": "v_s^c",
}
MASS_LABEL, RADIUS_LABEL = r"mass ($M_\odot$)", "radius (km)"


def unit_tex(unit: str) -> str:
    """Set a unit such as "1e-16 MeV^-8" for matplotlib or LaTeX."""
    powers = re.sub(r"\^(-?\d+)", r"$^{\1}$", re.sub(r"\b1e(-?\d+)", r"10^\1", re.sub(r"[^\w ^/.*-]|_", " ", unit)))
    return powers.replace("Msun", r"$M_\odot$")


def axis_label(symbol: str, unit: str, separator: str = " ") -> str:
    return f"${symbol}$" + (f"{separator}({unit_tex(unit)})" if unit not in ("", "1") else "")


def with_legend(figure: Figure) -> Figure:
    """Put one legend for all the panels above them."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=min(len(entries), 5))
    return figure


class Label(NamedTuple):
    text: str
    tex: str


class Estimate(NamedTuple):
    value: float
    lower: float
    upper: float
    places: int

    @property
    def digits(self) -> tuple[str, ...]:
        """The value, and its distances to the upper and the lower end."""
        numbers = (self.value, self.upper - self.value, self.value - self.lower)
        return tuple(f"{number:z.{self.places}f}" for number in numbers)

    @property
    def tex(self) -> str:
        return "{}^{{+{}}}_{{-{}}}".format(*self.digits)


Cell = str | Label | Estimate


@dataclass(frozen=True)
class Picture:
    name: str
    figure: Figure
    caption: str

    def data_url(self) -> str:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", metadata={"Software": None})
        return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


@dataclass(frozen=True)
class Table:
    name: str
    rows: Sequence[Sequence[Cell]]  # the first is the header
    caption: str
    numbers: Sequence[Sequence[str | float]] = ()  # what the CSV file holds, if it is more than the rows


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str | Picture | Table] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
