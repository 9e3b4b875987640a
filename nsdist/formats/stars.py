"""Catalogues of observed stars: with plain or unequal errors, in columns of their own or beside the values."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdist.errors import InputError
from nsdist.formats.delimited import SEPARATORS, data_lines, read_lines, split, to_number

MAX_STARS = 1000
MAX_BYTES = 5_000_000
HEADER = "name,mass,mass_error,radius,radius_error"

# For each quantity: how headings spell it, its range, its largest error, its unit, and its place in a row of values.
QUANTITIES = {
    "mass": ("m|mass", (0.05, 5.0), 3.0, "solar masses", 0),
    "radius": ("r|rad|radius", (4.0, 40.0), 20.0, "km", 3),
    "tidal_deformability": ("lambda|tidaldeformability", (-1e4, 1e6), 1e6, "(it has no unit)", 7),
}
CORRELATION = 6

_ERROR = "errors?|errs?|e|d|delta|sigma|sig|sd|std|stdev|uncertainty|unc"
_UNITS = "(?:in)?(?:msun|msol|modot|mo|solarmass(?:es)?|km|kilomet(?:er|re)s)"
_SIDES = {"below": "minus|lower|low|lo|below|down|neg", "above": "plus|upper|high|hi|above|up|pos"}
_PATTERNS = {
    "name": "(?:star|source|object|pulsar)?name|id|stars?|sources?|objects?|observables?|pulsars?|psr",
    "correlation": "(?:mr|massradius)?(?:corr|correlation|rho)(?:mr|coefficient)?",
}
for _name, (_word, *_) in QUANTITIES.items():
    _PATTERNS[_name] = f"(?:{_word})(?:{_UNITS})?"
    _PATTERNS[f"{_name}_error"] = f"(?:(?:{_word})(?:{_UNITS})?(?:{_ERROR})|(?:{_ERROR})(?:{_word}))(?:{_UNITS})?"
    for _side, _sign in _SIDES.items():
        # "mass_upper" alone could be a bound, so only a sign may stand without a word for the error.
        _PATTERNS[f"{_name}_error_{_side}"] = (
            f"(?:(?:{_word})(?:(?:{_ERROR})(?:{_sign})|(?:{_sign})(?:{_ERROR})|{_sign.split('|')[0]})"
            f"|(?:{_ERROR})(?:{_word})(?:{_sign}))(?:{_UNITS})?"
        )

_VALUE = r"(\d[\d.,]*|\.\d+)"
_SYMMETRIC = re.compile(rf"{_VALUE}[$~ ]*(?:±|\+/?-|\\pm)[$~ ]*{_VALUE}\$?")
_SIGNED = rf"[$ ]*(?:\{{\}})?[\^_(]?\{{?([+-]) ?{_VALUE}[}})/]?"
_UNEQUAL = re.compile(rf"{_VALUE}{_SIGNED}{_SIGNED}\)?\$?")


@dataclass(frozen=True)
class Stars:
    name: Sequence[str]
    values: NDArray[np.float64]  # (stars, the columns that `inference.exact` names)

    @property
    def mass(self) -> NDArray[np.float64]:
        return self.values[:, 0]

    @property
    def mass_error(self) -> NDArray[np.float64]:
        return self.values[:, 1:3].mean(axis=1)

    @property
    def radius(self) -> NDArray[np.float64]:
        return self.values[:, 3]

    @property
    def radius_error(self) -> NDArray[np.float64]:
        return self.values[:, 4:6].mean(axis=1)

    @property
    def have_tides(self) -> bool:
        return bool(np.isfinite(self.values[:, 8]).any())

    @property
    def are_plain(self) -> bool:
        equal = np.array_equal(self.values[:, [1, 4]], self.values[:, [2, 5]])
        return equal and not self.values[:, CORRELATION].any() and not self.have_tides

    def records(self) -> list[dict[str, Any]]:
        """An error is a number, or [below, above]."""
        records: list[dict[str, Any]] = [{"name": name} for name in self.name]
        for record, row in zip(records, self.values.tolist(), strict=True):
            for name, (*_, first) in QUANTITIES.items():
                value, below, above = row[first : first + 3]
                if below < math.inf:
                    record |= {name: value, f"{name}_error": below if below == above else [below, above]}
            record |= {"correlation": row[CORRELATION]} if row[CORRELATION] else {}
        return records

    def fingerprint(self) -> str:
        return f"{len(self.name)} stars, sha256 {hashlib.sha256(repr(self.records()).encode()).hexdigest()[:16]}"


NO_STARS = Stars([], np.empty((0, 10)))


def _column_of(heading: str) -> str | None:
    spelt = heading.lower()
    for old, new in {"\N{GREEK SMALL LETTER SIGMA}": "sigma", "δ": "delta", "λ": "lambda", "[☉⊙]": "sun"}.items():
        spelt = re.sub(old, new, spelt)
    spelt = re.sub(r"(?<!/)-\s*$", "minus", re.sub(r"\+\s*$", "plus", re.sub(r"\\(text|math)?(up|rm)", "", spelt)))
    spelt = re.sub(r"[^a-z]", "", spelt)
    return next((column for column, pattern in _PATTERNS.items() if re.fullmatch(pattern, spelt)), None)


def _find_columns(headings: Sequence[str], place: str) -> dict[str, int]:
    columns: dict[str, int] = {}
    last = None
    for position, heading in enumerate(headings):
        column = _column_of(heading)
        if last and re.fullmatch(rf"\W*({_ERROR}|σ)\W*|±|\+/?-", heading.lower()):  # noqa: RUF001
            column = f"{last}_error"
        last = column if column in QUANTITIES else None
        if column in columns and column != "name":
            raise InputError(f"{place}: both {headings[columns[column]]!r} and {heading!r} could be the {column}")
        if column and (column not in columns or heading.lower() == "name"):
            columns[column] = position
    if "mass" not in columns or len(columns.keys() & QUANTITIES.keys()) < 2:
        raise InputError(f"{place}: there is no column for the mass or the radius. The header should be like {HEADER}")
    return columns


def _joined_errors(text: str) -> str:
    """Write a value with its errors, as papers print them, in one word: 1.4±0.1, or 1.4±0.1±0.2 for below and above."""

    def unequal(found: re.Match[str]) -> str:
        sides = {found[2]: found[3], found[4]: found[5]}
        return f"{found[1]}±{sides['-']}±{sides['+']}" if len(sides) == 2 else found[0]

    return _UNEQUAL.sub(unequal, _SYMMETRIC.sub(r"\1±\2", text.replace("\N{MINUS SIGN}", "-")))


def _measurement(name: str, cells: Mapping[str, str], where: str) -> list[float]:
    """Return a quantity's value and its errors below and above."""
    _, (lowest, highest), largest, unit, _ = QUANTITIES[name]
    value, *errors = _joined_errors(cells[name]).strip("$").split("±")
    sides = [cells.get(f"{name}_error_{side}", "") for side in _SIDES]
    if any(sides):
        errors += [sides[0].removeprefix("-").removeprefix("\N{MINUS SIGN}"), sides[1]]
    elif not errors and not {f"{name}_error", f"{name}_error_below"} & cells.keys():
        raise InputError(f"{where} there is no column for {name}_error. The header should be like {HEADER}")
    errors += [plain] if (plain := cells.get(f"{name}_error")) else []
    if len(errors) > 2 or (len(errors) == 2 and plain):
        raise InputError(f"{where} the {name} is given more than one error")
    numbers = []
    for label, text, low, high in [
        (name, value, lowest, highest),
        *((f"{name}_error", e, 0, largest) for e in errors or [""]),
    ]:
        if (number := to_number(text)) is None:
            raise InputError(f"{where} the {label} is " + (f"{text!r}, which is not a number" if text else "missing"))
        if not low <= number <= high:
            hint = "" if number < 0 else ". Check the unit, and that no two columns are swapped"
            raise InputError(f"{where} the {label} is {text}, but must be from {low:g} to {high:g} {unit}{hint}")
        numbers.append(number)
    if name != "tidal_deformability" and max(numbers[1:]) >= numbers[0]:
        raise InputError(f"{where} an error is as large as its value. Are two columns swapped?")
    return [numbers[0], numbers[1], numbers[-1]]


