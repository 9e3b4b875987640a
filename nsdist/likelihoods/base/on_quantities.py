"""Terms on a model's own quantities, and how a job names a quantity."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from pydantic import ConfigDict

from nsdist.chiral_bands import CHIRAL_EFT
from nsdist.compiled.jit import Floats, Record, inline
from nsdist.compiled.plug_ins import call, view
from nsdist.errors import InputError
from nsdist.likelihoods.base.marks import Bars, Mark
from nsdist.likelihoods.base.term import Term, named_source
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.quantities import QUANTITIES
from nsdist.physics.quantity import Request, split_key

# Such as "Lsym", "radius_1_4", or {"quantity": "radius", "mass": 1.4}.
QuantityName: TypeAlias = str | dict[str, Any]

CHIRAL_QUANTITIES, CHIRAL_REACH = ("neutron_pressure", "neutron_energy"), 0.2  # fm^-3


class Unanswerable(InputError):
    """A term needs what no model of the family has."""


def request_of(eos: EquationOfState, named: QuantityName) -> Request:
    arguments = dict(named) if isinstance(named, Mapping) else {"quantity": named}
    if not isinstance(name := arguments.pop("quantity", None), str):
        raise InputError(f"{named!r} should be like 'K0', 'radius_1_4' or {{'quantity': 'radius', 'mass': 1.4}}")
    return eos.request(name, **arguments)


def constrained(eos: EquationOfState, named: QuantityName) -> Request:
    """Return a quantity for a term, which must not be one that every model of the family lacks."""
    request = request_of(eos, named)
    quantity = request.quantity
    if (quantity.needs_nucleons and not eos.family.has_nucleons) or (quantity.needs_composition and not eos.species):
        raise Unanswerable(
            f"{eos.name} has no {'nucleons' if eos.species else 'composition'}, and so no {quantity.name}"
        )
    return request


def chiral_among(quantities: Sequence[QuantityName]) -> set[str]:
    """Return CHIRAL_EFT if any is of dilute neutron matter, since only that theory could have bounded it."""
    for named in quantities:
        if isinstance(named, str):
            name, arguments = split_key(named, QUANTITIES) or (named, {})
            named = {"quantity": name, **arguments}
        if named.get("quantity") in CHIRAL_QUANTITIES and named.get("density", 1.0) < CHIRAL_REACH:
            return {CHIRAL_EFT}
    return set()


@inline
def gather(model: Record, term: Record) -> tuple[Floats, bool]:
    """Put the values of `term.requests` into `term.values`. Return those, and whether the model has them all."""
    requests, values = view(term.requests), view(term.values)
    for index in range(requests.size):
        values[index] = call(requests[index], model)
        if math.isnan(values[index]):
            return values, False
    return values, True


def bar_of(request: Request, centre: float, half_width: float) -> list[Mark]:
    """Return a measurement's bar, if its quantity is a curve along one number."""
    at = list(request.numbers.values())
    is_curve = len(at) == len(request.arguments) == 1
    return [Bars(request.quantity.name, at, [centre], [half_width], [half_width])] if is_curve else []


class OnQuantity(Term):
    """A term on one quantity. The quantity's arguments, such as `mass`, are keys of the term."""

    model_config = ConfigDict(extra="allow")
    quantity: str

    @classmethod
    def known_keys(cls) -> list[str]:
        arguments = (argument.name for quantity in QUANTITIES.values() for argument in quantity.arguments)
        return [*cls.model_fields, *dict.fromkeys(arguments)]

    def request(self, eos: EquationOfState) -> Request:
        return constrained(eos, {"quantity": self.quantity, **(self.model_extra or {})})

    def sources(self, name: str) -> set[str]:
        return set()

    def shared_sources(self, name: str) -> set[str]:
        return named_source(name) | chiral_among([{"quantity": self.quantity, **(self.model_extra or {})}])

    def bar(self, eos: EquationOfState, centre: float, half_width: float) -> list[Mark]:
        return bar_of(self.request(eos), centre, half_width)
