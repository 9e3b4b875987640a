"""Decide whether a table needs a crust, and give it one."""

import dataclasses
import math

import numpy as np

from nsdist.errors import InputError, option, unknown_name
from nsdist.physics.eos.crust import can_join, on_bridge
from nsdist.physics.eos.crusts import CRUSTS, TABULATED_CRUSTS
from nsdist.physics.eos.crusts.matched import SOUND_EXPONENTS, matching_exponent, on_matched_bridge
from nsdist.physics.matter.barotropic import DENSEST_CRUST
from nsdist.physics.tables.tabulated import Tabulated
from nsdist.units import IRON_MASS_PER_NUCLEON

MATCHED = "matched"
PLAIN_BRIDGE, MATCHED_BRIDGE = np.linspace(0, 1, 21)[1:-1], np.linspace(0, 1, 41)[1:-1]

# In MeV/fm^3. CompOSE's unified tables start below this and are published without the last 50 m or less.
SURFACE_PRESSURE, NEGLIGIBLE_PRESSURE = 5e-8, 1e-9
# Matter that is denser than any crust at so low a P/eps is bound without gravity.
SELF_BOUND_RATIO = 1e-3
# A core starts below this energy density, and with a smaller adiabatic index than matter has near a bare surface.
DENSEST_CORE_START, LARGEST_CORE_INDEX = 200.0, 7.0
# Uniform matter at no pressure is hydrogen, at 938.8 MeV for each baryon, and has a small part of a crust's pressure.
HYDROGEN, UNIFORM_PRESSURE_SHARE = (937.0, 941.0), 0.3

CORE_START = 0.06  # fm^-3; unified tables keep their radii best if the matched bridge ends near here
UNIFORM_START = 0.04  # fm^-3; no inner crust ends much below this
# Tables whose rest mass fits their density have exponents above this, and no thicker a crust than `sly` gives by more
# than the second (km). Others are off by 0.45 km.
LEAST_EXPONENT, MOST_EXCESS_THICKNESS = 0.35, 0.3
LONGEST_PLAIN_BRIDGE = 2.0  # as a ratio of energy densities
# dR/dh = R^2 (1 - 2M/R)/M, for 1.4 solar masses and 12.5 km.
KM_PER_ENTHALPY = 50.0


def _first_index(table: Tabulated) -> float:
    """Return the adiabatic index at the first row, over enough rows to outweigh their rounding."""
    energy, pressure = table.energy_density, table.pressure
    row = min(energy.searchsorted(1.03 * energy[0]), energy.size - 1)
    with np.errstate(all="ignore"):
        return float(
            (1 + pressure[0] / energy[0]) * np.log(pressure[row] / pressure[0]) / np.log(energy[row] / energy[0])
        )


def _is_uniform_throughout(table: Tabulated) -> bool:
    """Whether the rows go down through the densities of a crust, but hold no nuclei."""
    energy, pressure = CRUSTS[MATCHED].table[1:]
    if not (table.energy_density[0] < energy[-1] and table.density[0] > 0):
        return False
    is_soft = np.interp(energy[-1], table.energy_density, table.pressure) < UNIFORM_PRESSURE_SHARE * pressure[-1]
    is_hydrogen = HYDROGEN[0] < table.energy_density[0] / table.density[0] < HYDROGEN[1]
    return bool(is_hydrogen and is_soft and np.interp(0.01, table.energy_density, table.pressure) < 1e-6)


def _is_bare(table: Tabulated) -> str | None:
    """Say why a table needs no crust, if it needs none."""
    energy, pressure = table.energy_density[0], table.pressure[0]
    if energy > DENSEST_CRUST and pressure < SELF_BOUND_RATIO * energy:
        return f"the matter is self-bound, with {energy:.4g} MeV/fm^3 at the surface, so it gets no crust"
    if energy > DENSEST_CORE_START or (energy > DENSEST_CRUST and not _first_index(table) < LARGEST_CORE_INDEX):
        raise InputError(
            f"the table starts at an energy density of {energy:.4g} and a pressure of {pressure:.3g} MeV/fm^3, so it "
            f"could be self-bound matter or a core. Choose {option('crust', 'none')} or {option('crust', MATCHED)}"
        )
    if _is_uniform_throughout(table):
        return None
    if pressure < NEGLIGIBLE_PRESSURE:
        return "the table reaches the surface, so it gets no crust"
    thin = "the table has its own crust, and its first row is the surface; the layer above it is under 0.05 km thick"
    return thin if pressure < SURFACE_PRESSURE else None


def _continued_down(table: Tabulated, share: float) -> Tabulated:
    """Continue the first rows as a polytrope, to this share of their density: P = K n^G and d(eps/n) = P dn/n^2."""
    if share > 0.95:
        return table
    energy, pressure, index = table.energy_density[0], table.pressure[0], np.clip(_first_index(table), 1.5, 4.0)
    shares = np.geomspace(share, 1, 9)[:-1]
    energies = shares * (energy + pressure * (shares ** (index - 1) - 1) / (index - 1))
    longer = table.under(energies, pressure * shares**index)
    longer.density[: shares.size] = table.density[0] * shares
    return longer


