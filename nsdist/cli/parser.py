"""The commands and their options. It imports nothing heavy, so that `--help` is instant."""

import argparse
import re
from pathlib import Path
from typing import Any

import nsdist
from nsdist.campaign.tasks import ON_DASK

MOST_RANKS = 4096

STAGE_HELP = {
    "generate": "draw the population of equations of state, into population.zarr",
    "mock": "build mock observations of the population, into mocks.zarr",
    "train": "train the networks on the mocks, into model.zarr",
    "evaluate": "test the networks against known answers, into evaluation.json",
    "forecast": "mock planned surveys and infer from each, into forecast.json",
    "fit": "sample the posterior with tempered MCMC, into fit.zarr or fits/NAME.zarr",
}
RUN_HELP = {
    "run": "run every stage that a job names, on this machine",
    **STAGE_HELP,
    "weigh": "take a set of tables as the prior, and weigh it by a job's terms, into fit.zarr",
}


def _ranks(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MOST_RANKS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {MOST_RANKS}")
    return int(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print(f"nsdist {nsdist.__version__}")
        parser.exit()


def _add_job_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("job", metavar="JOB", help="a job file, or the name of a shipped job")
    command.add_argument("--out", metavar="RUN", type=Path, required=True, help="the run folder")
    command.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help="change a setting, as in population.size=5000"
    )
    command.add_argument("--force", action="store_true", help="replace results that the folder already holds")


def _add_reading_options(command: argparse.ArgumentParser) -> Any:
    group = command.add_argument_group("reading a table, where it does not say itself")
    group.add_argument("--format", choices=("compose", "lalsim", "rns", "lorene", "plain"))
    group.add_argument("--columns", metavar="NAMES", help="in order, as in n,eps,p or log_eps,log_p; _ skips a column")
    group.add_argument("--units", help="nuclear, cgs, si, geometric, or those of eps and P, as in g/cm^3,dyn/cm^2")
    return group


def _add_star_options(star: argparse.ArgumentParser) -> None:
    star._negative_number_matcher = re.compile(r"-\.?\d")  # before Python 3.14, argparse takes -3e-03 for an option
    subject = star.add_mutually_exclusive_group(required=True)
    subject.add_argument("table", metavar="TABLE", type=Path, nargs="?", help="a file, or a CompOSE folder or zip")
    subject.add_argument("--model", metavar="NAME", help="a named model, such as DD2")
    subject.add_argument(
        "--family", metavar="NAME", help="a family, a named model with + parts, or a Python file; needs --parameters"
    )
    subject.add_argument("--list", action="store_true", help="list the named models")
    star.add_argument(
        "--parameters",
        metavar="X",
        type=float,
        nargs="+",
        default=[],
        help="in order; of a named model, those of its parts",
    )
    star.add_argument(
        "--mass", metavar="M", type=float, nargs="+", action="extend", help="in solar masses (default: 1.4)"
    )
    star.add_argument(
        "--crust",
        metavar="NAME",
        help="matched, bps, ddme2, sly or read; for a model liquid-drop; for a table auto or none",
    )
    _add_reading_options(star).add_argument("--label", metavar="NAME", help="one table of a file that has several")
    output = star.add_argument_group("writing")
    output.add_argument("--plot", metavar="FILE", type=Path, help="a figure, ending in .pdf, .png or .svg")
    output.add_argument("--write-curve", metavar="FILE", type=Path, help="the sequence of stars, as CSV")
    for format in ("csv", "lalsim", "rns"):
        output.add_argument(f"--write-{format}", metavar="FILE", type=Path, help=f"the equation of state, as {format}")
    output.add_argument("--force", action="store_true", help="replace files of those names")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nsdist", description=nsdist.__doc__)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(name: str, summary: str, action: str | None = None, *, prints: bool = True) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.set_defaults(action=action or name)
        if prints:
            command.add_argument("--json", action="store_true", help="print the result as JSON")
        return command

    init = add("init", "write a shipped file into the current folder", prints=False)
    init.add_argument("name", metavar="NAME", nargs="?", help="such as quickstart; leave it out to list them")
    init.add_argument("--force", action="store_true", help="replace a file of that name")

    for name, summary in RUN_HELP.items():
        command = add(name, summary, "run")
        command.set_defaults(stage={"run": None, "weigh": "fit"}.get(name, name), tables=None)
        if name == "weigh":
            command.add_argument("tables", metavar="TABLES", help="a folder, a zip, a tar or an HDF5 file")
            command.add_argument("--weights", metavar="FILE", help="the tables' prior weights (default: equal)")
            _add_reading_options(command).add_argument(
                "--crust", metavar="NAME", help="a crust, auto (default) or none"
            )
        _add_job_options(command)
        command.add_argument(
            "--ranks", metavar="N", type=_ranks, help="processes to start (default: the cores, up to 8)"
        )
        command.set_defaults(site=None, only=[])
        if name == "fit":
            command.add_argument("--only", metavar="NAME", action="append", help="one of the job's [fits.NAME]")
        if name in ("run", *ON_DASK):
            command.add_argument(
                "--site", metavar="SITE", help="start Dask's workers as Slurm jobs, as this site file says"
            )
        # For the ranks that another nsdist command starts, which has checked the job and holds the folder.
        command.add_argument("--prepared", action="store_true", help=argparse.SUPPRESS)

    submit = add("submit", "queue the stages that are missing, as chained Slurm jobs")
    _add_job_options(submit)
    submit.add_argument("--site", metavar="SITE", required=True, help="a site file, or the name of a shipped one")
    submit.add_argument("--dry-run", action="store_true", help="show the scripts and the plan, and write nothing")

    for name, summary in (
        ("status", "show how far each stage has got"),
        ("cancel", "cancel a run's Slurm jobs; what is finished stays"),
        ("report", "write report.html again"),
    ):
        add(name, summary).add_argument("run", metavar="RUN", type=Path, help="the run folder")

    predict = add("predict", "infer nuclear matter parameters from observed stars")
    predict.add_argument("run", metavar="RUN", type=Path, help="a run folder; or only STARS, for the shipped network")
    predict.add_argument(
        "stars", metavar="STARS", nargs="?", help="a table with name,mass,mass_error,radius,radius_error"
    )
    predict.add_argument(
        "--method",
        choices=("network", "exact", "paper"),
        default="network",
        help="the default network, the population weighted by the stars, or the BNN paper's five-star network",
    )
    predict.add_argument("--samples", metavar="FILE", type=Path, help="write draws of the joint posterior, as CSV")
    predict.add_argument("--force", action="store_true", help="replace a file of that name")
    predict.add_argument("--lowest-mass", metavar="M", type=float, help="for exact: where the prior on masses starts")
    predict.add_argument("--noise-set", metavar="NAME", help="for paper: which network (default: the noisiest)")

    add("observations", "list the named observations that a job can use")
    reweight = add("reweight", "add terms to a fit or a population, or drop some, without sampling again")
    reweight.add_argument("store", metavar="STORE", help="a fit or a population, or a run folder that has one")
    reweight.add_argument("--drop", metavar="NAME", action="append", default=[], help="a term of the store's job")
    for command in (reweight, predict):
        command.add_argument(
            "--add", metavar="TERM", action="append", default=[], help="a named observation, or NAME={...} as in a job"
        )
    compare = add("compare", "overlay fits, and give their Bayes factors for the astrophysical data")
    compare.add_argument("fits", metavar="FIT", nargs="+", help="a fit, or a run folder with one or more")
    compare.add_argument(
        "--out",
        metavar="FILE",
        type=Path,
        default=Path("comparison.html"),
        help="the page; NAME_files gets its PDF, CSV and LaTeX",
    )
    compare.add_argument("--overlay-only", action="store_true", help="give no Bayes factors")
    compare.add_argument("--force", action="store_true", help="replace a file of that name")

    _add_star_options(add("star", "solve the stars of a table, a named model or a family's parameters"))
    add("doctor", "check MPI, the launcher, TensorFlow, Horovod, Slurm and the kernel cache")
    verify = add("verify", "check a store against its checksums")
    export = add("export", "write a store as one file, or a fit's draws as tables")
    for command in (verify, export):
        command.add_argument("store", metavar="STORE", help="a folder, a zip or a URL")
    export.add_argument("file", metavar="FILE", type=Path, help="ending in .zip, .nc or .csv; with --tables, a folder")
    export.add_argument("--tables", metavar="N", type=int, help="write so many draws as tables, with their stars")
    export.add_argument("--format", choices=("csv", "lalsim", "rns", "compose"), help="of the tables (default: csv)")
    export.add_argument("--force", action="store_true", help="replace a file of that name, or an earlier export")
    for name in (*RUN_HELP, "submit", "report", "predict", "reweight", "compare", "export"):
        commands.choices[name].add_argument(
            "--trust", action="store_true", help="run the Python files in a run folder that no job of yours has named"
        )
    return parser
