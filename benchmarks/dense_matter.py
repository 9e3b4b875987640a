"""Hyperons, quarks and the liquid drop: speed through solve, accuracy, 100,000 draws of each prior, and the job."""

import collections
import json

import numpy as np
import pandas as pd

import nsdist
from benchmarks.measure import at_most, command, scratch, seconds_each
from tests.commands import REFERENCE_DATA
from tests.dense_matter import NEW_PRIORS, NSEOS, PHYSICAL, draws_on_sound_nucleons, first_law_errors, row_errors
from tests.test_quarks import masses_of

DRAWS, BLOCK, NUCLEONS = 100_000, 10_000, 3000
SPEEDS = {"+hyperons": 4, "+hyperons+deltas": 4, "+bag-maxwell": 6, "+bag-gibbs": 6, "+hyperons+bag-gibbs": 6}


def speeds():
    """Only models with stars are timed, and of the hybrids only those with quarks in a star."""
    calls = {}
    for parts, crust in (("", None), *((parts, None) for parts in SPEEDS), ("", "liquid-drop")):
        family = f"nonlinear-rmf{parts}"
        draws = draws_on_sound_nucleons(family, 8000)
        kept = nsdist.solve(family, draws, crust=crust).status.values == 0
        if "bag" in parts:
            kept &= np.isfinite(nsdist.quantity("onset_mass", family, draws, species="u").values)
        models = np.resize(draws[kept], (2000, draws.shape[1]))
        calls[parts or crust] = lambda family=family, models=models, crust=crust: nsdist.solve(
            family, models, crust=crust
        )
    seconds = dict(zip(calls, seconds_each(*calls.values(), rounds=5), strict=True))
    yield f"nonlinear-rmf: {seconds[None] / 2000 * 1e6:.0f} us a model"
    for name in list(calls)[1:]:
        yield at_most(
            f"{name}: {seconds[name] / 2000 * 1e6:.0f} us", seconds[name] / seconds[None], SPEEDS.get(name, 6), "x"
        )


def accuracy():
    def table(name):
        return pd.read_csv(REFERENCE_DATA / f"matter/{name}.csv")

    models = table("hyperon_results").set_index("model")
    onsets = models.filter(like="onset_").rename(columns=lambda key: key.removeprefix("onset_"))
    found = [nsdist.quantity("onset_density", name, species=list(onsets)) for name in models.index]
    yield at_most("the ten models' onsets", np.nanmax(np.abs(found - onsets.values)), 0.002, " fm^-3")
    found = [nsdist.solve(name, crust="bps").max_mass.item() for name in models.index]
    yield at_most("their maximum masses", np.abs(found - models.max_mass).max(), 0.003, " Msun")
    misses, boundaries = [], []
    for row in (*table("strange_stars").itertuples(), *table("hybrid_stars").itertuples()):
        family = f"{row.base}+bag-{row.construction.lower()}" if "base" in row._fields else "strange-quark"
        model, options = (family, [row.B, row.a]), {"crust": "bps", "settings": masses_of(row)}
        solved = nsdist.solve(*model, **options)
        misses.append([solved.max_mass.item() - row.max_mass, solved.radius.item() - row.radius_1_4])
        if "base" in row._fields:
            boundaries.append(
                nsdist.quantity("onset_density", *model, species="u", **options).item() / row.start_density
            )
            boundaries.append(nsdist.quantity("pure_quark_density", *model, **options).item() / row.end_density)
    yield at_most("strange and hybrid stars: Mmax", np.abs(misses).max(axis=0)[0], 0.003, " Msun")
    yield at_most("R1.4", np.abs(misses).max(axis=0)[1], 0.02, " km")
    yield at_most("phase boundaries", 100 * np.abs(np.subtract(boundaries, 1)).max(), 0.5, "%")
    parameters = table("crust_liquid_drop").set_index("model").iloc[:, :12]
    ratios = [
        nsdist.quantity("pressure", NSEOS, parameters.loc[name].values, crust="liquid-drop", density=rows.n).values
        / rows.pressure
        for name, rows in table("crust_liquid_drop_tables").groupby("model")
    ]
    yield at_most("NSEoS's pressures", 100 * np.abs(np.concatenate(ratios) - 1).max(), 1, "%")
    for row in table("crust_unified_stars").itertuples():
        miss = abs(nsdist.solve(row.model, crust="liquid-drop").radius.item() - row.radius_1_4)
        yield at_most(f"R1.4 of {row.table}", miss, 0.1 if row.model == "TM1" else 0.05, " km")
    spinodals = table("crust_transition").query("method == 'thermodynamic spinodal' and model != 'FSUGarnet'")
    found = [nsdist.quantity("crust_core_density", name).item() for name in spinodals.model]
    yield at_most("spinodals", np.abs(found - spinodals.density).max(), 0.001, " fm^-3")


def priors():
    for family, crust in NEW_PRIORS:
        reasons, charge, law, nans = collections.Counter(), 0.0, 0.0, 0
        for draws in np.split(draws_on_sound_nucleons(family, DRAWS, NUCLEONS), DRAWS // BLOCK):
            solved = nsdist.solve(family, draws, crust=crust, curves=not crust)
            usable = solved.status.values == 0
            reasons.update(solved.reason.values)
            nans += np.isnan([solved.max_mass[usable], solved.max_sound_speed[usable]]).sum()
            charge = max(charge, 0.0 if crust else row_errors(solved)[0])
            densities = np.exp(
                np.random.default_rng(reasons.total()).uniform(*np.log((1e-9, 0.1) if crust else (0.12, 1.5)), 4)
            )
            law = max(law, np.nanmax(first_law_errors(family, draws[usable], densities, crust=crust)))
        failed = sum(count for reason, count in reasons.items() if reason not in PHYSICAL)
        yield at_most(f"{family} {crust or ''}: failures", 100 * failed / DRAWS, 0.1, "%")
        yield f"  first law {law:.1e}, charge {charge:.1e}, NaN {nans}; {dict(reasons.most_common())}"


def job():
    with scratch() as folder:
        cost = command("run", "hyperons", "--out", folder / "run")
        yield at_most(f"run hyperons, with its report, in {cost.gigabytes:.1f} GB", cost.seconds, 120, " s")
        fit = json.loads(command("compare", folder / "run", "--json", "--out", folder / "page.html").output)["fits"][
            "hyperons"
        ]
        yield f"  ln B {fit['log_bayes_factor']:.2f} +- {fit['log_bayes_factor_error']:.2f}"
        yield f"  { {name: own['probability'] for name, own in fit['species'].items()} }"
        yield f"  the two fits alone: {command('fit', 'hyperons', '--out', folder / 'fits').seconds:.1f} s"


def run():
    yield from speeds()
    if REFERENCE_DATA.exists():
        yield from accuracy()
    yield from job()
    yield from priors()