def _checked(rows: Sequence[tuple[str, Sequence[str]]], columns: Mapping[str, int], source: str) -> Stars:
    """Return the stars in `rows`, each of which is a place and its cells."""
    if not 1 <= len(rows) <= MAX_STARS:
        raise InputError(f"{source} lists {len(rows):,} stars, but must list from 1 to {MAX_STARS:,}")
    values = np.tile([0, 0, 0, 0, np.inf, np.inf, 0, 0, np.inf, np.inf], (len(rows), 1))
    names: dict[str, str] = {}
    for row, (place, line) in enumerate(rows):
        cells = {column: line[position] if position < len(line) else "" for column, position in columns.items()}
        name = cells.get("name") or f"star {row + 1}"
        if name in names:
            raise InputError(f"{source}, {place}: {name!r} is also on {names[name]}, and would count twice")
        names[name], where = place, f"{source}, {place} ({name}):"
        others = [key for key in QUANTITIES if key != "mass" and key in cells]
        given = [key for key in others if any(cell for column, cell in cells.items() if column.startswith(key))]
        for key in ("mass", *(given or others[:1])):
            values[row, QUANTITIES[key][-1] :][:3] = _measurement(key, cells, where)
        if text := cells.get("correlation"):
            if (correlation := to_number(text)) is None or not abs(correlation) < 1 or "radius" not in given:
                raise InputError(f"{where} the correlation is {text!r}, but must be between -1 and 1, with a radius")
            values[row, CORRELATION] = correlation
    return Stars(list(names), values)


