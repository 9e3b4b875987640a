"""Strange and hybrid stars, against exact scalings, reference values and another program's mixed phase."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nsdist
from tests.commands import reference_file
from tests.dense_matter import first_law_errors, row_errors

HBAR_C = 197.3269804
MASSLESS, HEAVY = (
    dict(zip(("up_mass", "down_mass", "strange_mass"), each, strict=True)) for each in ((0, 0, 0), (5, 7, 150))
)


def masses_of(row):
    return {"up_mass": row.m_u, "down_mass": row.m_d, "strange_mass": row.m_s}


@given(st.floats(40, 120))
def test_massless_quarks_are_the_linear_bag(bag):
    ours, linear = (
        nsdist.solve("strange-quark", [bag, 0], 1.0, settings=MASSLESS),
        nsdist.solve("linear", [4 * bag, 1 / 3], 1.0),
    )
    for name in ("max_mass", "radius", "tidal_deformability"):
        assert ours[name].item() == pytest.approx(linear[name].item(), rel=5e-4)
    assert ours.max_mass.item() == pytest.approx(2.0326 * (56 / bag) ** 0.5, rel=2e-4)  # Witten 1984
    energy = (108 * np.pi**2 * bag * HBAR_C**3) ** 0.25
    found = [
        nsdist.quantity(name, "strange-quark", [bag, 0], settings=MASSLESS).item()
        for name in ("surface_energy", "two_flavour_energy")
    ]
    assert found[0] == pytest.approx(energy, rel=1e-9) and found[1] / energy == pytest.approx(1.1272, abs=2e-4)
    assert ours.in_stability_window.item() == (found[0] < 930.412 < found[1])


def test_a_fit_rejects_what_is_outside_the_window_and_solve_does_not():
    models = [[45, 0], [65, 0], [100, 0]]
    solved, problem = (
        nsdist.solve("strange-quark", models),
        nsdist.Problem("strange-quark", {}, prior={"bag_constant": [30, 120]}),
    )
    assert solved.in_stability_window.values.tolist() == [False, True, False] and (solved.status == 0).all()
    assert np.isfinite(problem.log_likelihood(models)).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("family", "parameters", "start", "end", "max_mass", "radius"),
    [  # from a separate implementation
        ("GM1+bag-maxwell", [137, 0], 0.3633787, 0.6912031, 1.559538, 13.70421),
        ("GM1+bag-gibbs", [137, 0], 0.2462933, 0.8607241, 1.416276, 12.24075),
        ("GM1+bag-maxwell", [100, 0.2], 0.505793, 0.6170134, 2.091324, 13.7042),
        ("NL3+bag-gibbs", [120, 0.2], 0.2693331, 0.7506511, 2.179196, 14.77672),
    ],
)
def test_hybrid_stars(family, parameters, start, end, max_mass, radius):
    def quantity(name, **arguments):
        return nsdist.quantity(name, family, parameters, settings=HEAVY, **arguments).values

    solved = nsdist.solve(family, parameters, crust="bps", settings=HEAVY, curves=True)
    assert [solved.max_mass.item(), solved.radius.item()] == pytest.approx([max_mass, radius], abs=1e-3)
    assert [quantity("onset_density", species="s"), quantity("pure_quark_density")] == pytest.approx(
        [start, end], rel=1e-5
    )
    assert max(row_errors(solved)) < 1e-6
    inside = np.linspace(start, end, 7)[1:-1]
    assert first_law_errors(family, solved.parameters, [*inside, 1.3], settings=HEAVY).max() < 1e-5
    quarks = quantity("fraction", species=["u", "d", "s"], density=[0.999 * start, *inside, 1.001 * end]).sum(axis=0)
    assert quarks[0] == 0 and (np.diff(quarks) > 0).all() and quarks[-1] == pytest.approx(3)


def test_all_the_reference_stars():
    for row in pd.read_csv(reference_file("matter/strange_stars.csv")).itertuples():
        solved = nsdist.solve("strange-quark", [row.B, row.a], settings=masses_of(row))
        found = [solved[name].item() for name in ("max_mass", "radius", "tidal_deformability")]
        assert found == pytest.approx([row.max_mass, row.radius_1_4, row.tidal_1_4], rel=3e-4)
    for row in pd.read_csv(reference_file("matter/hybrid_stars.csv")).itertuples():
        family = f"{row.base}+bag-{row.construction.lower()}"
        solved = nsdist.solve(family, [row.B, row.a], crust="bps", settings=masses_of(row))
        assert [solved.max_mass.item(), solved.radius.item()] == pytest.approx([row.max_mass, row.radius_1_4], abs=1e-3)


ZHAO_LATTIMER = """
import math

