"""The job files, star catalogues and site files that come with the package."""

from importlib.resources import files
from pathlib import Path

from nsdist.errors import unknown_name


def shipped_files(suffixes: tuple[str, ...] = (".toml", ".csv", ".py")) -> dict[str, Path]:
    """Return the files by their names without the suffix."""
    paths = [Path(str(entry)) for package in ("nsdist.jobs", "nsdist.hpc") for entry in files(package).iterdir()]
    return {path.stem: path for path in sorted(paths) if path.suffix in suffixes and path.stem != "__init__"}


def shipped_file(name: str) -> Path:
    known = shipped_files()
    if Path(name).stem not in known:
        raise unknown_name("name", name, known)
    return known[Path(name).stem]


def file_or_shipped(name: str | Path, suffix: str, folder: Path = Path()) -> Path:
    """Return the user's file, relative to `folder`, or else the shipped one with exactly this name."""
    path = folder / Path(name).expanduser()
    return path if path.is_file() else shipped_files((suffix,)).get(str(name), path)


def template_text(name: str) -> str:
    return (files("nsdist.slurm_templates") / name).read_text(encoding="utf-8")