def _header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    candidates = []
    for index, line in enumerate(lines[:200]):
        for separator in SEPARATORS:
            text = line.lstrip("# ").rstrip()
            headings = split(re.sub(r"\s+(?=[\[(])", "", text) if separator == " " else text, separator)
            found = {_column_of(heading) for heading in headings} - {None}
            if "mass" in found and len(found & QUANTITIES.keys()) > 1:
                candidates.append((-len(found), index, SEPARATORS.index(separator), headings))
    if not candidates:
        raise InputError(f"{path}: no header names a mass and a radius column. It should be like {HEADER}")
    _, index, choice, headings = min(candidates)
    # A paper's header may have a second row, which divides each quantity into its mean and its sigma.
    if re.fullmatch(rf"(\W*(mean|value)\W+({_ERROR}|σ)\W*)+", "".join(lines[index + 1 : index + 2]).lower()):  # noqa: RUF001
        divided = (
            [heading, "sigma"] if _column_of(heading) in QUANTITIES else [heading] for heading in headings if heading
        )
        return index + 1, SEPARATORS[choice], [heading for part in divided for heading in part]
    return index, SEPARATORS[choice], headings


def read_stars(path: Path) -> Stars:
    """Read a table of stars. Its header is the line that best names a mass and a radius."""
    lines = read_lines(path, max_bytes=MAX_BYTES)
    index, separator, headings = _header(lines, path)
    columns, rows = _find_columns(headings, f"{path}, line {index + 1}"), []
    for number, cells in data_lines(
        [_joined_errors(line) for line in lines] if separator == " " else lines, index + 1, separator
    ):
        if cells == headings:
            continue  # files that were joined end to end
        extra = len(cells) - len(headings)
        if extra > 0 and separator == " " and columns.get("name") == 0:
            if all(to_number(cell) is not None for cell in cells[1 : extra + 1]) and "±" not in cells[extra + 1]:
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
        texts = (
            ["" if str(cell) in ("nan", "None") else str(cell) for cell in cells] for cells in zip(*data, strict=True)
        )
        rows = [(f"row {row}", cells) for row, cells in enumerate(texts)]
    except (TypeError, ValueError, KeyError, IndexError):
        raise InputError(f"stars must be a path, or a mapping of equally long columns: {HEADER}") from None
    return _checked(rows, _find_columns(headings, "stars"), "stars")
