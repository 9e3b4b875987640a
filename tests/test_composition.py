"""Composition in quantities, terms, stores, exports and figures; and the laws that every new prior obeys."""

import json

import numpy as np
import pandas as pd
import pytest

import nsdist
from nsdist.inference.bayesian_model import ModelSettings
from nsdist.inference.weight import target_of
from nsdist.physics.eos.equation_of_state import EquationOfState
from nsdist.results.arguments import parsed_terms
from tests import commands
from tests.dense_matter import NEW_PRIORS, NUCLEAR, PHYSICAL, draws_on_sound_nucleons, first_law_errors, row_errors

HEAVY = {"kind": "cut", "quantity": "max_mass", "min": 1.9}


@pytest.mark.slow
@pytest.mark.parametrize(("family", "crust"), NEW_PRIORS)
def test_draws_of_each_prior_are_neutral_and_obey_the_first_law(family, crust):
    draws = draws_on_sound_nucleons(family, 1000)
    solved = nsdist.solve(family, draws, crust=crust, curves=True)
    usable = solved.status.values == 0
    assert usable.mean() > 0.3 and np.isin(solved.reason, PHYSICAL, invert=True).sum() <= 3
    assert np.isfinite([solved.max_mass[usable], solved.max_sound_speed[usable]]).all()
    assert not (np.diff(solved.eos_pressure) < 0).any() and (crust or max(row_errors(solved)) < 1e-5)
    densities = np.geomspace(1e-8, 0.1, 8) if crust else np.geomspace(0.13, 1.2, 8)
    assert np.nanmax(first_law_errors(family, draws[usable], densities, crust=crust)) < 1e-5


@pytest.mark.parametrize("model", [("DD2Y",), ("GM1+bag-gibbs", [100, 0.2]), ("NL3+bag-maxwell", [100, 0.1])])
def test_nothing_of_one_model_reaches_the_next(model):
    family = EquationOfState.of(model[0]).without_unused().name
    one = nsdist.solve(*model, crust="liquid-drop", curves=True)
    others = one.parameters.values * (1 + 0.002 * np.random.default_rng(1).normal(size=(20, one.sizes["parameter"])))
    many = nsdist.solve(family, np.vstack([others, one.parameters]), crust="liquid-drop", curves=True)
    for name in ("eos_pressure", "eos_fraction", "curve_radius", "onset_mass"):
        np.testing.assert_array_equal(many[name][-1], one[name][0])


@pytest.mark.parametrize(
    ("model", "species"),
    [(("DD2Y",), "Xi-"), (("GM1+bag-gibbs", [100, 0.2]), "s"), (("BSk24+bag-gibbs", [130, 0.1]), "u")],
)
def test_the_lightest_star_with_a_species_has_its_onset_at_its_centre(model, species):
    mass = nsdist.quantity("onset_mass", *model, species=species).item()
    onset = nsdist.quantity("onset_density", *model, species=species).item()
    assert nsdist.quantity("central_density", *model, mass=mass).item() == pytest.approx(onset, rel=1e-3)
    lighter, heavier = nsdist.quantity("central_fraction", *model, species=species, mass=[mass - 0.01, mass + 0.01])
    assert lighter == 0 < heavier


def test_muons_and_direct_urca_start_where_the_momenta_say():
    for model in ("NL3", "NL3Y"):
        density = nsdist.quantity("onset_density", model, species="mu").item()
        electrons = nsdist.quantity("fraction", model, species="e", density=density).item()
        assert 197.327 * np.cbrt(3 * np.pi**2 * electrons * density) == pytest.approx(105.657, abs=2e-3)
    assert np.isnan(nsdist.quantity("direct_urca_density", "DD2").item())  # its hyperons open the process
    density = nsdist.quantity("direct_urca_density", "DD2Y").item()
    n, p, e = np.cbrt(nsdist.quantity("fraction", "DD2Y", species=["n", "p", "e"], density=density).values)
    assert p + e == pytest.approx(n, rel=1e-6)
    assert nsdist.quantity("direct_urca_fraction", "DD2Y", density=density).item() == pytest.approx(p**3, rel=1e-5)


def test_matter_without_a_species_has_none_and_matter_without_a_composition_is_unknown():
    assert nsdist.quantity("fraction", "DD2", species="Lambda", density=0.5) == 0
    assert np.isnan(nsdist.quantity("fraction", "linear", [300, 0.3], species="u", density=0.5))
    term = {"kind": "cut", "quantity": "onset_mass", "species": "Lambda", "min": 1.5}
    with pytest.raises(nsdist.InputError, match="spectral has no composition"):
        nsdist.Problem("spectral", [term])
    with pytest.raises(nsdist.InputError, match=r"Did you mean 'Xi-'"):
        nsdist.quantity("fraction", "DD2Y", species="Xi--", density=0.5)
    eos = EquationOfState.of("DD2Y")
    assert eos.request("fraction_Xi-_0_8") is eos.request("fraction", species="xi-", density=0.8)


