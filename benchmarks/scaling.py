"""generate on one and two ranks, start-up included, with the kernels already compiled."""

import nsdist
from benchmarks.measure import at_least, at_most, command, scratch
from tests.test_population import EXPECTED

SIZE = 25_287


def run():
    with scratch() as folder:

        def generate(size, ranks):
            out = folder / f"{size}-{ranks}"
            return command("generate", "quickstart", "--out", out, "--ranks", ranks, f"--set=population.size={size}")

        generate(100, 1)
        yield at_most(f"{SIZE:,} models on 2 ranks", generate(SIZE, 2).seconds, 30, " s")
        one, two = generate(10 * SIZE, 1), generate(10 * SIZE, 2)
        yield f"{10 * SIZE:,} models: {one.seconds:.0f} s on 1 rank, {two.seconds:.0f} s on 2"
        yield at_most("the largest rank", two.largest_gigabytes, 2, " GB")
        yield at_least("2 ranks over 1", one.seconds / two.seconds, 1.8, "x")
        population, worst = nsdist.open(folder / f"{SIZE}-2" / "population.zarr"), 0
        for name, mean, std in zip(("K0", "Q0", "Jsym", "Lsym", "Ksym", "Qsym"), *EXPECTED, strict=True):
            values = population[name].values
            worst = max(worst, abs(values.mean() - mean) / std, abs(values.std() - std) / std)
            yield f"{name}: {values.mean():.4g} ({values.std():.3g}); expected {mean:g} ({std:g})"
        yield at_most("the furthest mean or width", worst, 0.05, " sigma")
