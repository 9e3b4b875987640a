"""Catalogues of observed stars."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.errors import InputError
from nsdist.formats.delimited import SEPARATORS, data_lines, read_lines, split, to_number

MAX_STARS = 10_000
MAX_BYTES = 5_000_000
HEADER = "name,mass,mass_error,radius,radius_error"

_ERROR = "errors?|errs?|e|d|delta|sigma|sig|sd|std|stdev|uncertainty|unc"
_UNITS = "msun|msol|modot|mo|solarmass(?:es)?|km|kilomet(?:er|re)s"
_PATTERNS = {"name": "(?:star|source|object|pulsar)?name|id|stars?|sources?|objects?|observables?|pulsars?|psr"} | {
    column: f"(?:{pattern})(?:in)?(?:{_UNITS})?"
    for name, word in (("mass", "(?:m|mass)"), ("radius", "(?:r|rad|radius)"))
    for column, pattern in ((name, word), (f"{name}_error", f"{word}(?:{_UNITS})?(?:{_ERROR})|(?:{_ERROR}){word}"))
}
# The range of each column that can be meant, and its unit.
_RANGES = {
    "mass": (0.05, 5.0, "solar masses"),
    "mass_error": (0.0, 3.0, "solar masses"),
    "radius": (4.0, 40.0, "km"),
    "radius_error": (0.0, 20.0, "km"),
}


@dataclass(frozen=True)
class Stars:
    name: Sequence[str]
    mass: NDArray[np.float64]  # solar masses
    mass_error: NDArray[np.float64]  # one standard deviation
    radius: NDArray[np.float64]  # km
    radius_error: NDArray[np.float64]

    def records(self) -> list[dict[str, Any]]:
        return [
            {"name": name} | {column: float(getattr(self, column)[row]) for column in _RANGES}
            for row, name in enumerate(self.name)
        ]

    def fingerprint(self) -> str:
        return f"{len(self.name)} stars, sha256 {hashlib.sha256(repr(self.records()).encode()).hexdigest()[:16]}"


def _column_of(heading: str) -> str | None:
    spelt = heading.lower().replace("\N{GREEK SMALL LETTER SIGMA}", "sigma").replace("δ", "delta")
    spelt = re.sub(r"[^a-z]", "", re.sub("[☉⊙]", "sun", spelt))
    return next((column for column, pattern in _PATTERNS.items() if re.fullmatch(pattern, spelt)), None)


def _find_columns(headings: Sequence[str], place: str) -> dict[str, int]:
    columns: dict[str, int] = {}
    for position, heading in enumerate(headings):
        column = _column_of(heading)
        if column in columns and column != "name":
            raise InputError(f"{place}: both {headings[columns[column]]!r} and {heading!r} could be the {column}")
        if column and (column not in columns or heading.lower() == "name"):
            columns[column] = position
    if missing := [column for column in _RANGES if column not in columns]:
        raise InputError(f"{place}: there is no column for {' or '.join(missing)}. The header should be like {HEADER}")
    return columns


def _checked(rows: Sequence[tuple[str, Sequence[str]]], columns: Mapping[str, int], source: str) -> Stars:
    """Return the stars in `rows`, each of which is a place and its cells."""
    if not 1 <= len(rows) <= MAX_STARS:
        raise InputError(f"{source} lists {len(rows):,} stars, but must list from 1 to {MAX_STARS:,}")
    values = np.empty((len(_RANGES), len(rows)))
    names: dict[str, str] = {}
    for row, (place, cells) in enumerate(rows):
        cell = {column: cells[position] if position < len(cells) else "" for column, position in columns.items()}
        name = cell.get("name") or f"star {row + 1}"
        if name in names:
            raise InputError(f"{source}, {place}: {name!r} is also on {names[name]}, and would count twice")
        names[name] = place
        for index, (column, (lowest, highest, unit)) in enumerate(_RANGES.items()):
            value, where = to_number(cell[column]), f"{source}, {place} ({name}): the {column}"
            if value is None:
                raise InputError(
                    f"{where} is " + (f"{cell[column]!r}, which is not a number" if cell[column] else "missing")
                )
            if not lowest <= value <= highest:
                hint = "" if value < 0 else ". Check the unit, and that no two columns are swapped"
                raise InputError(f"{where} is {cell[column]}, but must be from {lowest:g} to {highest:g} {unit}{hint}")
            values[index, row] = value
        if values[1, row] >= values[0, row] or values[3, row] >= values[2, row]:
            raise InputError(f"{source}, {place} ({name}): an error is as large as its value. Are two columns swapped?")
    return Stars(list(names), *values)


def read_stars(path: Path) -> Stars:
    """Read a table of stars. Its header is the first line that names both a mass and a radius."""
    lines = read_lines(path, max_bytes=MAX_BYTES)
    candidates = []
    for index, line in enumerate(lines[:200]):
        for separator in SEPARATORS:
            headings = split(line.lstrip("# ").rstrip(), separator)
            found = {_column_of(heading) for heading in headings} - {None}
            if {"mass", "radius"} <= found:
                candidates.append((-len(found), index, SEPARATORS.index(separator), headings))
    if not candidates:
        raise InputError(f"{path}: no header names a mass and a radius column. It should be like {HEADER}")
    _, index, choice, headings = min(candidates)
    columns = _find_columns(headings, f"{path}, line {index + 1}")
    rows = []
    for number, cells in data_lines(lines, index + 1, SEPARATORS[choice]):
        if cells == headings:
            continue  # files that were joined end to end
        extra = len(cells) - len(headings)
        if extra > 0 and SEPARATORS[choice] == " " and columns.get("name") == 0:
            if all(to_number(cell) is not None for cell in cells[1 : extra + 1]):
                raise InputError(f"{path}, line {number}: is {cells[1]!r} part of the name? Put the name in quotes")
            cells = [" ".join(cells[: extra + 1]), *cells[extra + 1 :]]
        elif extra > 0:
            raise InputError(f"{path}, line {number}: it has {len(cells)} cells, but the header has {len(headings)}")
        rows.append((f"line {number}", cells))
    return _checked(rows, columns, str(path))


def stars_from_columns(table: Any) -> Stars:
    """Return the stars in a mapping of column names to values, such as a dict or a pandas DataFrame."""
    try:
        headings, data = [str(key) for key in table], [list(np.asarray(table[key])) for key in table]
        rows = [(f"row {row}", [str(cell) for cell in cells]) for row, cells in enumerate(zip(*data, strict=True))]
    except (TypeError, ValueError, KeyError, IndexError):
        raise InputError(f"stars must be a path, or a mapping of equally long columns: {HEADER}") from None
    return _checked(rows, _find_columns(headings, "stars"), "stars")
