"""What each command does. Each imports only what it needs."""

import functools
import json
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nsdist.campaign.cluster.comm import Comm
from nsdist.campaign.run_folder import RunFolder
from nsdist.campaign.status import run_status
from nsdist.campaign.tasks import Task
from nsdist.cli import text
from nsdist.errors import InputError, SetupError, StoreError
from nsdist.results.tables import aligned
from nsdist.shipped import file_or_shipped, shipped_file, shipped_files
from nsdist.store.files import read_json, refuse_overwriting, replacing, write_atomically

if TYPE_CHECKING:
    from nsdist.store.reading import Store


def _show(arguments: Namespace, result: dict[str, Any], in_words: Callable[[dict[str, Any]], str]) -> None:
    print(json.dumps(result, indent=1, allow_nan=False) if arguments.json else in_words(result))


def init(arguments: Namespace, comm: Comm) -> None:
    if arguments.name is None:
        summaries = [[name, path.read_text().splitlines()[0].lstrip("# ")] for name, path in shipped_files().items()]
        print(aligned(summaries, left=2))
        return
    source = shipped_file(arguments.name)
    target = Path(source.name)
    if target.exists() and not arguments.force and target.read_bytes() != source.read_bytes():
        raise InputError(f"{target} exists and differs from the shipped file. Pass --force to replace it")
    write_atomically(target, source.read_bytes())
    print(f"wrote {target}")


def run(arguments: Namespace, comm: Comm) -> None:
    from nsdist.campaign.cluster.site import load_site
    from nsdist.campaign.job_file import load_job
    from nsdist.campaign.runner import StageFailed, chosen_tasks, run_tasks, work_on

    keys = ("weights", "format", "columns", "units", "crust") if arguments.tables else ()
    tables = {key: value for key in keys if (value := getattr(arguments, key))} | {"path": arguments.tables}
    trust = arguments.trust or arguments.prepared
    load = functools.partial(load_job, arguments.job, arguments.set, trust=trust, tables=tables if keys else None)
    # First on one rank, so that only one reports a mistake.
    tasks = comm.from_root(lambda: chosen_tasks(load(), arguments.stage, arguments.only))
    job, folder = load(), RunFolder(arguments.out)
    if arguments.prepared:
        work_on(tasks[0], job, folder, comm, comm.size)
        return
    site = comm.from_root(lambda: load_site(arguments.site)) if arguments.site else None
    try:
        options = {"ranks": arguments.ranks, "site": site, "force": arguments.force}
        run_tasks(job, folder, tasks, comm, is_whole=arguments.stage is None, **options)
    except StageFailed as failure:
        if failure.status not in (1, 2):
            print(
                f"nsdist: the ranks were killed (status {failure.status}). The same command will carry on",
                file=sys.stderr,
            )
        sys.exit(2 if failure.status == 2 else 1)
    if comm.is_root:
        _show(arguments, run_status(folder, ask_slurm=False) | _results(folder, tasks), text.finished_run)


def _results(folder: RunFolder, tasks: Sequence[Task]) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for task in tasks:
        if task.stage == "fit":
            from nsdist.results.fit import Fit

            summary = Fit.open(folder.output(task.name), trust=True).summary()  # the job has just named its code
            (results.setdefault("fits", {}) if task.fit else results)[task.fit or "fit"] = summary
        elif (file := task.summary or task.output).endswith(".json"):
            results[Path(file).stem] = read_json(folder.path / file)
    return results


def status(arguments: Namespace, comm: Comm) -> None:
    _show(arguments, run_status(RunFolder(arguments.run)), text.status)


def report(arguments: Namespace, comm: Comm) -> None:
    from nsdist.campaign.reporting import write_report

    folder = RunFolder(arguments.run, arguments.trust)
    write_report(folder)
    _show(arguments, {"report": str(folder.report)}, lambda result: f"Report: {result['report']}")


def predict(arguments: Namespace, comm: Comm) -> None:
    from nsdist.campaign import prediction
    from nsdist.formats.stars import NO_STARS, read_stars

    run, star_file = arguments.run, arguments.stars
    if not (star_file or arguments.add or run.is_dir()):
        run, star_file = None, str(run)
    star_file, folder = star_file and file_or_shipped(star_file, ".csv"), run and RunFolder(run, arguments.trust)
    if arguments.samples:
        from nsdist.campaign.job_file import files_in_additions

        inputs = [star_file, *files_in_additions(arguments.add), *(folder.own_files() if folder else ())]
        refuse_overwriting(arguments.samples, inputs, force=arguments.force)
    stars = read_stars(star_file) if star_file else NO_STARS
    options = {name: getattr(arguments, name) for name in ("method", "noise_set", "lowest_mass")}
    added = None
    if arguments.add:
        from nsdist.campaign.job_file import added_terms

        added = added_terms(arguments.add)
    answer = prediction.predict(folder, stars, add=added, **options)
    if arguments.samples:
        import numpy as np

        with replacing(arguments.samples) as temporary:
            samples = answer.joint_samples()
            np.savetxt(temporary, np.transpose([*samples.values()]), "%.6g", ",", header=",".join(samples), comments="")
    _show(arguments, answer.summary, text.prediction)


