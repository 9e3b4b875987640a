"""The quantities that a network, or the exact method, infers from stars."""

from collections.abc import Mapping, Sequence
from typing import Any

from nsdist.errors import InputError, unknown_name
from nsdist.physics.quantities import QUANTITIES
from nsdist.physics.quantity import Request, split_key

NUCLEAR_TARGETS = ("K0", "Q0", "Jsym", "Lsym", "Ksym", "Qsym")  # the BNN paper's, and the default
MOST_TARGETS = 24


def _request(named: Any) -> Request:
    arguments = dict(named) if isinstance(named, Mapping) else {"quantity": named}
    name = str(arguments.pop("quantity", None))
    if name not in QUANTITIES and not arguments:
        name, arguments = split_key(name, QUANTITIES) or (name, {})
    if name not in QUANTITIES:
        raise unknown_name("quantity", name, QUANTITIES)
    return QUANTITIES[name].at(**arguments)


def targets_named(names: Sequence[Any]) -> dict[str, Request]:
    """Return them by their keys in a store, with those that are 0 or 1 last."""
    requests = sorted(map(_request, names), key=lambda request: request.quantity.is_flag)
    keys = [request.key for request in requests]
    if len(set(keys)) < len(keys):
        raise InputError(f"{max(keys, key=keys.count)} is listed twice")
    if requests[0].quantity.is_flag:
        raise InputError(f"a target such as max_mass is needed beside {keys[0]}, which is only 0 or 1")
    return dict(zip(keys, requests, strict=True))


def targets_of(job: Mapping[str, Any]) -> dict[str, Request]:
    """Return those of the job that a store recorded."""
    return targets_named(job["population"]["targets"])


def flag_count(targets: Mapping[str, Request]) -> int:
    return sum(request.quantity.is_flag for request in targets.values())
