"""The likelihood terms that a job can list, and their compiled form.

Every term is a mixture of one or more components, and every component is a shape applied to one quantity.
"""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from nsdist.errors import InputError, unknown_name
from nsdist.physics.families.family import Family
from nsdist.physics.quantities import REQUEST, quantities_of, requests
from nsdist.settings import Settings

Positive = Annotated[float, Field(gt=0)]

BOX, BELL = 0, 1
MAX_COMPONENTS = 1000

COMPONENT = np.dtype(
    [
        ("request", REQUEST),
        ("shape", "i8"),
        ("centre", "f8"),
        ("lower", "f8"),  # a box's edges, or the widths on the two sides of a bell
        ("upper", "f8"),
        ("log_height", "f8"),  # relative to the bound on its term, so that no term adds more than zero
        ("term", "i8"),
        ("is_last", "i8"),  # of its term
    ]
)


class Component(NamedTuple):
    quantity: str
    argument: float
    shape: int
    centre: float
    lower: float
    upper: float
    height: float


class OnQuantity(Settings):
    quantity: str
    density: Annotated[float, Field(gt=0, le=10)] | None = None
    mass: Positive | None = None

    def argument(self, family: Family) -> float:
        known = quantities_of(family)
        if self.quantity not in known:
            raise unknown_name("quantity", self.quantity, known)
        if known[self.quantity].needs_nucleons and not family.has_nucleons:
            raise InputError(f"{family.name} has no composition, and so no {self.quantity}")
        needed = known[self.quantity].argument
        for key in ("density", "mass"):
            if (getattr(self, key) is None) == (key == needed):
                raise InputError(f"{self.quantity} {'needs a' if key == needed else 'takes no'} {key}")
        return self.density or self.mass or 0.0


class Gaussian(OnQuantity):
    kind: Literal["gaussian"]
    mean: float
    sigma: Positive

    def components(self, family: Family) -> list[Component]:
        height = 1 / (math.sqrt(2 * math.pi) * self.sigma)
        return [Component(self.quantity, self.argument(family), BELL, self.mean, self.sigma, self.sigma, height)]


class Cut(OnQuantity):
    kind: Literal["cut"]
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _has_room(self) -> "Cut":
        if self.min is None and self.max is None:
            raise InputError("a cut needs min, max or both")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise InputError(f"min is {self.min}, but must be below max, which is {self.max}")
        return self

    def components(self, family: Family) -> list[Component]:
        lower = -math.inf if self.min is None else self.min
        upper = math.inf if self.max is None else self.max
        return [Component(self.quantity, self.argument(family), BOX, 0.0, lower, upper, 1.0)]


class Causal(Settings):
    """Matter is stable, and sound is no faster than light, up to the centre of the heaviest star."""

    kind: Literal["causal"]

    def components(self, family: Family) -> list[Component]:
        return [Component("max_sound_speed", 0.0, BOX, 0.0, -math.inf, 1.0, 1.0)]


class Radius(Settings):
    """A split normal in the radius at one mass. A model that lacks so heavy a star is given its heaviest one's."""

    kind: Literal["radius"]
    mass: float = Field(ge=0.3, le=5)
    radius: float = Field(ge=4, le=40)
    error: Annotated[list[Positive], Field(min_length=2, max_length=2)] | Positive  # below, then above
    credibility: float | None = Field(None, gt=0, lt=1)  # of the interval, unless it is one standard deviation

    @property
    def sigmas(self) -> tuple[float, float]:
        below, above = self.error if isinstance(self.error, list) else (self.error, self.error)
        sigmas_in_error = NormalDist().inv_cdf(0.5 + 0.5 * self.credibility) if self.credibility else 1.0
        return below / sigmas_in_error, above / sigmas_in_error

    def components(self, family: Family) -> list[Component]:
        height = math.sqrt(2 / math.pi) / sum(self.sigmas)
        return [Component("radius_or_last", self.mass, BELL, self.radius, *self.sigmas, height)]


class Mixture(Settings):
    """The mean of several analyses of one source, which must not count as independent."""

    kind: Literal["mixture"]
    of: list[Annotated[Gaussian | Cut | Radius, Field(discriminator="kind")]] = Field(min_length=1)

    def components(self, family: Family) -> list[Component]:
        parts = [part for analysis in self.of for part in analysis.components(family)]
        return [part._replace(height=part.height / len(self.of)) for part in parts]


Term = Annotated[Gaussian | Cut | Causal | Radius | Mixture, Field(discriminator="kind")]


class Likelihood(NamedTuple):
    components: NDArray[Any]  # of COMPONENT, cheapest term first
    names: list[str]  # by `COMPONENT["term"]`
    log_bound: float  # add it to the compiled value to get ln L


def compile_terms(family: Family, terms: Mapping[str, Term]) -> Likelihood:
    """Order the terms by cost and lay them out for `likelihood.log_likelihood`."""
    parts = {}
    for name, term in terms.items():
        try:
            parts[name] = term.components(family)
        except InputError as error:
            raise InputError(f"terms.{name}: {error}") from None
    if (count := sum(map(len, parts.values()))) > MAX_COMPONENTS:
        raise InputError(f"terms lists {count:,} terms and analyses, but {MAX_COMPONENTS:,} are allowed")
    known = quantities_of(family)
    # Ties go by name, so that the order of a job's lines cannot change how a sum rounds.
    names = sorted(parts, key=lambda name: (max(known[part.quantity].source for part in parts[name]), name))
    rows, log_bound = [], 0.0
    for index, name in enumerate(names):
        bound = sum(part.height for part in parts[name])
        log_bound += math.log(bound)
        for position, part in enumerate(parts[name], 1):
            request = requests(family, [(part.quantity, part.argument)])[0]
            shape = (part.shape, part.centre, part.lower, part.upper, math.log(part.height / bound))
            rows.append((request, *shape, index, position == len(parts[name])))
    return Likelihood(np.array(rows, COMPONENT), names, log_bound)
