"""The shipped jobs beside the results of the papers that they follow."""

import re

import numpy as np
import pytest

import nsdist
from nsdist.campaign.job_file import load_job
from nsdist.inference.weight import target_of
from nsdist.statistics import normalised, quantiles
from tests import commands

pytestmark = pytest.mark.slow

# The 5%, 50% and 95% points of the public draws of LIGO-P1800115.
LVC = {
    "gamma_0": (0.231, 0.524, 1.213),
    "gamma_1": (-0.110, 0.429, 0.785),
    "max_mass": (1.983, 2.125, 2.531),
    "radius_1_4": (10.54, 11.88, 13.30),
    "tidal_deformability_1_4": (161, 351, 720),
}
RUTHERFORD = {
    "rutherford-2024-polytrope": {"radius_1_4": 12.28, "radius_2": 12.33, "max_mass": 2.15},
    "rutherford-2024-sound-speed": {"radius_1_4": 12.01, "radius_2": 11.55, "max_mass": 2.08},
}
# As Thakur 2026 (arXiv:2610.05121) has them, but for Salmi's J0740 in place of Dittmann's.
DDB_TERMS = {name: term for name, term in load_job("bnn-paper").terms.items() if name != "max_mass"} | {
    "J0030": "J0030-Miller2019-two-ovals",
    **{name: name for name in ("J0740", "J0437", "GW170817")},
    "pqcd": {"kind": "pqcd"},
}


def lvc_pulls(fit):
    return [(quantiles(draws := fit.draws_of(name)) - points) / draws.std() for name, points in LVC.items()]


def test_lvc_2018_and_not_without_its_binary():
    fit = nsdist.Problem.from_job("lvc-2018").fit()
    assert np.abs(lvc_pulls(fit)).max() < 0.2
    without = {name: term for name, term in fit.model.terms.items() if name != "GW170817"}
    assert np.abs(lvc_pulls(nsdist.Problem("spectral", without).fit(effective_size=300))).max() > 1


@pytest.mark.parametrize("job", RUTHERFORD)
def test_rutherford_2024(job):
    fit = nsdist.Problem.from_job(job).fit(effective_size=2000)
    # R2.0 depends on how a binary's two stars get their prior, so docs/published.md compares it under both.
    misses = [np.median(fit.draws_of(name)) - RUTHERFORD[job][name] for name in ("radius_1_4", "max_mass")]
    assert fit.converged and (np.abs(misses) < [0.25, 0.08]).all()
    assert len(re.findall(r"\w+ at [\d.]+", fit.warnings[0])) <= 4 and "matter less" in fit.warnings[0]


def test_ddb_converges_on_its_thin_sheet_and_is_near_thakurs():
    fit = nsdist.Problem("ddb", DDB_TERMS).fit(max_draws=300_000)
    assert fit.converged and np.median(fit.draws_of("radius_1_4")) == pytest.approx(12.41, abs=0.25)
    assert np.median(fit.draws_of("max_mass")) == pytest.approx(2.105, abs=0.08)


def test_agnostic_agrees_with_weighted_draws_from_its_prior_and_reports_the_physics(tmp_path):
    done = commands.nsdist("run", "agnostic", "--out", tmp_path, "--ranks", 1, "--set=fit.effective_size=1000")
    assert "the worst of 48 latent values" in done.stdout and "z_1" not in done.stdout
    assert "z_{1}" not in (tmp_path / "report_files/parameters.tex").read_text()
    fit, model = nsdist.Fit.open(tmp_path), load_job("agnostic").bayesian_model()
    target = target_of(model, [model.eos.request(name) for name in ("radius_1_4", "max_mass")])
    found = target.evaluate(np.random.default_rng(0).normal(size=(100_000, target.dimensions)))
    weights = normalised(found.log_weight)
    for name, values in zip(("radius_1_4", "max_mass"), found.values[weights > 1e-12, -2:].T, strict=True):
        draws, median = fit.draws_of(name), quantiles(values, 0.5, weights[weights > 1e-12])
        assert abs(median - np.median(draws)) < 0.15 * draws.std() and values.std() > 1.5 * draws.std()
    weighed = np.logaddexp.reduce(found.log_weight) - np.log(100_000) + target.log_scale
    assert fit.log_evidence == pytest.approx(weighed, abs=0.15)


def ddb_with_lambda_and_xi():
    """The species and the couplings of Malik and Providencia 2022."""
    prior = {"x_sigma_Lambda": [0.609, 0.622], "x_sigma_Xi": [0.309, 0.322]}
    return nsdist.Problem("ddb+hyperons", DDB_TERMS, prior=prior, settings={"species": "Lambda Xi-"})


def test_hyperons_shift_ddb_as_in_thakur_2026():
    """That paper's nucleons differ from ours, so the test is of what hyperons change: +0.40 km, and -3.3 in ln Z."""
    nucleons, hyperons = nsdist.Problem("ddb", DDB_TERMS).fit(), ddb_with_lambda_and_xi().fit()
    growth = np.median(hyperons.draws_of("radius_1_4")) - np.median(nucleons.draws_of("radius_1_4"))
    assert growth == pytest.approx(0.40, abs=0.1)
    assert hyperons.log_evidence - nucleons.log_evidence == pytest.approx(-3.3, abs=0.5)
    assert np.median(hyperons.draws_of("max_mass")) == pytest.approx(2.02, abs=0.03)
