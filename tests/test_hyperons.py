"""Hyperons and Deltas, against reference values, LALSuite's tables and a separate solver."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nsdist
from nsdist.physics.eos.named_models import named_models
from tests.commands import reference_file
from tests.dense_matter import first_law_errors
from tests.models import RMF
from tests.reference_species import NonlinearMatter
from tests.test_crust import lalsuite_table

POTENTIALS = [-28.0, 30.0, -18.0]
# Mmax, and the onsets in fm^-3, from a separate implementation.
SEPARATE = {
    "GM1-H3": (1.7858, {"Lambda": 0.3992, "Sigma-": 0.2795, "Sigma+": 0.8691}),
    "GM1-H4": (2.0314, {"Lambda": 0.4133, "Sigma-": 0.3061, "Xi0": 1.141}),
    "GM1Y": (1.9953, {"Lambda": 0.3475, "Xi-": 0.4151, "Sigma-": np.nan}),
    "NL3Y": (2.3159, {"Lambda": 0.2836, "Xi-": 0.3566, "Xi0": 0.816}),
    "NL3wrY": (2.3452, {"Lambda": 0.3082, "Sigma-": 0.5133}),
    "DD2Y": (2.0355, {"Lambda": 0.3304, "Sigma-": 0.3821, "Xi-": 0.3775}),
    "DDME2Y": (2.1099, {"Lambda": 0.3355, "Xi0": 1.112}),
    "FSU2HY": (2.0219, {"Lambda": 0.3332, "Sigma-": 0.4184}),
    "DD2YDelta1.1-1.1": (2.0409, {"Delta-": 0.277, "Lambda": 0.3591, "Delta0": 0.8747}),
    "DD2YDelta1.2-1.1": (2.0535, {"Delta-": 0.2237, "Xi-": 0.665, "Delta++": 0.8666}),
}


@pytest.mark.parametrize("name", SEPARATE)
def test_the_named_models_and_a_row_on_each_onset(name):
    max_mass, onsets = SEPARATE[name]
    solved = nsdist.solve(name, crust="bps", curves=True).isel(model=0)
    assert solved.max_mass == pytest.approx(max_mass, abs=5e-4)
    np.testing.assert_allclose(solved.onset_density.sel(species=list(onsets)), list(onsets.values()), atol=2e-4)
    for species in (each for each, density in onsets.items() if density > 0):
        density = solved.onset_density.sel(species=species).item()
        assert np.nanmin(np.abs(solved.eos_density - density)) < 1e-6
        below, above = nsdist.quantity("fraction", name, species=species, density=[density - 1e-4, density + 1e-4])
        assert below == 0 < above
    assert list(named_models())[45:] == list(SEPARATE)


def test_whole_tables_of_the_separate_implementation():
    for name, rows in pd.read_csv(reference_file("matter/hyperon_tables.csv")).groupby("model"):
        columns = rows.filter(like="Y_")
        fractions = nsdist.quantity("fraction", name, density=rows.n, species=[key[2:] for key in columns])
        np.testing.assert_allclose(fractions, columns, atol=1e-5)
        np.testing.assert_allclose(nsdist.quantity("pressure", name, density=rows.n), rows.pressure, rtol=1e-5)


@pytest.mark.parametrize("table", ["H3", "H4"])
def test_lalsuites_hyperonic_tables(table):
    theirs = nsdist.read_eos(lalsuite_table(table))
    expected = nsdist.mass_radius(theirs.energy_density, theirs.pressure).max_mass.item()
    assert nsdist.solve(f"GM1-{table}").max_mass.item() == pytest.approx(expected, abs=0.005)


@settings(max_examples=5)
@given(st.floats(-32, -27), st.floats(-10, 40), st.floats(-24, -10), st.floats(-90, -50))
def test_any_potentials_against_a_root_finder(lambda_, sigma, xi, delta):
    depths, densities = {"Lambda": lambda_, "Sigma": sigma, "Xi": xi, "Delta": delta}, np.arange(0.14, 1.0, 0.02)
    reference = NonlinearMatter(RMF, depths, nsdist.quantity("n0", "nonlinear-rmf", RMF).item())
    pressure, fractions, _ = reference.table(densities)
    model = ("nonlinear-rmf+hyperons+deltas", [*RMF, *depths.values()])
    np.testing.assert_allclose(nsdist.quantity("pressure", *model, density=densities), pressure, rtol=2e-6)
    found = nsdist.quantity("fraction", *model, density=densities, species=reference.names)
    np.testing.assert_allclose(found, fractions, atol=2e-6)
    assert fractions[-1, 2:].sum() > 0.3


@pytest.mark.parametrize(("depth", "reason"), [(-105.0, "vanishing_dirac_mass"), (-135.0, "unstable_matter")])
def test_the_root_finder_confirms_why_matter_with_deltas_ends(depth, reason):
    model = ("nonlinear-rmf+deltas", [*RMF, depth])
    assert nsdist.solve(*model).reason.item() == reason
    densities = np.arange(0.125, 2, 0.0025)
    last = np.flatnonzero(np.isfinite(nsdist.quantity("pressure", *model, density=densities)))[-1].item()
    reference = NonlinearMatter(RMF, {"Delta": depth}, nsdist.quantity("n0", "nonlinear-rmf", RMF).item())
    pressure, _, field = reference.table(densities[: last + 4])
    lightest = np.minimum(939 - field, 1232 - reference.x_sigma[-1] * field)
    ends = np.flatnonzero(np.diff(pressure) < 0 if reason == "unstable_matter" else lightest[1:] < 0)
    assert abs(ends[0] - last) <= 1


@pytest.mark.parametrize("family", ["DDHd+hyperons", "BSR6+hyperons", "DD2+hyperons"])
def test_the_first_law_and_the_nucleonic_twin_below_the_onset(family):
    """These have the delta meson, mixed mesons, and unequal nucleons."""
    assert first_law_errors(family, [*nsdist.solve(family, POTENTIALS).parameters[0]], [0.2, 0.5, 0.9]).max() < 1e-7
    held = nsdist.quantity("fraction", family, POTENTIALS, species=["p", "e", "mu", "Sigma-", "Xi-"], density=0.7)
    assert held.values @ [1, -1, -1, -1, -1] == pytest.approx(0, abs=1e-7) and held[-1] > 0.01
    for name in ("pressure", "proton_fraction", "sound_speed_squared", "direct_urca_fraction"):
        ours, twin = (
            nsdist.quantity(name, *model, density=[0.13, 0.25, 0.6]).values
            for model in ((family, POTENTIALS), (family.partition("+")[0],))
        )
        assert ours[:2] == pytest.approx(twin[:2], rel=1e-5) and ours[2] != pytest.approx(twin[2], rel=1e-2)


def test_couplings_and_species_as_settings():
    ratios = {"x_sigma_Lambda": 0.620081, "x_sigma_Sigma": 0.474009, "x_sigma_Xi": 0.320971}  # DD2Y's
    expected = nsdist.solve("DD2Y").max_mass.item()
    by_ratios = nsdist.solve("DD2+hyperons", settings=ratios)
    assert by_ratios.max_mass.item() == pytest.approx(expected, abs=1e-5) and "U_Xi" not in by_ratios.parameter
    both = nsdist.solve("DD2+hyperons", [[-30, 30, -18], [-25, 30, -18]], settings=ratios)
    assert both.reason.values.tolist() == ["usable", "invalid_parameters"]
    # The other convention for the Sigma's coupling to rho.
    onset = nsdist.quantity("onset_density", "DD2Y", species="sigma-", settings={"x_rho_Sigma": 2})
    assert onset.item() == pytest.approx(0.470, abs=1e-3)
    for species in ("Lambda Xi-", ["lambda", "XI-"], "Lambda, Xi-"):
        fewer = nsdist.solve("DD2+hyperons", [-30, -18], settings={"species": species}, curves=True)
        assert fewer.species.values.tolist() == ["n", "p", "e", "mu", "Lambda", "Xi-"]
        assert fewer.max_mass.item() > expected


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("SLy4+hyperons", {}, "mean field of mesons, which SLy4 lacks.*ddb, density-dependent-rmf, nonlinear-rmf"),
        ("point-coupling-rmf+deltas", {}, "which point-coupling-rmf lacks"),
        ("ddb+quark-core+hyperons", {}, r"Write \+hyperons\+quark-core"),
        ("DD2Y+hyperons", {}, "two parameters or settings called"),
        ("ddb+hyperon", {}, "Did you mean 'hyperons'"),
        ("ddb+hyperons", {"settings": {"species": "Lamda"}}, "Did you mean 'Lambda'"),
        ("ddb+hyperons", {"settings": {"species": "Delta-"}}, "no species"),
        ("ddb+hyperons", {"settings": {"species": 3}}, "should list names"),
        ("ddb+hyperons", {"prior": {"with_Lambda": [0, 1]}}, "must be 0 or 1"),
        ("ddb+hyperons", {"prior": {"U_Xi": [-20, -10], "x_sigma_Xi": [0.3, 0.33]}}, "x_sigma_Xi takes its place"),
        ("ddb+hyperons", {"prior": {"U_Xi": -10}, "settings": {"species": "Lambda"}}, "there is no Xi"),
    ],
)
def test_what_cannot_be_is_refused_by_name(family, options, message):
    with pytest.raises(nsdist.InputError, match=message):
        nsdist.Problem(family, {}, **options)
