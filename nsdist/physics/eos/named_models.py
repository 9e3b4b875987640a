"""Published models by name, computed from their couplings."""

import dataclasses
import functools
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from nsdist.errors import unknown_name
from nsdist.physics.eos import skyrme
from nsdist.physics.eos.baryons import BARYONS
from nsdist.physics.eos.families import FAMILIES
from nsdist.physics.eos.family import Segment
from nsdist.physics.eos.names import split_name

# Under a crust that cannot cover them, a published model's unstable rows below this density (fm^-3) are dropped.
MENDED_DENSITY = 0.1


@dataclass(frozen=True)
class NamedModel:
    name: str
    citation: str
    family: str
    parameters: Sequence[float]
    settings: Mapping[str, float] = field(default_factory=dict)
    fortin: bool = False
    recalled: str | None = None
    potentials: Mapping[str, float] = field(default_factory=dict)  # the parameters of its parts

    @functools.cached_property
    def segments(self) -> tuple[Segment, ...]:
        """Its family and any parts, in which every parameter is by default fixed at this model's value."""
        base, parts = split_name(self.family)
        family = skyrme.FAMILY if base == "skyrme" else FAMILIES[base]
        values = dict(zip((each.name for each in family.parameters), self.parameters, strict=True)) | {
            **self.potentials
        }
        named = (
            dataclasses.replace(family, name=self.name, mended_density=MENDED_DENSITY),
            *(dataclasses.replace(BARYONS[part], name="") for part in parts),
        )
        return tuple(
            dataclasses.replace(
                segment,
                parameters=tuple(
                    dataclasses.replace(each, prior=float(values[each.name])) if each.name in values else each
                    for each in segment.parameters
                ),
                settings={name: float(self.settings.get(name, value)) for name, value in segment.settings.items()},
            )
            for segment in named
        )


@functools.cache
def named_models() -> dict[str, NamedModel]:
    listed = tomllib.loads((files("nsdist.physics.eos") / "named_models.toml").read_text())
    for entry in (entry for entry in listed.values() if "base" in entry):
        base = listed[entry.pop("base")]
        entry["family"], entry["parameters"] = "+".join([base["family"], *entry.pop("parts")]), base["parameters"]
        entry["settings"] = base["settings"] | entry.get("settings", {})
    return {name: NamedModel(name, **entry) for name, entry in listed.items()}


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def named_model(name: str) -> NamedModel:
    """Letter case and hyphens do not matter, so DD-ME2 and ddme2 are both DDME2."""
    for model in named_models().values():
        if _plain(model.name) == _plain(name):
            return model
    raise unknown_name("model", name, named_models())
