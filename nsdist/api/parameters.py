"""Parameters as users give them: in order, or by name."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from nsdist.compiled.jit import Floats
from nsdist.errors import InputError, unknown_name
from nsdist.physics.eos.equation_of_state import CrustLike, EquationOfState, FamilyLike


def columns_of(parameters: Any) -> dict[str, Any]:
    """Return the columns by name, or nothing if they have no names."""
    if isinstance(parameters, xr.DataArray) and "parameter" in parameters.indexes:
        parameters = parameters.to_dataset("parameter")
    fields = getattr(getattr(parameters, "dtype", None), "names", None)
    keys = fields or (parameters.keys() if hasattr(parameters, "keys") else ())
    return {key: parameters[key] for key in keys if isinstance(key, str)}


def as_numbers(values: Any) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"parameters must be arrays of numbers: {error}") from None


def stacked(columns: Mapping[str, Any], names: Sequence[str]) -> Floats:
    if missing := [name for name in names if name not in columns]:
        unused = ", ".join(key for key in columns if key not in names)
        raise InputError(f"parameters has no {', '.join(missing)}" + (f". It has {unused}" if unused else ""))
    arrays = [as_numbers(columns[name]) for name in names]
    try:
        return np.stack(np.broadcast_arrays(*arrays), axis=-1) if names else np.empty(0)
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(names, arrays, strict=True))
        raise InputError(f"the parameters have shapes that do not go together: {shapes}") from None


@dataclass(frozen=True)
class Models:
    eos: EquationOfState
    parameters: Floats  # (..., parameters)
    dimensions: tuple[Hashable, ...]
    coordinates: Mapping[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, family: FamilyLike, parameters: Any, crust: CrustLike | None, settings: Mapping[str, float | str] | None
    ) -> "Models":
        columns = columns_of(parameters)
        is_named = bool(columns) or parameters is None or isinstance(parameters, Mapping)
        rows = np.empty(0) if is_named else np.atleast_1d(as_numbers(parameters))
        names = list(columns) or [f"p{index}" for index in range(rows.shape[-1] if callable(family) else 0)]
        eos = EquationOfState.of(family, settings=settings, crust=crust, names=names)
        if not is_named and (needed := eos.names_in_order(rows.shape[-1])) != eos.parameter_names:
            is_named, columns = True, dict(zip(needed, np.moveaxis(rows, -1, 0), strict=True))
        if is_named:
            # A column that is named after a setting gives each model its own.
            if varied := {name: as_numbers(columns[name]) for name in eos.settings if name in columns}:
                eos = eos.varying({}, {name: (np.nanmin(each), np.nanmax(each)) for name, each in varied.items()})
            eos = eos.without_unused(columns)
            if (
                eos.defaults.keys() - columns.keys()
            ):  # a misspelt name would silently leave its parameter at the default
                for name in (name for name in columns if name not in eos.parameter_names):
                    raise unknown_name(f"parameter of {eos.name}", name, (*eos.parameter_names, *eos.settings))
            rows = stacked(eos.defaults | columns, eos.parameter_names)
        if rows.shape[-1] != len(eos.parameter_names):
            raise InputError(
                f"parameters has the shape {rows.shape}, but {eos.name} needs (models, {len(eos.parameter_names)}): "
                + ", ".join(eos.parameter_names)
            )
        if eos.family.function and rows.size:
            typical = np.nanmedian(rows.reshape(-1, rows.shape[-1]), axis=0)
            eos.check_units(dict(zip(eos.parameter_names, typical, strict=True)))
        for column in columns.values():
            if isinstance(column, xr.DataArray) and column.shape == rows.shape[:-1]:
                return cls(eos, rows, column.dims, {name: column[name] for name in column.indexes})
        return cls(eos, rows, tuple("model" if rows.ndim == 2 else f"model_{axis}" for axis in range(rows.ndim - 1)))