def _plainly_joined(table: Tabulated, name: str) -> Tabulated:
    """Put a whole shipped crust on the table, with the bridge P = p1 + p2 eps^(4/3)."""
    energy, pressure = CRUSTS[name].table[1:]
    slopes = np.diff(table.pressure) / np.maximum(np.diff(table.energy_density), 1e-300)
    rows = zip(table.energy_density, table.pressure, slopes, strict=False)
    first = next((row for row, values in enumerate(rows) if can_join(energy[-1], pressure[-1], *values)), -1)
    if first < 0:
        raise InputError(f"no row lies above the {name} crust. Choose {option('crust', 'none')}")
    bridge = on_bridge(energy[-1], pressure[-1], table.energy_density[first], table.pressure[first], PLAIN_BRIDGE)
    note = f"added the {name} crust below an energy density of {table.energy_density[first]:.4g} MeV/fm^3"
    return table.rows(slice(first, None)).under(np.append(energy, bridge[0]), np.append(pressure, bridge[1]), note)


def _under_matched_crust(table: Tabulated, note: str, least_exponent: float = SOUND_EXPONENTS[0]) -> Tabulated | None:
    """Match the crust to the first row, unless its chemical potential is not that of matter under a crust."""
    outer = CRUSTS[MATCHED].table
    drip_potential = IRON_MASS_PER_NUCLEON * math.exp(outer.enthalpy[-1])
    drip = ((outer.energy_density[-1] + outer.pressure[-1]) / drip_potential, drip_potential, outer.pressure[-1])
    core = (table.density[0], (table.energy_density[0] + table.pressure[0]) / table.density[0], table.pressure[0])
    if not (exponent := matching_exponent(drip, core)) > least_exponent:
        return None
    density, potential, pressure = np.transpose([on_matched_bridge(drip, core, exponent, at) for at in MATCHED_BRIDGE])
    energy = np.append(outer.energy_density, potential * density - pressure)
    return table.under(energy, np.append(outer.pressure, pressure), note)


def _thickness(table: Tabulated) -> float:
    """Return a star's radius in km, up to a constant that is the same for every crust on one core."""
    return KM_PER_ENTHALPY * float(table.checked().enthalpy[-1])


def _matched(table: Tabulated) -> Tabulated:
    if table.density[0] < UNIFORM_START < table.density[-2]:
        table = table.rows(slice(np.argmax(table.density >= UNIFORM_START), None))
    longest = LONGEST_PLAIN_BRIDGE * CRUSTS["sly"].table.energy_density[-1]
    short = _continued_down(table, longest / max(table.energy_density[0], longest))
    plain = _plainly_joined(short, "sly")
    note = f"added the matched crust below an energy density of {table.energy_density[0]:.4g} MeV/fm^3"
    if table.density[0] > 0 and (direct := _under_matched_crust(table, note, LEAST_EXPONENT)):
        matched = _under_matched_crust(_continued_down(table, CORE_START / table.density[0]), note) or direct
        if _thickness(matched) < _thickness(plain) + MOST_EXCESS_THICKNESS:
            return matched
    cause = "its rest mass does not fit its baryon density" if table.density[0] > 0 else "it has no baryon density"
    spread = abs(_thickness(plain) - _thickness(_plainly_joined(short, "ddme2")))
    plain.warnings.append(
        f"no crust can be matched to the table's chemical potential, because {cause}. The radius at 1.4 solar masses "
        f"depends on the crust by about {max(spread, 0.1):.1f} km"
    )
    return plain


def _completed(table: Tabulated) -> Tabulated | None:
    """Add the outermost layers to a table that starts inside an outer crust of its own."""
    (energy, pressure), first_energy, first_pressure = (
        CRUSTS[MATCHED].table[1:],
        table.energy_density[0],
        table.pressure[0],
    )
    if first_pressure > pressure[-1] or first_energy > 2 * energy[-1] or _is_uniform_throughout(table):
        return None
    below = (pressure < first_pressure) & (energy < first_energy)
    note = f"completed its outer crust with bps, below an energy density of {first_energy:.4g} MeV/fm^3"
    return table.under(energy[below], pressure[below], note)


def check_crust_of_table(crust: str) -> None:
    if crust not in (known := ("auto", "none", *TABULATED_CRUSTS)):
        if crust in CRUSTS:
            raise InputError(f"the {crust} crust needs a model's energy of nucleons. A table takes {', '.join(known)}")
        raise unknown_name("crust", crust, known)


def with_crust(table: Tabulated, crust: str) -> Tabulated:
    """`crust` is a shipped one, "none", or "auto", which gives the matched crust to a table that needs one."""
    check_crust_of_table(crust)
    reason = _is_bare(table) if crust == "auto" else "the first row is the surface" if crust == "none" else None
    if reason:
        return dataclasses.replace(table, notes=[*table.notes, reason])
    if crust == "auto":
        return _completed(table) or _matched(table)
    return _matched(table) if crust == MATCHED else _plainly_joined(table, crust)
