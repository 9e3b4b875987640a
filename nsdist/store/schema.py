"""Every stored variable, once: its dimensions, type, unit and meaning."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nsdist.physics.quantities import QUANTITIES
from nsdist.physics.quantity import Request
from nsdist.physics.status import Status
from nsdist.physics.workspace import SATURATION_NAMES


@dataclass(frozen=True)
class Variable:
    dimensions: tuple[str, ...]
    dtype: str
    unit: str | None
    meaning: str

    @functools.cached_property
    def attributes(self) -> dict[str, Any]:
        attributes: dict[str, Any] = {"long_name": self.meaning} | ({"units": self.unit} if self.unit else {})
        if self is STATUS:
            attributes["flag_values"] = [status.value for status in Status]
            attributes["flag_meanings"] = " ".join(status.name.lower() for status in Status)
        return attributes

    @property
    def fill(self) -> Any:
        """What an unwritten chunk reads as: never a number that could pass for a result."""
        return "" if self.dtype == "str" else {"f": np.nan, "i": -1, "u": 0, "b": False}[np.dtype(self.dtype).kind]


def _quantity(name: str, *dimensions: str) -> Variable:
    return Variable(dimensions, "f8", QUANTITIES[name].unit, QUANTITIES[name].meaning)


STATUS = Variable(("model",), "i1", None, "0 when usable, else why not")

STARS = {
    "mass": Variable(("star",), "f8", "Msun", "gravitational mass"),
    "radius": _quantity("radius", "star"),
    "tidal_deformability": _quantity("tidal_deformability", "star"),
    "central_pressure": Variable(("star",), "f8", "MeV/fm^3", "central pressure"),
    "stable": Variable(("star",), "bool", None, "whether the star is stable against radial oscillations"),
    "branch": Variable(("star",), "i8", None, "stable branch, counted from 0; -1 for an unstable star"),
    "max_mass": Variable((), "f8", "Msun", "mass of the heaviest stable star; NaN if the table ends before it"),
    "causal": Variable((), "bool", None, "whether sound is no faster than light in any stable star"),
}

TABLE = {
    "density": Variable(("row",), "f8", "fm^-3", "baryon density; from the first law where the file has none"),
    "energy_density": Variable(("row",), "f8", "MeV/fm^3", "energy density, rest mass included"),
    "pressure": Variable(("row",), "f8", "MeV/fm^3", "pressure; equal values mark a density jump"),
}

ANSWERS = {
    "target": Variable(("target",), "str", None, "name of the quantity that is inferred"),
    "mean": Variable(("catalogue", "target"), "f8", "MeV", "posterior mean"),
    "std": Variable(("catalogue", "target"), "f8", "MeV", "posterior standard deviation"),
    "aleatoric_std": Variable(("catalogue", "target"), "f8", "MeV", "its part that comes from the data"),
    "epistemic_std": Variable(("catalogue", "target"), "f8", "MeV", "its part that comes from the weights"),
    "extrapolates": Variable(("catalogue",), "bool", None, "whether the network would extrapolate, and gives NaN"),
    "prior_mean": Variable(("target",), "f8", "MeV", "mean over the population"),
    "prior_std": Variable(("target",), "f8", "MeV", "standard deviation over the population"),
}

REASON = {"reason": Variable(("model",), "str", None, "the name of the status")}

SOLVED = {
    "parameter": Variable(("parameter",), "str", None, "name of the parameter"),
    "mass": Variable(("mass",), "f8", "Msun", "gravitational mass"),
    "parameters": Variable(("model", "parameter"), "f8", None, "the family's parameters, padded with NaN"),
    "status": STATUS,
    "causal": Variable(("model",), "bool", None, "whether sound is no faster than light in any stable star"),
    **{name: _quantity(name, "model") for name in SATURATION_NAMES},
    **{name: _quantity(name, "model") for name in ("max_mass", "max_mass_radius", "max_sound_speed")},
    **{name: _quantity(name, "model", "mass") for name in ("radius", "tidal_deformability")},
}

_ROWS, _STARS = ("model", "row"), ("model", "star")
POPULATION = SOLVED | {
    "family": Variable(("model",), "str", None, "the family of equations of state"),
    "eos_density": Variable(_ROWS, "f4", "fm^-3", "baryon density; from the surface inwards, padded with NaN"),
    "eos_energy_density": Variable(_ROWS, "f4", "MeV/fm^3", "energy density, rest mass included"),
    "eos_pressure": Variable(_ROWS, "f4", "MeV/fm^3", "pressure; equal values mark a density jump"),
    "eos_proton_fraction": Variable(_ROWS, "f4", "1", "proton fraction; NaN in the crust"),
    "curve_mass": Variable(_STARS, "f4", "Msun", "gravitational mass; by central pressure, padded with NaN"),
    "curve_radius": Variable(_STARS, "f4", "km", "radius"),
    "curve_tidal_deformability": Variable(_STARS, "f4", "1", "dimensionless tidal deformability"),
    "curve_central_pressure": Variable(_STARS, "f4", "MeV/fm^3", "central pressure"),
    "curve_central_enthalpy": Variable(_STARS, "f4", "1", "central log-enthalpy, in which the curve is smooth"),
    "curve_branch": Variable(_STARS, "i1", None, "stable branch, counted from 0; -1 for an unstable star or padding"),
}

# Of a population, or of `solve`, if its matter is more than nucleons.
COMPOSITION = {
    "species": Variable(("species",), "str", None, "name of the particle"),
    "eos_fraction": Variable((*_ROWS, "species"), "f4", "1", "particles for each baryon; NaN in a tabulated crust"),
    **{name: _quantity(name, "model", "species") for name in ("onset_density", "onset_mass")},
    "direct_urca_mass": _quantity("direct_urca_mass", "model"),
}

_CURVES = ("curve_mass", "curve_radius", "curve_tidal_deformability", "curve_central_enthalpy", "curve_branch")
_NOISE_SETS = {
    "noise_set": Variable(("noise_set",), "str", None, "name of the noise set"),
    "mass_noise": Variable(("noise_set",), "f8", "Msun", "largest error in mass"),
    "radius_noise": Variable(("noise_set",), "f8", "km", "largest error in radius"),
    "target": Variable(("target",), "str", None, "name of the quantity that is inferred"),
}
_OBSERVED = {
    "mass": ("Msun", "observed mass"),
    "radius": ("km", "observed radius"),
    "mass_error": ("Msun", "standard deviation of the observed mass"),
    "radius_error": ("km", "standard deviation of the observed radius"),
}

MOCKS = _NOISE_SETS | {
    "model": Variable(("model",), "i8", None, "index in the population of a training or validation model"),
    "test_model": Variable(("test_model",), "i8", None, "index in the population of a test model"),
    "validation": Variable(("model",), "bool", None, "whether the model is held out of training for validation"),
    "targets": Variable(("model", "target"), "f8", "MeV", "true values"),
    "test_targets": Variable(("test_model", "target"), "f8", "MeV", "true values"),
    **{name: Variable(("noise_set", "model", "replica", "star"), "f4", *rest) for name, rest in _OBSERVED.items()},
    **{
        f"true_{name}": Variable(("model", "true_star"), "f4", unit, f"true {name} of a star that catalogues draw on")
        for name, unit in (("mass", "Msun"), ("radius", "km"))
    },
    **{f"test_{name}": Variable(("noise_set", "test_model", "star"), "f4", *rest) for name, rest in _OBSERVED.items()},
}
_FURTHER = {
    **{f"{name}_skew": ("1", "(above - below)/(above + below) of its error") for name in ("mass", "radius", "tidal")},
    "correlation": ("1", "of the observed mass and radius"),
    "tidal_deformability": ("1", "observed tidal deformability"),
    "tidal_error": ("1", "its standard deviation; infinite where it is not measured"),
}
# Of mocks whose errors are more than plain.
FURTHER_MOCKS = {
    **{name: replace(MOCKS["mass"], unit=unit, meaning=meaning) for name, (unit, meaning) in _FURTHER.items()},
    **{
        f"test_{name}": replace(MOCKS["test_mass"], unit=unit, meaning=meaning)
        for name, (unit, meaning) in _FURTHER.items()
    },
    "true_tidal_deformability": replace(
        MOCKS["true_mass"], unit="1", meaning="true tidal deformability of such a star"
    ),
}

_DRAWS, _MIXTURES = ("chain", "draw"), ("rung", "component")
_FIT = {
    **{
        f"{group}/{name}": Variable((name,), "i8", None, f"index of the {name}")
        for group in ("posterior", "sample_stats")
        for name in _DRAWS
    },
    "posterior/parameter": SOLVED["parameter"],
    "posterior/parameters": Variable((*_DRAWS, "parameter"), "f8", None, "the parameters that are not fixed"),
    "sample_stats/lp": Variable(_DRAWS, "f8", None, "log posterior in the sampler's coordinates, up to a constant"),
    "sampler/parameter": SOLVED["parameter"],
    "sampler/r_hat": Variable(("parameter",), "f8", None, "rank-normalised split R-hat"),
    "sampler/bulk_size": Variable(("parameter",), "f8", None, "effective sample size of the bulk"),
    "sampler/tail_size": Variable(("parameter",), "f8", None, "effective sample size of the 5% and 95% points"),
    "sampler/betas": Variable(("rung",), "f8", None, "inverse temperature"),
    "sampler/move_rate": Variable(("rung",), "f8", None, "fraction of moves accepted"),
    "sampler/swap_rate": Variable(("rung",), "f8", None, "fraction of swaps with the next hotter rung accepted"),
    "sampler/point": Variable((*_DRAWS, "axis"), "f8", None, "the draw, where the prior is a standard normal"),
    "sampler/log_weight": Variable(_DRAWS, "f8", None, "log of the posterior over that normal, up to a constant"),
    "sampler/walkers": Variable(("chain", "rung", "column"), "f8", None, "the last walkers, to extend the fit"),
    "sampler/counts": Variable(("chain", "count", "rung"), "f8", None, "moves, fresh draws, swaps and round trips"),
    "sampler/move_shares": Variable(("move",), "f8", None, "chance of an independence, Crank-Nicolson or plain move"),
    "sampler/basis": Variable(("direction", "axis"), "f8", None, "the directions that the proposal spans"),
    "sampler/share": Variable(_MIXTURES, "f8", None, "share of a component of the proposal"),
    "sampler/centre": Variable((*_MIXTURES, "direction"), "f8", None, "its centre"),
    "sampler/factor": Variable((*_MIXTURES, "direction", "other_direction"), "f8", None, "its Cholesky factor"),
    # A set of tables that was weighed has these in place of a sampler. Its one parameter is a table's index.
    "tables/name": Variable(("table",), "str", None, "in its folder or archive"),
    "tables/cause": Variable(("table",), "str", None, "why the table could not be used; empty if it was"),
    "tables/warning": Variable(("table",), "str", None, "what was dropped from it, or guessed"),
    "tables/prior": Variable(("table",), "f8", "1", "prior weight; those of all the tables add up to 1"),
    "tables/weight": Variable(("table",), "f8", "1", "posterior weight"),
    "tables/term": Variable(("term",), "str", None, "name of the term"),
    "tables/log_likelihood": Variable(("table", "term"), "f8", None, "NaN for a table that could not be used"),
    "tables/row_count": Variable(("table",), "i8", None, "of its matter, which follows that of the table before"),
    "tables/acausal_from": Variable(("table",), "f8", "MeV/fm^3", "where sound passes light in a star; else NaN"),
    "tables/matter": Variable(("row", "column"), "f8", None, "n (fm^-3), eps and P (MeV/fm^3), with any crust"),
}


def requested(request: Request, *dimensions: str) -> Variable:
    return Variable(dimensions, "f8", request.quantity.unit, request.quantity.meaning + request.where)


def for_targets(schema: Mapping[str, Variable], targets: Mapping[str, Request]) -> dict[str, Variable]:
    """The arrays over targets are in MeV, as the default ones are. Give them the unit of others."""
    first, *others = {request.quantity.unit for request in targets.values()}
    unit = "that of each target" if others else first
    return {
        name: replace(each, unit=unit) if each.unit == "MeV" and "target" in each.dimensions else each
        for name, each in schema.items()
    }


def fit_schema(quantities: Mapping[str, Variable], files: Iterable[str] = ()) -> dict[str, Variable]:
    """`files` are those of the user's that a fit keeps, if it was saved from Python."""
    kept = {f"files/file_{i}": Variable((f"byte_{i}",), "u1", None, name) for i, name in enumerate(files)}
    kept |= {f"tables/{key}": replace(variable, dimensions=("table",)) for key, variable in quantities.items()}
    return _FIT | {f"posterior/{key}": variable for key, variable in quantities.items()} | kept


