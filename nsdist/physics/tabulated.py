"""One equation of state as a whole table: mended, given its crust, and resampled for other programs."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.errors import InputError, unknown_name
from nsdist.jit import Floats
from nsdist.physics.matter.crust import CRUSTS, can_join, on_bridge, shipped_crust
from nsdist.physics.model import BRIDGE_ROWS
from nsdist.physics.stars.user_table import Table, checked_table

ROUNDING = 2e-4  # tables are printed to as few as four digits
# Below this energy density (MeV/fm^3) lies the crust, whose layers meet with small falls in pressure.
CRUST_TOP = 100.0
LARGEST_FALL_IN_CRUST = 0.3
LONGEST_DIP = 2.0  # as a ratio of energy densities
# In MeV/fm^3. CompOSE's unified tables start below this and are published without the last 50 m or less.
SURFACE_PRESSURE, NEGLIGIBLE_PRESSURE = 5e-8, 1e-9
# Matter that is denser than nuclei at so low a P/eps is bound without gravity.
SELF_BOUND_ENERGY, SELF_BOUND_RATIO = 150.0, 1e-3
DENSEST_HADRONIC_START = 200.0
IRON_MASS_PER_NUCLEON = 930.4  # MeV


@dataclass(frozen=True)
class Tabulated:
    """In MeV/fm^3 and fm^-3, with what was understood and what a user should know."""

    energy_density: Floats
    pressure: Floats
    density: Floats  # NaN where it is not known
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def rows(self, index: Any) -> "Tabulated":
        columns = (self.energy_density[index], self.pressure[index], self.density[index])
        return Tabulated(*columns, [*self.notes], [*self.warnings])

    def checked(self) -> Table:
        return checked_table(self.energy_density, self.pressure)

    def with_density(self) -> "Tabulated":
        """Fill in the baryon density from the first law: mu = (eps + P)/n grows as exp(h)."""
        known, enthalpy = np.flatnonzero(self.density > 0)[:1], self.checked().enthalpy
        times_potential = (self.energy_density + self.pressure) * np.exp(-enthalpy)
        potential = float((times_potential[known] / self.density[known])[0]) if known.size else IRON_MASS_PER_NUCLEON
        return dataclasses.replace(self, density=np.where(self.density > 0, self.density, times_potential / potential))


def _some(places: NDArray[Any], what: str) -> str:
    return f"{what} {places[0]:.6g}" + f" and {places.size - 1:,} more" * (places.size > 1)


def mended(table: Tabulated, places: NDArray[Any], what: str) -> Tabulated:
    """Mend what is only order or rounding, and the small dips of a crust; refuse the rest by its place."""
    energy, pressure = table.energy_density, table.pressure
    if (bad := (energy < 0) | (pressure < 0) | ((energy == 0) & (pressure > 0))).any():
        raise InputError(f"{_some(places[bad], what)}: the pressure or the energy density is negative, or lacking")
    order, notes = np.lexsort((pressure, energy)), []
    if np.any(energy[:-1] > energy[1:] * (1 + ROUNDING)):
        notes.append("put the rows in order of rising energy density")
    energy, pressure, places = energy[order], pressure[order], places[order]

    same_energy = np.append(False, np.diff(energy) == 0)
    repeated = same_energy & (np.append(False, np.diff(pressure) == 0) | (energy < CRUST_TOP))
    highest = np.maximum.accumulate(pressure)
    falls, is_rounding = pressure < highest, pressure >= highest * (1 - ROUNDING)
    peak_energy = np.maximum.accumulate(np.where(falls, 0, energy))
    in_crust = (energy < np.minimum(CRUST_TOP, LONGEST_DIP * peak_energy)) & (
        pressure > highest * (1 - LARGEST_FALL_IN_CRUST)
    )
    if (unstable := falls & ~is_rounding & ~in_crust).any():
        row = int(np.argmax(unstable))
        raise InputError(
            f"{what} {places[row]:.6g}: the pressure falls from {highest[row]:.5g} to {pressure[row]:.5g} MeV/fm^3, at "
            f"an energy density of {energy[row]:.5g}. "
            "Such matter is unstable. Give a transition as two rows of equal pressure"
        )
    dips = falls & ~is_rounding
    if repeated.any():
        notes.append(f"dropped {_some(places[repeated], what)}, for repeating the energy density of the row before")
    if (falls & is_rounding).any():
        notes.append(f"levelled the pressure at {_some(places[falls & is_rounding], what)}, where it falls by rounding")
    kept = ~repeated & ~dips
    warnings = [f"dropped {_some(places[dips], what)}, where the pressure dips below saturation"] if dips.any() else []
    return Tabulated(
        energy[kept], highest[kept], table.density[order][kept], table.notes + notes, table.warnings + warnings
    )


def _is_bare(table: Tabulated) -> str | None:
    """Say why a table needs no crust, if it needs none."""
    energy, pressure = table.energy_density[0], table.pressure[0]
    if energy > SELF_BOUND_ENERGY and pressure < SELF_BOUND_RATIO * energy:
        return f"the matter is self-bound, with {energy:.4g} MeV/fm^3 at the surface, so it gets no crust"
    if energy > DENSEST_HADRONIC_START:
        raise InputError(
            f"the table starts at an energy density of {energy:.4g} and a pressure of {pressure:.3g} MeV/fm^3, so it "
            "could be self-bound matter or a core. Pass --crust none, or a crust such as --crust bps"
        )
    if pressure < NEGLIGIBLE_PRESSURE:
        return "the table reaches the surface, so it gets no crust"
    thin = "the table has its own crust, and its first row is the surface; the layer above it is under 0.05 km thick"
    return thin if pressure < SURFACE_PRESSURE else None


def with_crust(table: Tabulated, crust: str) -> Tabulated:
    """`crust` is a shipped one, "none", or "auto", which gives BPS to a table that needs one."""
    if crust not in (known := ("auto", "none", *CRUSTS)):
        raise unknown_name("crust", crust, known)
    reason = _is_bare(table) if crust == "auto" else "the first row is the surface" if crust == "none" else None
    if reason:
        return dataclasses.replace(table, notes=[*table.notes, reason])
    name = "bps" if crust == "auto" else crust
    energy, pressure = shipped_crust(name)
    if crust == "auto" and table.pressure[0] < pressure[-1]:  # it has a crust of its own, short of the surface
        below = (pressure < table.pressure[0]) & (energy < table.energy_density[0])
        energy, pressure, first = energy[below], pressure[below], 0
    else:
        slopes = np.diff(table.pressure) / np.maximum(np.diff(table.energy_density), 1e-300)
        rows = zip(table.energy_density, table.pressure, slopes, strict=False)
        first = next((row for row, values in enumerate(rows) if can_join(energy[-1], pressure[-1], *values)), -1)
        if first < 0:
            raise InputError(f"no row lies above the {name} crust. Pass --crust none")
        ends = (energy[-1], pressure[-1], table.energy_density[first], table.pressure[first])
        bridge = on_bridge(*ends, np.linspace(0, 1, 2 * BRIDGE_ROWS + 3)[1:-1])
        energy, pressure = np.append(energy, bridge[0]), np.append(pressure, bridge[1])
    return Tabulated(
        np.append(energy, table.energy_density[first:]),
        np.append(pressure, table.pressure[first:]),
        np.append(np.full(energy.size, np.nan), table.density[first:]),
        [*table.notes, f"added the {name} crust below an energy density of {table.energy_density[first]:.4g} MeV/fm^3"],
        table.warnings,
    )


def strictly_rising(table: Tabulated, most_rows: int) -> Tabulated:
    """Resample for programs that interpolate in logarithms, and can take neither a zero nor an exact jump."""
    table = table.with_density().rows(table.energy_density > 0)
    pressure = np.maximum(table.pressure, 1e-9 * table.pressure[table.pressure > 0][0])
    logs = np.log([table.energy_density, pressure, table.density])
    # Rows are spread over the crust, and more densely over the core, with one on each side of a jump.
    fourth_root = (pressure / pressure[-1]) ** 0.25
    length = 0.35 * (logs[1] - logs[1, 0]) / np.ptp(logs[1]) + fourth_root + 1e-9 * np.arange(pressure.size)
    jumps = np.flatnonzero((np.diff(logs[1]) < 1e-3 * np.diff(logs[0])) & (np.diff(logs[0]) > 0.01))[: most_rows // 8]
    at = np.union1d(np.linspace(length[0], length[-1], most_rows - 2 * jumps.size), length[np.append(jumps, jumps + 1)])
    nudge = 1e-9 * np.arange(at.size)
    energy, pressure, density = (np.exp(np.interp(at, length, column) + nudge) for column in logs)
    return Tabulated(energy, pressure, density)
