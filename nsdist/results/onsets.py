"""Which stars of a fit hold each hyperon, Delta or quark."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nsdist.compiled.jit import Floats
from nsdist.results.tables import SPECIES_MASSES
from nsdist.species import INDEX
from nsdist.statistics import summary

if TYPE_CHECKING:
    from nsdist.results.fit import Fit


def probability_above(fit: "Fit", threshold: str, masses: ArrayLike) -> Floats:
    """Return that of passing a threshold mass, among the models that reach each mass; NaN where none does."""
    lightest, heaviest = fit.draws_of(threshold), fit.draws_of("max_mass")
    return np.array(
        [np.mean(lightest[heaviest >= m] < m) if (heaviest >= m).any() else np.nan for m in np.ravel(masses)]
    )


def species_summary(fit: "Fit") -> dict[str, Any]:
    """Return, from the stored onsets, the probability that stars hold each species, and where they start to."""
    found = {}
    for name in (name for name in INDEX if {f"onset_mass_{name}", f"onset_density_{name}"} <= fit.stored.keys()):
        mass, chances = fit.draws_of(key := f"onset_mass_{name}"), probability_above(fit, key, SPECIES_MASSES).tolist()
        holds = np.isfinite(mass)
        at_masses = {f"{each:g}": None if math.isnan(p) else p for each, p in zip(SPECIES_MASSES, chances, strict=True)}
        found[name] = {
            "probability": at_masses | {"any": float(holds.mean())},
            "onset_density": summary(fit.draws_of(f"onset_density_{name}")[holds]),
            "onset_mass": summary(mass[holds]),
        }
    return found
