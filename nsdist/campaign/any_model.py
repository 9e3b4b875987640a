"""The answer of the shipped network, which assumes no one family. It compiles nothing, and needs no run."""

import numpy as np

from nsdist.bnn.shipped import JOB, shipped_model
from nsdist.campaign import answers
from nsdist.campaign.answers import OUT_OF_REACH, Answer
from nsdist.errors import InputError
from nsdist.formats.stars import Stars
from nsdist.inference.importance import checks, exact

FAMILY = "any"
MASS_SIGMAS = 3.0  # a star must come this near to the masses of training


class BeyondTraining(InputError):
    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(f"the shipped network would extrapolate, because {reason}. {advice}")
        self.reason = reason


def _exactly(options: str = "") -> str:
    commands = f"`nsdist generate {JOB} --out RUN`, and then `nsdist predict RUN STARS --method exact{options}`"
    return f"The exact method takes such stars: run {commands}"


def predict_any_model(stars: Stars) -> Answer:
    model = shipped_model()
    cells, lowest = model.cells, model.cells.lowest_mass
    if reason := answers.beyond_training(model, stars):
        raise BeyondTraining(reason, _exactly())
    for index in np.flatnonzero(stars.mass + MASS_SIGMAS * stars.values[:, exact.MASS_ABOVE] < lowest).tolist():
        reason = f"{stars.name[index]} is lighter than {lowest:g} solar masses"
        raise BeyondTraining(reason, _exactly(" --lowest-mass 0.5"))
    each = exact.log_likelihoods(cells, stars.values, compiled=False)
    for index in np.flatnonzero(each.max(axis=1) < OUT_OF_REACH).tolist():
        reason = f"no model of its population comes near {stars.name[index]}"
        raise BeyondTraining(reason, f"Check that star, or widen the priors and cuts in `nsdist init {JOB}`")
    check = checks.check(cells, stars.values, exact.CatalogueLikelihood(each, exact.log_mass_range(cells)))
    (judged, warnings), answer = answers.judged(stars, check, JOB), answers.by_network(model, stars)
    summary = {"method": "network", "family": FAMILY, "unit": "MeV", "mass_prior": "to-max-mass", "lowest_mass": lowest}
    summary |= judged | answer.correlation | answer.summary | {"any_model": answer.summary["parameters"]}
    return Answer(summary | {"warnings": [*stars.warnings, *warnings]}, answer.samples)
