"""What the paper's network learns on the tilted population: residual widths on the test models, and nats."""

import numpy as np

from benchmarks.measure import at_least, command, scratch
from nsdist.stages.predict import TrainedNetwork
from nsdist.store.reading import Store

TABLE_5 = {
    "0": (16.44, 39.56, 1.273, 8.769, 27.52, 280.5),
    "1": (17.89, 48.66, 1.436, 9.523, 30.92, 291.9),
    "2": (18.71, 52.66, 1.454, 9.693, 31.49, 293.7),
}
LEAST_NATS = {"0": 0.75, "1": 0.33, "2": 0.18}


def run():
    with scratch() as folder:
        yield f"the whole job: {command('run', 'bnn-paper', '--out', folder, '--ranks', 2).seconds:.0f} s"
        mocks, model = Store.open(folder / "mocks.zarr"), Store.open(folder / "model.zarr")
        truth = mocks.read("test_targets").T
        yield "prior widths: " + ", ".join(f"{width:.4g}" for width in truth.std(axis=1))
        for index, name in enumerate(TABLE_5):
            moments = TrainedNetwork(model, index).moments(
                mocks.read("test_mass", index), mocks.read("test_radius", index)
            )
            widths = (moments.mean - truth).std(axis=1)
            pairs = zip(mocks.read("target"), widths, TABLE_5[name], strict=True)
            yield f"set {name}: " + ", ".join(f"{target} {ours:.4g} (paper {theirs})" for target, ours, theirs in pairs)
            yield at_least(f"set {name}", np.log(truth.std(axis=1) / widths).sum(), LEAST_NATS[name], " nats")
