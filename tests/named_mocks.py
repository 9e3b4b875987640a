"""The shipped network on mocks of every named model, none of which it has seen."""

import functools

import numpy as np

import nsdist
from nsdist.bnn.shipped import shipped_model
from nsdist.bnn.trained import TrainedNetwork, network_stars
from nsdist.inference.importance import exact
from nsdist.physics.eos.named_models import named_models
from nsdist.simulation.targets import targets_of

TARGETS = list(targets_of(shipped_model().job))


@functools.cache
def _truths():
    models = []
    for name in named_models():
        masses = np.linspace(1.0, nsdist.solve(name).max_mass.item() - 1e-4, 300)
        models.append(
            (
                masses,
                nsdist.quantity("radius", name, mass=masses).values,
                [nsdist.quantity(key, name).item() for key in TARGETS],
            )
        )
    return models


def named_answers(stars, radius_error, mass_error=0.1, replicas=20, stated=1.0):
    """Return residuals and ranks of the truths, as (models, replicas, targets). Errors are `stated` times the real."""
    network, generator, found = TrainedNetwork.of(shipped_model(), 4), np.random.default_rng(stars), []
    for masses, radii, truth in _truths():
        mass = generator.uniform(masses[0], masses[-1], (replicas, stars))
        seen = generator.normal(mass, mass_error), generator.normal(np.interp(mass, masses, radii), radius_error)
        posteriors = network.posteriors(
            network_stars(exact.measured(*seen, mass_error * stated, radius_error * stated))
        )
        truth = np.array(truth)[:, None]
        found.append([(posteriors.moments().mean - truth).T, posteriors.ranks(truth).T])
    return np.moveaxis(found, 1, 0)


def inside_95(ranks):
    return np.mean(np.abs(ranks - 0.5) < 0.475, axis=(0, 1))
