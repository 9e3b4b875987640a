"""The crusts. Each module defines one `Crust`."""

from nsdist.physics.eos.crust import Crust
from nsdist.registry import instances_in

CRUSTS = {crust.name: crust for crust in instances_in(__name__, Crust)}
TABULATED_CRUSTS = {name: crust for name, crust in CRUSTS.items() if not crust.computed_rows}
