"""A stored population, ready to be weighted by a catalogue."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nsdist.compiled.jit import Floats
from nsdist.inference.importance.cells import CELL, Cells
from nsdist.inference.importance.exact import CatalogueLikelihood, log_likelihoods, log_mass_range
from nsdist.physics.stars.stored_curves import CURVE_VARIABLES
from nsdist.simulation.targets import targets_of
from nsdist.statistics import band, resample
from nsdist.store.reading import Store

MOST_MODELS = 300_000  # about 1 GB as cells; the first of a larger population stand for the rest
BAND_MODELS = 1000
BAND_DENSITIES = np.arange(0.16, 1.01, 0.04)


def read_curves(store: Store, models: slice, *, tidal: bool = False) -> dict[str, Any]:
    return {name: store.read(name, models) for name in (*CURVE_VARIABLES, *["curve_tidal_deformability"] * tidal)}


@dataclass(frozen=True)
class GriddedPopulation:
    store: Store  # a population, or a model store with its reference curves
    cells: Cells

    @classmethod
    def of(
        cls, store: Store, lowest_mass: float, *, models: int = MOST_MODELS, tidal: bool = False
    ) -> "GriddedPopulation":
        return cls(store, Cells.of(read_curves(store, slice(min(models, MOST_MODELS)), tidal=tidal), lowest_mass))

    @property
    def size(self) -> int:
        return int(self.cells.values.shape[2])

    @functools.cached_property
    def log_range(self) -> Floats:
        return log_mass_range(self.cells)

    @functools.cached_property
    def targets(self) -> Floats:
        return self.columns(targets_of(self.store.job))

    def columns(self, names: Iterable[str]) -> Floats:
        return np.column_stack([self.store.read(name, slice(self.size)) for name in names])

    @functools.cached_property
    def stellar(self) -> dict[str, Floats]:
        """The maximum mass, and the radius at 1.4 solar masses, which is NaN for a model that has no such star."""
        masses = self.store.read("mass").tolist()
        if 1.4 in masses:
            radius = self.store.read("radius", slice(self.size), masses.index(1.4))
        else:
            radius = Cells.of(read_curves(self.store, slice(self.size)), 1.4 - CELL / 2).values[1, 0].astype(float)
        return {
            "max_mass": self.store.read("max_mass", slice(self.size)),
            "radius_1_4": np.where(radius > 0, radius, np.nan),
        }

    def weigh(self, stars: Floats) -> CatalogueLikelihood:
        return CatalogueLikelihood(log_likelihoods(self.cells, stars), self.log_range)

    def bands(self, weights: Floats) -> dict[str, Any]:
        """Return quantiles of the radius against mass, among the models that reach it, and of the pressure."""
        drawn, cells = resample(weights, BAND_MODELS), self.cells.values.shape[1] // self.cells.layers
        share, radius = self.cells.values[:2, :, drawn].reshape(2, self.cells.layers, cells, -1)
        radius = np.hstack(list(np.where(share > 0.25, radius, np.nan)))
        reached = np.isfinite(radius).sum(axis=1) > 0.02 * BAND_MODELS
        density, pressure = (
            self.store.read(f"eos_{name}", slice(self.size))[drawn] for name in ("density", "pressure")
        )
        pressures = [
            np.exp(np.interp(np.log(BAND_DENSITIES), np.log(n[n > 0]), np.log(p[n > 0]), right=np.nan))
            for n, p in zip(density, pressure, strict=True)
        ]
        solved = np.isfinite(pressures).mean(axis=0) > 0.5

        masses = self.cells.lower_edges[:cells] + CELL / 2
        return {
            "radius": {"mass": masses[reached].round(4).tolist()} | band(radius[reached]),
            "pressure": {"density": BAND_DENSITIES[solved].round(4).tolist()} | band(np.array(pressures).T[solved]),
        }


_shared: dict[tuple[Any, ...], GriddedPopulation] = {}


def shared_population(store: Store, lowest_mass: float, models: int, *, tidal: bool = False) -> GriddedPopulation:
    """A Dask worker keeps the last one from task to task."""
    if (key := (store.files.digest, lowest_mass, models, tidal)) not in _shared:
        _shared.clear()
        _shared[key] = GriddedPopulation.of(store, lowest_mass, models=models, tidal=tidal)
    return _shared[key]