def _trained(method: str, along: str, *, full_covariance: bool = False) -> dict[str, Variable]:
    weights, losses = (along, f"{method}_weight"), (along, f"{method}_step")
    scale = (*weights, f"{method}_weight_column") if full_covariance else weights
    return {
        "step": Variable(losses[1:], "i8", None, "training steps taken"),
        "weight_mean": Variable(weights, "f4", None, "posterior mean; layer by layer, the matrix, then biases"),
        "weight_scale": Variable(scale, "f4", None, "posterior standard deviations, or the Cholesky factor"),
        "training_loss": Variable(losses, "f4", "nat", "mean loss over the steps since the last entry"),
        "validation_loss": Variable(losses, "f4", "nat", "loss on the validation models; the least is kept"),
    }


def model_schema(methods: list[str], paper_covariance: str) -> dict[str, Variable]:
    inputs = ("noise_set", "paper_input")
    own = {
        "paper": _trained("paper", "noise_set", full_covariance=paper_covariance == "full")
        | {
            "input_mean": Variable(inputs, "f4", None, "subtracted from the masses (Msun), then the radii (km)"),
            "input_std": Variable(inputs, "f4", None, "divides the inputs after that"),
            "observed_range": Variable(
                ("noise_set", "observable", "edge"), "f8", None, "least and greatest mock mass (Msun) and radius (km)"
            ),
        },
        "network": _trained("network", "network")
        | {
            "curve": Variable(
                ("network", "coefficient"), "f4", "km", "typical radius as a cubic in mass, and its spread"
            )
        },
    }
    schema = _NOISE_SETS | {
        "prior_mean": Variable(("target",), "f8", "MeV", "mean over the models outside the test set"),
        "prior_std": Variable(("target",), "f8", "MeV", "standard deviation over the same"),
        "prior_factor": Variable(("target", "other_target"), "f8", "MeV", "Cholesky factor of their covariance"),
    }
    for name in _CURVES:
        schema[name] = replace(POPULATION[name], dimensions=("reference", "star"))
    if "network" in methods:
        schema["network"] = Variable(("network",), "str", None, "the stars that it takes: noisy, or noiseless")
    return schema | {f"{method}_{name}": variable for method in methods for name, variable in own[method].items()}


