"""The exact method against direct integration, its checks, and the default network's posterior."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nsdist
from nsdist.bnn.catalogue import CatalogueNetwork
from nsdist.bnn.trained import Posteriors, network_stars
from nsdist.campaign.job_file import load_job
from nsdist.inference.importance import checks, exact
from nsdist.inference.importance.cells import Cells
from nsdist.physics.stars.stored_curves import CURVE_VARIABLES
from nsdist.shipped import shipped_file
from nsdist.simulation.mocks import OBSERVED, observe
from nsdist.statistics import normalised
from tests import commands
from tests.test_population import draw

INF = np.inf


@pytest.fixture(scope="module")
def population():
    parameters = draw(load_job("quickstart"), 24)[0]
    solved = nsdist.solve("nonlinear-rmf", parameters, curves=True)
    return solved, {name: solved[name].values for name in (*CURVE_VARIABLES, "curve_tidal_deformability")}


def split_pull(values, centre, below, above):
    return (values - centre) / np.where(values < centre, below, above)


@pytest.mark.parametrize(
    "star",
    [
        [1.4, 0.1, 0.1, 12.0, 0.5, 0.5, 0, 0, INF, INF],
        [2.08, 0.07, 0.07, 11.5, 0.3, 0.3, 0, 0, INF, INF],
        [0.9, 0.17, 0.2, 12.4, 0.4, 1.0, 0, 0, INF, INF],
        [1.8, 0.15, 0.25, 12.8, 0.6, 0.9, 0.85, 0, INF, INF],
        [1.35, 0.05, 0.05, 0, INF, INF, 0, 500, 100, 150],
    ],
)
def test_a_stars_likelihood_is_its_integral_along_the_curve(population, star):
    solved, curves = population
    masses = np.arange(1.00025, 2.9, 0.0005)
    fine = nsdist.solve("nonlinear-rmf", solved.parameters[:40], masses)
    mass, radius, rho = split_pull(masses, *star[:3]), split_pull(fine.radius.values, *star[3:6]), star[6]
    square = (
        mass**2
        + (radius - rho * mass) ** 2 / (1 - rho**2)
        + split_pull(fine.tidal_deformability.values, *star[7:]) ** 2
    )
    direct = np.log(np.nansum(np.exp(-0.5 * square), axis=1) * 0.0005 * np.sqrt(2 / np.pi) / sum(star[1:3]))
    ours = exact.log_likelihoods(Cells.of(curves, 1.0).of_models(slice(40)), np.array([star], float))[0]
    likely = direct > direct.max() - 4
    assert np.abs(ours - direct)[likely].max() < 0.05 < 0.1 * np.ptp(direct)


def test_twins_share_their_mass():
    twins = [8.515, 10.033, 11.154, 0.004886, -0.003579, 0.0006, 0.0558, 0.33, 0.9, 1.0]
    solved = nsdist.solve("nonlinear-rmf+quark-core", twins, curves=True)
    cells = Cells.of({name: solved[name].values for name in CURVE_VARIABLES}, 0.6)
    assert cells.layers == 2 and cells.values[0].reshape(2, -1).all(axis=0).any()
    assert cells.mass_range.item() == pytest.approx(solved.max_mass.item() - 0.6, abs=1e-3)


def catalogues(population, count, stars, noise):
    curves = {name: values[:count] for name, values in population[1].items()}
    seen = observe(
        curves, np.random.default_rng(3), (1, stars), lowest_mass=1.0, mass_noise=noise[0], radius_noise=noise[1]
    )
    return exact.measured(*(seen[name][:, 0] for name in OBSERVED)), Cells.of(population[1], 1.0).of_models(
        slice(count, None)
    )


def weighed(cells, stars):
    return exact.CatalogueLikelihood(exact.log_likelihoods(cells, stars), exact.log_mass_range(cells))


def test_the_truth_ranks_uniformly_only_under_the_mocks_mass_prior(population):
    (mocks, cells), heaviest = catalogues(population, 600, 10, (0.2, 1.0)), population[0].max_mass.values
    weighings = [weighed(cells, stars) for stars in mocks]
    for prior, is_right in (("to-max-mass", True), ("fixed", False)):
        ranks = [normalised(w.log_weights(prior)) @ (heaviest[600:] < heaviest[i]) for i, w in enumerate(weighings)]
        assert (stats.kstest(ranks, "uniform").pvalue > 0.005) == is_right


@pytest.mark.slow
def test_checks_rarely_flag_the_population_and_find_a_star_that_is_off(population):
    mocks, cells = catalogues(population, 400, 18, (0.1, 0.0))
    mocks[..., exact.RADIUS] += 0.3 * np.random.default_rng(0).normal(size=mocks.shape[:2])
    mocks[..., exact.RADIUS_BELOW] = mocks[..., exact.RADIUS_ABOVE] = 0.3
    results = [checks.check(cells, stars, weighed(cells, stars)) for stars in mocks]
    assert np.mean([result.is_flagged for result in results]) < 0.035  # 1.4%, and three standard errors
    assert stats.kstest(np.concatenate([result.residual for result in results]), "norm").pvalue > 0.005
    mocks[:, 0, exact.RADIUS] += 1.5 * (-1) ** np.arange(len(mocks))
    assert np.mean([checks.check(cells, stars, weighed(cells, stars)).in_tension[0] for stars in mocks]) > 0.75


def test_the_network_ignores_order_and_padding_and_its_density_is_that_of_its_samples():
    from types import SimpleNamespace

    from scipy.special import logsumexp

    generator, network = np.random.default_rng(0), CatalogueNetwork(8)
    weights = (network.initial_weights(generator) + 0.2 * generator.normal(size=(1, network.size))).astype("f4")
    columns = generator.uniform([1, 11, 0, 0.1], [2, 14, 0.3, 2], (6, 4)).T[:, None]

    def mixture(columns):
        return network(
            np,
            weights,
            network_stars(exact.measured(*columns)),
            np.float32([0, 0, 0, 12.5, 0.4]),
            np.ones((columns.shape[-1], 1), "f4"),
        )

    shuffled = np.concatenate([np.full((4, 1, 3), np.nan), columns[..., ::-1]], axis=-1)
    np.testing.assert_allclose(np.hstack(mixture(columns)), np.hstack(mixture(shuffled)), atol=1e-5)
    posterior = Posteriors(*mixture(columns).gaussians(np.eye(6, dtype="f4")), np.empty((1, 5, 0, 1)))
    samples, (mean, aleatoric, _) = posterior.samples(100_000, generator), posterior.moments()
    np.testing.assert_allclose(
        [samples.mean(axis=0), samples.std(axis=0)], [mean[:, 0], aleatoric[:, 0] ** 0.5], rtol=0.02, atol=0.03
    )
    parts = zip(posterior.share[0, :, 0], posterior.centre[0, ..., 0], posterior.factor[0, ..., 0], strict=True)
    expected = sum(
        share * stats.multivariate_normal(centre, factor @ factor.T).pdf(samples[0]) for share, centre, factor in parts
    )
    xp = SimpleNamespace(concatenate=np.concatenate, matmul=np.matmul, log=np.log, logsumexp=logsumexp)
    assert mixture(columns).log_density(xp, samples[0].reshape(1, 6, 1)).item() == pytest.approx(
        np.log(expected), abs=1e-3
    )


@pytest.fixture(scope="module")
def table_7():
    return pd.read_csv(shipped_file("bnn-paper-stars"), comment="#")


@pytest.mark.slow
def test_the_real_stars_by_the_exact_method_under_both_mass_priors(tmp_path):
    commands.nsdist("generate", "quickstart", "--out", tmp_path, "--set=population.size=6000")
    answer = commands.nsdist_json("predict", tmp_path, "bnn-paper-stars", "--method", "exact")
    # From a separate implementation. An effective size of 1,500 places a mean to 0.03 sigma.
    expected = [
        (answer, [254, -452, 31.4, 35.2, -107, 1324, 12.30], [21, 51, 1.6, 10.5, 41, 298, 0.16]),
        (answer["fixed_mass_prior"], [253, -435, 31.3, 36.0, -97, 1310, 12.38], [23, 61, 1.7, 10.2, 43, 284, 0.18]),
    ]
    for found, mean, std in expected:
        values = [*found["parameters"].values(), found["neutron_stars"]["radius_1_4"]]
        assert np.abs((np.array([[v["mean"], v["std"]] for v in values]).T - [mean, std]) / std).max() < 0.15
    assert answer["fit"]["worst_star"] == "M28" and not answer["fit"]["flagged"] and answer["bands"]["radius"]["median"]


@pytest.mark.slow
def test_the_default_answers_by_the_network_or_else_exactly_or_not_at_all(small_run, table_7):
    answer = nsdist.predict(small_run, table_7, samples=True)
    assert answer["method"] == "network" and answer["family"] == "nonlinear-rmf"
    skewness = answer["parameters"]["Q0"]
    assert (
        answer["samples"]["Q0"].mean() == pytest.approx(skewness["mean"], abs=2)
        and skewness["std"] < 0.7 * skewness["prior_std"]
    )

    few = table_7[1:4]
    correlated = nsdist.predict(small_run, few.assign(correlation=0.5))
    assert correlated["method"] == "exact" and "would extrapolate" in correlated["warnings"][0]
    outlier = nsdist.predict(small_run, few.assign(radius=[12.5, 12.5, 4.5], radius_error=[1, 1, 2.0]))
    assert [star["in_tension"] for star in outlier["stars"]] == [False, False, True] and outlier["method"] == "exact"
    precise = nsdist.predict(small_run, table_7[:8].assign(radius=12.3, radius_error=0.02))
    assert precise["sampled"] and precise["effective_size"] > 400 and "any_model" not in precise
    assert precise["neutron_stars"]["radius_1_4"]["mean"] == pytest.approx(12.3, abs=0.05)
    assert precise["parameters"]["Jsym"]["mean"] == pytest.approx(
        32.5, abs=2 * 1.8
    )  # which only the population's terms hold


@pytest.mark.slow
def test_many_catalogues_at_once_agree_with_one_at_a_time(small_run, table_7):
    columns = {name: np.tile(table_7[name].to_numpy(), (3, 1)) for name in OBSERVED}
    columns["mass"][1, 5:], columns["radius"][2, 0] = np.nan, 19.0
    answers = nsdist.predict_many(small_run, **columns)
    assert answers.extrapolates.values.tolist() == [False, False, True] and np.isnan(answers["mean"][2]).all()
    for index, stars in enumerate((table_7, table_7[:5])):
        alone = pd.DataFrame(nsdist.predict(small_run, stars)["parameters"])
        assert (np.abs(answers["mean"][index].values - alone.loc["mean"]) < 0.05 * alone.loc["std"]).all()


@pytest.mark.slow
def test_the_evaluation_scores_each_method_on_the_stored_mocks(small_run):
    evaluation, mocks = json.loads((small_run / "evaluation.json").read_text()), nsdist.open(small_run / "mocks.zarr")
    assert list(evaluation) == ["2"] and set(evaluation["2"]["methods"]["fortin"]) == {"network", "exact", "paper"}
    answers = nsdist.predict_many(small_run, **{name: mocks[f"test_{name}"][0] for name in OBSERVED})
    residuals, scores = (answers["mean"].values - mocks.test_targets.values)[:, 1], evaluation["2"]["test"]["Q0"]
    assert scores["residual_std"] == pytest.approx(np.nanstd(residuals), rel=0.1) and 0.5 < scores["coverage"][0] < 0.85
    assert evaluation["2"]["methods"]["test"]["exact"]["nats"] > 0.3


@pytest.mark.slow
def test_a_mixed_population_has_its_families_in_equal_shares(tmp_path):
    commands.nsdist("generate", "broad", "--out", tmp_path, "--set=population.size=768")
    population = nsdist.open(tmp_path / "population.zarr").load()
    assert np.unique(population.family, return_counts=True)[1].tolist() == [256] * 3
    one = population.isel(model=300)
    assert (
        nsdist.solve(
            one.family.item(),
            one.parameters.sel(
                parameter=["g_sigma", "g_omega", "g_rho", "ratio_sigma", "c_sigma", "ratio_omega", "c_omega", "B_rho"]
            ),
        ).max_mass.item()
        == one.max_mass.item()
    )
