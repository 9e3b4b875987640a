"""The families of equations of state. To add one, write its module and list it here."""

from nsdist.errors import unknown_name
from nsdist.physics.families import nonlinear_rmf, point_coupling_rmf
from nsdist.physics.families.family import Family

FAMILIES = {family.name: family for family in (nonlinear_rmf.FAMILY, point_coupling_rmf.FAMILY)}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise unknown_name("family", name, FAMILIES)
    return FAMILIES[name]
