"""The results of a run."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from nsdist.campaign import prediction
from nsdist.campaign.job_file import added_terms
from nsdist.campaign.run_folder import RunFolder
from nsdist.errors import InputError
from nsdist.formats.stars import NO_STARS, read_stars, stars_from_columns
from nsdist.results.arguments import parsed_terms
from nsdist.shipped import file_or_shipped
from nsdist.simulation.targets import targets_named
from nsdist.store.labels import labelled
from nsdist.store.reading import Store
from nsdist.store.schema import ANSWERS, for_targets


def predict(
    run: str | os.PathLike[str] | None = None,
    stars: Any = None,
    *,
    method: str = "network",
    add: Any = (),
    samples: bool = False,
    noise_set: str | int | None = None,
    lowest_mass: float | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Infer nuclear matter parameters from observed stars: by the shipped network, or under a run's population.

    Parameters
    ----------
    run
        A run folder. Without one the shipped network answers, which assumes no one family.
    stars
        A path, a shipped catalogue's name, or a mapping such as a DataFrame with the columns of a star file.
    method : {"network", "exact", "paper"}
        The default network, importance weighting of the population, or the BNN paper's network.
    add
        More terms for the exact method: as `Problem` takes them, or as text such as ``"x={kind='cut', ...}"``.
    samples
        Also return draws of the joint posterior, under that key, as an array for each parameter.
    noise_set
        Which of the paper's networks answers; by default the noisiest.
    lowest_mass
        Where the exact method's prior on masses starts.
    trust
        Run the folder's Python files, which `add` may need, even if no job of yours has named them.

    Returns
    -------
    dict
        What ``nsdist predict --json`` prints. ``any_model`` is the shipped network's answer, and ``parameters`` the
        one under the run's own population.

    Examples
    --------
    >>> import nsdist
    >>> answer = nsdist.predict(stars="bnn-paper-stars")
    >>> 11 < answer["any_model"]["radius_1_4"]["mean"] < 13
    True
    """
    if (
        stars is None
        and run is not None
        and not (isinstance(run, str | os.PathLike) and Path(run).is_dir())
        and not add
    ):
        run, stars = None, run  # as on the command line, a lone argument that is no folder is the stars
    if isinstance(stars, str | os.PathLike):
        catalogue = read_stars(file_or_shipped(os.fspath(stars), ".csv"))
    else:
        catalogue = NO_STARS if stars is None else stars_from_columns(stars)
    is_text = isinstance(add, list | tuple) and all(isinstance(each, str) for each in add)
    terms = added_terms(add) if is_text else parsed_terms(add, "add")
    noise_set = None if noise_set is None else str(noise_set)
    answer = prediction.predict(
        None if run is None else RunFolder(Path(run), trust),
        catalogue,
        method=method,
        noise_set=noise_set,
        lowest_mass=lowest_mass,
        add=terms,
    )
    return answer.summary | ({"samples": answer.joint_samples()} if samples else {})


def predict_many(
    run: str | os.PathLike[str], *, mass: ArrayLike, mass_error: ArrayLike, radius: ArrayLike, radius_error: ArrayLike
) -> xr.Dataset:
    """Answer for many catalogues at once, with the default network.

    Parameters
    ----------
    run
        A run folder with a trained network.
    mass, mass_error, radius, radius_error : (catalogues, stars)
        In solar masses and km, or whatever broadcasts to that. A NaN mass marks the padding of a short catalogue.

    Returns
    -------
    xarray.Dataset
        ``mean``, ``std``, ``aleatoric_std`` and ``epistemic_std`` along ``catalogue`` and ``target``, with the
        prior's mean and width. A catalogue that fails a quick check has ``extrapolates`` true and NaN for the rest;
        `predict` examines it in full.
    """
    try:
        columns = np.array(np.broadcast_arrays(mass, radius, mass_error, radius_error), float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the four arrays must be numbers, and of one shape: {error}") from None
    if columns.ndim != 3 or 0 in columns.shape or np.isnan(columns[0]).all(axis=1).any():
        raise InputError(
            f"the arrays have the shape {columns.shape[1:]}, but need (catalogues, stars), none of them empty"
        )
    for catalogue, star in np.argwhere(~np.isnan(columns[0]) & ~((columns >= 0) & (columns < 1e3)).all(axis=0))[:1]:
        raise InputError(
            f"catalogue {catalogue}, star {star}: a value is missing, negative or not in km and solar masses"
        )
    answers = prediction.predict_many(RunFolder(Path(run)), *columns)
    return labelled(for_targets(ANSWERS, targets_named(answers["target"])), answers)


def open(store: str | os.PathLike[str]) -> xr.Dataset | xr.DataTree:
    """Open a finished store lazily: a fit as a tree in ArviZ's layout, and any other as a dataset.

    Parameters
    ----------
    store
        A folder, a zip or an fsspec URL. One that is unfinished or of a later format is refused, and each chunk is
        checked against its checksum as it is read.
    """
    return Store.open(os.fspath(store)).labelled()
