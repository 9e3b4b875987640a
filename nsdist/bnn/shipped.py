"""The network that comes with nsdist, which `jobs/any-model.toml` trained and `tools/ship_network.py` packed."""

import functools
import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from nsdist.inference.importance.cells import Cells

JOB = "any-model"
WEIGHTS, RECORD = "any_model.npz", "any_model.json"  # the second has the job and its scores


@dataclass(frozen=True)
class ShippedModel:
    """It reads as a model store does. Its reference models are cells already, so that nothing need be compiled."""

    job: dict[str, Any]
    arrays: dict[str, Any]

    def read(self, name: str, *index: int) -> Any:
        return self.arrays[name][index]

    @functools.cached_property
    def cells(self) -> Cells:
        values = self.arrays["cells"].astype(np.float32)
        values[2::2] **= 2  # half precision holds a width, but not its square
        return Cells(self.job["mocks"]["lowest_mass"], int(self.arrays["layers"]), values)


@functools.cache
def shipped_model() -> ShippedModel:
    with (files("nsdist.bnn") / WEIGHTS).open("rb") as file:
        return ShippedModel(json.loads((files("nsdist.bnn") / RECORD).read_text())["job"], dict(np.load(file)))
