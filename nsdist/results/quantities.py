"""A quantity of many models, labelled."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from nsdist.compiled.jit import Floats
from nsdist.errors import InputError
from nsdist.physics.batch import evaluate
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.quantity import Choice
from nsdist.store.labels import labelled
from nsdist.store.schema import Variable

MOST_ARGUMENTS, MOST_VALUES = 100_000, 1_000_000_000


def labelled_quantity(
    eos: EquationOfState,
    name: str,
    parameters: Floats,
    dimensions: Sequence[Any],
    arguments: Mapping[str, Any],
    *,
    numbered: bool = False,
) -> xr.DataArray:
    """`parameters` is (*dimensions, parameters). An argument that is a list becomes one more dimension.

    If they are `numbered`, the models' dimensions get coordinates that count from 0.
    """
    grids = {key: np.asarray(value, object) for key, value in arguments.items()}
    for key in (key for key, grid in grids.items() if grid.ndim > 1 or not grid.size):
        raise InputError(f"{key} has the shape {grids[key].shape}, but should be a number or a list of them")
    shape, models = [grid.size for grid in grids.values() if grid.ndim], int(np.prod(parameters.shape[:-1]))
    if (count := int(np.prod(shape))) > MOST_ARGUMENTS or count * models > MOST_VALUES:
        raise InputError(
            f"that is {models:,} models at {count:,} places, "
            f"but {MOST_ARGUMENTS:,} places and {MOST_VALUES:,} values are allowed"
        )
    places = itertools.product(*(grid.ravel().tolist() for grid in grids.values()))
    requests = [eos.request(name, **dict(zip(grids, place, strict=True))) for place in places]
    values = evaluate(eos, parameters.reshape(models, parameters.shape[-1]), requests)
    quantity = requests[0].quantity
    listed = [key for key, grid in grids.items() if grid.ndim]
    schema = {"value": Variable((*dimensions, *listed), "f8", quantity.unit, quantity.meaning)}
    arrays = {"value": values.T.reshape((*parameters.shape[:-1], *shape))}
    for argument in (argument for argument in quantity.arguments if argument.name in grids):
        key = argument.name
        arrays[key] = np.reshape([argument.checked(value) for value in grids[key].ravel()], grids[key].shape)
        dtype = "str" if isinstance(argument, Choice) else "f8"
        schema[key] = Variable((key,) if key in listed else (), dtype, argument.unit, key.replace("_", " "))
    for key, size in zip(dimensions, parameters.shape, strict=False) if numbered else ():
        schema[key], arrays[key] = Variable((key,), "i8", None, key), np.arange(size)
    found = labelled(schema, arrays, grids)["value"]
    found.name = quantity.name
    return found
