"""Star matter inside a chiral band, from which the families that assume no nuclear model start.

Up to `chiral_density`, P = K (n/0.16)^index. K and the index go linearly from the band's lower edge to its upper one as
`band_position` goes from 0 to 1. The energy follows by the first law, from its value where the bands start.
"""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from nsdist.chiral_bands import CHIRAL_EFT, N0, POWER_LAWS, POWER_LAWS_START
from nsdist.compiled.jit import Floats, Record, inline
from nsdist.errors import InputError, unknown_name
from nsdist.physics.eos.family import Family, Parameter
from nsdist.physics.matter.equilibrium import append_row
from nsdist.physics.matter.laws import append_polytrope

DEFAULT_BAND = "keller2023-n3lo"
ROWS = 12
NUCLEON_MASS = 939.565
# Hebeler et al. 2013 (ApJ 773, 11), Table 5, has eps = 87.90 and 87.99 MeV/fm^3 there, at P = 0.447 and 0.696.
FIRST_ENERGY, FIRST_PRESSURE, ENERGY_PER_PRESSURE = 87.90, 0.447, 0.36
LOWEST_END, HIGHEST_END = 0.1, 0.4  # fm^-3

BANDS = {name: band._asdict() | {"chiral_density": band.band_limit} for name, band in POWER_LAWS.items()}


def _band(family: str, name: Any) -> Mapping[str, float]:
    if not isinstance(name, str) or name not in BANDS:
        raise unknown_name(f"band of {family}", str(name), BANDS)
    return BANDS[name]


def _check(settings: Mapping[str, float]) -> Floats:
    own = tuple(settings[key] for key in POWER_LAWS[DEFAULT_BAND]._fields)
    name = next((name for name, band in POWER_LAWS.items() if band == own), "the band")
    if not (0 < settings["K_low"] <= settings["K_high"] and all(1.2 < index < 5 for index in own[2:4])):
        raise InputError("a band needs 0 < K_low <= K_high, and index_low and index_high from 1.2 to 5")
    if not LOWEST_END <= settings["chiral_density"] <= (limit := min(settings["band_limit"], HIGHEST_END)):
        raise InputError(
            f"chiral_density is {settings['chiral_density']:g}, but {name} holds from {LOWEST_END} to {limit:g} fm^-3"
        )
    return np.empty(0)


@inline
def _power_law(family: Record) -> tuple[float, float, float]:
    """Return the first eps and P, and the index."""
    index = family.index_low + family.band_position * (family.index_high - family.index_low)
    pressure = (family.K_low + family.band_position * (family.K_high - family.K_low)) * (POWER_LAWS_START / N0) ** index
    return FIRST_ENERGY + ENERGY_PER_PRESSURE * (pressure - FIRST_PRESSURE), pressure, index


@inline
def band_matter(family: Record, density: float) -> tuple[float, float]:
    """Return eps and cs^2 on the model's power law."""
    energy, pressure, index = _power_law(family)
    ratio = density / POWER_LAWS_START
    dense_pressure = pressure * math.pow(ratio, index)
    dense_energy = ratio * energy + (dense_pressure - ratio * pressure) / (index - 1.0)
    return dense_energy, index * dense_pressure / (dense_energy + dense_pressure)


@inline
def prepare_band(model: Record, family: Record) -> bool:
    model.nucleon_mass = NUCLEON_MASS
    return bool(0.0 <= family.band_position <= 1.0 and LOWEST_END <= family.chiral_density <= family.band_limit)


@inline
def append_band(model: Record, family: Record) -> None:
    energy, pressure, index = _power_law(family)
    append_row(model, POWER_LAWS_START, energy, pressure, math.nan)
    append_polytrope(model, (POWER_LAWS_START, energy, pressure), family.chiral_density, index, ROWS)


def from_a_band(*, parameters: tuple[Parameter, ...], filled_rows: int, **others: Any) -> Family:
    """Return a family whose `prepare` and `fill` start with those here."""
    return Family(
        parameters=(Parameter("band_position", "1", (0.0, 1.0), r"u_\chi"), *parameters),
        settings=BANDS[DEFAULT_BAND],
        choices={"band": functools.partial(_band, others["name"])},
        sources=frozenset({CHIRAL_EFT}),
        crust="matched",
        densities=_check,
        filled_rows=ROWS + 1 + filled_rows,
        **others,
    )
