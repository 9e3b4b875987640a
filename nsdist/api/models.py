"""The matter and the stars of given models."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from nsdist.api.parameters import Models
from nsdist.errors import InputError
from nsdist.physics.batch import composition, evaluate, summarise
from nsdist.physics.eos.equation_of_state import CrustLike, FamilyLike
from nsdist.physics.status import Status
from nsdist.results.quantities import labelled_quantity
from nsdist.store.labels import labelled
from nsdist.store.schema import COMPOSITION, POPULATION, REASON, Variable

_REASONS = np.array([status.name.lower() for status in Status if status >= 0], object)


def solve(
    family: FamilyLike,
    parameters: ArrayLike | Mapping[str, ArrayLike] | None = None,
    masses: ArrayLike = (1.4,),
    *,
    crust: CrustLike | None = None,
    settings: Mapping[str, float | str] | None = None,
    curves: bool = False,
) -> xr.Dataset:
    """Solve the matter and the stars of many models of one family.

    Parameters
    ----------
    family
        Such as ``"nonlinear-rmf"`` or ``"ddb+hyperons"``; a named model, such as ``"DD2"``; a Python file or a
        function; or a table ``(energy_density, pressure)`` in MeV/fm^3, which is used whole.
    parameters : (models, parameters), or (parameters,) for one model
        In the family's order; or by name, as a mapping, a DataFrame or a DataArray with the coordinate ``parameter``.
        A named model supplies those that are left out, so an array may hold only those of its parts. A column may also
        give each model its own value of a setting.
    masses
        In solar masses. Of twins the larger radius is given; where there is no stable star, NaN.
    crust
        A shipped crust's name, or the arrays (energy_density, pressure) in MeV/fm^3, which are used whole.
    settings
        The family's settings that differ from its defaults.
    curves
        Also return each model's table (``eos_*``) and its sequence of stars (``curve_*``), as a population has.
        With hyperons, Deltas or quarks, also ``eos_fraction``, the onsets of each species and ``direct_urca_mass``.

    Returns
    -------
    xarray.Dataset
        ``status`` (0 when usable) with its ``reason``; the eight nuclear matter parameters; ``max_mass``;
        ``radius`` and ``tidal_deformability`` at the masses; and ``causal``. ``strange-quark`` also has
        ``in_stability_window``.

    Examples
    --------
    >>> import nsdist
    >>> model = nsdist.solve("nonlinear-rmf", [8.515, 10.033, 11.154, 0.004886, -0.003579, 0.0006, 0.0558])
    >>> print(f"{model.max_mass.item():.2f} {model.radius.item():.2f} {model.Lsym.item():.1f}")
    2.18 12.41 44.1
    >>> print(f"{nsdist.solve('DD2').max_mass.item():.2f}")
    2.42
    """
    models = Models.of(family, parameters, crust, settings)
    rows = np.atleast_2d(models.parameters)
    if rows.ndim != 2:
        raise InputError(
            f"parameters has the shape {rows.shape}, but solve needs (models, parameters); quantity takes any"
        )
    try:
        wanted = np.atleast_1d(np.asarray(masses, float))
    except (TypeError, ValueError):
        wanted = np.array(np.nan)
    if wanted.ndim != 1 or not np.all((wanted > 0) & np.isfinite(wanted)):
        raise InputError(f"masses is {masses!r}, but must be a list of positive numbers, in solar masses")
    values = summarise(models.eos, rows, wanted.tolist(), keep_curves=curves)
    values |= {"parameters": rows.copy(), "reason": _REASONS[values["status"]]}
    values |= {"parameter": np.array(models.eos.parameter_names, str), "mass": wanted}
    eos, flags = models.eos, models.eos.family.flags
    if curves and eos.exotic_species:
        values |= composition(eos, rows, eos.species) | {"species": np.array(eos.species)}
    values |= {flag: evaluate(eos, rows, [eos.request(flag)])[0] == 1.0 for flag in flags}
    own = {flag: Variable(("model",), "bool", None, eos.quantities[flag].meaning) for flag in flags}
    dataset = labelled(POPULATION | COMPOSITION | REASON | own, values)
    dataset.attrs["family"] = family if isinstance(family, str) else models.eos.name
    return dataset


def quantity(
    name: str,
    family: FamilyLike,
    parameters: ArrayLike | Mapping[str, ArrayLike] | None = None,
    *,
    crust: CrustLike | None = None,
    settings: Mapping[str, float | str] | None = None,
    **arguments: Any,
) -> xr.DataArray:
    """Solve models for one quantity, and no further than it needs.

    Parameters
    ----------
    name
        Such as ``"Lsym"``, ``"sound_speed_squared"`` or ``"baryon_mass"``. The manual lists them.
    family, parameters, crust, settings
        As for `solve`. The parameters may have any dimensions before their last.
    **arguments
        The quantity's own, such as ``density`` in fm^-3, or ``mass`` in solar masses. A list becomes a dimension.

    Returns
    -------
    xarray.DataArray
        On the models' dimensions, if there are several, and then those of the arguments. It is NaN where a model has
        no such star or matter.

    Examples
    --------
    >>> import nsdist
    >>> nsdist.quantity("radius", "DD2", mass=[1.4, 3.0]).values.round(1).tolist()
    [13.2, nan]
    """
    models = Models.of(family, parameters, crust, settings)
    values = labelled_quantity(models.eos, name, models.parameters, models.dimensions, arguments)
    return values.assign_coords(models.coordinates) if models.coordinates else values
