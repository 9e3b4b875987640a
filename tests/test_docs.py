"""The manual's commands and programs work, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from nsdist.cli.parser import build_parser
from tests.commands import SMALL, nsdist, settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHORT_FIT = ["fit={chains=4, temperatures=4, burn_in=800, max_draws=8000}"]
SMALLER = {"run": SMALL, "rmf": SHORT_FIT, "meta": SHORT_FIT, "survey": ["population.size=700", "forecast.surveys=10"]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands_in(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    return [words[words.index("nsdist") + 1 :] for words in lines if "nsdist" in words]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_resolve(page):
    for words in commands_in(page):
        assert build_parser().parse_args(words).action
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.slow
def test_the_tutorial_and_the_python_page_run(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small_run, "run")
    for words in commands_in(ROOT / "docs/tutorial.md"):
        smaller = SMALLER[words[words.index("--out") + 1]] if "--out" in words else []
        assert nsdist(*words, *settings(*smaller)).stdout
    for program in blocks(ROOT / "docs/python.md", "python"):
        exec(program, {})
    assert all(Path(name).exists() for name in ("dd2.png", "draws.csv", "comparison.html", "survey/report.html"))
