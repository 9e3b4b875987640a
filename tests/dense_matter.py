"""Draws of the priors with hyperons, quarks or a liquid drop, and the laws that each of their rows must obey."""

import functools
from pathlib import Path

import numpy as np

import nsdist
from nsdist.physics.batch import evaluate
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.species import INDEX, SPECIES
from tests.models import prior_draws

NSEOS = Path(__file__).with_name("nseos_family.py")
NUCLEAR = {"n0": (0.153, 0.005), "E0": (-16.1, 0.2), "K0": (230, 40), "Jsym": (32.5, 1.8)}
STEP = 2e-6  # of the density


@functools.cache
def sound_nucleons(family, size):
    """Return models that saturate as nuclei do, whose neutron matter is stable, and that have stars."""
    if family in ("metamodel", "point-coupling-rmf"):
        draws = prior_draws(family, 10 * size)
    else:
        terms = [{"kind": "gaussian", "quantity": name, "mean": m, "sigma": s} for name, (m, s) in NUCLEAR.items()]
        draws = np.unique(nsdist.Problem(family, terms).fit(effective_size=size, progress=False).parameters, axis=0)
        draws = np.random.default_rng(0).permutation(draws)[: 10 * size]
    pressure = nsdist.quantity("neutron_pressure", family, draws, density=np.arange(0.002, 0.155, 0.008)).values
    draws = draws[(np.diff(pressure, prepend=0) > 0).all(axis=1)]
    return draws[nsdist.solve(family, draws).status == 0]


def draws_on_sound_nucleons(family, count, size=300):
    draws, base = prior_draws(family, count), family.partition("+")[0]
    if base != "strange-quark":
        nucleons = sound_nucleons(base, size)
        draws[:, : nucleons.shape[1]] = np.resize(nucleons, (count, nucleons.shape[1]))
    return draws


NEW_PRIORS = [
    *(
        (f"{family}+{part}", None)
        for family in ("nonlinear-rmf", "ddb", "density-dependent-rmf")
        for part in ("hyperons", "deltas", "hyperons+deltas", "bag-maxwell", "bag-gibbs", "hyperons+bag-gibbs")
    ),
    ("metamodel+bag-maxwell", None),
    ("metamodel+bag-gibbs", None),
    ("point-coupling-rmf+bag-gibbs", None),
    ("strange-quark", None),
    *((family, "liquid-drop") for family in ("nonlinear-rmf", "ddb", "density-dependent-rmf", "metamodel")),
]
# These say what the matter does. Any other status may be the solver's own failure.
PHYSICAL = ("usable", "vanishing_dirac_mass", "unstable_matter", "quarks_below_saturation")


def row_errors(solved):
    """Return the largest charge and the largest error in the baryon number, for each baryon, on any row."""
    species = [SPECIES[INDEX[name]] for name in solved.species.values]
    baryons = [{"lepton": 0, "quark": 1 / 3}.get(each.multiplet, 1) for each in species]
    fractions = solved.eos_fraction.values.astype(float)
    charge, number = fractions @ [each.charge for each in species], fractions @ baryons
    return np.nanmax(np.abs(charge)), np.nanmax(np.abs(number - 1))


def first_law_errors(family, parameters, densities, **options):
    """Return |(d eps/dn)/mu - 1| on (densities, models), with the matter solved afresh at three densities."""
    eos = EquationOfState.of(family, **options)
    around = np.outer(densities, [1 - STEP, 1, 1 + STEP])
    requests = [eos.request("energy_density", density=n) for n in around.ravel()]
    requests += [eos.request("pressure", density=n) for n in densities]
    values = evaluate(eos, np.atleast_2d(parameters), requests)
    energy, pressure = values[: around.size].reshape(len(densities), 3, -1), values[around.size :]
    return np.abs((energy[:, 2] - energy[:, 0]) / (2 * STEP) / (energy[:, 1] + pressure) - 1)
