"""From neutron-star observations to the properties of nuclear matter."""

from typing import TYPE_CHECKING, Any

from nsdist.errors import InputError, NsdistError, SetupError, StoreError

if TYPE_CHECKING:
    from nsdist.api import mass_radius, open, predict, predict_many, read_eos, solve

    __version__: str

__all__ = [
    "InputError",
    "NsdistError",
    "SetupError",
    "StoreError",
    "mass_radius",
    "open",
    "predict",
    "predict_many",
    "read_eos",
    "solve",
]


def __getattr__(name: str) -> Any:
    # Deferred, so that `nsdist --help` imports neither numba nor xarray.
    if name == "__version__":
        from importlib.metadata import version

        return version("nsdist")
    if name not in __all__:
        raise AttributeError(f"module 'nsdist' has no attribute {name!r}")
    from nsdist import api

    globals()[name] = getattr(api, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