def evaluation_schema(trials: Iterable[str]) -> dict[str, Variable]:
    schema = _NOISE_SETS | {
        "method": Variable(("method",), "str", None, "how the answer was found; NaN where a method has none"),
        "named_model": Variable(("named_model",), "str", None, "each has an equal run of the items of fortin"),
        "prior_mean": Variable(("target",), "f8", "MeV", "mean over the models outside the test set"),
    }
    for name in _CURVES:
        schema[name] = replace(POPULATION[name], dimensions=("named_model", "star"))
    for trial in trials:
        catalogues, answers = ("noise_set", f"{trial}_item"), ("noise_set", "method", f"{trial}_item", "target")
        schema |= {
            f"{trial}_truth": Variable(answers[2:], "f8", "MeV", "true values"),
            f"{trial}_mean": Variable(answers, "f4", "MeV", "posterior mean"),
            f"{trial}_std": Variable(answers, "f4", "MeV", "posterior standard deviation"),
            f"{trial}_rank": Variable(answers, "f4", "1", "posterior probability below the true value"),
            f"{trial}_effective_size": Variable(catalogues, "f4", "1", "of the exact method"),
            f"{trial}_flagged": Variable(catalogues, "f4", "1", "1 if any check flags the catalogue, else 0"),
        }
    return schema


_ANSWERS = ("survey", "sources", "quantity")
FORECAST = {
    "sources": Variable(("sources",), "i8", None, "sources in a survey"),
    "quantity": Variable(("quantity",), "str", None, "in MeV, except radius_1_4 in km and max_mass in Msun"),
    "prior_std": Variable(("quantity",), "f8", None, "standard deviation over the population"),
    "truth": Variable(("survey", "quantity"), "f8", None, "true value; NaN where the truth has none"),
    "mean": Variable(_ANSWERS, "f8", None, "posterior mean"),
    "std": Variable(_ANSWERS, "f8", None, "posterior standard deviation"),
    "rank": Variable(_ANSWERS, "f8", "1", "posterior probability below the true value"),
    "effective_size": Variable(_ANSWERS[:2], "f8", "1", "of the weighted population"),
}
