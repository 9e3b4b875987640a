"""What a quantity has to provide. Terms, stores, labels and the manual's table all derive from that."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from nsdist import species
from nsdist.compiled.plug_ins import Kernel, PlugIn
from nsdist.errors import InputError, unknown_name
from nsdist.physics.steps import Step
from nsdist.physics.workspace import WORKSPACE


@dataclass(frozen=True)
class Argument:
    name: str
    unit: str
    symbol: str
    highest: float

    def field(self, value: Any) -> float | int:
        """Return a checked value as the kernel reads it."""
        return value

    def tex(self, value: Any) -> str:
        return f"{value:g}"

    def checked(self, value: Any) -> Any:
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= self.highest:
            unit = "" if self.unit == "1" else f" {self.unit}"
            raise InputError(
                f"{self.name} is {value!r}, but should be a number above 0 and up to {self.highest:g}{unit}"
            )
        return float(value)


@dataclass(frozen=True)
class Choice(Argument):
    """An argument that is one of some names. The kernel reads its index."""

    highest: float = 0.0
    names: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()

    def field(self, value: Any) -> float | int:
        return self.names.index(value)

    def tex(self, value: Any) -> str:
        return self.symbols[self.names.index(value)]

    def checked(self, value: Any) -> Any:
        for name in (name for name in self.names if name.lower() == str(value).lower()):
            return name
        raise unknown_name(self.name, value, self.names)


SPECIES = Choice("species", "", "", names=tuple(species.INDEX), symbols=tuple(each.symbol for each in species.SPECIES))
DENSITY, MASS = Argument("density", "fm^-3", "n", 10.0), Argument("mass", "Msun", "M", 100.0)


@dataclass(frozen=True, eq=False)
class Quantity:
    name: str
    unit: str
    symbol: str  # in TeX
    meaning: str
    # It takes a workspace, and a state with the arguments and the `fields`. It returns NaN where a model has no such
    # star or matter, which any term rejects; or infinity for a threshold that is never reached, which a cut may pass.
    kernel: Kernel
    needs: Step | None = None
    arguments: tuple[Argument, ...] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    needs_nucleons: bool = False
    needs_composition: bool = False
    may_be_absent: bool = False  # from a model that has stars
    is_flag: bool = False  # it is 0 or 1, so a network gives its probability
    cost: int = 1  # beyond that of the steps, and in their unit

    @property
    def steps(self) -> list[Step]:
        return self.needs.lineage if self.needs else []

    def at(self, **given: Any) -> "Request":
        names = [argument.name for argument in self.arguments]
        for name in (name for name in given if name not in names):
            missing = [each for each in names if each not in given]
            hint = f": {unknown_name('argument', name, names)}" if missing else ""
            raise InputError(f"{self.name} takes no {name}{hint}")
        for name in (name for name in names if name not in given):
            raise InputError(f"{self.name} needs a {name}")
        return _request(self, tuple(argument.checked(given[argument.name]) for argument in self.arguments))


def quantity(
    unit: str, symbol: str, meaning: str, needs: Step, *arguments: Argument, **options: Any
) -> Callable[[Kernel], Quantity]:
    """Declare a quantity, which has the name of its kernel."""
    return lambda kernel: Quantity(kernel.__name__, unit, symbol, meaning, kernel, needs, arguments, **options)


@dataclass(frozen=True, eq=False, kw_only=True)
class Request(PlugIn):
    """A quantity at given arguments. A term's kernel gets its value as ``call(request, model)``."""

    quantity: Quantity
    arguments: Mapping[str, Any]

    @property
    def numbers(self) -> dict[Argument, float]:
        return {each: self.arguments[each.name] for each in self.quantity.arguments if not isinstance(each, Choice)}

    @property
    def names(self) -> list[str]:
        return [self.arguments[each.name] for each in self.quantity.arguments if isinstance(each, Choice)]

    @property
    def key(self) -> str:
        """Its name in a store, such as radius_1_4 or fraction_Xi-_0_8."""
        numbers = (f"{value:.10g}".replace(".", "_") for value in self.numbers.values())
        return "_".join([self.quantity.name, *self.names, *numbers])

    @property
    def where(self) -> str:
        places = [f"{value:g}" + (f" {each.unit}" if each.unit != "1" else "") for each, value in self.numbers.items()]
        return "".join(f", for {name}" for name in self.names) + (f" at {' and '.join(places)}" if places else "")

    @property
    def symbol(self) -> str:
        values = ", ".join(each.tex(self.arguments[each.name]) for each in self.quantity.arguments)
        if self.quantity.arguments == (MASS,) and not re.search("[_^]", self.quantity.symbol):
            return f"{self.quantity.symbol}_{{{values}}}"
        return self.quantity.symbol + (f"({values})" if values else "")


@functools.lru_cache(4096)
def _request(of: Quantity, values: tuple[Any, ...]) -> Request:
    arguments = {argument.name: value for argument, value in zip(of.arguments, values, strict=True)}
    fields = {argument.name: argument.field(arguments[argument.name]) for argument in of.arguments}
    return Request(of.kernel, WORKSPACE, {**of.fields, **fields}, quantity=of, arguments=arguments)


def split_key(key: str, known: Mapping[str, Quantity]) -> tuple[str, dict[str, Any]] | None:
    """Return the name and the arguments in a key such as radius_1_4, onset_mass_Lambda or fraction_p_0_32."""
    for name, each in known.items() if isinstance(key, str) else ():
        kinds = [isinstance(argument, Choice) for argument in each.arguments]
        if key.startswith(name) and kinds.count(False) < 2:
            patterns = (r"_([^_\d][^_]*)" if is_choice else r"_(\d+(?:[_.]\d+)?)" for is_choice in kinds)
            if kinds and (found := re.fullmatch("".join(patterns), key.removeprefix(name))):
                words = zip(each.arguments, kinds, found.groups(), strict=True)
                return name, {
                    a.name: word if is_choice else float(word.replace("_", ".")) for a, is_choice, word in words
                }
    return None


def plain_symbol(name: str) -> str:
    return r"\mathrm{" + name.replace("_", r"\_") + "}"
