"""The named models and the families, against published values, lalsuite and separate implementations."""

import csv
import functools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import nsdist
from nsdist.campaign.job_file import load_job
from nsdist.inference.weight import target_of
from nsdist.physics.eos.families import FAMILIES
from nsdist.physics.eos.named_models import named_model, named_models
from nsdist.physics.workspace import SATURATION_NAMES
from nsdist.results import star
from tests import commands, reference_matter, reference_stars
from tests.commands import reference_file, settings
from tests.models import prior_draws, quantities
from tests.test_matter import independent_phases

EXAMPLE = Path(__file__).parents[1] / "jobs" / "my_family.py"
META = [-16.0, 240, 100, -300, 32, 55, -100, 300, -500, 0.28, 0.3, 0.5, 0.7, 0.6, 0.5, 0.4]
RMF = [8.515, 10.033, 11.154, 0.004886, -0.003579, 0.0006, 0.0558]
EVERY_FAMILY = [*FAMILIES, str(EXAMPLE), "nonlinear-rmf+quark-core", "spectral+quark-core", "sound-speed+density-jump"]


def described(name):
    subject = star.from_name(name, "bps")
    return star.describe(subject, star.solve(subject, [1.4]), [1.4])


@pytest.mark.parametrize(
    ("name", "n0", "K0", "Lsym", "max_mass"),
    # From the models' papers, and Fortin et al. 2016.
    [("SLy4", 0.16, 229.9, 46.0, 2.05), ("BSk24", 0.1578, 245.5, 46.4, 2.28), ("NL3", 0.148, 271.8, 118.5, 2.77),
     ("BSR2", 0.149, 239.9, 62.0, 2.38), ("DD2", 0.149, 242.7, 55.0, 2.42), ("dd-me2", 0.152, 250.9, 51.2, 2.48)],
)  # fmt: skip
def test_published_values(name, n0, K0, Lsym, max_mass):
    result = described(name)
    found = [result["nuclear_matter"][key] for key in ("n0", "K0", "Lsym")] + [result["max_mass"]]
    assert (np.abs(np.subtract(found, [n0, K0, Lsym, max_mass])) < [0.0006, 0.4, 0.15, 0.006]).all()


# The maximum mass and R1.4 on the bps crust, from a separate implementation, for a plain clone to check.
SEPARATE = {
    "SKa": (2.208, 13.00),
    "SkI5": (2.240, 14.17),
    "KDE0v1": (1.969, 11.64),
    "BSk21": (2.278, 12.45),
    "BSk26": (2.171, 11.73),
    "TM1": (2.179, 14.41),
    "BSR6": (2.431, 13.93),
    "FSUGold": (1.722, 12.46),
    "BigApple": (2.600, 13.23),
    "DDHd": (2.138, 12.47),
    "TW99": (2.076, 12.31),
    "PKDD": (2.327, 13.75),
}


@pytest.mark.parametrize("name", SEPARATE)
def test_stars_of_each_kind_of_named_model(name):
    result = described(name)
    assert (
        np.abs(np.subtract([result["max_mass"], result["stars"][0]["radius"]], SEPARATE[name])) < [0.002, 0.02]
    ).all()


def test_all_45_models_against_a_separate_implementation():
    with reference_file("models/computed_properties.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["model"] for row in rows] == list(named_models())[:45] and sum(
        m.fortin for m in named_models().values()
    ) == 33
    for row in rows:
        result = described(row["model"])
        matter = np.array([float(row[key]) for key in ("n0", "E0", "K0", "Q0", "J", "L", "Ksym", "Qsym")])
        assert (
            np.abs(list(result["nuclear_matter"].values()) - matter)
            <= np.maximum(1e-3 * np.abs(matter), [0] + [0.1] * 7)
        ).all()
        assert result["max_mass"] == pytest.approx(float(row["Mmax"]), abs=0.002)
        assert result["stars"][0]["radius"] == pytest.approx(float(row["R14"]), abs=0.02)
        if row["model"] not in ("FSU2R", "DDHd"):  # see the next test
            assert result["stars"][0]["tidal_deformability"] == pytest.approx(float(row["Lambda14"]), rel=0.01)


