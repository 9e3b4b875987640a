"""One equation of state and its stars, as the text of other programs' files."""

import numpy as np

from nsdist.formats.eos import writing
from nsdist.physics.tables.checked import Stars
from nsdist.physics.tables.resampling import for_lalsimulation, for_rns
from nsdist.results.star import Composition, Subject


def eos_text(subject: Subject, format: str, *, with_composition: bool = False) -> str:
    """Return it as "csv", "lalsim" or "rns"."""
    if format == "lalsim":
        table = for_lalsimulation(subject.table)
        return writing.lalsim_text(table.energy_density, table.pressure)
    table = for_rns(subject.table) if format == "rns" else subject.table.with_density()
    columns = (table.density, table.energy_density, table.pressure)
    if format == "rns":
        return writing.rns_text(*columns, table.checked().enthalpy)
    if not (subject.composition and (with_composition or subject.is_exotic)):
        return writing.csv_text(*columns, {})
    fractions, _, *cluster = subject.composition()
    others = {f"Y_{name}": column for name, column in fractions.items()}
    others |= dict(zip(("cluster_A", "cluster_Z"), cluster, strict=True)) if np.isfinite(cluster).any() else {}
    return writing.csv_text(*columns, others)


def compose_texts(subject: Subject) -> dict[str, str]:
    table = subject.table.with_density()
    fractions, *others = (
        subject.composition() if subject.composition else Composition({}, *np.zeros((3, table.density.size)))
    )
    kept = np.diff(np.maximum.accumulate(table.density), prepend=1e-25) > 0  # its rows are listed by their density
    fractions, table = {name: column[kept] for name, column in fractions.items()}, table.rows(kept)
    potential, *cluster = (column[kept] for column in others)
    return writing.compose_texts(table.density, table.energy_density, table.pressure, fractions, potential, cluster)


def curve_text(stars: Stars) -> str:
    columns = (
        stars.mass,
        stars.radius,
        stars.tidal_deformability,
        stars.central_pressure,
        stars.branch >= 0,
        stars.branch,
    )
    header = "mass [Msun],radius [km],tidal_deformability,central_pressure [MeV/fm^3],stable,branch"
    return "\n".join([header, *(",".join(f"{value:.8g}" for value in row) for row in np.transpose(columns)), ""])


def rising_curve_text(stars: Stars) -> str:
    """Programs that interpolate in the mass need it to rise. Of twins, that leaves the less dense one."""
    masses = np.where(stars.branch >= 0, stars.mass, 0)
    kept = np.diff(np.maximum.accumulate(masses), prepend=0) > 1e-8
    columns = (stars.radius, stars.mass, stars.tidal_deformability, stars.central_pressure)
    return writing.stars_text(*(column[kept] for column in columns))
