"""A crust, a family and any parts, with their settings: everything that turns parameters into stars."""

import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from nsdist.compiled.jit import Floats
from nsdist.compiled.user_code import UserCode
from nsdist.compiled.user_function import UserFunction
from nsdist.errors import InputError, unknown_name
from nsdist.physics.eos.baryons import BARYONS
from nsdist.physics.eos.crust import BRIDGE_ROWS, Crust
from nsdist.physics.eos.crusts import CRUSTS
from nsdist.physics.eos.families import FAMILIES
from nsdist.physics.eos.family import MEAN_FIELD, Family, Parameter, Segment
from nsdist.physics.eos.named_models import named_model, named_models
from nsdist.physics.eos.names import split_name
from nsdist.physics.eos.own_quantities import own_quantities
from nsdist.physics.eos.table_family import family_of_table
from nsdist.physics.eos.transitions import TRANSITIONS
from nsdist.physics.eos.user_family import family_in, family_of
from nsdist.physics.quantities import QUANTITIES
from nsdist.physics.quantity import Quantity, Request, split_key
from nsdist.physics.workspace import MAX_PARAMETERS
from nsdist.species import INDEX, ORDINARY

Columns: TypeAlias = tuple[ArrayLike, ArrayLike]  # energy density and pressure, in MeV/fm^3
FamilyLike: TypeAlias = str | os.PathLike[str] | Callable[..., float] | Columns | Mapping[str, ArrayLike]
CrustLike: TypeAlias = str | Columns


PARTS = BARYONS | TRANSITIONS


def _named(name: str) -> tuple[Segment, ...]:
    if name.endswith(".py"):
        return (family_in(UserCode.read(Path(name))),)
    if name in FAMILIES:
        return (FAMILIES[name],)
    if "sha256 " in name:
        raise InputError(f"the family is a user's code, {name}. Name your copy of it as the family")
    try:
        return named_model(name).segments
    except InputError:
        error = unknown_name("family", name, [*FAMILIES, *named_models()])
        raise InputError(f"{error}; or a .py file; with any of the parts +{', +'.join(PARTS)}") from None


def _segments(family: Any, names: Sequence[str]) -> tuple[Segment, ...]:
    if isinstance(family, str | os.PathLike):
        base, parts = split_name(os.fspath(family))
        for name in (name for name in parts if name not in PARTS):
            raise unknown_name("part", name, PARTS)
        # A part replaces the rows above its start, and needs the composition of those below.
        for earlier, later in itertools.combinations(parts, 2):
            if earlier in TRANSITIONS and PARTS[later].needs:
                hint = f"Write +{later}+{earlier}" if later in BARYONS else "Choose one of them"
                raise InputError(f"+{later} needs hadrons, so it cannot follow the transition +{earlier}. {hint}")
        return *_named(base), *(PARTS[name] for name in parts)
    if isinstance(family, Family):
        return (family,)
    if callable(family):
        return (family_of(UserFunction.of(family), tuple(names)),)
    if hasattr(family, "keys") and {"energy_density", "pressure"} <= set(family.keys()):
        return (family_of_table(family["energy_density"], family["pressure"]),)
    if isinstance(family, tuple | list | np.ndarray) and len(family) == 2:
        return (family_of_table(*family),)
    raise InputError("family must be a name, a Python file, a function, or the arrays (energy_density, pressure)")


def _joined(segments: Sequence[Segment]) -> str:
    return "+".join(segment.name for segment in segments if segment.name)


def _crust(crust: Any) -> Crust:
    if isinstance(crust, str):
        if crust not in CRUSTS:
            raise unknown_name("crust", crust, CRUSTS)
        return CRUSTS[crust]
    if not (isinstance(crust, Sized) and len(crust) == 2):
        raise InputError("crust must be a name, or the pair of arrays (energy_density, pressure)")
    return Crust("table", *crust)  # type: ignore[misc]


