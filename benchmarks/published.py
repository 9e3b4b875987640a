"""Published analyses beside ours, and the meta-model beside jestertov's."""

from unittest import mock

import numpy as np

import nsdist
from benchmarks.measure import at_most
from nsdist.results import star
from nsdist.statistics import quantiles
from tests.test_published import DDB_TERMS, LVC, RUTHERFORD, ddb_with_lambda_and_xi, lvc_pulls

SLOPES = (40, 80, 120, 180)
NUCLEAR = {"E0": -16, "K0": 240, "Q0": 100, "Z0": -300, "Jsym": 32, "Lsym": 0, "Ksym": -100, "Qsym": 300, "Zsym": -500}
BREAK, SPEEDS = 0.28, (0.3, 0.5, 0.7, 0.6, 0.5, 0.4)
HEAVIER_STARS = (1.47, 1.75)  # of GW170817 and GW190425


def described(fit, name, level=0.9):
    low, median, high = quantiles(fit.draws_of(name), [0.5 - level / 2, 0.5, 0.5 + level / 2])
    return f"{name} {median:.3f} ({low:.3f} to {high:.3f})"


def with_one_star_of_each_binary(fit, names):
    """NEoST fixes a binary's chirp mass and samples only the lighter star, so the heavier one has no prior."""
    draws, weights = fit.thinned(3000), []
    masses = np.append(1.0, np.add.outer(HEAVIER_STARS, [-0.01, 0.01]))
    for model in draws:
        centres = np.append(
            nsdist.quantity("central_density", fit.family, model, mass=masses),
            nsdist.quantity("max_mass_density", fit.family, model) * (1 - 1e-9),
        )
        logs = np.full(centres.size, np.nan)
        logs[np.isfinite(centres)] = np.log(
            nsdist.quantity("energy_density", fit.family, model, density=centres[np.isfinite(centres)])
        )
        weights.append(np.nan_to_num((logs[-1] - logs[0]) ** 2 / ((logs[2] - logs[1]) * (logs[4] - logs[3]))))
    return ", ".join(
        f"{name} {quantiles(fit.draws_of(name)[:: fit.stride(3000)], 0.5, np.array(weights)):.3f}" for name in names
    )


def analyses():
    fit = nsdist.Problem.from_job("lvc-2018").fit(progress=False)
    yield f"lvc-2018: {', '.join(described(fit, name) for name in LVC)}"
    yield at_most("the worst quantile", np.abs(lvc_pulls(fit)).max(), 0.2, " sigma")
    for job, published in RUTHERFORD.items():
        fit = nsdist.Problem.from_job(job).fit(progress=False)
        for name, median in published.items():
            miss = abs(np.nanmedian(fit.draws_of(name)) - median)
            yield at_most(f"{job}: {described(fit, name, 0.95)}, off by", miss, 0.08 if name == "max_mass" else 0.25)
        yield f"  with one star's prior for each binary: {with_one_star_of_each_binary(fit, published)}"
    legred = ["J0348-mass-Antoniadis2013", "GW170817", "GW190425", "J0030-Miller2019", "J0740"]
    for label, problem in (
        ("ddb", nsdist.Problem("ddb", DDB_TERMS)),
        ("with Lambda and Xi-", ddb_with_lambda_and_xi()),
        ("with the octet", nsdist.Problem("ddb+hyperons", DDB_TERMS)),
        ("with pQCD from 1.2 fm^-3", nsdist.Problem("ddb", DDB_TERMS | {"pqcd": {"kind": "pqcd", "density": 1.2}})),
        ("gaussian-process on data like Legred's", nsdist.Problem("gaussian-process", legred)),
        ("agnostic", nsdist.Problem.from_job("agnostic")),
    ):
        fit = problem.fit(progress=False)
        yield f"{label}: {described(fit, 'radius_1_4')}, {described(fit, 'max_mass')}, ln Z {fit.log_evidence:.2f}"


def jester_radii(slope):
    """Return R1.4 as jestertov has it, and then as each of its differences from nsdist is taken away."""
    import jax
    import jax.numpy as jnp
    from jesterTOV import eos, utils

    jax.config.update("jax_enable_x64", True)
    nuclear = NUCLEAR | {"Lsym": slope}
    ours = [*nuclear.values(), BREAK, *SPEEDS]
    theirs = dict(zip("E_sat K_sat Q_sat Z_sat E_sym L_sym K_sym Q_sym Z_sym nbreak".split(), ours, strict=False))  # noqa: SIM905
    matter = eos.MetaModel_with_CSE_EOS_model(ndat_metamodel=200, ndat_CSE=400)

    def table():
        return matter.construct_eos(theirs, jnp.geomspace(BREAK, matter.nmax, 7)[1:], jnp.array(SPEEDS))

    def own_radius(found):
        masses, radii = np.array(eos.construct_family(found[:5], ndat=200)[1:3])
        return float(np.interp(1.4, masses[: masses.argmax()], radii[: masses.argmax()]))

    def in_equilibrium(self, density, *others):
        return nsdist.quantity("sound_speed_squared", "metamodel", ours, density=np.array(density) * (1 - 1e-4)).values

    with mock.patch.object(eos.MetaModel_EOS_model, "compute_cs2", in_equilibrium):
        relaxed = table()
    units = (utils.fm_inv3_to_geometric, utils.MeV_fm_inv3_to_geometric)
    pressures = (
        np.interp(0.16, relaxed[0] / units[0], relaxed[1] / units[1]),
        nsdist.quantity("pressure", "metamodel", ours, density=0.16).item(),
    )

    enthalpy, energy, pressure = star.from_family("metamodel", ours, None).exact
    finer = np.linspace(0, enthalpy.size - 1, 4000)  # its solver interpolates linearly
    energy, pressure = (np.exp(np.interp(finer, np.arange(enthalpy.size), np.log(each))) for each in (energy, pressure))
    density = (energy + pressure) / 930.4 * np.exp(-np.interp(finer, np.arange(enthalpy.size), enthalpy))
    on_our_table = own_radius(matter.interpolate_eos(density, pressure, energy))
    return (
        own_radius(table()),
        own_radius(relaxed),
        on_our_table,
        nsdist.solve("metamodel", ours).radius.values.flat[0],
        pressures,
    )


def run():
    yield from analyses()
    for slope in SLOPES:
        as_it_is, relaxed, on_our_table, ours, pressures = jester_radii(slope)
        yield at_most(f"Lsym {slope}: nsdist {ours:.2f} km, jestertov {as_it_is:.2f}", abs(as_it_is - ours), 0.1, " km")
        yield f"  with the sound speed in equilibrium {relaxed:.2f}; its solver on our table {on_our_table:.2f}"
        yield f"  P(0.16) is then {pressures[0]:.2f} MeV/fm^3 in its table, and {pressures[1]:.2f} in the meta-model"
