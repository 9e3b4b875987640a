"""Why a model has no stars. The numbers are stored, so they never change."""

from enum import IntEnum


class Status(IntEnum):
    PENDING = -1  # not solved yet; never seen in a result
    USABLE = 0
    INVALID_PARAMETERS = 1  # not finite, or outside the range in which the family is defined
    NO_SATURATION = 2  # symmetric matter has no bound minimum between 0.05 and 0.4 fm^-3
    NO_FIELD_SOLUTION = 3  # the field equations lose their physical solution before the mass peaks
    UNSTABLE_MATTER = 4  # the pressure is negative, or falls with density, before the mass peaks
    NO_CRUST_JOIN = 5  # no bridge from the crust reaches the core
    NO_MASS_PEAK = 6  # the mass still rises at the end of the table
    NO_STABLE_STAR = 7
    VANISHING_DIRAC_MASS = 8  # a baryon's Dirac mass reaches zero before the mass peaks
    QUARKS_BELOW_SATURATION = 9  # quark matter is favoured over hadrons that are less dense than nuclei
    NO_CLUSTERS = 10  # the liquid drop finds no nuclei that fit the measured masses and last until neutron drip
