"""The shipped network: on models that it has never seen, with no run, and at the limits of its training."""

import json
import os
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest

import nsdist
from nsdist.bnn.shipped import RECORD, WEIGHTS, shipped_model
from nsdist.campaign.job_file import load_job
from nsdist.inference.importance import exact
from tests import commands
from tests.named_mocks import TARGETS, inside_95, named_answers

STARS = {
    "mass": [1.2, 1.4, 1.6, 2.0],
    "mass_error": [0.1] * 4,
    "radius": [12.4, 12.5, 12.5, 12.1],
    "radius_error": [0.4] * 4,
}


@pytest.mark.parametrize(("stars", "error"), [(5, 0.3), (5, 1.2), (18, 0.3), (18, 1.2)])
def test_it_covers_the_named_models(stars, error):
    assert inside_95(named_answers(stars, error)[1]).min() >= 0.9


def test_it_finds_lsym_and_understated_errors_would_fail():
    assert np.sqrt(np.mean(named_answers(12, 0.4)[0][..., TARGETS.index("Lsym")] ** 2)) < 18
    assert inside_95(named_answers(12, 1.0, stated=0.3)[1]).min() < 0.8


def test_it_is_small_and_its_job_is_the_shipped_one():
    assert sum(len((files("nsdist.bnn") / name).read_bytes()) for name in (WEIGHTS, RECORD)) < 3e6
    assert shipped_model().job == json.loads(json.dumps(load_job("any-model").science("train")))


def test_numpy_and_the_kernel_give_one_likelihood():
    stars = exact.measured(
        np.array([1.3, 2.0]), 12.0, 0.1, 0.5, 0.3, -0.2, 0.6, np.array([600, 20]), np.array([200, np.inf])
    )
    kernel, plain = (exact.log_likelihoods(shipped_model().cells, stars, compiled=way) for way in (True, False))
    np.testing.assert_allclose(np.exp(plain), np.exp(kernel), rtol=1e-3, atol=1e-7)
    assert kernel.max(axis=1).min() > -2


def test_tides_skews_and_correlations_move_it_as_they_move_its_reference_models():
    """The reference models know nothing of the network. It overshoots the largest skews by about 0.1 km."""
    cells, base = shipped_model().cells, {name: values[:3] for name, values in STARS.items()}
    base |= {"mass_error": [0.2] * 3, "radius_error": [0.8] * 3}
    row = round((1.4 - cells.lowest_mass) / 0.02)
    share, radius = cells.values[0, row], cells.values[1, row]

    def both(columns):
        answer = nsdist.predict(stars=columns)
        values = nsdist.formats.stars.stars_from_columns(columns).values
        logs = exact.log_likelihoods(cells, values).sum(axis=0) - 3 * exact.log_mass_range(cells)
        return answer["any_model"]["radius_1_4"]["mean"], np.average(radius, weights=np.exp(logs - logs.max()) * share)

    skewed = {key: value for key, value in base.items() if key != "radius_error"}
    for changed in (
        base | {"tidal_deformability": [2200, 1000, 450], "tidal_deformability_error": [300, 150, 80]},
        skewed | {"radius_error_minus": [1.25] * 3, "radius_error_plus": [0.35] * 3},
    ):
        network, weighed = np.subtract(both(changed), both(base))
        assert abs(weighed) > 0.1 and network == pytest.approx(weighed, rel=0.5)


def test_stars_in_tension_are_answered_and_flagged():
    answer = nsdist.predict(stars=STARS | {"radius": [11.5, 15.0, 11.5, 11.2]}, samples=True)
    assert answer["fit"]["flagged"] and "star 2 is in tension" in " ".join(answer["warnings"])
    assert (
        list(answer["samples"]) == list(answer["parameters"]) == TARGETS and answer["parameters"] == answer["any_model"]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius_error": [5] * 4}, "a radius error is above 4 km.*nsdist generate any-model"),
        ({"radius_error": [0.05] * 4}, "every radius error is below"),
        ({"mass": [0.6, 1.4, 1.6, 2.0]}, "star 1 is lighter than 1 solar masses.*--lowest-mass"),
        ({"radius": [12, 25, 12, 12]}, "no model of its population comes near star 2"),
        ({"correlation": [0.99] * 4}, "a correlation is beyond"),
        ({name: values * 26 for name, values in STARS.items()}, "more than 100 stars"),
    ],
)
def test_it_never_extrapolates(change, message):
    with pytest.raises(nsdist.InputError, match=message):
        nsdist.predict(stars=STARS | change)


def test_options_of_a_run_need_one():
    with pytest.raises(nsdist.InputError, match="needs a run folder"):
        nsdist.predict(stars=STARS, method="exact")


@pytest.mark.slow
def test_the_command_compiles_nothing_and_imports_no_tensorflow(tmp_path):
    line = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "nsdist",
        "predict",
        "bnn-paper-stars",
        "--samples",
        tmp_path / "s.csv",
    ]
    ran = subprocess.run(
        line, env=os.environ | {"NSDIST_CACHE_DIR": str(tmp_path / "cache")}, capture_output=True, text=True, check=True
    )
    assert "for any model" in ran.stdout and "tensorflow" not in ran.stderr and not list(tmp_path.rglob("*.nb?"))
    assert (tmp_path / "s.csv").read_text().partition("\n")[0].split(",") == TARGETS


@pytest.mark.slow
def test_a_runs_answer_leads_with_it(small_run):
    answer = commands.nsdist_json("predict", small_run, "bnn-paper-stars")
    assert (
        next(iter(answer)) == "any_model"
        and answer["any_model"] == nsdist.predict(stars="bnn-paper-stars")["parameters"]
    )
    assert answer["any_model"]["Q0"]["std"] > 2 * answer["parameters"]["Q0"]["std"]
    heading = commands.nsdist("predict", small_run, "bnn-paper-stars").stdout
    assert heading.index("any model") < heading.index("nonlinear-rmf")
