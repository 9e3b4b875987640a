"""Gather the sections for whatever a run has finished, and write report.html."""

import json
from importlib.metadata import version

import jinja2
import matplotlib

from nsdist.errors import StoreError
from nsdist.formats.stars import read_stars
from nsdist.report.content import STYLE, Picture, Section, Table
from nsdist.report.files import write_files
from nsdist.report.network import prediction_section, training_section
from nsdist.report.population import population_section
from nsdist.shipped import shipped_file
from nsdist.store.files import discard, read_json, write_atomically
from nsdist.store.reading import Store
from nsdist.store.run_folder import RunFolder


def write_report(folder: RunFolder) -> None:
    folder.job()
    stores = {
        stage: Store.open(folder.output(stage))
        for stage in ("generate", "mock", "train", "evaluate", "fit")
        if folder.is_done(stage)
    }
    if not stores:
        raise StoreError(f"no stage of {folder.path} has finished, so there is nothing to report")
    answer = read_json(folder.output("predict")) if folder.is_done("predict") else None
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        sections: list[Section] = []
        if answer:
            papers = answer["job"]["predict"]["stars"] == read_stars(shipped_file("bnn-paper-stars")).fingerprint()
            sections.append(prediction_section(answer, stores.get("generate"), are_the_papers_stars=papers))
        if "generate" in stores:
            sections.append(population_section(stores["generate"], answer["stars"] if answer else []))
        if "evaluate" in stores:
            from nsdist.report.evaluation import evaluation_sections

            sections += evaluation_sections(stores["evaluate"], stores["generate"], stores["mock"])
        if "train" in stores:
            sections.append(training_section(stores["train"]))
        if "fit" in stores:
            from nsdist.report.fit import fit_sections

            sections += fit_sections(stores["fit"], folder)
        discard(folder.report_files)
        write_files(sections, folder.report_files)
        pages = jinja2.Environment(loader=jinja2.PackageLoader("nsdist.report", "."), autoescape=True)
        pages.tests |= {
            "picture": lambda item: isinstance(item, Picture),
            "table": lambda item: isinstance(item, Table),
        }
        # The stores' own settings, which unlike job.json hold no path of the author's.
        job = {key: value for store in stores.values() for key, value in store.job.items()}
        page = pages.get_template("page.html").render(
            name=folder.path.resolve().name, sections=sections, job=json.dumps(job, indent=1), version=version("nsdist")
        )
    write_atomically(folder.report, page.encode(errors="replace"))
