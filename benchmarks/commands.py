"""Commands as a user types them, start-up included."""

from benchmarks.measure import at_most, command, scratch


def best_of_three(*arguments):
    return min(command(*arguments).seconds for _ in range(3))


def run():
    with scratch() as folder:
        demo = folder / "demo"
        cost = command("run", "quickstart", "--out", demo, "--ranks", 2, environment={"NSDIST_CACHE_DIR": str(folder)})
        yield at_most("the demo, compiling included", cost.seconds, 300, " s")
        yield at_most("its processes together", cost.gigabytes, 4, " GB")
        yield at_most("--help", best_of_three("--help"), 0.5, " s")
        yield at_most("status", best_of_three("status", demo), 1.5, " s")
        yield at_most("predict", best_of_three("predict", demo, "bnn-paper-stars"), 2, " s")
        yield f"report: {best_of_three('report', demo):.1f} s"