def _spelt_out(settings: Mapping[str, Any], segments: Sequence[Segment]) -> dict[str, Any]:
    """Replace each setting that takes names by the values for which they stand, unless those are given too."""
    chosen: dict[str, Any] = {}
    choices = [(setting, spell) for segment in segments for setting, spell in segment.choices.items()]
    for setting, spell in (choice for choice in choices if choice[0] in settings):
        chosen |= spell(settings[setting])
    return chosen | {name: value for name, value in settings.items() if name not in dict(choices)}


def _refuse_unmet_needs(eos: "EquationOfState") -> None:
    asking = {f"+{part.name}": part.needs for part in eos.segments[1:]} | {
        f"the {eos.crust.name} crust": eos.crust.needs
    }
    for name, need in asking.items():
        if need and not need.is_met(eos.family):
            able = [family.name for family in FAMILIES.values() if need.is_met(family)]
            others = (
                "the named models of those" if need is MEAN_FIELD else "any named model, or your own energy_density"
            )
            raise InputError(
                f"{name} needs {need.description}, which {eos.family.name} lacks. It goes with {', '.join(able)}, "
                f"and {others}"
            )


@functools.lru_cache(64)
def _shared(eos: "EquationOfState") -> "EquationOfState":
    """Return the first of equal ones, which has already been checked and has what it worked out."""
    _refuse_unmet_needs(eos)
    names = [name for segment in eos.segments for name in segment.places]
    if len(set(names)) < len(names):
        raise InputError(f"{eos.name} has two parameters or settings called {max(names, key=names.count)}")
    if len(eos.parameter_names) > MAX_PARAMETERS:
        raise InputError(f"{eos.name} has {len(eos.parameter_names):,} parameters, but {MAX_PARAMETERS} are allowed")
    eos.densities, eos.species  # noqa: B018  (which refuse impossible settings)
    return eos


