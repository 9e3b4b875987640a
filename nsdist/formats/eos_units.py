"""The names and units of an equation of state's columns, as headers and options spell them."""

import re

from nsdist.units import DYN_CM2_PER_MEV_FM3, G_CM3_PER_MEV_FM3, HBAR_C, INVERSE_KM2_PER_MEV_FM3

DENSITY, ENERGY, PRESSURE = "density", "energy_density", "pressure"
RHO = "rho"  # any of three densities, depending on the author

# What one of each unit is in MeV/fm^3, or in fm^-3.
ENERGY_UNITS = {
    "MeV/fm^3": 1.0,
    "GeV/fm^3": 1e3,
    "g/cm^3": 1 / G_CM3_PER_MEV_FM3,
    "kg/m^3": 1e-3 / G_CM3_PER_MEV_FM3,
    "dyn/cm^2": 1 / DYN_CM2_PER_MEV_FM3,
    "erg/cm^3": 1 / DYN_CM2_PER_MEV_FM3,
    "Pa": 10 / DYN_CM2_PER_MEV_FM3,
    "J/m^3": 10 / DYN_CM2_PER_MEV_FM3,
    "fm^-4": HBAR_C,
    "MeV^4": HBAR_C**-3,
    "km^-2": 1 / INVERSE_KM2_PER_MEV_FM3,
    "m^-2": 1e6 / INVERSE_KM2_PER_MEV_FM3,
    "cm^-2": 1e10 / INVERSE_KM2_PER_MEV_FM3,
}
DENSITY_UNITS = {"fm^-3": 1.0, "cm^-3": 1e-39, "m^-3": 1e-45}

# The units that a system's name leaves possible, for the energy density and for the pressure.
SYSTEMS = {
    "nuclear": (["MeV/fm^3"], ["MeV/fm^3"]),
    "cgs": (["g/cm^3", "erg/cm^3"], ["dyn/cm^2"]),
    "si": (["kg/m^3", "J/m^3"], ["Pa"]),
}

_NAMES = {
    DENSITY: "n|nb|nbar|nbaryon|rhob|(?:baryon|baryonic|number|baryonnumber)(?:density|dens)",
    ENERGY: "e|ed|eps|epsilon|ε|ϵ|edens?|energy|(?:total|mass)?energy(?:density|dens)",
    PRESSURE: "p|pr|pres|press|pressure",
    RHO: "rho|ρ|density|massdensity",  # noqa: RUF001
}


def _plain(text: str) -> str:
    text = text.lower().translate(str.maketrans("²³⁴", "234")).replace("dyne", "dyn")
    return re.sub(r"[\W_]", "", re.sub(r"\b1\s*/|\b(in|per)\b", "", text.replace("_", " ")))


_UNITS = {_plain(unit): unit for unit in ENERGY_UNITS | DENSITY_UNITS}


def unit_named(text: str) -> str | None:
    return _UNITS.get(_plain(text))


def understand(heading: str) -> tuple[str | None, str | None]:
    """Return a heading's quantity and its unit. A unit that is given but not known comes back as it was written."""
    name, *bracketed = re.split(r"[\[(]", heading, maxsplit=1)
    for quantity, pattern in _NAMES.items():
        if found := re.fullmatch(f"(?:{pattern})({'|'.join(_UNITS)})?", _plain(name)):
            written = "".join(bracketed).strip('])" ')
            return quantity, _UNITS[found[1]] if found[1] else (unit_named(written) or written or None)
    return None, None


def unit_in_words(lines: list[str]) -> tuple[list[str], list[str]] | None:
    """Return the system that a title or a comment names, as in "all in CGS units"."""
    text = " ".join(lines)
    named = [name for name in ("cgs", "si") if re.search(rf"\b{name} units\b|\b(in|units?:?) {name}\b", text, re.I)]
    named += ["nuclear"] * ("mevfm3" in _plain(text))
    return SYSTEMS[named[0]] if len(named) == 1 else None