def test_ddb_in_its_nuclear_coordinates_has_the_weight_of_its_couplings():
    """The Jacobian is checked by differences of the nuclear matter parameters that `solve` finds."""
    terms = [
        {"kind": "gaussian", "quantity": name, "mean": m, "sigma": s}
        for name, (m, s) in NUCLEAR.items()
        if name != "K0"
    ]
    target = target_of(ModelSettings(family="ddb").build(parsed_terms(terms)))
    passed = target.evaluate(np.random.default_rng(2).normal(size=(200, 6)))
    couplings, step = passed.values[:30], 1e-4
    moved = couplings[:, None, None] + np.multiply.outer(step * np.eye(6)[:3], [1, -1]).transpose(0, 2, 1)
    matter = np.stack([nsdist.quantity(name, "ddb", moved) for name in ("n0", "E0", "Jsym")], axis=-1)
    log_jacobian = -np.log(np.abs(np.linalg.det((matter[:, :, 0] - matter[:, :, 1]) / (2 * step))))
    assert len(couplings) == 30 and np.ptp(log_jacobian) > 0.1
    np.testing.assert_allclose(passed.log_weight[:30], log_jacobian, atol=2e-3)


@pytest.mark.slow
def test_a_fit_keeps_its_onsets_and_exports_and_draws_its_composition(tmp_path):
    late = {"kind": "cut", "quantity": "onset_mass", "species": "Sigma-", "min": 1.5}
    model = {
        "prior": {"x_sigma_Xi": [0.31, 0.33]},
        "settings": {"species": "Lambda Sigma- Xi-"},
        "crust": "liquid-drop",
    }
    problem = nsdist.Problem("DD2+hyperons", [HEAVY, late], **model)
    assert problem.parameter_names == ["U_Lambda", "U_Sigma", "x_sigma_Xi"]
    fit = nsdist.Fit.open(problem.fit(effective_size=300, progress=False).save(tmp_path / "fit.zarr"))
    assert not (fit.posterior["onset_mass_Sigma-"] < 1.5).any()
    for name, own in fit.summary()["species"].items():
        held = fit.quantity("central_fraction", species=name, mass=1.4) > 0
        assert own["probability"]["1.4"] == pytest.approx(held.mean().item(), abs=0.01)
    assert fit.summary()["species"]["Lambda"]["probability"]["1.4"] > 0.05 and "Xi-" in repr(fit)
    assert {r"$\Lambda$", "$n$"} <= set(fit.plot.composition().get_legend_handles_labels()[1])
    assert r"Y(\Xi^-)" in fit.plot.band("fraction", species="Xi-", prior=False).get_ylabel()

    table = fit.export(tmp_path / "csv", 1, progress=False) / "tables/1.csv"
    rows = pd.read_csv(table).dropna(subset="Y_p")
    assert rows.iloc[0, 0] < 1e-9 and rows["Y_Lambda"].max() > 0.1 and 22 < rows.cluster_Z[0] < 30
    np.testing.assert_allclose(rows.Y_p - rows["Y_Sigma-"] - rows["Y_Xi-"], rows.Y_e + rows.Y_mu, atol=1e-7)
    folder = fit.export(tmp_path / "compose", 1, format="compose", progress=False) / "tables/1"
    surface, *_, centre = (line.split() for line in (folder / "eos.compo").read_text().splitlines())
    assert centre[5:-1:2] == ["10", "11", "0", "1", "100", "110", "120"]
    assert float(surface[-3]) * float(surface[-1]) == pytest.approx(1) and float(surface[6]) < 1e-9  # no free neutrons
    expected = pd.read_csv(tmp_path / "csv/draws.csv").max_mass[0]
    for path in (table, folder):
        read = nsdist.read_eos(path)
        assert nsdist.mass_radius(read.energy_density, read.pressure).max_mass.item() == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.slow
def test_a_mixed_population_stores_every_models_composition(tmp_path):
    (tmp_path / "job.toml").write_text(
        '[model]\nfamily = "DD2+hyperons"\n[terms]\n[population]\nsize = 200\n'
        'mix = [{ family = "strange-quark" }, { family = "piecewise-polytrope" }]\n'
    )
    commands.nsdist("run", tmp_path / "job.toml", "--out", tmp_path / "run")
    models = nsdist.open(tmp_path / "run/population.zarr").load()
    for family, species in (("DD2+hyperons", "Lambda"), ("strange-quark", "s")):
        own = models.isel(model=models.family == family)
        assert (own.eos_fraction.sel(species=species).max("row") > 0.1).all() and max(row_errors(own)) < 1e-6
        assert own.sizes["model"] and np.isfinite(own.onset_mass.sel(species=species)).all()
    assert models.isel(model=models.family == "piecewise-polytrope").eos_fraction.isnull().all()
    commands.nsdist("export", tmp_path / "run/population.zarr", tmp_path / "models.csv")
    assert len(pd.read_csv(tmp_path / "models.csv")) == 200


@pytest.mark.slow
def test_the_star_command_lists_onsets_and_flags_unbound_strange_matter(tmp_path):
    described = json.loads(commands.nsdist("star", "--model", "dd2y", "--json", "--plot", tmp_path / "y.png").stdout)
    assert list(described["onsets"])[:3] == ["Lambda", "Xi-", "Sigma-"] and described["onsets"]["Xi0"]["mass"] is None
    said = commands.nsdist("star", "--family", "strange-quark", "--parameters", 100, 0.1).stdout
    assert "in_stability_window is false" in said
