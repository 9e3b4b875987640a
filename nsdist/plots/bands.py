"""Credible bands of a quantity along one of its arguments."""

import itertools
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nsdist.compiled.jit import Floats
from nsdist.errors import InputError, unknown_name
from nsdist.physics.batch import evaluate
from nsdist.physics.quantity import DENSITY, MASS, SPECIES, Argument, Choice, Quantity
from nsdist.physics.steps import CORE
from nsdist.plots.marks import draw_marks
from nsdist.plots.saving import stands_for
from nsdist.plots.species import LEAST_FRACTION, frame_fractions, look_of
from nsdist.plots.style import PRIOR, as_text, axes_or_new, axis_label
from nsdist.statistics import LEVELS, quantiles

if TYPE_CHECKING:
    from nsdist.results.fit import Fit

DRAWS_DRAWN = 4000
# A band grows paler, and its median is marked, where each of these shares of the models is all that reach so far.
SHARES, MARKERS = (0.9, 0.5, 0.1), "os^"
LEAST_SHARE = 0.02
CONFORMAL = 1 / 3


def _explain(ax: Any, label: str, **look: Any) -> None:
    """Give the legend an entry that all the bands on these axes share."""
    if not any(line.get_label() == label for line in ax.lines):
        ax.plot([], [], label=label, zorder=0, **look)


def draw_band(
    ax: Any,
    at: Floats,
    values: Floats,
    *,
    color: Any,
    label: str,
    levels: Sequence[float] = LEVELS,
    upright: bool = False,
    shares: bool = True,
) -> Floats:
    """Draw the median and central intervals of (places, models), among the models that have a value at each place.

    Return the edges of the widest interval, where at least half of them do.
    """
    share = np.isfinite(values).mean(axis=1)
    values = np.where(share[:, None] < LEAST_SHARE, np.nan, values)
    plane, fill = (slice(None, None, -1), ax.fill_betweenx) if upright else (slice(None), ax.fill_between)
    median, tier = quantiles(values, 0.5), np.sum(share[:, None] < SHARES, axis=1)
    series = {f"{label}: median": (at, median)[plane], f"{label}: share of the models": (at, share)[plane]}
    starts = [0, *np.flatnonzero(np.diff(tier)) + 1, at.size]
    for level in sorted(levels):
        edges = quantiles(values, [0.5 - level / 2, 0.5 + level / 2])
        series |= {
            f"{label}: {50 + side * 50 * level:g}%": (at, edge)[plane]
            for side, edge in zip((-1, 1), edges, strict=True)
        }
        for start, stop in itertools.pairwise(starts):
            part, alpha = slice(start, stop + 1), 0.28 * (1 - 0.24 * tier[start])
            stands_for(fill(at[part], *edges[:, part], color=color, alpha=alpha, lw=0, zorder=2), {})
    stands_for(ax.plot(*(at, median)[plane], color=color, label=as_text(label), zorder=2.5)[0], series)
    for threshold, marker in zip(SHARES, MARKERS, strict=True) if shares else ():
        falls = np.flatnonzero((share[:-1] >= threshold) & (share[1:] < threshold) & np.isfinite(median[1:]))[-1:] + 1
        look = {"marker": marker, "ms": 3.5, "mfc": "white", "mew": 0.8, "ls": "none"}
        stands_for(ax.plot(*(at[falls], median[falls])[plane], color=color, zorder=3, **look)[0], {})
        if falls.size:
            _explain(ax, f"{threshold:.0%} get this far", color=PRIOR, **look)
    return edges[:, share >= 0.5]


def _grid(fit: "Fit", quantity: Quantity, along: Argument) -> Floats:
    draws = fit.thinned(DRAWS_DRAWN)
    if along is MASS:
        return np.linspace(0.7, np.nanmax(evaluate(fit.eos, draws, [fit.eos.request("max_mass")])), 160)
    if along is not DENSITY:
        raise InputError(f"{quantity.name} needs a list of values of {along.name}")
    densest = np.nanquantile(evaluate(fit.eos, draws, [fit.eos.request("max_mass_density")]), 0.97)
    return np.linspace(0.1, densest if CORE in quantity.steps else 0.5, 70)


