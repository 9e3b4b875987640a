"""Commands as a user types them, start-up included, and then the public functions."""

import numpy as np

import nsdist
from benchmarks.measure import at_most, command, scratch, seconds_each

TARGETS = {"--help": 0.5, "status": 1.5, "predict": 2, "star": 1.5}


def commands(folder, cache):
    demo, table = folder / "demo", folder / "dd2.csv"
    for arguments in (
        ("--help",),
        ("status", demo),
        ("observations",),
        ("submit", "bnn-paper", "--site=cpu-cluster", "--dry-run", "--out", folder / "dry"),
        ("star", "--model=DD2", "--force", "--write-csv", table),
        ("star", table),
        ("predict", demo, "bnn-paper-stars"),
        ("predict", demo, "bnn-paper-stars", "--method=exact"),
        ("reweight", demo, "--add=J0437"),
        ("verify", demo / "population.zarr"),
        ("export", demo / "population.zarr", folder / "population.zip", "--force"),
    ):
        first, again = (command(*arguments, environment=cache).seconds for _ in range(2))
        what = f"{' '.join(word for word in arguments if isinstance(word, str))}: first {first:.1f} s, then"
        yield at_most(what, again, TARGETS[arguments[0]], " s") if arguments[0] in TARGETS else f"{what} {again:.1f} s"
    yield f"report: {command('report', demo, environment=cache).seconds:.1f} s"


def functions(folder):
    demo, model = folder / "demo", [8.515, 10.033, 11.154, 0.004886, -0.003579, 0.0006, 0.0558]
    stars = {"mass": np.tile([1.2, 1.4, 1.6, 1.8, 2.0], (20_000, 1)), "mass_error": 0.1, "radius_error": 0.6}
    calls = {
        "read_eos": lambda: nsdist.read_eos(folder / "dd2.csv"),
        "solve, one model": lambda: nsdist.solve("nonlinear-rmf", model),
        "open": lambda: nsdist.open(demo / "population.zarr"),
        "predict": lambda: nsdist.predict(demo, "bnn-paper-stars"),
        "predict_many, 20,000 catalogues of five": lambda: nsdist.predict_many(demo, radius=12.4, **stars),
    }
    for name, seconds in zip(calls, seconds_each(*calls.values(), rounds=1), strict=True):
        yield f"{name}: {seconds * 1e3:,.1f} ms"


def run():
    with scratch() as folder:
        demo, cache = folder / "demo", {"NSDIST_CACHE_DIR": str(folder)}
        cost = command("run", "quickstart", "--out", demo, "--ranks", 2, environment=cache)
        yield at_most("the demo, compiling included", cost.seconds, 300, " s")
        yield at_most("its processes together", cost.gigabytes, 4, " GB")
        yield cost.output
        yield command("predict", demo, "bnn-paper-stars", "--method=exact", environment=cache).output
        yield from commands(folder, cache)
        yield from functions(folder)
