"""How each kind of particle is drawn, so that it looks the same in every figure."""

from typing import Any

from nsdist.physics.quantity import DENSITY
from nsdist.plots.style import axis_label
from nsdist.species import INDEX, SPECIES

LEAST_FRACTION = 1e-3
COLOURS = {
    "n": "black", "p": "#0072B2", "e": "#999999", "mu": "#56B4E9", "Lambda": "#D55E00", "Sigma": "#009E73",
    "Xi": "#CC79A7", "Delta": "#E69F00", "quark": "#7B3294",
}  # fmt: skip
DASHES = ("-", "--", ":", "-.")


def look_of(name: str) -> dict[str, Any]:
    """The members of a multiplet share a colour."""
    species = SPECIES[INDEX[name]]
    rank = 0 if name in COLOURS else [each for each in SPECIES if each.multiplet == species.multiplet].index(species)
    return {
        "color": COLOURS.get(name) or COLOURS[species.multiplet],
        "ls": DASHES[rank],
        "label": f"${species.symbol}$",
    }


def frame_fractions(ax: Any) -> None:
    ax.set(xlabel=axis_label(DENSITY.symbol, DENSITY.unit), ylabel="particles for each baryon", yscale="log")
    ax.set_ylim(LEAST_FRACTION, 1.6)
    ax.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0))
