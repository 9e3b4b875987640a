"""A sharp boundary between hadrons and the quarks of the vector bag model, each neutral by itself.

It lies at the lowest mu_n at which their pressures are equal. Hadrons do not come back above it.
"""

from nsdist.compiled.jit import Record
from nsdist.physics.eos.bag_part import bag_part, jump_to_quarks


def fill(model: Record, part: Record) -> bool:
    return jump_to_quarks(model, part.quarks)


TRANSITION = bag_part("bag-maxwell", fill, 1)
