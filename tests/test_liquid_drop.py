"""The liquid-drop crust, against NSEoS, unified tables, a direct minimisation and the whole table of masses."""

import runpy
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import nsdist
from nsdist.physics.batch import Batch
from nsdist.physics.eos.crusts import CRUSTS
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.physics.solver import Solver
from tests.commands import reference_file
from tests.dense_matter import NSEOS, first_law_errors
from tests.reference_species import least_cell_energy

DROP = {"crust": "liquid-drop"}
# NSEoS's meta-model of DD-ME2, and what it gives: n, P, A and Z on some rows, and the end of the crust.
DDME2 = [0.152, -16.14, 251.0, 479.0, 4448.0, 32.31, 51.3, -87.0, 777.0, -7048.0, 0.538462, 0.070855]
ROWS = np.array(
    [
        [3.9777e-09, 2.32066e-10, 59.6931, 26.7637],
        [9.2189e-07, 4.16471e-07, 66.5461, 28.4298],
        [0.000135495, 0.000234363, 104.506, 34.9279],
        [0.00214543, 0.00149836, 126.611, 37.092],
        [0.0140454, 0.0192755, 147.663, 38.2896],
        [0.0340454, 0.132501, 208.175, 38.7028],
        [0.0740454, 0.481689, 629.448, 44.9192],
    ]
)
TRANSITION = 0.080845


def surface_of(family, parameters):
    solver = Solver(EquationOfState.of(family, **DROP))
    Batch(solver, [], with_status=True).solve(np.array([parameters]))
    return solver.workspace["drop"]["surface"][0]


def test_nseos_on_its_own_functional():
    for name, column, tolerance in (
        ("pressure", 1, 0.003),
        ("cluster_mass_number", 2, 0.02),
        ("cluster_charge", 3, 0.02),
    ):
        found = nsdist.quantity(name, NSEOS, DDME2, density=ROWS[:, 0], **DROP)
        np.testing.assert_allclose(found, ROWS[:, column], rtol=tolerance)
    assert nsdist.quantity("crust_base_density", NSEOS, DDME2, **DROP).item() == pytest.approx(TRANSITION, abs=2e-4)
    table = nsdist.solve(NSEOS, DDME2, curves=True, **DROP).isel(model=0).dropna("row", subset=["eos_pressure"])
    between = np.exp(np.interp(np.log(ROWS[:, 0]), np.log(table.eos_density), np.log(table.eos_pressure)))
    np.testing.assert_allclose(between, ROWS[:, 1], rtol=0.01)


def test_every_row_and_transition_of_nseos():
    tables = pd.read_csv(reference_file("matter/crust_liquid_drop_tables.csv"))
    for model in pd.read_csv(reference_file("matter/crust_liquid_drop.csv")).itertuples(index=False):
        base = nsdist.quantity("crust_base_density", NSEOS, model[1:13], **DROP)
        assert base.item() == pytest.approx(model.transition_density, abs=5e-4)
        if len(rows := tables[tables.model == model.model]):
            found = nsdist.quantity("pressure", NSEOS, model[1:13], density=rows.n, **DROP)
            np.testing.assert_allclose(found, rows.pressure, rtol=0.005)


@pytest.mark.parametrize("density", [0.002, 0.03, 0.06])
def test_the_cell_is_the_minimum_of_its_energy(density):
    bulk = runpy.run_path(str(NSEOS))["energy_density"]
    start = np.array([0.13, 0.25, 0.8 * density, 7.0])
    expected = least_cell_energy(lambda n, p: bulk(n, p, *DDME2), surface_of(NSEOS, DDME2), density, start)
    names = ("energy_density", "cluster_mass_number", "cluster_charge")
    found = [nsdist.quantity(name, NSEOS, DDME2, density=density, **DROP).item() for name in names]
    assert found[0] == pytest.approx(expected[0], rel=1e-9) and found[1:] == pytest.approx(expected[1:], rel=1e-3)
    assert first_law_errors(NSEOS, DDME2, [1e-7, density], **DROP).max() < 1e-5


