"""The sections of a job that set up its stages: every key, its default and its rule."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from nsdist.bnn.catalogue import LARGEST_CORRELATION, LARGEST_SKEW, LARGEST_TIDAL_ERROR, MOST_STARS, USUAL_STARS
from nsdist.bnn.layers import Activation
from nsdist.bnn.paper import PaperNetwork
from nsdist.campaign.tasks import STAGES, STARTS
from nsdist.errors import InputError, unknown_name, within
from nsdist.inference.bayesian_model import ModelSettings
from nsdist.inference.population.tilt import TargetMoments
from nsdist.likelihoods.base.on_quantities import QuantityName
from nsdist.likelihoods.mass_prior import LOWEST_MASSES
from nsdist.physics.quantity import Request
from nsdist.physics.workspace import SATURATION_NAMES
from nsdist.results.population import MOST_MODELS
from nsdist.settings import Positive, Settings
from nsdist.simulation.targets import MOST_TARGETS, NUCLEAR_TARGETS, targets_named

if TYPE_CHECKING:
    from nsdist.store.reading import Store

Fraction = Annotated[float, Field(gt=0, lt=1)]
# The paper's sets are numbered, and nobody should have to quote a number.
SetName = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


class Population(Settings):
    size: int = Field(25_287, ge=1, le=5_000_000)
    masses: list[Positive] = Field([1.0, 1.2, 1.4, 1.6, 1.8, 2.0], min_length=1, max_length=200)
    tilt: dict[str, TargetMoments] = Field(default_factory=dict)
    sampler: Literal["auto", "rejection", "chains"] = "auto"
    mix: list[ModelSettings] = Field(default_factory=list, max_length=15)  # more families, each as common as [model]'s
    targets: list[QuantityName] = Field(list(NUCLEAR_TARGETS), min_length=1, max_length=MOST_TARGETS)

    @property
    def requests(self) -> dict[str, Request]:
        return targets_named(self.targets)

    @model_validator(mode="after")
    def _tilts_known_parameters(self) -> "Population":
        with within("targets"):
            targets_named(self.targets)
        if self.tilt and self.mix:
            raise InputError("a tilt would change the families' shares, so it cannot go with mix")
        if any(model.file for model in self.mix):
            raise InputError("a family from a file can be model.family, but cannot be in mix")
        if self.tilt and self.sampler == "chains":
            raise InputError("a tilt needs independent draws, so sampler cannot be 'chains'")
        for name in self.tilt:
            if name not in SATURATION_NAMES:
                raise unknown_name("nuclear matter parameter in tilt", name, SATURATION_NAMES)
        return self


class Noise(Settings):
    mass: float = Field(ge=0, le=2)
    radius: float = Field(ge=0, le=10)
    skew: float = Field(default=0.0, ge=0, le=LARGEST_SKEW)
    correlation: float = Field(default=0.0, ge=0, le=LARGEST_CORRELATION)
    tidal: float = Field(default=0.0, ge=0, le=LARGEST_TIDAL_ERROR)


PAPER_NOISE = {
    "0": Noise(mass=0, radius=0),
    "1": Noise(mass=0.136, radius=0.626),
    "2": Noise(mass=0.271, radius=1.253),
}


class Mocks(Settings):
    noise_sets: list[SetName] = Field(list(PAPER_NOISE), min_length=1, max_length=20)
    noise: dict[str, Noise] = Field(default_factory=dict)
    replicas: int = Field(120, ge=1, le=10_000)
    stars: int = Field(5, ge=1, le=100)
    lowest_mass: float = Field(1.0, ge=LOWEST_MASSES[0], le=LOWEST_MASSES[1])
    test_fraction: Fraction = 0.1
    validation_fraction: Fraction = 0.2

    @property
    def levels(self) -> dict[str, Noise]:
        return {name: (PAPER_NOISE | self.noise)[name] for name in self.noise_sets}

    @property
    def have_further_errors(self) -> bool:
        return any(level.skew or level.correlation or level.tidal for level in self.levels.values())

    def noise_of(self, name: str) -> dict[str, Any]:
        """Return the arguments of `observe`. If one set has more than plain errors, all have those arrays."""
        level = self.levels[name]
        further = (level.skew, level.correlation, level.tidal) if self.have_further_errors else None
        return {
            "lowest_mass": self.lowest_mass,
            "mass_noise": level.mass,
            "radius_noise": level.radius,
            "further": further,
        }

    def split(self, models: int, chain_length: int = 1) -> tuple[int, int, int]:
        """Return the numbers of training, validation and test models, which follow each other in whole chains."""
        chains, least = -(-models // chain_length), int(chain_length > 1)
        test = max(round(self.test_fraction * chains), least)
        validation = max(round(self.validation_fraction * (chains - test)), least)
        training, validation = (chains - test - validation) * chain_length, validation * chain_length
        return training, validation, models - training - validation

    @model_validator(mode="after")
    def _names_known_sets(self) -> "Mocks":
        for name in self.noise_sets:
            if name not in PAPER_NOISE | self.noise:
                raise unknown_name("entry in noise_sets", name, PAPER_NOISE | self.noise)
            if self.noise_sets.count(name) > 1:
                raise InputError(f"noise_sets lists {name!r} more than once")
        return self


class Paper(Settings):
    depth: int = Field(default=3, ge=1, le=20)
    width: int = Field(default=10, ge=1, le=2048)
    activation: Activation = "sigmoid"
    covariance: Literal["diagonal", "full"] = "diagonal"
    steps: int = Field(default=40_000, ge=1, le=100_000_000)
    batch_size: int = Field(default=1536, ge=1, le=65_536)
    learning_rate: float = Field(default=0.02, gt=0, le=1)

    def network(self, stars: int, targets: int) -> PaperNetwork:
        return PaperNetwork(stars, self.depth, self.width, self.activation, targets)


class Network(Settings):
    width: int = Field(default=48, ge=4, le=1024)
    most_stars: int = Field(default=USUAL_STARS, ge=USUAL_STARS, le=MOST_STARS)
    steps: int | None = Field(default=None, ge=1, le=100_000_000)
    batch_size: int = Field(default=576, ge=1, le=65_536)
    learning_rate: float = Field(default=0.01, gt=0, le=1)

    def steps_for(self, models: int) -> int:
        """By default, a small population gets fewer steps, since it has less to teach."""
        return self.steps or min(max(models * 3 // 5, 1000), 15_000)


class Train(Settings):
    methods: list[Literal["network", "paper"]] = Field(["network"], min_length=1)
    parallel: Literal["auto", "horovod", "mpi4py"] = "auto"
    network: Network = Network()
    paper: Paper = Paper()


class Evaluate(Settings):
    many_stars: int = Field(18, ge=1, le=MOST_STARS)
    replicas: int = Field(100, ge=1, le=1000)
    models: int = Field(MOST_MODELS, ge=100, le=MOST_MODELS)  # the most that the exact method weighs
    crust: str | None = None  # of the named models


class Predict(Settings):
    stars: str
    method: Literal["network", "exact", "paper"] = "network"
    noise_set: SetName | None = None


class Start(Settings):
    """Stores that someone else made. They are copied, and bring the sections that made them."""

    population: str | None = None
    model: str | None = None

    @property
    def locations(self) -> dict[str, str]:
        return {STARTS[key]: location for key, location in self.model_dump(exclude_none=True).items()}

    def stores(self) -> dict[str, "Store"]:
        stores = {}
        for stage, location in self.locations.items():
            from nsdist.store.reading import Store

            stores[stage], wanted = Store.open(location), STAGES[stage].kind
            if (kind := stores[stage].attributes["kind"]) != wanted:
                raise InputError(f"start.{wanted} names {location}, which is a store of the kind {kind!r}")
        return stores


class Report(Settings):
    paper: Literal["bnn", "rmf"] | None = None  # whose numbered tables and figures the report has
