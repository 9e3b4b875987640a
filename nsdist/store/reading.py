"""Open finished stores."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zarr
from numpy.typing import NDArray

from nsdist.errors import StoreError
from nsdist.store.layout import store_attributes


@dataclass(frozen=True)
class Store:
    """A sealed store, read without xarray, which would double the start-up time of a command."""

    group: zarr.Group

    @classmethod
    def open(cls, path: Path) -> "Store":
        if not store_attributes(path).get("sealed"):
            raise StoreError(f"{path} is not finished. Run the command that was making it again")
        return cls(zarr.open_group(path, mode="r"))

    @property
    def attributes(self) -> dict[str, Any]:
        return dict(self.group.attrs)

    @property
    def job(self) -> dict[str, Any]:
        return dict(json.loads(self.attributes["job"]))

    def array(self, name: str) -> Any:
        return self.group[name]

    def read(self, name: str, *index: Any) -> NDArray[Any]:
        values: NDArray[Any] = self.array(name)[index or ...]
        return values
