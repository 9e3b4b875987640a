"""CompOSE tables of cold matter in beta equilibrium: a folder, or the zip as downloaded (Typel et al. 2022)."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nsdist.errors import InputError
from nsdist.formats.delimited import read_lines, to_number
from nsdist.formats.eos_columns import Columns, Floats, implausibility
from nsdist.formats.numbers import read_numbers

HIGHEST_TEMPERATURE = 0.2  # MeV; tables of "cold" matter go up to 0.1
GENERAL_PURPOSE = "nsdist needs a cold table in beta equilibrium: CompOSE lists them as cold neutron-star EOSs"


@contextlib.contextmanager
def _folder(path: Path) -> Iterator[Any]:
    if path.is_dir() or path.suffix.lower() != ".zip":
        yield path if path.is_dir() else path.parent
        return
    try:
        with zipfile.ZipFile(path) as archive:
            found = [name for name in archive.namelist() if name.rpartition("/")[2] == "eos.thermo"]
            if len(found) != 1:
                raise InputError(f"{path} holds {len(found)} files named eos.thermo, but a CompOSE table has one")
            yield zipfile.Path(archive, found[0].removesuffix("eos.thermo"))
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        NotImplementedError,
        RuntimeError,
        UnicodeError,
    ) as error:
        raise InputError(f"cannot read {path} as a zip: {error}") from None


def _axis(file: Any, max_bytes: int) -> tuple[int, Floats]:
    """Return the first index of eos.nb, eos.t or eos.yq, and its values."""
    numbers = np.array(
        [to_number(cell) for line in read_lines(file, max_bytes=max_bytes) for cell in line.split()], float
    )
    if numbers.size < 3 or not np.isfinite(numbers).all() or numbers[1] - numbers[0] + 3 != numbers.size:
        raise InputError(f"{file} should hold a first and a last index, and then a number for each index")
    return int(numbers[0]), numbers[2:]


def read_compose(path: Path, *, max_bytes: int, max_lines: int) -> Columns:
    with _folder(path) as folder:
        if (folder / "eos.t").exists() and (hottest := _axis(folder / "eos.t", 10**6)[1].max()) > HIGHEST_TEMPERATURE:
            raise InputError(f"{path} is a finite-temperature table, up to {hottest:g} MeV. {GENERAL_PURPOSE}")
        if (folder / "eos.yq").exists() and (fractions := _axis(folder / "eos.yq", 10**6)[1].size) > 1:
            raise InputError(f"{path} has {fractions} charge fractions. {GENERAL_PURPOSE}")
        first, densities = _axis(folder / "eos.nb", max_bytes // 10)
        source = str(folder / "eos.thermo")
        lines = read_lines(folder / "eos.thermo", max_bytes=max_bytes, max_lines=max_lines)
        if sum(bool(line.strip()) for line in lines) > 2 * densities.size:
            raise InputError(f"{source} has several rows for each density. {GENERAL_PURPOSE}")
    top = next((index for index, line in enumerate(lines) if line.strip()), 0)
    neutron_mass, _, leptons, *_ = [*map(to_number, lines[top].split()), None, None, None]
    if not (neutron_mass and 900 < neutron_mass < 1000):
        raise InputError(f"{source}, line {top + 1}: it should start with the neutron's mass in MeV")
    table = read_numbers([""] * (top + 1) + lines[top + 1 :], source)
    values = table.values
    if values.shape[1] < 10 or not np.array_equal(np.sort(values[:, 1]), first + np.arange(densities.size)):
        raise InputError(
            f"{source} should have a row of ten or more numbers for each of the {densities.size} densities"
        )
    density = densities[values[:, 1].astype(int) - first]
    with np.errstate(all="ignore"):
        energy, pressure = density * neutron_mass * (1 + values[:, 9]), density * values[:, 3]
        if reason := implausibility(energy, pressure, None):
            raise InputError(f"{source}: {reason}")
    understood = f"CompOSE, {density.size:,} rows, with a neutron mass of {neutron_mass:.7g} MeV"
    return Columns(energy, pressure, density, table.lines, understood + "; its header says no leptons" * (leptons == 0))
