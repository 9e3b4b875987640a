"""Random generators that depend on the job's seed and on the item, never on the rank."""

import zlib

import numpy as np


def generator(seed: int, purpose: str, *item: int) -> np.random.Generator:
    """Return the generator of one item, such as partition 7 of the population."""
    key = (zlib.crc32(purpose.encode()), *item)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))
