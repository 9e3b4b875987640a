"""Write an equation of state, and its stars, as other programs read them."""

from collections.abc import Mapping, Sequence

import numpy as np

from nsdist.formats.columns.table import Floats
from nsdist.formats.eos.headings import DENSITY_UNITS, ENERGY_UNITS
from nsdist.species import INDEX, SPECIES
from nsdist.units import NEUTRON_MASS, PROTON_MASS, SPEED_OF_LIGHT

COMPOSE_CLUSTER = 999  # the index of the one kind of nucleus


def rows_text(columns: Sequence[Floats], separator: str, *header: str, digits: int = 15) -> str:
    row = separator.join([f"%.{digits}e"] * len(columns)) + "\n"
    return "".join(f"{line}\n" for line in header) + row * len(columns[0]) % tuple(
        np.transpose(columns).ravel().tolist()
    )


def csv_text(density: Floats, energy: Floats, pressure: Floats, others: Mapping[str, Floats]) -> str:
    header = ["n [fm^-3]", "energy_density [MeV/fm^3]", "pressure [MeV/fm^3]", *others]
    return rows_text([density, energy, pressure, *others.values()], ",", ",".join(header))


def lalsim_text(energy: Floats, pressure: Floats) -> str:
    return rows_text([pressure / ENERGY_UNITS["m^-2"], energy / ENERGY_UNITS["m^-2"]], "\t")


def rns_text(density: Floats, energy: Floats, pressure: Floats, enthalpy: Floats) -> str:
    columns = [energy / ENERGY_UNITS["g/cm^3"], pressure / ENERGY_UNITS["dyn/cm^2"]]
    # RNS takes the logarithm of the enthalpy, so its tables start at 1 cm^2/s^2.
    columns += [1 + (enthalpy - enthalpy[0]) * (100 * SPEED_OF_LIGHT) ** 2, density / DENSITY_UNITS["cm^-3"]]
    return rows_text(columns, " ", str(pressure.size))


def compose_texts(
    density: Floats,
    energy: Floats,
    pressure: Floats,
    fractions: Mapping[str, Floats],
    electron_potential: Floats,
    cluster: Sequence[Floats],
) -> dict[str, str]:
    """Return the files by name. In beta equilibrium mu_q = -mu_e and mu_l = 0, and at T = 0 the energy is free.

    `cluster` is A and Z, or NaN. CompOSE counts only the nucleons outside the clusters among its particles.
    """
    zero, scaled = np.zeros(density.size), energy / density / NEUTRON_MASS - 1
    potential, charge = (
        (energy + pressure) / density / NEUTRON_MASS - 1,
        -np.nan_to_num(electron_potential) / NEUTRON_MASS,
    )
    quantities = rows_text([pressure / density, zero, potential, charge + 0.0, zero, scaled, scaled], " ").splitlines()
    files = {
        "eos.nb": rows_text([density], " ", "1", str(density.size)),
        "eos.t": "1\n1\n0.0\n",
        "eos.yq": "1\n1\n0.0\n",
        "eos.thermo": f"{NEUTRON_MASS} {PROTON_MASS} 1\n"
        + "".join(f"1 {index} 1 {row} 0\n" for index, row in enumerate(quantities, 1)),
    }
    if fractions:
        rows = []
        for index, (size, protons, *shares) in enumerate(np.transpose([*cluster, *fractions.values()]).tolist(), 1):
            free, nuclei = dict(zip(fractions, shares, strict=True)), "0"
            if size > 0:
                nuclei = f"1 {COMPOSE_CLUSTER} {size:.9e} {protons:.9e} {free['p'] / protons:.9e}"
                free |= {"n": max(1 - size * free["p"] / protons, 0.0), "p": 0.0}
            pairs = [f" {SPECIES[INDEX[name]].compose_index} {y:.9e}" for name, y in free.items() if np.isfinite(y)]
            rows.append(f"1 {index} 1 {int(bool(pairs))} {len(pairs)}{''.join(pairs)} {nuclei}\n")
        files["eos.compo"] = "".join(rows)
    return files


def stars_text(radius: Floats, mass: Floats, tidal_deformability: Floats, central_pressure: Floats) -> str:
    """The columns of NMMA's macroscopic tables."""
    header = "# radius[km] mass[Msun] Lambda central_pressure[MeV/fm^3]"
    return rows_text([radius, mass, tidal_deformability, central_pressure], " ", header, digits=9)
