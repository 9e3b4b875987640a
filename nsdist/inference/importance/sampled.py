"""The exact posterior of a catalogue by tempered chains, for where the stars leave too few of a population's models.

The likelihood is that of `exact`, on the cells of one model at a time. Each family of a mixed population is sampled by
itself. They are equally common before the stars, so afterwards each has a share in proportion to Z(with)/Z(without).
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nsdist.compiled.jit import Floats, Record
from nsdist.compiled.plug_ins import view
from nsdist.inference.bayesian_model import BayesianModel
from nsdist.inference.importance.cells import CELL, lay_cells
from nsdist.inference.importance.exact import LEAST_LIKELIHOOD, TIDAL_BELOW, add_likelihood, mass_weights
from nsdist.inference.mcmc.fitting import FitSettings, Fitting
from nsdist.inference.mcmc.learning import one_thread
from nsdist.inference.mcmc.tempering import Chains
from nsdist.inference.weight import target_of
from nsdist.likelihoods.base.term import Factor, Term
from nsdist.likelihoods.mass_prior import MassPrior
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.quantity import Request
from nsdist.physics.steps import TRACK
from nsdist.physics.workspace import on_model
from nsdist.statistics import normalised

HEAVIEST = 4.0  # solar masses; the cells end here
SETTINGS = FitSettings(chains=8, temperatures=4, effective_size=500, max_draws=200_000, quantities=[])


def log_likelihood(model: Record, term: Record) -> float:
    cells, stars, total, log_total = view(term.cells), view(term.stars), view(term.total), 0.0
    lay_cells(model.track, term.lowest_mass, view(term.sums), cells, 0)
    for index in range(len(stars)):
        total[0] = 0.0
        add_likelihood(cells, stars[index], view(term.in_mass)[index], total)
        log_total += math.log(max(total[0], LEAST_LIKELIHOOD))
    return min(log_total, 0.0)


class _Catalogue(Term):
    stars: Any  # the rows of `exact`, in which an error may be infinite
    lowest_mass: float

    def factors(self, eos: EquationOfState) -> list[Factor]:
        stars, edges = np.array(self.stars), np.arange(self.lowest_mass, HEAVIEST, CELL)
        moments = 5 if np.isfinite(stars[:, TIDAL_BELOW]).any() else 3
        room = {
            "cells": np.zeros((moments, 2 * edges.size, 1), np.float32),
            "sums": np.zeros((2, edges.size, 5)),
            "total": np.zeros(1, np.float32),
        }
        in_mass = mass_weights(np.tile(edges, 2), stars)
        plug_in = on_model(log_likelihood, stars=stars, in_mass=in_mass, lowest_mass=self.lowest_mass, **room)
        return [Factor(plug_in, 0.0, (TRACK,), stars=len(stars))]


class Sampled(NamedTuple):
    values: Floats  # (draws, requests)
    weights: Floats  # they add up to 1
    effective_size: float
    has_converged: bool


def _fitted(model: BayesianModel, requests: Sequence[Request], tilt: Floats | None) -> Fitting:
    chains = Chains(target_of(model, requests, tilt), SETTINGS, seed=0)
    return Fitting(chains, SETTINGS, chains.start()).finish()


@one_thread()
def sample_catalogue(
    models: Sequence[BayesianModel],
    stars: Floats,
    requests: Sequence[Request],
    *,
    lowest_mass: float,
    added: Mapping[str, Term],
    tilt: Floats | None,
) -> Sampled:
    """The prior on masses is `to-max-mass`. The population's own terms stay as they are."""
    terms = {"the prior on masses": MassPrior(kind="mass_prior", prior="to-max-mass", lowest_mass=lowest_mass), **added}
    terms |= {"the stars": _Catalogue(kind="catalogue", stars=stars, lowest_mass=lowest_mass)} if len(stars) else {}
    fits = [_fitted(model.with_terms({**model.terms, **terms}), requests, tilt) for model in models]
    shares = np.ones(1)
    if len(models) > 1:
        before = [_fitted(model, (), tilt).log_evidence()[0] for model in models]
        shares = normalised(np.nan_to_num(np.subtract([fit.log_evidence()[0] for fit in fits], before), nan=-1e9))
    values = [
        fit.values(range(len(model.priors), len(model.priors) + len(requests))).reshape(-1, len(requests))
        for fit, model in zip(fits, models, strict=True)
    ]
    weights = np.concatenate([np.full(len(own), share / len(own)) for own, share in zip(values, shares, strict=True)])
    sizes = [fit.diagnostics[:, 1].min() for fit in fits if fit.diagnostics is not None]
    has_converged = all(fit.has_converged for fit, share in zip(fits, shares, strict=True) if share > 0.01)
    return Sampled(np.concatenate(values), weights, float(1 / np.sum(shares**2 / sizes)), has_converged)
