"""Every kind of term that a job can list, and the rule that nothing is counted twice."""

import functools
import hashlib
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from nsdist.errors import InputError
from nsdist.inference.terms import BELOW, BaseTerm, Causal, Component, Cut, Errors, Gaussian, MassPrior, Radius, sides
from nsdist.observations.measurements import Measurement, entry_named, from_catalogue, from_file, source_in
from nsdist.observations.theory import CHIRAL_EFT, Chiral, Pqcd
from nsdist.observations.user_term import Python
from nsdist.physics.families.family import Family
from nsdist.settings import Settings


class Measured(BaseTerm):
    """A term whose data are one or more equally trusted analyses of a star or a binary."""

    file: str | None = None
    columns: list[str] | None = None

    def measurements(self) -> list[Measurement]:
        raise NotImplementedError

    def factors(self, family: Family) -> list[list[Component]]:
        parts = [measurement.component() for measurement in self.measurements()]
        return [[part.shared_with(len(parts)) for part in parts]]


class SampleFile(Measured):
    kind: Literal["mass_radius", "gravitational_wave"]
    file: str
    source: str | None = None

    def measurements(self) -> list[Measurement]:
        return [from_file(self.file, self.columns, binary=self.kind == "gravitational_wave")]


class PulsarMass(BaseTerm):
    """The probability that the pulsar is no heavier than the model's heaviest star."""

    kind: Literal["pulsar_mass"]
    mass: float = Field(ge=0.5, le=4)
    error: Errors
    source: str | None = None

    def factors(self, family: Family) -> list[list[Component]]:
        return [[Component("max_mass", 0.0, BELOW, self.mass, *sides(self.error), stars=1)]]


class Observation(Measured):
    """An entry of the catalogue. A user's samples in `file` take the place of its compact fit."""

    kind: Literal["observation"]
    name: str

    @model_validator(mode="after")
    def _is_known(self) -> "Observation":
        if "mass" in entry_named(self.name) and self.file:
            raise InputError(f"{self.name} is a mass with an error, so it takes no file")
        if self.columns and not self.file:
            raise InputError("columns goes with file")
        return self

    def sources(self) -> set[str]:
        return {entry_named(self.name)["source"]}

    def measurements(self) -> list[Measurement]:
        entry = entry_named(self.name)
        if self.file:
            return [from_file(self.file, self.columns, binary=entry["source"].startswith("GW"))]
        return [] if "mass" in entry else [from_catalogue(name) for name in entry.get("mixture", [self.name])]

    def factors(self, family: Family) -> list[list[Component]]:
        if "mass" in (entry := entry_named(self.name)):
            return PulsarMass(kind="pulsar_mass", mass=entry["mass"], error=entry["error"]).factors(family)
        return super().factors(family)


def _named(term: Any) -> Any:
    return {"kind": "observation", "name": term} if isinstance(term, str) else term


Analysis = Gaussian | Cut | Radius | SampleFile | PulsarMass | Observation


class Mixture(BaseTerm):
    """The mean of several analyses of one source, which must not count as independent."""

    kind: Literal["mixture"]
    of: list[Annotated[Analysis, Field(discriminator="kind"), BeforeValidator(_named)]] = Field(min_length=1)

    def sources(self) -> set[str]:
        return set().union(*(analysis.sources() for analysis in self.of))

    def factors(self, family: Family) -> list[list[Component]]:
        return [[part.shared_with(len(self.of)) for analysis in self.of for part in analysis.factors(family)[0]]]


Term = Annotated[
    Analysis | Causal | Mixture | MassPrior | Chiral | Pqcd | Python,
    Field(discriminator="kind"),
    BeforeValidator(_named),
]


class Terms(Settings):
    terms: dict[str, Term]


def analyses(term: BaseTerm) -> list[Any]:
    return list(term.of) if isinstance(term, Mixture) else [term]


@functools.lru_cache(64)
def _digest(path: Path, stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def recorded_name(file: str) -> str:
    """Return what a store records in place of a path. A changed file is a changed job."""
    return (
        file
        if "(sha256 " in file
        else f"{Path(file).name} (sha256 {_digest(Path(file), Path(file).stat().st_mtime_ns)})"
    )


def sources_of(name: str, term: BaseTerm) -> set[str]:
    """Return what a term measures, as far as its keys, its name and its files' names say."""
    found = term.sources()
    for part in analyses(term):
        stated, file = getattr(part, "source", None), getattr(part, "file", None)
        if not isinstance(part, Observation):
            named = (source_in(stated) or stated) if stated else source_in(name) or source_in(Path(file or "").name)
            found |= {named} if named else set()
        if file and not isinstance(part, Python):
            found.add(f"the samples with the checksum {recorded_name(file).rpartition(' ')[2][:-1]}")
    return found


def _is_low_density_neutron_matter(term: BaseTerm) -> bool:
    return (
        isinstance(term, Cut | Gaussian)
        and term.quantity in ("neutron_pressure", "neutron_energy")
        and (term.density or 1) < 0.2
    )


def refuse_double_counting(terms: Mapping[str, BaseTerm]) -> None:
    sources = {name: sources_of(name, term) for name, term in terms.items()}
    for (first, a), (second, b) in itertools.combinations(terms.items(), 2):
        shared = sources[first] & sources[second]
        if {type(a), type(b)} & {Chiral} and any(map(_is_low_density_neutron_matter, (a, b))):
            shared = {CHIRAL_EFT}
        elif isinstance(a, Cut | Gaussian) and isinstance(b, Cut | Gaussian):
            shared = set()  # they may bound different things of one source
        if a == b and not isinstance(a, Radius | PulsarMass):
            shared = {"the same constraint"}
        if shared:
            raise InputError(
                f"{first} and {second} would count {min(shared)} twice. Keep one; or, for two analyses of one "
                "source, use "
                "a mixture. The X-ray posteriors of the catalogue already hold their pulsars' radio masses"
            )
