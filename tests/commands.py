"""Run the command line as a user does, and compare what it wrote."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
REFERENCE_DATA = Path(os.environ.get("NSDIST_REFERENCE_DATA") or Path(__file__).parents[2] / "shared" / "data")

SMALL = (
    "population.size=700",
    "mocks.replicas=20",
    "train.paper={steps=600, batch_size=256}",
    "train.network={width=16, steps=600, batch_size=192}",
    "evaluate.replicas=3",
)


def settings(*overrides):
    return [f"--set={override}" for override in overrides]


def nsdist(*arguments, status=0, launcher=(), **options):
    command = [*launcher, BIN / "nsdist", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=500, **options)
    assert done.returncode == status, done.stderr
    assert status == 1 or "Traceback" not in done.stderr, done.stderr
    return done


def nsdist_json(*arguments, **options):
    return json.loads(nsdist(*arguments, "--json", **options).stdout)


@contextlib.contextmanager
def running(*arguments, **options):
    """Start a command in a session of its own, and leave none of its processes behind."""
    command = list(map(str, [BIN / "nsdist", *arguments]))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, seconds=120, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return outcome


def digests(store):
    """Return the hash of every file in a store, by name."""
    files = sorted(path for path in Path(store).rglob("*") if path.is_file())
    assert files
    return {str(path.relative_to(store)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def reference_file(name):
    """Return a file of published data, which the project does not redistribute, or skip the test."""
    if not (REFERENCE_DATA / name).exists():
        pytest.skip("needs the published data that NSDIST_REFERENCE_DATA names")
    return REFERENCE_DATA / name
