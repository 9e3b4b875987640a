"""Read a job from its file, the command line's overrides and the stores that it starts from."""

import re
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nsdist.config import Job, Model, Start
from nsdist.errors import InputError
from nsdist.physics.recipe import Recipe
from nsdist.settings import Settings, parse, read_settings
from nsdist.shipped import file_or_shipped
from nsdist.store.run_folder import RunFolder, first_difference

if TYPE_CHECKING:
    from nsdist.store.reading import Store


class _OnlyStart(Settings):
    start: Start


def apply_override(given: dict[str, Any], override: str) -> None:
    """Apply one `--set section.key=value`. The value is TOML, or else plain text."""
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {override!r} should look like section.key=value")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip()
    *sections, last = key.strip().split(".")
    for section in sections:
        given = given.setdefault(section, {})
        if not isinstance(given, dict):
            raise InputError(f"--set {override!r}: {section} is a value, not a section")
    given[last] = value


def _with_start(given: dict[str, Any], folder_of: Callable[[str], Path]) -> Job:
    """Parse a job, taking the sections that it lacks from the stores that it starts from."""
    start = parse(_OnlyStart, {"start": given.get("start", {})}).start
    located = {
        key: place if "://" in place else str(folder_of(f"start.{key}") / Path(place).expanduser())
        for key, place in start.model_dump(exclude_none=True).items()
    }
    recorded = {store.files.location: store.job for store in Start(**located).stores().values()}
    brought = {key: value for settings in recorded.values() for key, value in settings.items()}
    job = parse(Job, brought | given | {"start": located})
    for location, settings in recorded.items():
        theirs = {key: value for key, value in settings.items() if key != "seed"}
        if change := first_difference(theirs, {key: job.science()[key] for key in theirs}):
            raise InputError(f"{location} was made with other settings: {change}. Leave that section out")
    return job


def load_job(name: str | Path, overrides: Sequence[str] = ()) -> Job:
    """Read and check a job. Paths in the file are relative to it; those in overrides, to the current folder."""
    path = file_or_shipped(name, ".toml")
    given = read_settings(path)
    for override in overrides:
        apply_override(given, override)

    def folder_of(key: str) -> Path:
        typed = (override.partition("=")[0].strip() for override in overrides)
        return Path() if any(f"{key}.".startswith(f"{prefix}.") for prefix in typed) else path.parent

    try:
        if isinstance(predict := given.get("predict"), dict) and isinstance(predict.get("stars"), str):
            predict["stars"] = str(file_or_shipped(predict["stars"], ".csv", folder_of("predict.stars")).resolve())
        if isinstance(model := given.get("model"), dict) and re.search(r"\.py($|\+)", str(model.get("family"))):
            model["family"] = str(folder_of("model.family") / Path(model["family"]).expanduser())
        job = _with_start(given, folder_of)
        job.check()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return job


def recipe_of(store: "Store", folder: RunFolder) -> Recipe:
    """Return the recipe that made a store. A user's family comes from the copy of its file in the run folder."""
    recorded = store.job["model"]
    file_name = re.sub(r" \(sha256 \w+\)", "", recorded["family"])
    family = file_name if file_name == recorded["family"] else str(folder.path / Path(file_name).name)
    recipe = parse(Model, recorded | {"family": family}).recipe()
    if recipe.family.name != recorded["family"]:
        raise InputError(f"{family} has changed since {store.files.location} was made from it")
    return recipe
