"""What a family of equations of state, and a part that is added to one, have to provide.

Their kernels are plain Python that numba can compile. Each takes a `WORKSPACE` record and the segment's own state,
which has a field for each parameter, setting and constant. It returns whether it succeeded.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nsdist.compiled.jit import Floats
from nsdist.compiled.plug_ins import Kernel, PlugIn
from nsdist.errors import InputError


@dataclass(frozen=True)
class Parameter:
    name: str
    unit: str
    prior: tuple[float, float] | float | dict[str, Any] | None  # by default, as a job would give it
    symbol: str = ""  # in TeX, for figures
    place: tuple[str, int] | None = None  # an element of one of the `constants`, if it has no field of its own
    shapes: tuple[str, float] | None = None  # the family's quantity that it sets most directly, and at what density
    is_latent: bool = False  # it means nothing alone, so tables and figures leave it out


def normal(mean: float, sigma: float) -> dict[str, Any]:
    return {"kind": "normal", "mean": mean, "sigma": sigma}


@dataclass(frozen=True)
class OwnQuantity:
    """A quantity that the family writes into a field: in `matter`, or if it has a `meaning`, once in `prepare`."""

    unit: str
    symbol: str
    field: str
    meaning: str = ""


@dataclass(frozen=True)
class Need:
    """What a part or a crust asks of a family."""

    description: str
    is_met: Callable[["Family"], bool]


NUCLEONS = Need("a family with a composition of nucleons", lambda family: family.has_nucleons)
MEAN_FIELD = Need("a mean field of mesons", lambda family: family.mesons is not None)


@dataclass(frozen=True)
class Coordinates:
    """Variables in which the constraints on a family are easier to meet than in its parameters."""

    names: tuple[str, ...]  # each is a parameter, or a nuclear matter parameter that is among the `constants`
    # From those, it writes the other parameters, and returns ln |d parameters/d coordinates|, or -inf if none exist.
    to_parameters: Kernel
    holds_for: Callable[[Mapping[str, float]], bool]  # whether the map is right under these settings


@dataclass(frozen=True, eq=False, kw_only=True)
class Segment:
    """One range of densities of an equation of state. A part is a segment that replaces the rows above its start."""

    name: str
    parameters: tuple[Parameter, ...]
    prepare: Kernel  # it runs once for each model, and fails for parameters at which the segment is not defined
    settings: Mapping[str, float] = field(default_factory=dict)  # their defaults
    setting_places: Mapping[str, tuple[str, int]] = field(default_factory=dict)  # as for a `Parameter`
    # Settings that take names. Each gives the values of the other settings that they stand for, which a store records.
    choices: Mapping[str, Callable[[Any], Mapping[str, float]]] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)  # more fields, as `compiled.plug_ins` lists them
    fill: Kernel | None = None  # it appends at most `filled_rows` rows to the core. If it fails, `core_end` says why
    filled_rows: int = 0
    needs: Need | None = None
    # Given the settings that are the same for every model: the particles that it adds, and the parameters that have no
    # effect, each with the cause.
    species: Callable[[Mapping[str, float]], tuple[str, ...]] = lambda _: ()
    unused: Callable[[Mapping[str, float]], Mapping[str, str]] = lambda _: {}

    @functools.cached_property
    def places(self) -> dict[str, tuple[str, int]]:
        """The field and the element that hold each parameter and setting."""
        settings = {name: self.setting_places.get(name, (name, 0)) for name in self.settings}
        return {p.name: p.place or (p.name, 0) for p in self.parameters} | settings

    @functools.cached_property
    def fields(self) -> dict[str, Any]:
        return dict.fromkeys((name for name, _ in self.places.values()), 0.0) | dict(self.constants)


@dataclass(frozen=True, eq=False, kw_only=True)
class Family(Segment):
    """The first segment of a core. Its `prepare` also sets `model.nucleon_mass`."""

    crust: str
    # Where beta equilibrium is solved (fm^-3), given the settings. It raises InputError for impossible ones.
    densities: Callable[[Mapping[str, float]], Floats] = lambda _: np.empty(0)
    kinks: Sequence[str] = ()  # the settings that name those densities at which the sound speed jumps
    # Nucleon matter, if the family has any. `matter` takes the Newton step that `workspace.POINT` describes. Or else
    # `energy` takes the densities of neutrons and protons in place of the workspace, and returns MeV/fm^3.
    matter: Kernel | None = None
    energy: Kernel | None = None
    mesons: Kernel | None = None  # what `records.MEAN_FIELD` describes, if more baryons can join. Its first field is S
    # The parameter that is the density at which nucleon matter ends, given the settings; None if it does not end.
    nucleons_end_at: Callable[[Mapping[str, float]], str | None] = lambda _: None
    in_prior: Kernel | None = None  # fails for parameters that the prior leaves out
    sources: frozenset[str] = frozenset()  # the theory or data that it already holds, and that no term may add again
    prior_was_tuned: bool = False  # to astrophysical data, which flatters its evidence
    quantities: Mapping[str, OwnQuantity] = field(default_factory=dict)
    flags: Sequence[str] = ()  # those of its quantities that are true or false, which `solve` gives beside `causal`
    coordinates: Coordinates | None = None
    mended_density: float = 0.0  # fm^-3; below it, a dip in the pressure is taken for a jump in density
    function: PlugIn | None = None  # a user's, which becomes `model.energy`
    check_units: Callable[[Floats], None] = lambda _: None  # given typical parameters

    @property
    def has_nucleons(self) -> bool:
        return bool(self.matter or self.energy)


def core_densities(settings: Mapping[str, float]) -> Floats:
    """Return the rows that serve any smooth family, from its setting `core_density`."""
    if not 0.01 <= settings["core_density"] <= 0.2:
        raise InputError(f"core_density is {settings['core_density']}, but must be from 0.01 to 0.2 fm^-3")
    return np.geomspace(settings["core_density"], 2.5, 72)
