"""An equation of state, the priors of its parameters and the terms of its likelihood: all that a sampler needs."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from nsdist.errors import InputError, unknown_name, within
from nsdist.inference.likelihood import Likelihood
from nsdist.inference.prior import AnyPrior, Prior, parsed_prior
from nsdist.likelihoods.base.double_counting import refuse_double_counting, refuse_what_the_family_holds
from nsdist.likelihoods.base.term import Term
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.eos.names import split_name
from nsdist.settings import Settings


@dataclass(frozen=True)
class BayesianModel:
    eos: EquationOfState  # its parameters are those that are not fixed
    priors: Mapping[str, Prior]  # in their order
    terms: Mapping[str, Term]

    def with_terms(self, terms: Mapping[str, Term]) -> "BayesianModel":
        return dataclasses.replace(self, terms=terms)

    @functools.cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.eos, self.terms)

    @functools.cached_property
    def before_the_stars(self) -> "BayesianModel":
        """The model without its astrophysical terms. Its posterior is the prior that the stars update."""
        kept: dict[str, Term] = {}
        for name, term in self.terms.items():
            with within(f"terms.{name}"):
                kept |= {} if term.category(self.eos) == "astrophysical" else {name: term}
        return self.with_terms(kept)

    def check(self) -> None:
        """Refuse a term that the family cannot answer, or that only part of the prior has the matter for."""
        factors, limit = (
            self.likelihood.factors,
            self.eos.family.nucleons_end_at({**self.eos.family.settings, **self.eos.settings}),
        )
        refuse_double_counting(self.terms)
        refuse_what_the_family_holds(self.eos.family, self.terms)
        if limit is None:
            return
        lowest = self.priors[limit].span[0] if limit in self.priors else dict(self.eos.constants)[limit]
        for name, own in factors.items():
            for request in (request for factor in own for request in factor.requests):
                if request.quantity.needs_nucleons and (density := request.arguments.get("density", 0)) > lowest:
                    raise InputError(
                        f"terms.{name}: {self.eos.name} has no {request.quantity.name} above its {limit}, whose prior "
                        f"starts at {lowest:g} fm^-3, but the term is at {density:g}. Leave the term out, or start "
                        f"the prior of {limit} there"
                    )

    def recorded(self) -> dict[str, Any]:
        """Return the section [model] with every default written out."""
        eos, crust = self.eos, self.eos.crust
        fixed = {name: value for name, value in eos.constants if name not in eos.settings}
        return {
            "family": eos.name,
            "crust": crust.name if crust.name != "table" else np.array([crust.energy_density, crust.pressure]).tolist(),
            "settings": dict(eos.settings),
            "prior": {name: prior.recorded() for name, prior in self.priors.items()} | fixed,
        }


class ModelSettings(Settings):
    """The section [model] of a job."""

    family: Any  # in Python, also a function
    crust: str | list[list[float]] | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    prior: dict[str, AnyPrior] = Field(default_factory=dict)

    def build(self, terms: Mapping[str, Term]) -> BayesianModel:
        crust: Any = self.crust
        whole = EquationOfState.of(self.family, settings=self.settings, crust=crust, names=list(self.prior))
        defaults = {parameter.name: parameter.prior for parameter in whole.parameters}
        for name in (name for name in self.prior if name not in defaults and name not in whole.settings):
            raise InputError(f"prior: {unknown_name('parameter', name, [*defaults, *whole.settings])}")
        if missing := [name for name, default in defaults.items() if default is None and name not in self.prior]:
            raise InputError(f"prior: {', '.join(missing)} of {whole.name} needs a prior, such as [lower, upper]")
        chosen = {name: parsed_prior(prior) for name, prior in (defaults | self.prior).items()}
        priors = {name: prior for name, prior in chosen.items() if isinstance(prior, Prior)}
        fixed = {name: value for name, value in chosen.items() if isinstance(value, float)}
        # The tails of a prior that has no edges may be impossible; such a model is rejected when it is drawn.
        sampled = {
            name: prior.span if prior.edges else (prior.span[1], prior.span[1] + 0.01 * (prior.span[2] - prior.span[1]))
            for name, prior in priors.items()
            if name in whole.settings
        }
        with within("prior"):
            unused = whole.varying(fixed, sampled).unused
            for name in (name for name in self.prior if name in unused):
                raise InputError(f"{name} has no effect, because {unused[name]}")
            eos = whole.varying({name: fixed[name] for name in fixed if name not in unused}, sampled).without_unused()
        if not eos.parameter_names:
            raise InputError(f"every parameter of {eos.name} is fixed, so there is nothing to sample. Give one a prior")
        eos.check_units({name: prior.span[1] for name, prior in priors.items()})
        return BayesianModel(eos, {name: priors[name] for name in eos.parameter_names}, terms)

    @property
    def file(self) -> str | None:
        """The user's Python file that holds the family, if one does."""
        base = split_name(os.fspath(self.family))[0] if isinstance(self.family, str | os.PathLike) else ""
        return base if base.endswith(".py") else None
