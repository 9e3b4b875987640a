"""The baryons that can join a mean-field family, as in "ddb+hyperons". Each module defines one `Segment`."""

from nsdist.physics.eos.family import Segment
from nsdist.registry import instances_in

BARYONS = {part.name: part for part in instances_in(__name__, Segment)}
