"""An equation of state, compiled and linked into a workspace."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from nsdist.compiled.jit import Floats
from nsdist.compiled.plug_ins import Kernel, Linker, PlugIn, State, refer
from nsdist.errors import InputError
from nsdist.physics.eos.crust import BRIDGE_ROWS
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.eos.family import MEAN_FIELD
from nsdist.physics.matter.functional import DENSITY_PAIR, matter_from_energy
from nsdist.physics.steps import Step
from nsdist.physics.workspace import WORKSPACE, on_model

Result = TypeVar("Result")


class Solver:
    """It holds one model at a time, so each thread needs its own."""

    def __init__(self, eos: EquationOfState, bridge_rows: int = BRIDGE_ROWS) -> None:
        self.eos, self.linker, self.workspace = eos, Linker(), np.zeros(1, WORKSPACE)
        self.states = [self.linker.state(segment.fields) for segment in eos.segments]
        crust = eos.crust.plug_in(bridge_rows)
        self.crust_state = self.linker.state(crust.fields)
        self._steps: list[Step] = []
        model, family = self.workspace[0], eos.family
        for name, value in eos.constants:
            self.cell(name)[0] = value
        for index, name in enumerate(eos.parameter_names):
            refer(model["parameter_cells"][index], self.cell(name))
        model["parameter_count"], model["segment_count"] = len(eos.parameter_names), len(eos.segments)

        for index, (segment, state) in enumerate(zip(eos.segments, self.states, strict=True)):
            model["prepare"][index] = self.link(segment.prepare, state)
            model["fill"][index] = self.link(segment.fill, state)
        if family.function:  # a user's, which the family's own kernels call
            model["energy"] = self.linker.link(family.function, self.states[0])
        elif family.energy:
            model["energy"] = self.linker.link(PlugIn(family.energy, DENSITY_PAIR), self.states[0])
        model["matter"] = self.linker.link(on_model(matter_from_energy)) if family.energy else self.link(family.matter)
        model["in_prior"] = self.link(family.in_prior)
        if any(segment.needs is MEAN_FIELD for segment in eos.segments):
            model["mesons"] = self.link(family.mesons)
        refer(model["family_state"], self.states[0].record.view("f8"))

        model["crust"] = self.linker.link(crust, self.crust_state)
        model["crust_top"], model["covered_density"] = eos.crust.table.energy_density[-1], eos.crust.covered_density
        model["mended_density"] = 0.0 if eos.crust.covered_density else family.mended_density
        model["core_densities"], model["densities"][: eos.densities.size] = eos.densities.size, eos.densities
        for name in family.kinks:
            model["is_kink"][np.argmin(np.abs(eos.densities - eos.settings[name]))] = True

    def link(self, kernel: Kernel | None, state: State | None = None) -> tuple[int, int]:
        """Link one of a segment's kernels to its state, which is by default the family's."""
        return self.linker.link(on_model(kernel), state or self.states[0]) if kernel else (0, 0)

    def cell(self, name: str) -> Floats:
        """Return the place at which a segment's state keeps a parameter, a setting or a coordinate."""
        for segment, state in zip(self.eos.segments, self.states, strict=True):
            if name in segment.places:
                return state.cell(*segment.places[name])
        return (self.crust_state if name in self.eos.crust.settings else self.states[0]).cell(name)

    def mask(self, *steps: Step) -> int:
        """Return the bits of these steps and of all that they need, for `steps.require`."""
        needed = dict.fromkeys(earlier for step in steps for earlier in step.lineage)
        for step in (step for step in needed if step not in self._steps):
            self.workspace[0]["steps"][len(self._steps)] = self.linker.link(step.plug_in), step.cost
            self._steps.append(step)
        return sum(1 << self._steps.index(step) for step in needed)

    def run(self, driver: Callable[..., Result], *arguments: Any) -> Result:
        """Call a driver. An exception in it is given the model's parameters, and any user's code that it came from."""
        try:
            return driver(*arguments)
        except BaseException as error:
            culprit = self.linker.interrupted_user_code()
            if not (isinstance(error, Exception) and (culprit or isinstance(error, FloatingPointError))):
                raise
            values = zip(self.eos.parameter_names, self.workspace[0]["parameters"].tolist(), strict=False)
            where = "for the parameters " + ", ".join(f"{name} = {value!r}" for name, value in values)
            if culprit:
                what = error if isinstance(error, InputError) else f"raised {error!r}"
                raise InputError(f"{culprit} {what} {where}") from error
            if function := self.eos.family.function:
                raise InputError(f"{function.user_code} gave NaN in {error} {where}") from None
            raise FloatingPointError(f"a calculation gave NaN in {error} {where}") from None
