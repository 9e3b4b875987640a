"""Pack a run of jobs/any-model.toml as the network that nsdist ships: python tools/ship_network.py RUN"""

import json
import sys
from pathlib import Path

import numpy as np

import nsdist.bnn
from nsdist.bnn.shipped import RECORD, WEIGHTS
from nsdist.inference.importance.cells import Cells
from nsdist.results.population import read_curves
from nsdist.store.reading import Store

REFERENCE_MODELS, AMONG = 2500, 20_000  # against which stars are checked
KEPT = ("network_weight_mean", "network_weight_scale", "network_curve", "prior_mean", "prior_std", "prior_factor")

run, folder = Path(sys.argv[1]), Path(nsdist.bnn.__file__).parent
model, population = (Store.open(run / f"{name}.zarr") for name in ("model", "population"))
curves = {
    name: each[:: AMONG // REFERENCE_MODELS] for name, each in read_curves(population, slice(AMONG), tidal=True).items()
}
cells = Cells.of(curves, model.job["mocks"]["lowest_mass"])
values = cells.values.copy()
values[2::2] **= 0.5
arrays = {name: model.read(name) for name in KEPT} | {
    "cells": values.clip(0, 6e4).astype(np.float16),
    "layers": cells.layers,
}
np.savez_compressed(folder / WEIGHTS, **arrays)
record = {
    "job": model.job,
    "scores": json.loads((run / "evaluation.json").read_text(), parse_float=lambda text: float(f"{float(text):.4g}")),
}
for scores in record["scores"].values():
    for key in scores.keys() - {"methods", "flagged"}:
        del scores[key]
(folder / RECORD).write_text(json.dumps(record, separators=(",", ":")) + "\n")