@dataclass(frozen=True)
class EquationOfState:
    """Nothing is compiled until a `Solver` is made of it."""

    segments: tuple[Segment, ...]  # the family, and then its parts; those of a named model have no name
    crust: Crust
    constants: tuple[tuple[str, float], ...]  # the settings and the parameters that are the same for every model
    parameter_names: tuple[str, ...]  # those that are not

    @classmethod
    def of(
        cls,
        family: FamilyLike,
        *,
        settings: Mapping[str, float | str] | None = None,
        crust: CrustLike | None = None,
        names: Sequence[str] = (),
    ) -> "EquationOfState":
        """Check the names and fill in the defaults. `names` are for a function with an array of parameters."""
        segments = _segments(family, names)
        first = segments[0]
        assert isinstance(first, Family)
        if first.name == "table" and crust is not None:
            raise InputError("a table is used whole, so it takes no crust. read_eos gives one to a table in a file")
        chosen = _crust(first.crust if crust is None else crust)
        defaults = {name: value for each in segments for name, value in each.settings.items()} | {**chosen.settings}
        if not isinstance(settings or {}, Mapping):
            raise InputError(f"settings is {settings!r}, but should map names to numbers")
        for name, value in _spelt_out(settings or {}, segments).items():
            if name not in defaults:
                choices = dict.fromkeys(choice for segment in segments for choice in segment.choices)
                raise unknown_name(f"setting of {_joined(segments)}", name, [*choices, *defaults])
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"the setting {name} is {value!r}, but should be a finite number")
            defaults[name] = float(value)
        parameters = tuple(parameter.name for segment in segments for parameter in segment.parameters)
        return _shared(cls(segments, chosen, tuple(defaults.items()), parameters))

    def varying(self, fixed: Mapping[str, float], sampled: Mapping[str, Sequence[float]]) -> "EquationOfState":
        """Return it with some parameters or settings `fixed`, and other settings as parameters.

        `sampled` has typical values of each of those, which must be possible.
        """
        constants = dict(self.constants) | dict(fixed)
        for name, values in sampled.items():
            grids = [self.family.densities(constants | {name: value}) for value in values]
            if not all(np.array_equal(grid, grids[0]) for grid in grids):
                raise InputError(f"{name} places the rows of the table, so it must be the same for every model")
        names = (
            *(name for name in self.parameter_names if name not in fixed),
            *filter(sampled.__contains__, constants),
        )
        kept = tuple((name, float(value)) for name, value in constants.items() if name not in sampled)
        return _shared(dataclasses.replace(self, constants=kept, parameter_names=names))

    @property
    def family(self) -> Family:
        assert isinstance(self.segments[0], Family)
        return self.segments[0]

    @property
    def name(self) -> str:
        return _joined(self.segments)

    @functools.cached_property
    def settings(self) -> dict[str, float]:
        """Those that are constant."""
        known = {name for segment in self.segments for name in segment.settings} | set(self.crust.settings)
        return {name: value for name, value in self.constants if name in known}

    @functools.cached_property
    def species(self) -> tuple[str, ...]:
        """The particles that its matter may hold; none if it has no composition."""
        added = (name for segment in self.segments for name in segment.species(self.settings))
        return tuple(sorted((*(ORDINARY if self.family.has_nucleons else ()), *added), key=INDEX.__getitem__))

    @property
    def exotic_species(self) -> tuple[str, ...]:
        return tuple(name for name in self.species if name not in ORDINARY)

    @functools.cached_property
    def unused(self) -> dict[str, str]:
        """The parameters that have no effect under its settings, each with the cause."""
        return {name: cause for segment in self.segments for name, cause in segment.unused(self.settings).items()}

    def without_unused(self, given: Collection[str] = ()) -> "EquationOfState":
        names = tuple(name for name in self.parameter_names if name in given or name not in self.unused)
        return self if names == self.parameter_names else _shared(dataclasses.replace(self, parameter_names=names))

    @functools.cached_property
    def defaults(self) -> dict[str, float]:
        """The values of the parameters that a named model supplies."""
        return {each.name: each.prior for each in self.parameters if isinstance(each.prior, float)}

    def names_in_order(self, count: int) -> Sequence[str]:
        """Return the parameters that so many values stand for: all, or those that have no default or an effect."""
        used = self.without_unused().parameter_names
        lists = [[name for name in names if name not in self.defaults] for names in (used, self.parameter_names)]
        return next(
            (names for names in (self.parameter_names, *lists, used) if len(names) == count), self.parameter_names
        )

    @functools.cached_property
    def parameters(self) -> list[Parameter]:
        own = {parameter.name: parameter for segment in self.segments for parameter in segment.parameters}
        return [own.get(name) or Parameter(name, "", None) for name in self.parameter_names]

    @functools.cached_property
    def densities(self) -> Floats:
        return self.family.densities({**self.family.settings, **self.settings})

    @property
    def table_rows(self) -> int:
        """The most rows that a model's table can have."""
        core_rows = self.densities.size + sum(segment.filled_rows for segment in self.segments)
        return (self.crust.computed_rows or int(np.size(self.crust.pressure)) + BRIDGE_ROWS) + core_rows

    def check_units(self, typical: Mapping[str, float]) -> None:
        values = dict(self.constants) | dict(typical)
        self.family.check_units(np.array([values[parameter.name] for parameter in self.family.parameters]))

    @functools.cached_property
    def quantities(self) -> dict[str, Quantity]:
        """All that its models have. The meta-model's K0, for one, is the matter's own, and not the parameter."""
        fixed = {name: value for name, value in self.constants if name not in self.settings}
        return own_quantities(self.family, self.parameters, fixed) | QUANTITIES

    def request(self, name: str, **arguments: Any) -> Request:
        """Describe a quantity at these arguments. A name such as radius_1_4 holds its one argument."""
        if name not in self.quantities and not arguments and (found := split_key(name, self.quantities)):
            name, arguments = found
        if name not in self.quantities:
            raise unknown_name("quantity", name, self.quantities)
        return self.quantities[name].at(**arguments)
