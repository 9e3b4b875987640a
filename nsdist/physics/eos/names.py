"""The name of an equation of state. This module is light enough for `status`."""

import re


def split_name(name: str) -> tuple[str, list[str]]:
    """Return the family, the named model or the file, and the parts that follow it, each after a +."""
    suffix = re.search(r"(\+[\w-]+)*$", name)
    assert suffix
    return name[: suffix.start()], suffix[0].split("+")[1:]
