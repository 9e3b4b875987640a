"""The record in which one model is solved: what every family, quantity and term has in common.

A record is reused from model to model, but nothing that one model leaves in it is read by the next.
"""

import math
from typing import Any

import numpy as np

from nsdist.compiled.jit import Record, inline
from nsdist.compiled.plug_ins import PLUG_IN, Kernel, PlugIn, call, reference_to
from nsdist.physics.matter.records import BAG, DROP, HADRON_STEP, LOCAL, MEAN_FIELD, UNKNOWNS
from nsdist.physics.stars.sequence import SEQUENCE
from nsdist.physics.stars.track import TRACK

MAX_PARAMETERS = 500
MAX_SEGMENTS = 8
MAX_STEPS = 62  # each is a bit of an integer
MAX_DENSITIES = 260
MAX_CORE_ROWS = MAX_CRUST_ROWS = 20_000
MAX_BRIDGE_ROWS = 40
FIELDS = 3

SATURATION_NAMES = ("n0", "E0", "K0", "Q0", "Jsym", "Lsym", "Ksym", "Qsym")

# Nucleon matter at one density and composition, in powers of MeV. A family's `matter` kernel reads the first
# group and the fields, takes one Newton step on its own field equations, and writes the rest.
POINT = np.dtype(
    [
        ("density", "f8"),
        ("neutron_momentum", "f8"),
        ("proton_momentum", "f8"),
        ("fields", "f8", FIELDS),  # zero at a cold start; the Newton step is added in place
        ("largest_step", "f8"),
        ("energy_density", "f8"),  # in a form that is stationary in the fields
        ("neutron_potential", "f8"),  # chemical potentials, after the step to first order
        ("proton_potential", "f8"),
        # Derivatives with respect to the proton momentum at fixed density, with the fields following.
        ("neutron_slope", "f8"),
        ("proton_slope", "f8"),
        ("field_slopes", "f8", FIELDS),
    ]
)

# Matter in beta equilibrium, in fm^-3 and MeV/fm^3.
CORE_ROW = np.dtype(
    [
        ("density", "f8"),
        ("energy_density", "f8"),
        ("pressure", "f8"),
        ("proton_fraction", "f8"),
        ("fastest", "f8"),  # the largest cs^2 since the row before, where a family knows it; else NaN
        ("is_kink", "i8"),  # whether the sound speed of the family's nucleons may jump on this row
        # The kernel that solves the matter from here to the next row, unless that is the family's own.
        ("phase", PLUG_IN),
        ("unknowns", "f8", UNKNOWNS),  # the phase's; or else the family's fields, the electron momentum, and mu_e
        # Only a phase writes the rest.
        ("present", "i8"),  # a bit for each threshold that is passed
        ("span", "f8"),  # the change in density up to the next row
        ("trend", "f8", UNKNOWNS),  # and that in the unknowns
    ]
)

# The crust, the bridge and the core, as the star solver takes them. The row `core_start` is `first_core_row`.
TABLE = np.dtype(
    [("rows", "i8"), ("crust_rows", "i8"), ("core_start", "i8"), ("first_core_row", "i8")]
    + [
        (name, "f8", MAX_CRUST_ROWS + MAX_BRIDGE_ROWS + MAX_CORE_ROWS)
        for name in ("enthalpy", "energy_density", "pressure")
    ]
)

WORKSPACE = np.dtype(
    [
        # The equation of state, which `solver.Solver` links once.
        ("segment_count", "i8"),
        ("prepare", PLUG_IN, MAX_SEGMENTS),
        ("fill", PLUG_IN, MAX_SEGMENTS),
        ("matter", PLUG_IN),
        ("energy", PLUG_IN),
        ("mesons", PLUG_IN),
        ("hadrons", PLUG_IN),  # the Newton step of baryons in a mean field; without it, hadrons are nucleons
        ("in_prior", PLUG_IN),
        ("crust", PLUG_IN),
        ("family_state", reference_to("f8")),  # as an array, for the family's own quantities
        ("crust_top", "f8"),  # the energy density up to which the crust is tabulated
        ("covered_density", "f8"),  # below it, the core starts above any unstable row, and the crust covers those
        ("mended_density", "f8"),  # below it, rows in a dip of the pressure are dropped
        ("core_densities", "i8"),
        ("densities", "f8", MAX_DENSITIES),
        ("is_kink", "i1", MAX_DENSITIES),
        ("parameter_count", "i8"),
        ("parameter_cells", reference_to("f8"), MAX_PARAMETERS),  # where its segment's state keeps each parameter
        ("steps", [("plug_in", PLUG_IN), ("cost", "i8")], MAX_STEPS),
        # The model that is loaded.
        ("parameters", "f8", MAX_PARAMETERS),
        ("solved", "i8"),  # a bit for each step
        ("failed", "i8"),
        ("status", "i8"),  # of the step that failed
        ("work", "i8"),  # the cost of the steps that are solved
        # A family's `prepare` writes the first two of these, and may write the others.
        ("nucleon_mass", "f8"),  # the mean of the two
        ("half_mass_gap", "f8"),  # the neutron's, less that mean
        ("last_density", "f8"),  # of matter in beta equilibrium
        ("last_nucleon_density", "f8"),  # of symmetric and neutron matter
        ("is_bare", "i8"),  # the core's first row is the star's surface
        ("is_cut_off", "i8"),  # the matter ends on purpose, so the last star counts even if the mass still rises
        ("point", POINT),
        ("local", LOCAL),
        ("hadron_step", HADRON_STEP),
        ("mean_field", MEAN_FIELD),
        ("bag", BAG),
        ("drop", DROP),
        ("has_clusters", "i8"),  # the rows of the core below `table.first_core_row` are those of its crust
        ("saturation", "f8", len(SATURATION_NAMES)),
        ("core_rows", "i8"),
        ("first_stable_row", "i8"),
        ("first_dropped_density", "f8"),  # NaN unless a dip was mended
        ("core_end", "i8"),  # the status that says why the rows stop short of the densities
        ("core", CORE_ROW, MAX_CORE_ROWS),
        ("sequence", SEQUENCE),
        ("track", TRACK),
        ("table", TABLE),
    ]
)


def on_model(kernel: Kernel, **fields: Any) -> PlugIn:
    """Describe a plug-in whose kernel takes a `WORKSPACE` record, and a state with these fields."""
    return PlugIn(kernel, WORKSPACE, fields)


@inline
def step_fields(model: Record) -> bool:
    """Take one Newton step of the family's field equations at `model.point`, and return whether they have one."""
    if not call(model.matter, model):
        return False
    point = model.point
    if math.isnan(point.energy_density + point.neutron_potential + point.proton_slope):
        raise FloatingPointError("nucleon matter")
    return True
