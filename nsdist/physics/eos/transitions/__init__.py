"""The phase transitions that can follow a family, as in "spectral+quark-core". Each module defines one `Segment`."""

from nsdist.physics.eos.family import Segment
from nsdist.registry import instances_in

TRANSITIONS = {transition.name: transition for transition in instances_in(__name__, Segment)}