@pytest.mark.parametrize("name", ["FSU2R", "DDHd"])
def test_a_dip_in_the_pressure_is_a_jump_that_the_tidal_equation_must_cross(name):
    """The separate implementation's Lambda is 13% low and 6% high for these two, whose tables hold a near-jump."""
    subject = star.from_name(name, "bps")
    stars, table = star.solve(subject), subject.table
    index = np.argmin(np.abs(stars.mass - 1.4))
    phases = reference_stars.power_laws(table.energy_density, table.pressure)
    expected = reference_stars.star(phases, stars.central_pressure[index])[2]
    assert stars.tidal_deformability[index] == pytest.approx(expected, rel=2e-3) and "dips" in table.warnings[0]


@pytest.mark.parametrize("name", ["BSR6", "DDHd", "PKDD", "SkI5"])
def test_potentials_obey_the_first_law_on_the_physical_branch(name):
    model, step = named_model(name), 1e-4
    wanted = [
        ("energy_density", 0.5 - step),
        ("energy_density", 0.5),
        ("energy_density", 0.5 + step),
        ("pressure", 0.5),
    ]
    below, energy, above, pressure = quantities(name, model.parameters, wanted, settings={"core_density": 0.08})[:, 0]
    assert 0.5 * (above - below) / (2 * step) - energy == pytest.approx(pressure, rel=1e-6)


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("piecewise-polytrope", [34.384, 3.005, 2.988, 2.851]),
        ("piecewise-polytrope", [34.669, 2.909, 2.246, 2.144]),
        ("spectral", [0.8651, 0.1548, -0.0151, -0.0002]),
        ("spectral", [0.6, 0.35, -0.07, 0.003]),
    ],
)
def test_gravitational_wave_families_against_lalsuite(family, parameters, tmp_path):
    lal = pytest.importorskip("lalsimulation")
    if family == "spectral":
        eos = lal.SimNeutronStarEOS4ParameterSpectralDecomposition(*parameters)
    else:
        eos = lal.SimNeutronStarEOS4ParameterPiecewisePolytrope(parameters[0] - 1, *parameters[1:])  # in Pa
    theirs, ours, sun = lal.CreateSimNeutronStarFamily(eos, 1), nsdist.solve(family, parameters), 1.988409870698e30
    assert ours.max_mass.item() == pytest.approx(lal.SimNeutronStarMaximumMass(theirs) / sun, abs=5e-4)
    assert ours.radius.item() == pytest.approx(lal.SimNeutronStarRadius(1.4 * sun, theirs) / 1e3, abs=0.01)
    if family == "piecewise-polytrope":  # lalsuite 8 gives its own polytropes no Love number, so it gets their table
        pressure = np.geomspace(1e-22, 0.999 * lal.SimNeutronStarEOSMaxPressureGeometerized(eos), 3000)
        energy = [lal.SimNeutronStarEOSEnergyDensityOfPressureGeometerized(each, eos) for each in pressure]
        np.savetxt(tmp_path / "eos.dat", np.c_[pressure, energy], delimiter="\t")
        theirs = lal.CreateSimNeutronStarFamily(lal.SimNeutronStarEOSFromFile(str(tmp_path / "eos.dat")), 1)
    compactness = 1.4 * 1476.625 / lal.SimNeutronStarRadius(1.4 * sun, theirs)
    tidal = 2 / 3 * lal.SimNeutronStarLoveNumberK2(1.4 * sun, theirs) / compactness**5
    assert ours.tidal_deformability.item() == pytest.approx(tidal, rel=5e-3)
    assert math.isnan(ours.K0.item())


def test_the_metamodel_has_its_parameters_and_its_sound_speeds():
    solved = nsdist.solve("metamodel", META)
    np.testing.assert_allclose(
        [solved[name].item() for name in SATURATION_NAMES], [0.16, *META[:3], *META[4:8]], atol=0.1
    )
    nodes = np.geomspace(0.28, 2.0, 7)[1:5]
    speeds = quantities("metamodel", np.array([META]), [("sound_speed", n) for n in nodes])[:, 0]
    np.testing.assert_allclose(speeds**2, META[10:14], atol=2e-3)


@functools.cache
def hadronic_phases():
    return independent_phases(RMF)