PARAMETERS = {"mass": 939.5}
NEUTRON_MASS = PROTON_MASS = 939.5


def energy_density(neutrons, protons, mass):
    u, total = (neutrons + protons) / 0.16, 0.0
    for density in (neutrons, protons):
        x = 197.3269804 * (3 * math.pi**2 * density) ** (1 / 3) / mass
        total += mass**4 * (x * (2 * x * x + 1) * math.hypot(x, 1) - math.asinh(x)) / (8 * math.pi**2 * 197.3269804**3)
    symmetric, neutron = -96.64 + 58.85 * u**0.4, -26.06 + 7.34 * u**1.45
    return total + (4 * neutrons * protons * symmetric + (neutrons - protons) ** 2 * neutron) / 0.16
"""


def test_a_users_family_in_the_mixed_phase_of_another_program(tmp_path):
    """The values are from guerrinimirco/eos, which has no muons; at these densities there are none."""
    (tmp_path / "zl.py").write_text(ZHAO_LATTIMER)
    model = (f"{tmp_path}/zl.py+bag-gibbs", [180**4 / HBAR_C**3, 0.2])
    found = nsdist.quantity("pressure", *model, settings=HEAVY, density=[1.4, 1.55, 1.75])
    np.testing.assert_allclose(found, [854.7169, 977.704, 1084.941], rtol=1e-5)


def test_hyperons_share_the_mixed_phase_and_no_star_holds_quarks_beyond_an_unstable_jump():
    solved = nsdist.solve("GM1Y+bag-gibbs", [160, 0.1], curves=True).isel(model=0)
    together = (solved.eos_fraction.sel(species=["Lambda", "u"]) > 0.01).all("species")
    assert together.any() and max(row_errors(solved)) < 1e-6
    assert (
        first_law_errors("GM1Y+bag-gibbs", [solved.parameters], solved.eos_density.values[together] * 1.01).max() < 1e-6
    )
    lost = nsdist.solve("NL3+bag-maxwell", [200, 0.1], curves=True).isel(model=0).sel(species="u")
    assert lost.curve_branch.max() == 0 and lost.onset_density > 0 and np.isnan(lost.onset_mass)


def test_quarks_below_saturation_are_a_status_and_quarks_that_never_come_change_nothing():
    for part in ("bag-maxwell", "bag-gibbs"):
        solved = nsdist.solve(f"DD2+{part}", [[50, 0], [400, 2], [100, -1]])
        assert solved.reason.values.tolist() == ["quarks_below_saturation", "usable", "invalid_parameters"]
        assert solved.max_mass[1] == nsdist.solve("DD2").max_mass.item()


@pytest.mark.parametrize(
    ("family", "message"),
    [
        ("spectral+bag-gibbs", "composition of nucleons, which spectral lacks.*metamodel, nonlinear-rmf"),
        ("strange-quark+bag-maxwell", "which strange-quark lacks"),
        ("ddb+quark-core+bag-gibbs", "Choose one of them"),
    ],
)
def test_a_family_without_hadrons_is_refused(family, message):
    with pytest.raises(nsdist.InputError, match=message):
        nsdist.solve(family)