def test_the_groups_of_masses_stand_for_the_whole_table():
    masses = pd.read_csv(reference_file("matter/masses_ame2020.csv"))
    binding = masses.binding - 14.4381e-6 * (masses.Z**2.39 - masses.Z)
    whole = np.column_stack([masses.Z, masses.N, binding / (masses.Z + masses.N), np.ones(len(masses))])
    grouped, constants = surface_of(NSEOS, DDME2), CRUSTS["liquid-drop"].constants
    with mock.patch.dict(constants, nuclei=whole, terms=type(constants["terms"])(4 * len(whole))):
        np.testing.assert_allclose(surface_of(NSEOS, DDME2)[:2], grouped[:2], rtol=0.01)


@pytest.mark.parametrize(
    ("name", "radius", "spinodal"),
    # R1.4 of LALSuite's unified tables, and the spinodal from a separate implementation.
    [("NL3", 14.586, 0.06467), ("TM1", 14.275, 0.06986), ("DD2", 13.197, 0.08098), ("DDME2", 13.235, 0.08706),
     ("FSU2H", 13.282, 0.09159), ("NL3wr", 13.742, 0.09194), ("SLy4", 11.715, None), ("BSk24", 12.577, None)],
)  # fmt: skip
def test_unified_tables_and_spinodals(name, radius, spinodal):
    assert nsdist.solve(name, **DROP).radius.item() == pytest.approx(radius, abs=0.05)
    if spinodal:
        assert nsdist.quantity("crust_core_density", name).item() == pytest.approx(spinodal, abs=3e-5)


def test_gm1_with_the_nucleon_mass_of_its_unified_table():
    assert nsdist.solve("GM1", settings={"nucleon_mass": 938}, **DROP).radius.item() == pytest.approx(13.753, abs=0.05)


@pytest.mark.parametrize("crust", ["liquid-drop", "matched"])
def test_thickness_and_mass_against_the_thin_crust_formulae(crust):
    """Those of Zdunik, Fortin and Haensel 2017 neglect the crust's own mass, which is 1% of this star's."""

    def quantity(name, **arguments):
        return nsdist.quantity(name, "SLy4", crust=crust, **arguments).item()

    table = nsdist.solve("SLy4", crust=crust, curves=True).isel(model=0)
    surface = ((table.eos_energy_density + table.eos_pressure) / table.eos_density)[0].item()
    radius, length = quantity("radius", mass=1.6), 2 * 1.6 * 1.476625
    ratio = quantity("chemical_potential", density=quantity("crust_base_density")) / surface
    core = length / (1 - (1 - length / radius) / ratio**2)
    assert quantity("crust_thickness", mass=1.6) == pytest.approx(radius - core, rel=0.015)
    mass = 8 * np.pi * core**4 * quantity("crust_base_pressure") * 1.32383e-6 / length * (1 - length / core) / 1.476625
    assert quantity("crust_mass", mass=1.6) == pytest.approx(mass, rel=0.09)


def test_the_surface_exponent_moves_the_transition_and_may_vary():
    bases = nsdist.quantity(
        "crust_base_density", "SLy4", {"surface_exponent": [2.5, 3, 3 + 1e-9, 3.5, 9]}, **DROP
    ).values
    assert bases[0] < bases[1] - 0.003 < bases[3] - 0.006 and np.isnan(bases[4])
    assert bases[2] == pytest.approx(bases[1], abs=1e-6)


def test_a_model_that_cannot_bind_nuclei_has_a_status_and_one_without_nucleons_is_refused(tmp_path):
    assert nsdist.solve(NSEOS, [DDME2[0], -11, *DDME2[2:]], **DROP).reason.item() == "no_clusters"
    assert np.isnan(nsdist.quantity("cluster_charge", "DD2", density=0.05).item())
    with pytest.raises(nsdist.InputError, match=r"liquid-drop crust needs .* which spectral lacks.*ddb"):
        nsdist.solve("spectral", **DROP)
    table = nsdist.solve("DD2", curves=True).isel(model=0).dropna("row", subset=["eos_pressure"])
    np.savetxt(
        tmp_path / "eos.txt", np.c_[table.eos_energy_density, table.eos_pressure], header="eps[MeV/fm^3] p[MeV/fm^3]"
    )
    with pytest.raises(nsdist.InputError, match="needs a model's energy of nucleons"):
        nsdist.read_eos(tmp_path / "eos.txt", **DROP)