@pytest.mark.slow
@given(st.floats(0.3, 0.6), st.floats(0, 1.2), st.floats(1 / 3, 1))
def test_a_quark_core_against_the_independent_integrator(density, jump, speed_squared):
    energy, pressure, _ = reference_matter.beta_equilibrium(reference_matter.nonlinear_rmf(RMF), density)
    phases = [*hadronic_phases(), reference_stars.constant_sound_speed(pressure, energy * (1 + jump), speed_squared)]
    hybrid = nsdist.solve("nonlinear-rmf+quark-core", [*RMF, density, jump, speed_squared], crust="bps", curves=True)
    curve = hybrid.isel(model=0).dropna("star", subset=["curve_mass"])
    ours = curve.isel(star=np.argmin(np.abs(curve.curve_central_pressure.values - 3 * pressure)))
    found = [ours[f"curve_{name}"].item() for name in ("mass", "radius", "tidal_deformability")]
    expected = reference_stars.star(phases, ours.curve_central_pressure.item())
    assert (np.abs(np.divide(found, expected) - 1) < [1e-4, 1e-4, 1e-3]).all() and hybrid.causal.item()


def test_the_metamodel_has_no_nucleon_matter_above_its_break():
    names = ("symmetric_pressure", "neutron_energy", "symmetry_energy", "symmetry_slope", "neutron_pressure_slope")
    found = quantities("metamodel", np.array([META]), [(q, n) for n in (0.27, 0.29) for q in names])
    assert np.isfinite(found[:5]).all() and np.isnan(found[5:]).all()
    job = ["model.family=metamodel", "terms.flow={kind='cut', quantity='symmetric_pressure', density=0.24, max=9}"]
    with pytest.raises(nsdist.InputError, match=r"terms.flow: metamodel has no symmetric_pressure above .* 0.16"):
        load_job("multimessenger", job)
    assert "flow" in load_job("multimessenger", [*job, "model.prior.break_density=[0.24, 0.32]"]).terms


def test_the_spectral_prior_is_lalsimulations_range_of_indices():
    lal = pytest.importorskip("lalsimulation")
    problem = nsdist.Problem("spectral", prior={"gamma_1": [-0.2, 0.8], "gamma_2": [-0.2, 0.05]})
    points = np.random.default_rng(0).normal(size=(12_000, 4))
    draws = problem.prior_transform(stats.norm.cdf(points))
    indices = np.exp(np.polynomial.polynomial.polyval(np.linspace(0, 12.3081, 2000), draws.T))
    allowed = (indices.min(axis=1) >= 0.6) & (indices.max(axis=1) <= 4.5)
    usable = nsdist.solve("spectral", draws).status.values == 0
    for log_weights in (target_of(problem._model).log_weights(points), problem.log_likelihood(draws)):
        np.testing.assert_array_equal(np.isfinite(log_weights), allowed & usable)
    assert 30 < allowed.sum() < 0.2 * usable.sum()
    assert all(lal.SimNeutronStarEOS4ParamSDGammaCheck(*draw) == 0 for draw in draws[allowed])


def test_a_nan_in_a_users_family_names_its_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        EXAMPLE.read_text().replace("return density *", "return math.sqrt(1 - density / 0.9) ** 1e-9 * density *")
    )
    with pytest.raises(nsdist.InputError, match=r"mine.py gave NaN for the parameters gamma = 2.0, symmetry = 19.0"):
        nsdist.solve(str(tmp_path / "mine.py"), [2.0, 19.0, 0.6])


def test_a_users_family_gets_equilibrium_and_nuclear_matter_from_its_energy_alone():
    names, parameters = {}, [2.0, 19.0, 0.6]
    exec(EXAMPLE.read_text(), names)

    def matter(n, p, step=1e-6):
        def energy(n, p):
            return names["energy_density"](n, max(p, 0), parameters)

        return energy(n, p), *(
            (energy(n + a, p + b) - energy(n - a, p - b)) / (2 * step) for a, b in ((step, 0), (0, step))
        )

    wanted = [(name, 0.4) for name in ("energy_density", "pressure", "proton_fraction")] + [("K0", 0), ("Lsym", 0)]
    found, fermi = (
        quantities(str(EXAMPLE), np.array([parameters]), wanted)[:, 0],
        names["FERMI"],
    )
    exact = [9 * 2.0 * (fermi / 3 + 16) - 2 * fermi, 10 / 9 * fermi + 3 * 19.0 * 0.6]
    np.testing.assert_allclose(found, [*reference_matter.beta_equilibrium(matter, 0.4), *exact], rtol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("density * (NEUTRON_MASS + ", "density * (", "with the rest mass"),
        ("u, asymmetry =", "u, asymetry =", r"line \d+: NameError"),
        ("PARAMETERS = {", "PARAMETERS = {{", "SyntaxError"),
        ("(1.2, 2.5)", "(2.5, 1.2)", "gamma needs a finite lower bound"),
        (
            "density = neutrons + protons",
            "density = neutrons + protons + 0 * len(repr(open))",
            r"line \d+: numba cannot",
        ),
    ],
)
def test_a_fault_in_a_users_family_is_named(tmp_path, old, new, message):
    (tmp_path / "mine.py").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(nsdist.InputError, match=message):
        nsdist.solve(str(tmp_path / "mine.py"), [2.0, 19.0, 0.6])


