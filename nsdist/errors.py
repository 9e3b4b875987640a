"""The exceptions that stand for a user's mistake, which the command line prints as one line."""

import difflib
from collections.abc import Iterable


class NsdistError(Exception):
    """Something that the user can put right. Anything else is a bug, and keeps its traceback."""


class InputError(NsdistError, ValueError):
    """A job, table, star file or argument breaks a rule."""


class StoreError(NsdistError):
    """A store or run folder is missing, unfinished, in use, or made by another job."""


class SetupError(NsdistError):
    """The machine lacks something that the command needs."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a misspelt name, which offers the nearest real one."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    message = f"unknown {kind} {name!r}."
    if nearest := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.4):
        message += f" Did you mean {by_lower_case[nearest[0]]!r}?"
    return InputError(f"{message} Known: {', '.join(by_lower_case.values()) or 'none'}")