def _solved(fit: "Fit", draws: Floats, quantity: Quantity, along: str, at: Floats, held: dict[str, Any]) -> Floats:
    """Star matter counts only up to the centre of each model's heaviest star, since no star holds any beyond."""
    requests = [quantity.at(**held, **{along: value}) for value in at.tolist()]
    if along != DENSITY.name or CORE not in quantity.steps:
        return evaluate(fit.eos, draws, requests)
    *values, densest = evaluate(fit.eos, draws, [*requests, fit.eos.request("max_mass_density")])
    return np.where(at[:, None] <= densest, values, np.nan)


def band(
    fit: "Fit",
    quantity: str,
    ax: Any = None,
    *,
    color: Any = None,
    label: str | None = None,
    levels: Sequence[float] = LEVELS,
    prior: bool = True,
    data: bool | Collection[str] = True,
    shares: bool = True,
    legend: bool = True,
    **arguments: Any,
) -> Any:
    """Draw the posterior of a quantity along one of its arguments.

    The band counts the models that reach each place: that have a star of that mass, or one that holds that density.
    It grows paler where only 90%, 50% and 10% of them do.

    Parameters
    ----------
    fit
    quantity
        Such as ``"tidal_deformability"`` or ``"trace_anomaly"``.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    color, label
        By default the next of the style's colours, and the family's name.
    levels
        Of the central intervals.
    prior
        Outline the 90% interval of the prior under every term that is no measurement of a star. It is sampled for this.
    data
        Draw the terms that measure this quantity: all, none, or those of these names.
    shares
        Mark the places where the band grows paler.
    legend
    **arguments
        The quantity's own. One may be a list; by default a mass or a density spans the stars.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if quantity not in fit.eos.quantities:
        raise unknown_name("quantity", quantity, fit.eos.quantities)
    if not (levels and all(0 < level < 1 for level in levels)):
        raise InputError(f"levels is {levels!r}, but should list probabilities between 0 and 1")
    shown = fit.eos.quantities[quantity]
    held = {name: value for name, value in arguments.items() if not np.ndim(value)}
    if len(free := [argument for argument in shown.arguments if argument.name not in held]) != 1:
        raise InputError(f"a band needs one argument that varies, but {quantity} has {len(free)} here")
    if isinstance(free[0], Choice):
        raise InputError(f"a band needs a number that varies, but {quantity} has only a {free[0].name} left")
    along, upright = free[0], quantity == "radius"
    for name in (name for name in arguments if name not in held and name != along.name):
        raise unknown_name("argument", name, [along.name])
    at = np.sort(np.asarray(arguments[along.name], float)) if along.name in arguments else _grid(fit, shown, along)
    values = _solved(fit, fit.thinned(DRAWS_DRAWN), shown, along.name, at, held)
    if not np.isfinite(values).any():
        raise InputError(f"the models of {fit.family} have no {quantity} there")

    ax, plane = axes_or_new(ax), slice(None, None, -1 if upright else 1)
    color, label = color or ax.plot([], [])[0].get_color(), label or fit.family.partition(" (")[0]
    extent = draw_band(ax, at, values, color=color, label=label, levels=levels, upright=upright, shares=shares)
    if prior:
        before = _solved(fit, fit.prior_draws, shown, along.name, at, held)
        edges = np.where(np.isfinite(before).mean(axis=1) < SHARES[-1], np.nan, quantiles(before, [0.05, 0.95]))
        for level, edge in zip((5, 95), edges, strict=True):
            line = ax.plot(*(at, edge)[plane], "--", color=color, lw=0.7, alpha=0.8)[0]
            stands_for(line, {f"{label}: prior, {level}%": (at, edge)[plane]})
        _explain(ax, "prior, 90%", ls="--", color=PRIOR, lw=0.7)
    if data:
        terms = {name: term for name, term in fit.model.terms.items() if data is True or name in data}
        quantities = (quantity, "max_mass") if upright else (quantity,)
        marks = {name: term.marks(fit.eos) for name, term in terms.items()}
        marks = {
            name: [m for m in own if m.quantity in quantities and m.held.keys() == held.keys()]
            for name, own in marks.items()
        }
        draw_marks(ax, marks, upright=upright)
    names = [each.tex(each.checked(held[each.name])) for each in shown.arguments if isinstance(each, Choice)]
    symbol = shown.symbol + "".join(f"({name})" for name in names)
    labels = axis_label(along.symbol, along.unit), axis_label(symbol, shown.unit)
    ax.set(**dict(zip(("xlabel", "ylabel"), labels[plane], strict=True)))
    if upright and extent.size:
        _frame_stars(ax, float(np.nanmedian(extent)), at)
    if legend:
        entries = sorted(ax.get_legend_handles_labels()[0], key=lambda line: -line.get_zorder())
        ax.legend(handles=entries, loc="upper left" if upright else "best")
    return ax


def _frame_stars(ax: Any, radius: float, masses: Floats) -> None:
    """The data's grids reach far beyond their contours, so they must not set the limits."""
    is_framed = not ax.get_autoscalex_on()
    left, right, top = radius - 3.5, radius + 4, masses[-1] + 0.1
    if is_framed:
        left, right, top = min(left, ax.get_xlim()[0]), max(right, ax.get_xlim()[1]), max(top, ax.get_ylim()[1])
    ax.set(xlim=(left, right), ylim=(masses[0], top))


