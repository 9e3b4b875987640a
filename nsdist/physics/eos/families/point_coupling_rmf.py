"""The point-coupling model of "Astrophysical constraints on nuclear EOSs and coupling constants in RMF models".

With a Dirac mass M - alpha_S n_S and n_TV = n_n - n_p, its Eq. 9 is

    eps = eps_Fermi + (alpha_S n_S^2 + alpha_V n^2 + alpha_TV n_TV^2)/2

Each coupling is an exponential in density on each of three segments (Eqs. 29-31), continuous with its slope. The
first segment is Table 1's fit to DD-ME2. The parameters are the curvatures at the starts of the other two.
"""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from nsdist.compiled.jit import Floats, Record, inline
from nsdist.errors import InputError
from nsdist.physics.eos.family import Family, OwnQuantity, Parameter
from nsdist.physics.matter.density_dependent import step_with_couplings
from nsdist.physics.workspace import MAX_DENSITIES
from nsdist.units import MEV3_PER_INVERSE_FM3

SETTINGS = {
    "core_density": 0.1,  # fm^-3; the first segment, and uniform matter, start here
    "first_join": 0.16,
    "second_join": 0.32,
    # At core_density: the couplings (MeV^-2), their slopes (MeV^-5) and their curvatures (MeV^-8).
    "alpha_S": 4.06895e-4,
    "alpha_V": 3.07785e-4,
    "alpha_TV": 3.42884e-5,
    "slope_S": -1.31629e-10,
    "slope_V": -1.01883e-10,
    "slope_TV": -3.31735e-11,
    "curvature_S": 1.94990e-16,
    "curvature_V": 1.40885e-16,
    "curvature_TV": 3.20949e-17,
    "nucleon_mass": 938.5,  # MeV
    "density_step": 0.005,  # fm^-3; between the rows of the table, near the joins
}

CURVATURE_UNIT = 1e-16  # MeV^-8
LARGEST_EXPONENT = 50.0  # a coupling that has grown by more than this holds up no matter
SMALLEST_SLOPE = 1e-200  # a slope that has decayed to nothing keeps its sign, which the next segment divides by
HIGHEST_DENSITY = 2.0


def densities(settings: Mapping[str, float]) -> Floats:
    """Return even steps with a row on each join. Beyond the fast changes just above the last, the steps grow."""
    joins, step = [settings[name] for name in ("core_density", "first_join", "second_join")], settings["density_step"]
    if not 0.01 <= joins[0] < joins[1] < joins[2] <= 1.0:
        raise InputError(f"core_density, first_join and second_join are {joins}, but must rise within 0.01 to 1 fm^-3")
    if not 0.002 <= step <= 0.05:
        raise InputError(f"density_step is {step}, but must be from 0.002 to 0.05 fm^-3")
    if settings["nucleon_mass"] <= 0:
        raise InputError(f"nucleon_mass is {settings['nucleon_mass']}, but must be above 0")
    for name in ("slope_S", "slope_V", "slope_TV"):
        if settings[name] == 0:
            raise InputError(f"{name} is 0, but the couplings' exponents divide by it")
    rows = [joins[0]]
    for low, high in itertools.pairwise(joins):
        rows += np.linspace(low, high, math.ceil((high - low) / step - 1e-9) + 1)[1:].tolist()
    while rows[-1] < HIGHEST_DENSITY:
        rows.append(rows[-1] + max(step, min(0.1 * (rows[-1] - joins[2]), 0.04 * rows[-1])))
    if len(rows) > MAX_DENSITIES:
        raise InputError(f"density_step is {step}, which gives {len(rows)} rows, but {MAX_DENSITIES} are allowed")
    return np.array(rows)


@inline
def _along(piece: Floats, density: float) -> tuple[float, float]:
    """Return a coupling and its slope, or NaN, from a segment's first density, value, slope and rate of growth.

    alpha = value + slope [exp(rate (n - first)) - 1]/rate, where rate = curvature/slope.
    """
    distance, value, slope = density - piece[0], piece[1], piece[2]
    exponent = piece[3] * distance
    if exponent > LARGEST_EXPONENT:
        return math.nan, math.nan
    growth = math.exp(exponent)
    # The paper's form is 0/0 at zero curvature, which is inside the prior.
    mean_growth = (growth - 1.0) / exponent if abs(exponent) > 1e-3 else 1.0 + exponent * (0.5 + exponent * (1 / 6))
    return value + slope * distance * mean_growth, slope * growth


