"""The four Delta isobars, which in the SU(6) quark model couple to the vector mesons as nucleons do."""

from nsdist.physics.eos.baryon_part import Multiplet, baryon_part

PART = baryon_part("deltas", [Multiplet("Delta", (-120.0, -50.0), {"x_omega": 1.0, "x_rho": 1.0})])
