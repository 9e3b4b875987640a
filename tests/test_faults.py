"""Kills, changed jobs, failing ranks and unfinished stores."""

import json
import os
import shutil
import subprocess

import psutil
import pytest

import nsdist as package
from tests.commands import BIN, SMALL, digests, nsdist, nsdist_json, running, settings, wait_until

pytestmark = pytest.mark.slow


def test_a_run_killed_in_every_stage_ends_as_an_unbroken_one(tmp_path):
    job = (
        "run",
        "quickstart",
        *settings(
            "population.size=2500", "train.network={width=16, steps=2000, batch_size=192}", "train.paper.steps=500"
        ),
        "--out",
    )
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    for stage, sign in (
        ("generate", "population.unfinished/done/[0-9]*"),
        ("mock", "mocks.unfinished/done/[0-9]*"),
        ("train", "model.unfinished/checkpoint*"),
    ):
        with running(*job, broken) as process:
            wait_until(lambda sign=sign: any(broken.glob(sign)))
            process.kill()  # the command alone: its ranks and workers have to end by themselves
            wait_until(lambda stage=stage: nsdist_json("status", broken)["stages"][stage]["state"] == "stopped", 20)
        with pytest.raises(package.StoreError, match="not finished"):
            package.open(broken / sign.split("/")[0].replace("unfinished", "zarr"))
    answers = [nsdist_json(*job, run)["prediction"] for run in (broken, whole)]
    assert answers[0] == answers[1]
    for store in whole.glob("*.zarr"):
        assert digests(broken / store.name) == digests(store)


def test_a_changed_job_is_refused_and_force_replaces_only_what_it_changes(small_run, tmp_path):
    run = shutil.copytree(small_run, tmp_path / "run")
    changed = ("mock", "quickstart", "--out", run, *settings(*SMALL, "mocks.replicas=7"))
    assert "mocks.replicas was 20 and is now 7" in nsdist(*changed, status=2).stderr
    assert digests(run / "mocks.zarr") == digests(small_run / "mocks.zarr")
    stamp = (run / "population.zarr").stat().st_mtime_ns
    nsdist(*changed, "--force")
    assert package.open(run / "mocks.zarr").sizes["replica"] == 7
    assert (run / "population.zarr").stat().st_mtime_ns == stamp and not (run / "model.zarr").exists()


def test_a_bad_job_writes_nothing(tmp_path):
    error = nsdist("run", "quickstart", "--out", tmp_path / "run", "--set", "train.paper.dept=2", status=2).stderr
    assert "Did you mean 'depth'" in error and len(error.splitlines()) == 1
    assert not (tmp_path / "run").exists()


def test_constraints_that_nothing_meets_name_the_term(tmp_path):
    error = nsdist("generate", "quickstart", "--out", tmp_path, "--set", "terms.max_mass.min=4", status=2).stderr
    assert error.count("terms.max_mass rejects") == 1


def test_an_error_on_one_rank_ends_them_all(tmp_path):
    # Rank 1 alone has nowhere to keep its kernels.
    limited = ("sh", "-c", 'test "$PMI_RANK" = 1 && export NSDIST_CACHE_DIR=/dev/null/x; exec "$@"', "sh")
    launcher = (BIN / "mpiexec", "-n", 2, *limited)
    error = nsdist("generate", "quickstart", "--out", tmp_path, *settings(*SMALL), launcher=launcher, status=2).stderr
    assert "rank 1 on" in error and "cannot keep compiled kernels" in error


def test_a_second_command_on_a_folder_is_refused(tmp_path):
    with running("run", "quickstart", "--out", tmp_path, "--ranks", 1):
        wait_until((tmp_path / "job.json").exists)
        assert "in use by process" in nsdist("run", "quickstart", "--out", tmp_path, status=2).stderr


def test_stores_that_cannot_be_read_are_refused(small_run, tmp_path):
    store = shutil.copytree(small_run / "population.zarr", tmp_path / "population.zarr")
    metadata = json.loads((store / "zarr.json").read_text())
    (store / "checksums.json").unlink()
    with pytest.raises(package.StoreError, match="not finished"):
        package.open(store)
    (store / "zarr.json").write_text(json.dumps(metadata | {"attributes": {"nsdist_format": 99}}))
    with pytest.raises(package.StoreError, match="Upgrade nsdist"):
        package.open(store)
    with pytest.raises(package.StoreError, match="does not exist"):
        package.open(tmp_path / "typo.zarr")
    assert not (tmp_path / "typo.zarr").exists()


def test_a_dead_dask_worker_is_replaced(small_run, tmp_path):
    run = shutil.copytree(small_run, tmp_path / "run")
    with running("mock", "quickstart", "--out", run, "--force", *settings(*SMALL)) as process:
        wait_until((run / "mocks.unfinished/progress.json").exists)
        next(p for p in psutil.Process(process.pid).children() if "spawn_main" in " ".join(p.cmdline())).kill()
        assert process.wait(60) == 0
    assert digests(run / "mocks.zarr") == digests(small_run / "mocks.zarr")


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_disk_that_fills_stops_the_run_and_loses_nothing(tmp_path):
    job, disk = ("generate", "quickstart", "--set=population.size=3000", "--out"), tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=30m", "nsdist", disk]).returncode:
        pytest.skip("this machine does not allow mounts")
    try:
        with running(*job, disk) as process:
            finished = wait_until(lambda: list(disk.glob("population.unfinished/done/[0-9]*")))
            subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=1M"], capture_output=True)
            errors = process.communicate(timeout=30)[1]
        assert process.returncode == 2 and "No space left on device" in errors and "Traceback" not in errors
        assert all(path.exists() for path in finished)
        (disk / "filler").unlink()
        nsdist(*job, disk), nsdist(*job, tmp_path / "whole")
        assert digests(disk / "population.zarr") == digests(tmp_path / "whole/population.zarr")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
