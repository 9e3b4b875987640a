"""Run tempered chains until they can be trusted, and find the evidence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field, model_validator

from nsdist import seeds
from nsdist.compiled.jit import Floats
from nsdist.errors import InputError, within
from nsdist.inference.mcmc.diagnostics import LARGEST_R_HAT, convergence
from nsdist.inference.mcmc.evidence import bridge
from nsdist.inference.mcmc.ladder import FIRST_COORDINATE, LOG_WEIGHT
from nsdist.inference.mcmc.moves.independence import draw_from_coldest, log_density_ratios_of_coldest
from nsdist.inference.mcmc.tempering import BLOCK, Chains, State, Tempering
from nsdist.inference.target import MOST_QUANTITIES
from nsdist.likelihoods.base.on_quantities import QuantityName, request_of
from nsdist.physics.batch import ONSETS, URCA_MASS
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.quantity import Request
from nsdist.physics.workspace import SATURATION_NAMES

MOST_DRAWS = 3_000_000  # every rank holds them all, in about 1.5 GB
FEWEST_SWEEPS = 200
CHECK_GROWTH = 1.25
EVIDENCE_BATCH, FEWEST_BATCHES, MOST_BATCHES = 200, 16, 1024
EVIDENCE_ERROR = 0.02  # more batches are drawn until its error is below this, or they outnumber the draws

# These say when to stop, and change no draw. Raising them extends a finished fit.
GOAL_KEYS = ("effective_size", "min_draws", "max_draws")


DEFAULT_QUANTITIES = (*SATURATION_NAMES, "max_mass", "max_mass_radius", "radius_1_4", "tidal_deformability_1_4")


class FitSettings(Tempering):
    # What is kept of each draw, besides its parameters.
    quantities: list[QuantityName] = Field(default=list(DEFAULT_QUANTITIES), max_length=MOST_QUANTITIES)
    effective_size: int = Field(default=2000, ge=1, le=MOST_DRAWS)
    min_draws: int = Field(default=0, ge=0, le=MOST_DRAWS)
    max_draws: int = Field(default=1_000_000, ge=1, le=MOST_DRAWS)

    @model_validator(mode="after")
    def _has_room(self) -> "FitSettings":
        least = max(self.min_draws, FEWEST_SWEEPS * self.chains)
        if self.max_draws < least:
            raise InputError(
                f"max_draws is {self.max_draws:,}, but must be at least {least:,}: "
                f"no less than min_draws, and {FEWEST_SWEEPS} for each chain"
            )
        return self

    def requests(self, eos: EquationOfState) -> list[Request]:
        """A fit that keeps any quantity also keeps the onsets of any hyperons, Deltas and quarks, and then of Urca."""
        onsets = [f"{name}_{species}" for species in eos.exotic_species for name in ONSETS] if self.quantities else []
        onsets += [URCA_MASS] if onsets and eos.family.has_nucleons else []
        with within("quantities"):
            requests = [request_of(eos, each) for each in (*self.quantities, *onsets)]
        return list({request.key: request for request in requests}.values())

    def _sweeps(self, draws: int) -> int:
        return BLOCK * math.ceil(draws / (BLOCK * self.chains))

    def next_check(self, sweeps: int) -> int:
        """Return the first check at or after `sweeps`. The series is fixed, so a longer fit repeats a shorter one."""
        check = FEWEST_SWEEPS
        while check < max(sweeps, self._sweeps(max(self.min_draws, self.effective_size))):
            check = BLOCK * math.ceil(check * CHECK_GROWTH / BLOCK)
        return max(sweeps, min(check, self._sweeps(self.max_draws)))

    def is_met(self, diagnostics: Floats) -> bool:
        """`diagnostics` has R-hat and the two effective sizes, for each parameter."""
        return bool(diagnostics[:, 0].max() < LARGEST_R_HAT and diagnostics[:, 1:].min() >= self.effective_size)

    def is_finished(self, sweeps: int, diagnostics: Floats) -> bool:
        enough = sweeps >= self._sweeps(self.min_draws) and self.is_met(diagnostics)
        return enough or sweeps >= self._sweeps(self.max_draws)


@dataclass
class Fitting:
    chains: Chains
    settings: FitSettings
    state: State
    stretches: list[Floats] = field(default_factory=list)  # of the coldest walkers, each (chains, draws, columns)
    diagnostics: Floats | None = None  # at the last check

    def draws(self, columns: slice | int) -> Floats:
        return np.concatenate([stretch[..., columns] for stretch in self.stretches], axis=1)

    @property
    def points(self) -> Floats:
        return self.draws(slice(FIRST_COORDINATE, FIRST_COORDINATE + self.chains.target.dimensions))

    def values(self, columns: range) -> Floats:
        first = FIRST_COORDINATE + self.chains.target.dimensions
        return self.draws(slice(first + columns.start, first + columns.stop))

    def expected_sweeps(self) -> int:
        """Return a guess at all the sweeps, burn-in included."""
        state, settings = self.state, self.settings
        if state.burning:
            return max(settings.burn_in, state.blocks * BLOCK) + 4 * settings.next_check(0)
        needed = max(state.sweeps + 1, self._needed or 4 * settings.next_check(0))
        return state.round_start * BLOCK + settings.next_check(min(needed, settings.max_draws // settings.chains))

    _needed: int = 0

    def run(self) -> Iterator[None]:
        """Sample until the goal is met, pausing after each stretch, when a checkpoint can be taken."""
        state, settings = self.state, self.settings
        while state.burning:
            self.chains.burn(state)
            yield
        check = settings.next_check(state.sweeps)
        while True:
            while state.sweeps < check:
                self.stretches.append(self.chains.sample(state, check))
                self.chains.review(state, self.stretches)
                yield
            parameters = np.moveaxis(self.values(range(self.chains.target.dimensions)), -1, 0)
            self.diagnostics = np.array(self.chains.spread(convergence, parameters))
            if settings.is_finished(state.sweeps, self.diagnostics):
                return
            self._needed = int(state.sweeps * settings.effective_size / max(self.diagnostics[:, 1:].min(), 1))
            check = settings.next_check(state.sweeps + BLOCK)

    def finish(self) -> "Fitting":
        for _ in self.run():
            pass
        return self

    @property
    def has_converged(self) -> bool:
        return self.diagnostics is not None and self.settings.is_met(self.diagnostics)

    def log_evidence(self) -> tuple[float, float]:
        """Return the log evidence over the whole prior, and its standard error."""
        target, shapes, points = self.chains.target, self.state.shapes, self.points

        def propose(batch: int) -> Floats:
            proposed = draw_from_coldest(shapes, seeds.generator(self.chains.seed, "evidence", batch), EVIDENCE_BATCH)
            return target.log_weights(proposed) - log_density_ratios_of_coldest(shapes, proposed)

        ratios = np.stack(self.chains.spread(lambda chain: log_density_ratios_of_coldest(shapes, chain), points))
        posterior, proposed = self.draws(LOG_WEIGHT) - ratios, self.chains.spread(propose, range(FEWEST_BATCHES))
        most = min(MOST_BATCHES, points[..., 0].size // EVIDENCE_BATCH)
        while True:
            log_mean, error = bridge(posterior, np.concatenate(proposed))
            if error < EVIDENCE_ERROR or len(proposed) >= most:
                break
            proposed += self.chains.spread(propose, range(len(proposed), 2 * len(proposed)))
        return log_mean + target.log_scale, error