def submit(arguments: Namespace, comm: Comm) -> None:
    from nsdist.campaign.cluster import submit
    from nsdist.campaign.cluster.site import load_site
    from nsdist.campaign.job_file import load_job

    job = load_job(arguments.job, arguments.set, trust=arguments.trust)
    site, folder = load_site(arguments.site), RunFolder(arguments.out)
    _show(arguments, submit.submit(job, site, folder, force=arguments.force, dry_run=arguments.dry_run), text.submitted)


def cancel(arguments: Namespace, comm: Comm) -> None:
    from nsdist.campaign.cluster.slurm_jobs import SlurmJobs

    folder = RunFolder(arguments.run)
    folder.job()
    cancelled = [{"stage": step, "job_id": job.id} for step, job in SlurmJobs(folder).cancel()]
    _show(arguments, {"cancelled": cancelled}, text.cancelled)


def doctor(arguments: Namespace, comm: Comm) -> None:
    from nsdist.campaign.cluster.doctor import examine

    result = examine()
    _show(arguments, result, text.checks)
    if broken := [name for name, check in result["checks"].items() if check["state"] == "broken"]:
        raise SetupError(f"these need mending: {', '.join(broken)}")


def verify(arguments: Namespace, comm: Comm) -> None:
    from nsdist.store.checksums import SealedFiles

    files = SealedFiles(arguments.store)
    faults = files.faults()
    _show(
        arguments,
        {"store": arguments.store, "files": len(files), "digest": files.digest, "faults": faults},
        text.verified,
    )
    if faults:
        raise StoreError(f"{len(faults)} of the {len(files)} files of {arguments.store} are damaged")


def export(arguments: Namespace, comm: Comm) -> None:
    if arguments.tables is not None:
        from nsdist.results.exporting import export_draws
        from nsdist.results.fit import Fit

        fit, format = Fit.open(arguments.store, trust=arguments.trust), arguments.format or "csv"
        warnings = export_draws(fit, arguments.file, arguments.tables, format, force=arguments.force, shown=True)
        result = {"folder": str(arguments.file), "tables": arguments.tables, "format": format, "warnings": warnings}
        _show(arguments, result, text.exported_tables)
        return
    if arguments.format:
        raise InputError("--format goes with --tables N, which says how many draws to write")
    from nsdist.store import export
    from nsdist.store.reading import Store

    left_out = export.export(Store.open(arguments.store), arguments.file, force=arguments.force)
    _show(arguments, {"file": str(arguments.file), "left_out": left_out}, text.exported)


def star(arguments: Namespace, comm: Comm) -> None:
    from nsdist.cli.star import models, solve_and_write

    if arguments.list:
        _show(arguments, models(), text.models)
    else:
        _show(arguments, solve_and_write(arguments), text.star)


def observations(arguments: Namespace, comm: Comm) -> None:
    from nsdist.catalogue import catalogue

    entries = {name: {key: entry[key] for key in entry if key != "fit"} for name, entry in catalogue().items()}
    _show(arguments, {"observations": entries}, text.observations)


def _fresh_fit(arguments: Namespace, store: "Store") -> str:
    """Return the command that fits what could not be reweighted."""
    from nsdist.campaign.job_file import override_adding
    from nsdist.results.origin import Origin

    folder, location = RunFolder(Origin.of(store).folder or Path()), Path(store.files.location)
    changes = [f"terms.{name}=false" for name in arguments.drop] + list(map(override_adding, arguments.add))
    if store.attributes["kind"] != "fit":
        changes.append("fit={}")
    options = [f"--set={change}" for change in changes]
    if location.absolute().parent != folder.path:
        options = [f"--only={location.stem}", *(f"--set=fits.{location.stem}.{change}" for change in changes)]
    job = os.path.relpath(folder.job_file) if folder.job_file.exists() else "JOB"
    return shlex.join(["nsdist", "fit", job, "--out", f"{folder.path.name}-new", *options])


def reweight(arguments: Namespace, comm: Comm) -> None:
    from nsdist.campaign.job_file import added_terms
    from nsdist.results.fit import Fit
    from nsdist.results.origin import open_store
    from nsdist.results.reweighting import NeedsOwnFit, population_shifts

    store, added = open_store(arguments.store, "fit", "population"), added_terms(arguments.add)
    try:
        if store.attributes["kind"] == "fit":
            result = Fit.open(store.files.location, trust=arguments.trust).shifts(added, arguments.drop)
        else:
            result = population_shifts(store, added, arguments.drop, trust=arguments.trust)
    except NeedsOwnFit as error:
        raise InputError(f"{error}: {_fresh_fit(arguments, store)}") from None
    _show(arguments, {"added": list(added), "dropped": arguments.drop} | result, text.reweighted)


def compare(arguments: Namespace, comm: Comm) -> None:
    from nsdist.api.comparison import compare, refuse_page

    inputs = [path for fit in arguments.fits for path in (fit, *RunFolder(Path(fit)).own_files())]
    refuse_page(arguments.out, inputs, force=arguments.force)
    comparison = compare(arguments.fits, bayes_factors=not arguments.overlay_only, trust=arguments.trust)
    comparison.save(arguments.out, force=arguments.force)
    _show(arguments, comparison.summary | {"report": str(arguments.out)}, text.comparison)
