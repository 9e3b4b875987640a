"""A normalised Gaussian in several quantities, with their covariance C:

ln L = -(x - mean) C^-1 (x - mean)/2 - ln det(2 pi C)/2
"""

import math
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from nsdist.compiled.jit import Record
from nsdist.compiled.plug_ins import Scratch, view
from nsdist.errors import InputError
from nsdist.likelihoods.base.marks import Mark
from nsdist.likelihoods.base.on_quantities import (
    QuantityName,
    bar_of,
    chiral_among,
    constrained,
    gather,
)
from nsdist.likelihoods.base.term import Factor, Term, named_source
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.workspace import on_model


def log_likelihood(model: Record, term: Record) -> float:
    values, has_all = gather(model, term)
    mean, whitening, square = view(term.mean), view(term.whitening), 0.0
    for row in range(values.size):
        pull = 0.0
        for column in range(row + 1):
            pull += whitening[row, column] * (values[column] - mean[column])
        square += pull * pull
    return float(term.log_peak - 0.5 * square) if has_all and math.isfinite(square) else -math.inf


class MultivariateGaussian(Term):
    kind: Literal["multivariate_gaussian"]
    quantities: list[QuantityName] = Field(min_length=1, max_length=1000)
    mean: list[float]
    covariance: list[list[float]]
    source: str | None = None

    @model_validator(mode="after")
    def _is_a_covariance(self) -> "MultivariateGaussian":
        count = len(self.quantities)
        if len(self.mean) != count or [len(row) for row in self.covariance] != [count] * count:
            raise InputError(
                f"there are {count} quantities, so mean needs {count} numbers, and covariance {count} rows of {count}"
            )
        with np.errstate(all="ignore"):
            correlation = self.covariance / np.outer(widths := np.sqrt(np.diag(self.covariance)), widths)
        if not (np.abs(correlation - correlation.T).max() < 1e-6 and np.linalg.eigvalsh(correlation).min() > 1e-13):
            raise InputError("covariance must be symmetric and positive definite")
        return self

    def factors(self, eos: EquationOfState) -> list[Factor]:
        requests = [constrained(eos, named) for named in self.quantities]
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance))
        log_peak = float(np.log(whitening.diagonal() / math.sqrt(2 * math.pi)).sum())
        fields = {"mean": np.array(self.mean), "whitening": whitening, "log_peak": log_peak}
        plug_in = on_model(log_likelihood, requests=requests, values=Scratch(len(requests)), **fields)
        return [Factor(plug_in, log_peak, can_exclude=any(request.quantity.may_be_absent for request in requests))]

    def sources(self, name: str) -> set[str]:
        return named_source(name, self.source)

    def shared_sources(self, name: str) -> set[str]:
        return chiral_among(self.quantities)

    def marks(self, eos: EquationOfState) -> list[Mark]:
        found = zip(
            (constrained(eos, named) for named in self.quantities),
            self.mean,
            np.sqrt(np.diag(self.covariance)),
            strict=True,
        )
        return [bar for request, mean, width in found for bar in bar_of(request, mean, width)]
