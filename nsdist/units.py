"""Physical constants and unit conversions.

Public units are MeV, fm, km and solar masses. Sources: the 2019 SI, CODATA 2018 and IAU 2015 Resolution B3.
"""

import math

SPEED_OF_LIGHT = 299_792_458.0  # m/s
GRAVITATIONAL_CONSTANT = 6.674_30e-11  # m^3/(kg s^2)
SOLAR_MASS_PARAMETER = 1.327_124_4e20  # G Msun, m^3/s^2
JOULES_PER_MEV = 1.602_176_634e-13
PLANCK_CONSTANT = 6.626_070_15e-34  # J s

HBAR_C = PLANCK_CONSTANT / (2 * math.pi) * SPEED_OF_LIGHT / JOULES_PER_MEV * 1e15  # MeV fm
COULOMB_CONSTANT = 7.297_352_5693e-3 * HBAR_C  # e^2, in MeV fm
ELECTRON_MASS = 0.510_998_950_00  # MeV
MUON_MASS = 105.658_375_5  # MeV
NEUTRON_MASS, PROTON_MASS = 939.565_420_52, 938.272_088_16  # MeV
ATOMIC_MASS = 931.494_102_42  # MeV
IRON_MASS_PER_NUCLEON = 930.412  # MeV; of iron-56, and so the baryon chemical potential at a crust's surface

DYN_CM2_PER_MEV_FM3 = JOULES_PER_MEV * 1e46
G_CM3_PER_MEV_FM3 = DYN_CM2_PER_MEV_FM3 / (100 * SPEED_OF_LIGHT) ** 2

# Multiply a density in fm^-3 by this to get MeV^3, or one in MeV/fm^3 to get MeV^4.
MEV3_PER_INVERSE_FM3 = HBAR_C**3

# Geometric units, G = c = 1, with lengths in km.
KM_PER_SOLAR_MASS = SOLAR_MASS_PARAMETER / SPEED_OF_LIGHT**2 / 1e3
INVERSE_KM2_PER_MEV_FM3 = JOULES_PER_MEV * 1e45 * GRAVITATIONAL_CONSTANT / SPEED_OF_LIGHT**4 * 1e6
