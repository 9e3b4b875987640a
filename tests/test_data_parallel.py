"""Ranks that share a network, through real Horovod and through mpi4py."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nsdist as package
from nsdist.campaign.cluster.averaging import has_horovod, team_size
from nsdist.campaign.job_file import load_job
from nsdist.campaign.stages import train
from tests.commands import SMALL, nsdist, settings

needs_horovod = pytest.mark.skipif(not has_horovod(), reason="needs the extra `horovod`: run `make horovod`")


def trained(small_run, folder, ranks, *overrides):
    """Return how far each network's validation loss fell, its least value, and the log."""
    shutil.copytree(small_run, folder)
    job = settings(*SMALL, "train.paper.steps=1500", "train.network.steps=400", *overrides)
    log = nsdist("train", "quickstart", "--out", folder, "--force", "--ranks", ranks, *job).stderr
    model = package.open(folder / "model.zarr")
    losses = [model[f"{method}_validation_loss"].values[0] for method in ("network", "paper")]
    return np.array([each[0] - each.min() for each in losses]), np.array([each.min() for each in losses]), log


@pytest.fixture(scope="module")
def alone(small_run, tmp_path_factory):
    return trained(small_run, tmp_path_factory.mktemp("alone") / "run", 1)


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "ranks"), [pytest.param("horovod", 2, marks=needs_horovod), ("mpi4py", 3)])
def test_shared_training_learns_as_much_as_one_process(small_run, alone, tmp_path, backend, ranks):
    _, losses, log = trained(small_run, tmp_path / "run", ranks, f"train.parallel={backend}")
    assert f"{ranks} rank(s) averaging through {backend}" in log
    assert (losses < alone[1] + 0.15 * alone[0]).all()


@pytest.mark.slow
def test_that_tolerance_sees_a_quarter_of_the_steps(small_run, alone, tmp_path):
    losses = trained(small_run, tmp_path / "run", 1, "train.network.steps=100")[1]
    assert losses[0] > alone[1][0] + 0.15 * alone[0][0]


def test_a_job_that_asks_for_horovod_is_refused_without_it(monkeypatch):
    monkeypatch.setattr(train, "has_horovod", lambda: False)
    with pytest.raises(package.SetupError, match="Horovod is not installed"):
        train.plan(load_job("quickstart", ["train.parallel=horovod"]))


@given(st.integers(1, 200), st.integers(1, 20))
def test_networks_train_side_by_side_until_there_are_ranks_to_spare(ranks, networks):
    assert team_size(networks, [462 * 1536] * networks, 462, 100) == 1
    assert team_size(2 * networks + ranks, [100_000 * 1536] * networks, 100_000, 20) > 1