@pytest.mark.slow
@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_any_draw_from_a_prior_is_sound_or_flagged(family):
    solved = nsdist.solve(family, prior_draws(family, 20_000, 1))
    causal = solved.isel(model=solved.causal)
    assert causal.sizes["model"] > 100 and np.isnan(solved.max_mass[solved.status != 0]).all()
    # No causal star is more compact than this (Lattimer and Prakash 2016).
    assert (1.4766 * causal.max_mass / causal.max_mass_radius < 0.355).all() and (causal.max_mass > 0).all()


def test_a_swollen_crust_is_no_star():
    assert nsdist.solve("spectral", [0.2111264768, -0.4499947207, 0.1041874738, 0.0191992625]).status == 7


JOB = """
[model]
family = {family}
[terms]
causal = {{ kind = "causal" }}
heavy = {{ kind = "cut", quantity = "max_mass", min = 2.0 }}
star = {{ kind = "radius", mass = 1.4, radius = 12.5, error = 1.0 }}
[population]
size = 400
[fit]
chains = 4
temperatures = 3
burn_in = 1000
effective_size = 200
max_draws = 16000
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "family", ["density-dependent-rmf", "metamodel", "piecewise-polytrope", "spectral+quark-core", "mine.py"]
)
def test_a_job_file_takes_a_family_through_generate_and_fit(family, tmp_path):
    (tmp_path / "job.toml").write_text(JOB.format(family=json.dumps(family)))
    (tmp_path / "mine.py").write_text(EXAMPLE.read_text())
    for stage in ("generate", "fit"):
        commands.nsdist(stage, tmp_path / "job.toml", "--out", tmp_path / "run", "--ranks", 1 + (family == "mine.py"))
    population, posterior = (nsdist.open(tmp_path / f"run/{name}.zarr") for name in ("population", "fit"))
    drawn, fitted = population.radius.sel(mass=1.4).values, posterior.posterior.radius_1_4.values
    assert (
        abs(np.median(drawn) - np.median(fitted)) < 0.4 * drawn.std() and str(tmp_path) not in population.attrs["job"]
    )
    if family == "mine.py":
        (tmp_path / "mine.py").write_text(EXAMPLE.read_text().replace("-16.0", "-15.0"))
        changed = commands.nsdist("fit", tmp_path / "job.toml", "--out", tmp_path / "run", status=2).stderr
        assert 'model.family was "mine.py (sha256' in changed


@pytest.mark.slow
def test_thinned_chains_give_the_independent_population_and_are_split_whole(tmp_path):
    small = settings("population.size=2000", "mocks.replicas=2")
    for stage in ("generate", "mock"):
        commands.nsdist(stage, "quickstart", "--out", tmp_path / "a", *small, "--set=population.sampler=chains")
    commands.nsdist("generate", "quickstart", "--out", tmp_path / "b", *small)
    chains, independent = (nsdist.open(tmp_path / f"{run}/population.zarr") for run in "ab")
    assert chains.attrs["chain_length"] == 32 and chains.attrs["effective_size"] > 1000
    assert stats.ks_2samp(chains.parameters, independent.parameters).pvalue.min() > 1e-4
    assert stats.ks_2samp(chains.K0 + 6, independent.K0).pvalue < 1e-4
    mocks = nsdist.open(tmp_path / "a/mocks.zarr")
    assert mocks.test_model[0] % 32 == 0 and np.argmax(mocks.validation.values) % 32 == 0


def test_a_family_without_composition_refuses_what_needs_it(tmp_path):
    error = commands.nsdist("run", "quickstart", "--out", tmp_path, "--set=model.family=spectral", status=2).stderr
    assert "terms.n0: spectral has no composition" in error
