"""Targets and inputs of a job's own, and the exact method where the population is too thin."""

import json

import numpy as np
import pytest
from scipy import stats

import nsdist
from nsdist.campaign import prediction
from nsdist.campaign.job_file import load_job
from nsdist.simulation.mocks import with_further_errors
from tests import commands

JOB = """
seed = 3
[model]
family = "DD2+hyperons"
prior = { U_Lambda = [-30, 250], U_Sigma = [100, 300], U_Xi = [150, 300], g_omega = [13.2, 13.5], g_rho = [6, 9] }
[terms]
heavy = { kind = "cut", quantity = "max_mass", min = 1.8 }
[population]
size = 4096
mix = [{ family = "DD2", prior = { g_omega = [13.2, 13.5], g_rho = [6, 9] } }]
targets = ["has_hyperons", "max_mass", { quantity = "pressure", density = 0.64 }, "Lsym"]
[mocks]
noise_sets = ["all"]
noise.all = { mass = 0.08, radius = 0.4, skew = 0.4, correlation = 0.8, tidal = 0.5 }
stars = 8
test_fraction = 0.125  # whole partitions, so that the test models have both families equally
[train.network]
steps = 1200
width = 32
[evaluate]
replicas = 2
many_stars = 9
"""
STARS = {
    "mass": [1.3, 1.6, 1.9, 2.38],
    "mass_error": [0.03] * 4,
    "radius": [13.1, 13.2, 13.1, 12.2],
    "radius_error": [0.3] * 4,
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("targets")
    (folder / "job.toml").write_text(JOB)
    commands.nsdist("run", folder / "job.toml", "--out", folder / "run", "--ranks", 1)
    return folder / "run"


@pytest.mark.parametrize(("skew", "correlation"), [(0.4, 0.0), (0.0, 0.7)])
def test_mock_errors_follow_the_split_normal_that_the_likelihood_assumes(skew, correlation):
    ones = np.ones((3, 20_000))
    measured, _ = with_further_errors(1.4 * ones, 0.1 * ones, skew * ones, correlation, np.random.default_rng(0))
    offsets = (1.4 - measured) / 0.1

    def split(below, above):
        return lambda x: np.where(x < 0, below * stats.norm.cdf(x / below), 1 - above * stats.norm.sf(x / above))

    assert np.corrcoef(offsets[:2])[0, 1] == pytest.approx(correlation, abs=0.02)
    assert stats.kstest(offsets[1], split(1 - skew, 1 + skew)).pvalue > 0.001
    assert stats.kstest(offsets[1], split(1.1 - skew, 0.9 + skew)).pvalue < 1e-6


@pytest.mark.slow
def test_own_targets_and_inputs_are_calibrated_and_near_the_exact_method(run):
    methods = json.loads((run / "evaluation.json").read_text())["all"]["methods"]["test"]
    assert list(methods["network"]["parameters"]) == ["max_mass", "pressure_0_64", "Lsym", "has_hyperons"]
    assert methods["network"]["nats"] > 0.75 * methods["exact"]["nats"] > 0.5
    assert all(0.92 < scores["inside_95"] < 0.98 for scores in methods.values())
    scored = nsdist.open(run / "evaluation.zarr").sel(
        {"target": "has_hyperons", "method": "network", "noise_set": "all"}
    )
    chance, truth = scored.test_mean.values, scored.test_truth.values
    assert chance.std() > 0.1 and stats.kstest(scored.test_rank.values, "uniform").pvalue > 0.001
    for part in (chance < np.median(chance), chance > np.median(chance)):
        assert truth[part].mean() == pytest.approx(chance[part].mean(), abs=0.08)
    assert (run / "report.html").exists()


@pytest.mark.slow
def test_chains_give_what_weights_do_and_take_over_where_those_are_too_few(run, monkeypatch):
    weighed = nsdist.predict(run, STARS, method="exact")
    assert weighed["effective_size"] > 300 and 0.05 < weighed["parameters"]["has_hyperons"]["probability"] < 0.95
    monkeypatch.setattr(prediction, "LEAST_WEIGHTED_SIZE", 1e9)
    sampled = nsdist.predict(run, STARS, method="exact")
    assert sampled["sampled"] and "sampled" not in weighed
    for name, expected in weighed["parameters"].items():
        found = sampled["parameters"][name]
        assert (
            abs(found["mean"] - expected["mean"]) < 0.2 * expected["std"]
            and 0.85 < found["std"] / expected["std"] < 1.15
        )
    narrowed = weighed["parameters"]["max_mass"]  # so chains that ignored the stars would fail
    assert narrowed["std"] < 0.85 * narrowed["prior_std"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model={family='spectral'}", "terms={}"], "K0 needs nuclear matter parameters, which spectral does not have"),
        (["population.targets=['Lsim']"], "Did you mean 'Lsym'"),
        (["population.targets=['radius']"], "radius needs a mass"),
        (["population.targets=['has_hyperons']"], "a target such as max_mass is needed"),
        (["population.targets=['K0', 'K0']"], "listed twice"),
        (["population.targets=['K0', 'has_hyperons']"], "gives no probabilities"),
        (["evaluate.many_stars=60"], "most_stars is 40"),
    ],
)
def test_a_target_that_cannot_be_is_refused_before_any_work(overrides, message):
    with pytest.raises(nsdist.InputError, match=message):
        load_job("quickstart", overrides)
