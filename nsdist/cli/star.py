"""The options of `nsdist star`."""

import contextlib
import glob
from argparse import Namespace
from pathlib import Path
from typing import Any

from nsdist.errors import InputError
from nsdist.formats.eos.compose import PARTS
from nsdist.physics.eos.names import split_name
from nsdist.results import star
from nsdist.results.table_texts import curve_text, eos_text
from nsdist.store.files import refuse_overwriting, replacing

FIGURE_FORMATS = (".pdf", ".png", ".svg")


def models() -> dict[str, Any]:
    from nsdist.physics.eos.named_models import named_models

    keys = ("family", "citation", "fortin", "recalled")
    return {"models": {name: {key: getattr(model, key) for key in keys} for name, model in named_models().items()}}


def _subject(arguments: Namespace) -> star.Subject:
    reading = {option: getattr(arguments, option) for option in ("format", "columns", "units", "label")}
    if arguments.parameters and not arguments.family:
        raise InputError("--parameters goes with --family")
    if arguments.table:
        return star.from_file(arguments.table, crust=arguments.crust, **reading)
    if any(reading.values()):
        raise InputError("--format, --columns, --units and --label go with a table")
    if arguments.family:
        return star.from_family(arguments.family, arguments.parameters, arguments.crust)
    return star.from_name(arguments.model, arguments.crust)


def _inputs(arguments: Namespace) -> list[Path]:
    """Return the files that the command reads. A CompOSE table is several."""
    if not (table := arguments.table):
        return [Path(split_name(arguments.family)[0])] if arguments.family else []
    parts = table.iterdir() if table.is_dir() else table.parent.glob(f"{glob.escape(table.stem)}.*")
    return [table, *(part for part in parts if part.suffix.lower() in PARTS)]


def solve_and_write(arguments: Namespace) -> dict[str, Any]:
    files = {kind: path for kind in ("curve", "csv", "lalsim", "rns") if (path := getattr(arguments, f"write_{kind}"))}
    paths = [*files.values(), *([arguments.plot] if arguments.plot else [])]
    places, inputs = [path.resolve() for path in paths], _inputs(arguments)
    for path in paths:
        if places.count(path.resolve()) > 1:
            raise InputError(f"{path} is named for two outputs")
        refuse_overwriting(path, inputs, force=arguments.force)
    if arguments.plot and arguments.plot.suffix.lower() not in FIGURE_FORMATS:
        raise InputError(f"{arguments.plot} should end in {', '.join(FIGURE_FORMATS)}")

    subject, masses = _subject(arguments), arguments.mass or [1.4]
    stars = star.solve(subject, masses)
    with contextlib.ExitStack() as pending:  # no file appears unless all can be written
        for kind, path in files.items():
            text = curve_text(stars) if kind == "curve" else eos_text(subject, kind)
            pending.enter_context(replacing(path)).write_text(text)
        if arguments.plot:
            from nsdist.plots.star import draw_stars

            temporary = pending.enter_context(replacing(arguments.plot))
            fractions = subject.composition().fractions if subject.composition else {}
            draw_stars(subject.name, subject.table, stars, fractions, temporary, arguments.plot.suffix.lower()[1:])
    return star.describe(subject, stars, masses) | {"written": list(map(str, paths))}
