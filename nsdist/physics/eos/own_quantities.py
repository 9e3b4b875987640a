"""The quantities that belong to one equation of state: its parameters and constants, and its family's own."""

import math
from collections.abc import Mapping, Sequence

from nsdist.compiled.jit import Record
from nsdist.compiled.plug_ins import state_dtype, view
from nsdist.physics.eos.family import Family, Parameter
from nsdist.physics.matter.uniform import SYMMETRIC, nucleon_matter
from nsdist.physics.quantity import DENSITY, Quantity, plain_symbol
from nsdist.physics.steps import COUPLINGS


def parameter(model: Record, at: Record) -> float:
    return float(model.parameters[at.index])


def constant(model: Record, at: Record) -> float:
    return float(at.value)


def in_symmetric_matter(model: Record, at: Record) -> float:
    """Solve symmetric matter, and read what the family's `matter` left in its state."""
    if math.isnan(nucleon_matter(model, at.density, SYMMETRIC)[0]):
        return math.nan
    return float(view(model.family_state)[at.index])


def prepared(model: Record, at: Record) -> float:
    return float(view(model.family_state)[at.index])


def own_quantities(
    family: Family, parameters: Sequence[Parameter], constants: Mapping[str, float]
) -> dict[str, Quantity]:
    found = [
        Quantity(name, "", plain_symbol(name), "a constant of the family", constant, fields={"value": value}, cost=0)
        for name, value in constants.items()
    ]
    for index, each in enumerate(parameters):
        symbol = each.symbol or plain_symbol(each.name)
        found.append(
            Quantity(
                each.name, each.unit, symbol, "a parameter of the family", parameter, fields={"index": index}, cost=0
            )
        )
    layout = state_dtype(family.fields).fields
    assert layout
    for name, own in family.quantities.items():
        place = {"index": layout[own.field][1] // 8}
        if own.meaning:
            found.append(Quantity(name, own.unit, own.symbol, own.meaning, prepared, COUPLINGS, fields=place))
            continue
        found.append(
            Quantity(
                name,
                own.unit,
                own.symbol,
                "in symmetric matter",
                in_symmetric_matter,
                COUPLINGS,
                (DENSITY,),
                place,
                needs_nucleons=True,
                cost=3,
            )
        )
    return {quantity.name: quantity for quantity in found}
