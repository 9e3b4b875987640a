"""The manual's commands and programs work, and its links lead somewhere."""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

import nsdist as package
from nsdist.cli.parser import build_parser
from nsdist.inference.prior import Prior
from nsdist.likelihoods.base.term import Term
from nsdist.physics.eos.crusts import CRUSTS
from nsdist.physics.eos.equation_of_state import PARTS
from nsdist.physics.eos.families import FAMILIES
from nsdist.physics.quantities import QUANTITIES
from nsdist.settings import kinds_in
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
    names = {}
    for program in blocks(ROOT / "docs/python.md", "python"):
        exec(
            program.replace("effective_size=2000", "effective_size=600, burn_in=1500, chains=8, temperatures=4"), names
        )
    assert all(Path(name).exists() for name in ("dd2.png", "draws.csv", "comparison.html", "survey/report.html"))


def test_the_manual_lists_every_quantity_term_prior_and_family():
    jobs, models = ((ROOT / f"docs/{page}.md").read_text() for page in ("jobs", "models"))
    for name, quantity in QUANTITIES.items():
        arguments = ", ".join(f"`{argument.name}`" for argument in quantity.arguments)
        assert f"| `{name}` | {arguments} | {quantity.unit} | {quantity.meaning} |".replace("  ", " ") in jobs
    kinds = kinds_in("nsdist.likelihoods", Term) | kinds_in("nsdist.inference.priors", Prior)
    assert [kind for kind in kinds if f"`{kind}`" not in jobs and f'"{kind}"' not in jobs] == []
    assert [name for name in (*FAMILIES, *CRUSTS, *PARTS) if name not in models] == []


def test_each_public_function_documents_its_arguments():
    public = [getattr(package, name) for name in package.__all__] + [
        package.plots.band,
        package.plots.composition,
        package.plots.corner,
        package.plots.save,
    ]
    public += [
        package.Problem.fit,
        package.Problem.from_job,
        package.Fit.open,
        package.Fit.save,
        package.Fit.export,
        package.Fit.quantity,
        package.Fit.reweight,
    ]
    for function in (each for each in public if inspect.isroutine(each) or each is package.Problem):
        section = function.__doc__.partition("Parameters\n")[2]
        assert [
            name for name in inspect.signature(function).parameters if name != "self" and name not in section
        ] == [], function