@inline
def _lay_pieces(pieces: Floats, pc: Record, value: float, slope: float, curvatures: tuple[float, float, float]) -> bool:
    starts = (pc.core_density, pc.first_join, pc.second_join)
    for segment in range(3):
        first, curvature = starts[segment] * MEV3_PER_INVERSE_FM3, curvatures[segment]
        if segment > 0:
            value, slope = _along(pieces[segment - 1], first)
            slope, curvature = math.copysign(max(abs(slope), SMALLEST_SLOPE), slope), curvature * CURVATURE_UNIT
        if math.isnan(value) or abs(curvature) > 1e6 * CURVATURE_UNIT:
            return False
        piece = pieces[segment]
        piece[0], piece[1], piece[2], piece[3] = first, value, slope, curvature / slope
    return True


def prepare(model: Record, pc: Record) -> bool:
    model.nucleon_mass = pc.nucleon_mass
    return (
        _lay_pieces(pc.S_pieces, pc, pc.alpha_S, pc.slope_S, (pc.curvature_S, pc.S_curvature_1, pc.S_curvature_2))
        and _lay_pieces(pc.V_pieces, pc, pc.alpha_V, pc.slope_V, (pc.curvature_V, pc.V_curvature_1, pc.V_curvature_2))
        and _lay_pieces(
            pc.TV_pieces, pc, pc.alpha_TV, pc.slope_TV, (pc.curvature_TV, pc.TV_curvature_1, pc.TV_curvature_2)
        )
    )


def matter(model: Record, pc: Record) -> bool:
    n = model.point.density
    segment = int(n > pc.first_join * MEV3_PER_INVERSE_FM3) + int(n > pc.second_join * MEV3_PER_INVERSE_FM3)
    scalar, vector = _along(pc.S_pieces[segment], n), _along(pc.V_pieces[segment], n)
    alpha_tv, slope_tv = _along(pc.TV_pieces[segment], n)
    if math.isnan(scalar[0] + vector[0] + alpha_tv):
        return False
    pc.S_here, pc.V_here, pc.TV_here = scalar[0], vector[0], alpha_tv
    return step_with_couplings(model, pc, (scalar, (0.0, 0.0), vector, (4.0 * alpha_tv, 4.0 * slope_tv)))


_TABLE_2 = ((-1.0, 0.5), (-0.8, 0.4), (-0.4, 2.0), (-0.1, 5.5), (-0.2, 5.0), (-0.1, 10.0))
_CHANNELS = ("S", "V", "TV")

FAMILY = Family(
    name="point-coupling-rmf",
    parameters=tuple(
        Parameter(
            f"{channel}_curvature_{join}",
            "1e-16 MeV^-8",
            prior,
            rf"\alpha_{{{channel}}}''(n_{join})",
            shapes=(f"alpha_{channel}", 0.08 + 0.16 * join),
        )
        for (join, channel), prior in zip(itertools.product((1, 2), _CHANNELS), _TABLE_2, strict=True)
    ),
    settings=SETTINGS,
    constants={f"{channel}_pieces": ((0.0,) * 4,) * 3 for channel in _CHANNELS}
    | dict.fromkeys(("dirac_mass", *(f"{channel}_here" for channel in _CHANNELS)), 0.0),
    crust="ddme2",
    prior_was_tuned=True,
    densities=densities,
    kinks=("first_join", "second_join"),
    prepare=prepare,
    matter=matter,
    quantities={"dirac_mass": OwnQuantity("MeV", "M^*", "dirac_mass")}
    | {f"alpha_{channel}": OwnQuantity("MeV^-2", rf"\alpha_{{{channel}}}", f"{channel}_here") for channel in _CHANNELS},
)
