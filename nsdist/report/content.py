"""The parts that a page is made of, and the look that its figures share."""

import base64
import io
from dataclasses import dataclass, field

from matplotlib.figure import Figure

PRIOR, POSTERIOR, DATA = "#8a8f98", "#1668b3", "#c4501b"

STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "legend.frameon": False,
    "savefig.dpi": 150,
}

SYMBOLS = {
    "n0": "$n_0$",
    "E0": "$E_0$",
    "K0": "$K_0$",
    "Q0": "$Q_0$",
    "Jsym": r"$J_\mathrm{sym}$",
    "Lsym": r"$L_\mathrm{sym}$",
    "Ksym": r"$K_\mathrm{sym}$",
    "Qsym": r"$Q_\mathrm{sym}$",
}
MASS_LABEL, RADIUS_LABEL = r"mass ($M_\odot$)", "radius (km)"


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
    rows: list[list[str]]  # the first is the header
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    items: list[str | Picture | Table] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
