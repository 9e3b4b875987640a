"""What a family of equations of state has to provide."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from nsdist.jit import Floats, Record

PlugIn = Callable[[Record], int]


@dataclass(frozen=True)
class Parameter:
    name: str
    unit: str
    prior: tuple[float, float]  # uniform between these
    symbol: str = ""  # in TeX, for figures
    shapes: tuple[str, float] | None = None  # the named quantity that it sets most directly, and at what density


@dataclass(frozen=True)
class Named:
    """A quantity of the family's own, which depends on the density."""

    unit: str
    symbol: str


@dataclass(frozen=True)
class Coordinates:
    """Variables in which the constraints on a family are easier to meet than in its parameters."""

    names: tuple[str, ...]  # each is a parameter or a nuclear matter parameter
    # Reads `model.coordinates`; writes `model.parameters` and ln |d parameters / d coordinates|.
    to_parameters: PlugIn


@dataclass(frozen=True)
class Family:
    """A family's functions are plain Python that numba can compile.

    Each takes a `model.MODEL` record and returns `model.SUCCEEDED` or `model.FAILED`.
    """

    name: str
    parameters: tuple[Parameter, ...]
    settings: Mapping[str, float]  # the defaults, in the order of `model.settings`
    crust: str
    # The densities (fm^-3) of the core's rows, given the settings. It raises InputError for impossible ones.
    densities: Callable[[Mapping[str, float]], Floats]
    # Reads the parameters and settings; writes `model.constants` and `model.nucleon_mass`.
    prepare: PlugIn
    # One Newton step on the field equations, as `model.POINT` describes.
    matter: PlugIn
    named_quantities: Mapping[str, Named] = field(default_factory=dict)  # in the order of `point.named`
    coordinates: Coordinates | None = None

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]
