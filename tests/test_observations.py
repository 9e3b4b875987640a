"""Terms that bring data: sample files, the catalogue, theory and a user's own; then reweight and compare."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import nsdist
from nsdist.formats.samples import Samples, read_binary, read_mass_radius
from nsdist.inference.exact import normalised
from nsdist.inference.problem import each_term
from nsdist.job_file import added_terms, load_job
from nsdist.observations.measurements import catalogue, from_catalogue, measurement_of
from nsdist.observations.theory import pqcd_points
from nsdist.physics.recipe import Recipe
from nsdist.shipped import shipped_file
from tests import commands
from tests.commands import nsdist_json, reference_file, settings
from tests.reference_terms import FAMILY, direct_log_likelihoods, posterior_models, term_log_likelihoods
from tests.test_population import draw

STAR = np.random.default_rng(0).multivariate_normal([1.4, 12.3], [[0.01, 0.03], [0.03, 0.5]], 1500).round(5)
WEIGHTS = np.random.default_rng(1).integers(1, 9, len(STAR))


def binary(count=1500):
    generator = np.random.default_rng(2)
    ratio = 1 - np.abs(generator.normal(0, 0.13, count)).clip(max=0.4)
    return np.column_stack([generator.normal(1.19, 0.002, count), ratio, *np.abs(generator.normal(0, 500, (2, count)))])


def terms(*additions, models=None):
    return each_term(Recipe.of(FAMILY), added_terms(additions), posterior_models() if models is None else models)


@pytest.mark.parametrize(
    "columns, options, weighted",
    [
        ("mr", {}, False),
        ("rm", {"delimiter": "\t"}, False),
        ("rmw", {}, True),
        ("wmr", {"delimiter": ",", "header": "Posterior of a pulsar\n\nWeight,M (Msun),R (km)", "comments": ""}, True),
        ("rwm", {"delimiter": ";", "header": "\ufeffRADIUS;weights;MASS", "comments": "", "newline": "\r\n"}, True),
    ],
)
def test_samples_as_people_save_them(tmp_path, columns, options, weighted):
    table = np.column_stack([{"m": STAR[:, 0], "r": STAR[:, 1], "w": WEIGHTS}[name] for name in columns])
    np.savetxt(tmp_path / "samples.txt", table, "%.5f", encoding="utf-8", **options)
    samples = read_mass_radius(tmp_path / "samples.txt")
    np.testing.assert_allclose(samples.values, STAR)
    np.testing.assert_array_equal(samples.weights, WEIGHTS if weighted else 1)


@pytest.mark.parametrize(
    "table, header, message",
    [
        (np.c_[STAR, 1 + STAR[:, 0] / 3], "", "order of its 3 columns is not clear"),
        (STAR * [1, 1000], "mass radius", "line 2: the radius is .* Check its unit"),
        (np.c_[STAR, -WEIGHTS], "mass radius weight", "line 2: the weight is -"),
    ],
)
def test_unclear_samples_are_refused(tmp_path, table, header, message):
    np.savetxt(tmp_path / "samples.txt", table, header=header)
    with pytest.raises(nsdist.InputError, match=message):
        read_mass_radius(tmp_path / "samples.txt")


@pytest.mark.parametrize("cell", ["NaN", "n/a", "", "#DIV/0!", "about 1.4"])
@pytest.mark.parametrize("line", [2, 5])
def test_a_damaged_row_passes_for_neither_a_title_nor_a_comment(tmp_path, cell, line):
    rows = ["mass,radius", *(f"{mass},{radius}" for mass, radius in STAR[:30])]
    rows.insert(line - 1, f"{cell},12.1")
    (tmp_path / "samples.csv").write_text("\n".join(rows))
    with pytest.raises(nsdist.InputError, match=f"line {line}: "):
        read_mass_radius(tmp_path / "samples.csv")


@given(st.binary(max_size=200) | st.text("0123456789.,;-e \n#mr", max_size=200).map(str.encode))
def test_any_bytes_give_samples_or_a_clear_error(tmp_path_factory, content):
    (path := tmp_path_factory.mktemp("fuzz") / "samples.txt").write_bytes(content)
    for read in (read_mass_radius, read_binary):
        try:
            assert np.isfinite(read(path).values).all()
        except nsdist.InputError as error:
            assert path.name in str(error)


def test_the_layouts_that_collaborations_release():
    folder = reference_file("observations/layouts")
    weighted = read_mass_radius(folder / "J0030_Riley2019_repacked_weighted.txt")
    median = np.quantile(weighted.values[:, 1], 0.5, weights=weighted.weights, method="inverted_cdf")
    assert median == pytest.approx(12.70, abs=0.02)  # 12.78 if the weights were dropped
    np.testing.assert_allclose(
        np.median(read_mass_radius(folder / "J0030_3spot_RM.txt").values, 0), [1.44, 13.02], 0.01
    )
    nested = read_mass_radius(folder / "ST_PST__M_R_last10rows.txt")
    np.testing.assert_allclose([*nested.values[0], nested.weights[0]], [1.33174, 12.7447, 2.17522e-5], 1e-5)
    assert read_binary(folder / "GW170817_McQL1L2weights.npy").weights.std() > 0
    with pytest.raises(nsdist.InputError, match="share an equation of state"):
        read_binary(folder / "GW170817_EoS-insensitive_posterior_samples.dat")


@pytest.mark.parametrize("values", [STAR, STAR + np.array([0.7, -0.5]), binary()], ids=["light", "heavy", "binary"])
def test_a_sample_term_is_the_direct_integral(values):
    samples, models = Samples(values, WEIGHTS.astype(float), ""), posterior_models()[:20]
    direct = direct_log_likelihoods(samples, models)
    misses = term_log_likelihoods(measurement_of(samples), models) - direct
    assert misses.std() < min(0.03, 0.3 * direct.std())


@pytest.mark.parametrize(
    "name, file", [("J0740", "mass_radius/J0740_Salmi2024.csv"), ("GW170817", "gw/GW170817_GWTC1_lowspin.csv")]
)
def test_a_compact_fit_follows_its_samples(name, file):
    samples = (read_binary if name[0] == "G" else read_mass_radius)(reference_file(f"observations/{file}"))
    ours, theirs = (
        term_log_likelihoods(m, posterior_models()) for m in (from_catalogue(name), measurement_of(samples))
    )
    assert np.std(ours - theirs) < catalogue()[name]["rms_error"] + 0.03


def test_a_pulsars_mass_is_a_normal_distribution_function():
    heaviest = nsdist.solve(FAMILY, posterior_models()).max_mass.values
    np.testing.assert_allclose(terms("J0740-mass")["J0740-mass"], stats.norm(2.08, 0.07).logcdf(heaviest), atol=2e-3)


def test_perturbative_qcd_has_the_published_pressures_and_densities():
    expected = [[2335, 6.146], [3823, 6.473], [4284, 6.871]]  # Komoltsev and Kurkela 2022, at 2.6 GeV
    np.testing.assert_allclose(pqcd_points(np.array([0.5, 1, 2])), expected, rtol=1e-3)


def test_a_users_term_is_its_formula():
    radii = nsdist.solve(FAMILY, posterior_models(), [1.4, 2.0]).radius.values
    found = terms(f"mine={{kind='python', file='{shipped_file('my_term')}'}}")["mine"]
    np.testing.assert_allclose(found, -0.5 * ((radii[:, 0] - radii[:, 1] - 0.3) / 0.4) ** 2, atol=2e-3)


@pytest.mark.parametrize(
    "term, source",
    [
        ("J0030-Riley2019", "J0030"),
        ("J0740-mass", "J0740"),
        ("{kind='pulsar_mass', mass=2.08, error=0.07, source='PSR J0740+6620'}", "J0740"),
        ("{kind='chiral', band='huth2022'}", "chiral EFT"),
    ],
)
def test_counting_twice_is_refused(term, source):
    with pytest.raises(nsdist.InputError, match=f"would count {source} twice"):
        load_job("multimessenger", [f"terms.more={term}"])


@pytest.mark.slow
def test_the_true_radius_ranks_uniformly_unless_the_errors_are_understated():
    models, generator = draw(load_job("quickstart"), 12)[0], np.random.default_rng(0)
    radius, errors, ranks = nsdist.solve(FAMILY, models).radius.values[:, 0], np.array([0.06, 0.25]), []
    for index in range(50):
        mass = generator.uniform(1.2, 1.7)
        seen = generator.normal([mass, nsdist.solve(FAMILY, models[index], [mass]).radius.item()], errors)
        for scale in (1, 0.15):
            samples = Samples(generator.normal(seen, scale * errors, (3000, 2)), np.ones(3000), "")
            weights = normalised(term_log_likelihoods(measurement_of(samples), models[50:]))
            ranks.append(weights @ (radius[50:] < radius[index]))
    honest, understated = (stats.kstest(2 * np.abs(np.array(ranks[i::2]) - 0.5), "uniform").pvalue for i in (0, 1))
    assert min(honest, stats.kstest(ranks[::2], "uniform").pvalue) > 0.01 > understated


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    """Short fits of jobs/multimessenger.toml: as it is, and without J0437."""
    folder = tmp_path_factory.mktemp("fits")
    short = settings("fit={chains=8, temperatures=4, burn_in=1500, effective_size=900}")
    return folder, {
        name: nsdist_json("fit", "multimessenger", "--out", folder / name, "--ranks", 2, *short, *changes)["fit"]
        for name, changes in (("all", []), ("fewer", settings("terms.J0437=false")))
    }


@pytest.mark.slow
def test_reweighting_gives_what_a_fresh_fit_does(fits):
    folder, found = fits
    after = nsdist_json("reweight", folder / "fewer", "--add", "J0437")
    change = found["all"]["log_evidence"] - found["fewer"]["log_evidence"]
    assert after["log_evidence_change"] == pytest.approx(change, abs=0.15)
    fresh = nsdist.open(folder / "all/fit.zarr")["posterior"].radius_1_4.values
    radius = after["quantities"]["radius_1_4"]
    assert abs(radius["after"]["median"] - np.median(fresh)) < 0.15 * fresh.std()
    assert abs(radius["before"]["median"] - np.median(fresh)) > 0.15 * fresh.std()
    back = nsdist_json("reweight", folder / "all", "--drop", "J0437")
    assert back["log_evidence_change"] == pytest.approx(-change, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    "option, message",
    [
        ("--drop=chiral", "cut off part of the prior.* nsdist fit .*terms.chiral=false"),
        ("--add=tight={kind='gaussian', quantity='Lsym', mean=45, sigma=0.1}", "under 200. Fit it afresh: nsdist fit"),
        ("--add=J0740-mass", "would count J0740 twice"),
    ],
)
def test_reweighting_refuses_what_it_cannot_do(fits, option, message):
    assert re.search(message, commands.nsdist("reweight", fits[0] / "all", option, status=2).stderr)


@pytest.mark.slow
def test_a_bayes_factor_needs_the_same_data_and_is_1_for_the_same_model(fits):
    folder = fits[0]
    assert "(J0437)" in commands.nsdist("compare", "all", "fewer", cwd=folder, status=2).stderr
    assert not (folder / "comparison.html").exists()
    commands.nsdist("export", "all/fit.zarr", "shared.zip", cwd=folder)
    same = nsdist_json("compare", "all", "shared.zip", cwd=folder)["fits"]["shared.zip"]
    assert same["log_bayes_factor"] == 0 < same["log_bayes_factor_error"] < 0.2
    assert "shared.zip" in (folder / "comparison.html").read_text()


@pytest.mark.slow
def test_predict_and_reweight_give_a_population_the_same_weights(small_run):
    predicted = nsdist.predict(small_run, method="exact", add=["GW170817"])["fixed_mass_prior"]
    reweighted = nsdist_json("reweight", small_run / "population.zarr", "--add", "GW170817")
    assert predicted["effective_size"] == pytest.approx(reweighted["effective_size"], rel=1e-3)
    assert predicted["effective_size"] < 690
    with pytest.raises(nsdist.InputError, match="would count J0030 twice"):
        nsdist.predict(small_run, "bnn-paper-stars", method="exact", add=["J0030"])