def mass_radius(fit: "Fit", ax: Any = None, **options: Any) -> Any:
    """Draw the radius against the mass, with the data's 68% and 90% contours and the prior. `band` has the options."""
    return band(fit, "radius", ax, **options)


def pressure(fit: "Fit", ax: Any = None, **options: Any) -> Any:
    """Draw the pressure of star matter against its density, on a logarithmic scale. `band` has the options."""
    ax = band(fit, "pressure", ax, **options)
    ax.set_yscale("log")
    return ax


def sound_speed(fit: "Fit", ax: Any = None, **options: Any) -> Any:
    """Draw the squared sound speed against the density, with the conformal value 1/3. `band` has the options."""
    ax = axes_or_new(ax)
    if not any(line.get_label() == "conformal" for line in ax.lines):
        stands_for(ax.axhline(CONFORMAL, color="black", ls="-.", lw=0.7, label="conformal", zorder=1), {})
    band(fit, "sound_speed_squared", ax, **options).set_ylim(0, 1.05)
    return ax


def composition(fit: "Fit", ax: Any = None, *, species: Sequence[str] = (), level: float = 0.9) -> Any:
    """Draw each species' fraction against the density, among the models whose stars hold that density.

    Parameters
    ----------
    fit
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    species
        By default, all that the stars hold.
    level
        Of the central interval about each median.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not fit.eos.species:
        raise InputError(f"the models of {fit.family} have no composition")
    if not 0 < level < 1:
        raise InputError(f"level is {level!r}, but should be a probability between 0 and 1")
    names = list(map(SPECIES.checked, [species] if isinstance(species, str) else species or fit.eos.species))
    fraction, ax = fit.eos.quantities["fraction"], axes_or_new(ax)
    at = _grid(fit, fraction, DENSITY)
    for name in names:
        values = _solved(fit, fit.thinned(DRAWS_DRAWN // 4), fraction, DENSITY.name, at, {"species": name})
        values = np.where(np.isfinite(values).mean(axis=1)[:, None] < SHARES[-1], np.nan, values)
        low, median, high = quantiles(values, [0.5 - level / 2, 0.5, 0.5 + level / 2])
        if (high > LEAST_FRACTION).any():
            look, levels = look_of(name), (f"{50 - 50 * level:g}%", "median", f"{50 + 50 * level:g}%")
            series = {f"{name}: {key}": (at, edge) for key, edge in zip(levels, (low, median, high), strict=True)}
            stands_for(ax.fill_between(at, low, high, color=look["color"], alpha=0.2, lw=0), {})
            stands_for(ax.plot(at, median, **look)[0], series)
    frame_fractions(ax)
    return ax
