"""A report's figures as PDF, and its tables as CSV and LaTeX. Text from users stays text in each."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from nsdist.formats.delimited import spreadsheet_text
from nsdist.report.content import Cell, Estimate, Label, Picture, Section, Table, unit_tex

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def _latex(cell: Cell, *, is_unit: bool = False) -> str:
    if isinstance(cell, Estimate | Label):
        return f"${cell.tex}$"
    if is_unit:
        return unit_tex(cell)
    if re.fullmatch(r"-?[\d.]+( \+- [\d.]+)?", cell):
        return "$" + cell.replace("+-", r"\pm") + "$"
    return "".join(_LATEX.get(character, character) for character in cell)


def latex_table(table: Table) -> str:
    units = [heading == "unit" for heading in table.rows[0]]
    header, *body = (
        " & ".join(_latex(cell, is_unit=unit and number > 0) for cell, unit in zip(row, units, strict=True)) + r" \\"
        for number, row in enumerate(table.rows)
    )
    begin = rf"\begin{{tabular}}{{l{'r' * (len(units) - 1)}}}"
    lines = [f"% {_latex(table.caption)}", begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def write_files(sections: Sequence[Section], folder: Path) -> None:
    folder.mkdir()
    for item in (item for section in sections for item in section.items):
        if isinstance(item, Picture):
            item.figure.savefig(folder / f"{item.name}.pdf", metadata={"CreationDate": None})
        elif isinstance(item, Table):
            (folder / f"{item.name}.tex").write_text(latex_table(item), encoding="utf-8")
            with (folder / f"{item.name}.csv").open("w", newline="", encoding="utf-8") as file:
                rows = item.numbers or item.rows
                csv.writer(file).writerows([spreadsheet_text(str(cell)) for cell in row] for row in rows)
