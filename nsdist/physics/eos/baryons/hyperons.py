"""The hyperons of the baryon octet, with the vector couplings of the SU(6) quark model.

The priors on their potentials span the values in common use, which come from hypernuclei.
"""

import math

from nsdist.physics.eos.baryon_part import Multiplet, baryon_part

PART = baryon_part(
    "hyperons",
    [
        Multiplet("Lambda", (-32.0, -27.0), {"x_omega": 2 / 3, "x_phi": -math.sqrt(2) / 3}),
        Multiplet("Sigma", (-10.0, 40.0), {"x_omega": 2 / 3, "x_rho": 1.0, "x_phi": -math.sqrt(2) / 3}),
        Multiplet("Xi", (-24.0, -10.0), {"x_omega": 1 / 3, "x_rho": 1.0, "x_phi": -2 * math.sqrt(2) / 3}),
    ],
)
