"""A run folder: the results of one job, and the rules that keep another job from mixing with them."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nsdist.errors import StoreError
from nsdist.store.files import discard, is_locked, locked, read_json, write_atomically, write_json
from nsdist.store.layout import STAGES, Stage, recorded_job, unfinished_folder


def first_difference(old: Any, new: Any, key: str = "") -> str | None:
    """Describe the first setting in which two nested tables differ."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = (first_difference(old.get(name), new.get(name), f"{key}.{name}") for name in old | new)
        return next(filter(None, found), None)
    if old == new:
        return None
    was, now = ("not set" if value is None else json.dumps(value) for value in (old, new))
    return f"{key.lstrip('.')} was {was} and is now {now}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def job_file(self) -> Path:
        return self.path / "job.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def report_files(self) -> Path:
        return self.path / "report_files"

    def output(self, stage: str) -> Path:
        return self.path / STAGES[stage].output

    def is_done(self, stage: str) -> bool:
        return self.output(stage).exists()

    def progress_file(self, stage: str) -> Path:
        return unfinished_folder(self.output(stage)) / "progress.json"

    def job(self) -> dict[str, Any]:
        if not self.job_file.is_file():
            raise StoreError(f"{self.path} is not a run folder: it has no job.json")
        return dict(read_json(self.job_file))

    def is_running(self, stage: str) -> bool:
        return is_locked(self.path / ".locks" / stage)

    def lock_stage(self, stage: str) -> contextlib.AbstractContextManager[None]:
        return locked(self.path / ".locks" / stage, f"the stage {stage} of {self.path}")

    @contextlib.contextmanager
    def lock(self, *, shared: bool) -> Iterator[None]:
        """Make the folder and hold it. Commands for single stages share it, so that they can run side by side."""
        if self.path.exists() and not self.path.is_dir():
            raise StoreError(f"{self.path} is a file, but --out must name a folder")
        (self.path / ".locks").mkdir(parents=True, exist_ok=True)
        with locked(self.path / ".locks" / "folder", str(self.path), shared=shared):
            yield

    def make_way(
        self, science: Mapping[str, Any], given: Mapping[str, Any], stages: Sequence[Stage], *, force: bool
    ) -> None:
        """Prepare for a job whose results `science` decides. `given` has the same for each store that it starts from.

        Results that other settings made are refused, or with `force` discarded. If there are none, `force`
        discards the `stages` themselves. Whatever was made from a discarded result goes with it.
        """
        has_report = self.report.exists() or self.report_files.exists()
        foreign = "seed" not in self.job() if self.job_file.exists() else has_report
        if foreign and not force:
            raise StoreError(f"{self.path} holds a report or a job.json that no run made. Choose another --out")
        stale = {}
        for name in STAGES:
            recorded = recorded_job(self.output(name)) or {}
            # A section that this job lacks keeps its recorded value, and so is no change.
            wanted = given.get(name, science)
            if change := first_difference(recorded, {key: wanted.get(key, recorded[key]) for key in recorded}):
                stale[name] = change
        if stale and not force:
            name, change = next(iter(stale.items()))
            raise StoreError(
                f"{self.output(name)} was made by another job: {change}. "
                "Choose another --out, or pass --force to replace what this changes"
            )
        if force:
            doomed, spared = set(stale) or {stage.name for stage in stages}, given.keys() - stale.keys()
            discard(self.report)
            for stage in reversed(STAGES.values()):
                if stage.name not in spared and doomed & {source.name for source in stage.lineage}:
                    discard(unfinished_folder(self.output(stage.name)))
                    discard(self.output(stage.name))
                    if stage.summary:
                        discard(self.path / stage.summary)

    def record(self, job: dict[str, Any]) -> None:
        if not self.job_file.exists() or read_json(self.job_file) != job:
            with locked(self.path / ".locks" / "job", str(self.job_file)):
                write_json(self.job_file, job)

    def keep_copy(self, source: Path, *, force: bool) -> None:
        copy, content = self.path / source.name, source.read_bytes()
        if copy.exists() and copy.read_bytes() == content:
            return
        if copy.exists() and not (force or self.job_file.exists()):
            raise StoreError(f"{copy} differs from {source}. Choose another --out, or pass --force to replace it")
        write_atomically(copy, content)
