"""The shipped network on the named models and on its own population, its command, and the demo's training."""

import json
import os
import resource
import shutil
from importlib.resources import files

import numpy as np

from benchmarks.measure import at_least, at_most, command, one_core, scratch
from nsdist.bnn.shipped import RECORD
from nsdist.simulation.scores import LEVELS
from tests.named_mocks import TARGETS, inside_95, named_answers


def shipped(folder):
    worst = min(inside_95(named_answers(stars, error)[1]).min() for stars in (5, 18) for error in (0.3, 1.2))
    yield at_least("named models inside the 95% interval, for the worst target and catalogue", 100 * worst, 90, "%")
    yield at_most(
        "Lsym from 12 stars", np.sqrt(np.mean(named_answers(12, 0.4)[0][..., TARGETS.index("Lsym")] ** 2)), 18, " MeV"
    )
    for name, scores in json.loads((files("nsdist.bnn") / RECORD).read_text())["scores"].items():
        for trial in ("test", "many"):
            network, exact = (scores["methods"][trial][method] for method in ("network", "exact"))
            misses = 100 * np.abs([each["coverage"] for each in network["parameters"].values()] - np.array(LEVELS)).max(
                axis=0
            )
            yield at_most(
                f"set {name}, {trial}: coverage off by {misses.round(1)}; below exact",
                exact["nats"] - network["nats"],
                0.05,
            )
    cold = command("predict", "bnn-paper-stars", environment={"NSDIST_CACHE_DIR": str(folder / "empty")})
    yield at_most("predict, with an empty cache", cold.seconds, 2, " s")


def training(folder):
    for stage in ("generate", "mock"):
        command(stage, "quickstart", "--out", folder / "run")

    def train(ranks, way):
        shutil.copytree(folder / "run", out := folder / way)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = command("train", "quickstart", "--out", out, "--ranks", ranks, f"--set=train.parallel={way}").seconds
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return seconds, (after.ru_stime - before.ru_stime) / (after.ru_utime - before.ru_utime)

    with one_core():
        alone = train(1, "auto")[0]
    yield f"the demo's train on one core: {alone:.1f} s"
    for way in ("horovod", "mpi4py") if len(os.sched_getaffinity(0)) > 1 else ():
        seconds, system = train(2, way)
        yield at_least(
            f"on 2 ranks through {way}: {seconds:.1f} s, system time {system:.0%}", alone / seconds, 1.4, "x"
        )


def run():
    with scratch() as folder:
        yield from shipped(folder)
        yield from training(folder)
